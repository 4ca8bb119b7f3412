"""One row of the table of known errors."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass

from .. import settings
from ..shell import our_command
from .case import Case, package_of
from .finding import Cure, Finding

_NOT_HERE = "We could not confirm this here. The log may be older, or it may come from another Python."


@dataclass(frozen=True, eq=False)
class KnownError:
    marks: tuple[str, ...]  # any one of these texts shows the error. A * stands for any text within a line.
    cause: str
    cure: str
    # Where the error must have been raised, for marks that other programs print too.
    raised_in: tuple[str, ...] = ()
    is_distinctive: bool = False  # with no traceback to say where it was raised, the mark is enough
    # Gives the cause and the cure for this machine, or None if it cannot find the fault here.
    work_out: Callable[[Case], Finding | None] | None = None
    needs_proof: bool = False  # the marks have other causes too, so only `work_out` can tell
    repaired_by: str | None = None  # the patch that prevents the error
    explained_by: str | None = None  # a patch that turns our advice off, if it is disabled

    def finding(self, case: Case) -> Finding | None:
        if case.is_live and self.explained_by in settings.disabled_patches():
            return None
        if self.repaired_by:
            return self._of_a_repaired_error(case)
        if not self.work_out:
            return Finding(self.cause, Cure(self.cure))
        if getattr(sys, "frozen", False):  # it has no records of its packages to work from
            return None if self.needs_proof else Finding(self.cause, Cure(self.cure))
        found = self.work_out(case)
        if found or case.is_live or self.needs_proof:
            return found
        return Finding(self.cause, Cure(f"{self.cure} {_NOT_HERE}"))

    def _of_a_repaired_error(self, case: Case) -> Finding | None:
        if self.repaired_by in settings.disabled_patches():
            advice = f"Our patch {self.repaired_by} repairs this. Take its name out of {settings.DISABLE}."
            return Finding(self.cause, Cure(advice))
        if case.is_live or "triton_winfix" in map(package_of, case.frames):
            return None  # the patch was on, so this has another cause, or the patch has said why it could not help
        advice = f"triton_winfix repairs this, once it is on in the program. {self.cure}".strip()
        return Finding(self.cause, Cure(advice, (our_command("enable"),)))
