"""An import that fails for a DLL, or because torch and Triton do not pair, says so in its error."""

from __future__ import annotations

from ..errors import explained
from ..patching.changes import Changes


def apply(changes: Changes) -> None:
    """The import hook calls `explain`, so nothing is left to wrap."""
    changes.names.append("the errors of importing triton and torch")


def explain(error: Exception) -> Exception:
    text = str(error)
    if not isinstance(error, ImportError | OSError) or "triton_winfix:" in text:
        return error
    from ..diagnosis import imports

    advice = imports.pair_advice(text) or imports.dll_advice(text)
    return explained(error, advice) if advice else error
