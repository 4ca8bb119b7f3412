"""Applying and undoing patches. Knows nothing of Triton.

What a patch is, the registry and the import hook load at the top of the user's program, so they leave wrapt, logging
and even typing and __future__ for later.
"""


class Patch:
    """Once the module `target` is imported, `apply(seams)` in the module `code` makes the changes.

    A `portable` patch is not about Windows, and can be turned on elsewhere. If the import of a module in `explains`
    fails, `explain(error)` in `code` gives the error to raise. Without the package `needs`, it is not applied.
    """

    def __init__(
        self,
        name: str,
        target: str,
        code: str,
        *,
        portable: bool = False,
        explains: tuple[str, ...] = (),
        needs: str = "",
    ) -> None:
        self.name, self.target, self.code = name, target, code
        self.portable, self.explains, self.needs = portable, explains, needs


class Status:
    """`state` is "applied", "waiting", "not-needed", "disabled" or "failed"."""

    def __init__(self, name: str, state: str, reason: str) -> None:
        self.name, self.state, self.reason = name, state, reason

    def __repr__(self) -> str:
        return f"Status(name={self.name!r}, state={self.state!r}, reason={self.reason!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Status) and vars(self) == vars(other)


class NotNeeded(Exception):
    """Raised by a patch when the installed version does not have the fault."""


class SeamMoved(Exception):
    """Raised when the code to be patched is not shaped as the patch expects."""
