"""An import of Triton, of torch or of a package built on them, that fails for a known cause, says so in its error."""

from __future__ import annotations

from ..hooking.changes import Changes


def apply(changes: Changes) -> None:
    """The import hook calls `explain`, so nothing is left to wrap."""
    changes.names.append("the errors of importing triton, torch and their extensions")


def explain(error: Exception) -> Exception:
    if isinstance(error, ModuleNotFoundError) and error.name == "triton":  # programs go on without it, and compare it
        return error
    from ..diagnosis import recognise

    return recognise.with_findings(error)
