"""Turns errors into findings, but only if a row of the table matches, or if `Error.is_ours`.

The checks are imported only when there is such evidence, so another package's error costs no delay.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from .. import settings
from ..hooking import REGISTRY
from ..logs import attempting
from ..shell import our_command
from . import log, log_origin
from .error import INDUCTOR, Error, chain_of, errors_of, package_of
from .finding import UNKNOWN, Finding, Fix, attached_to, is_frozen
from .row import Row, Weight
from .table import FAILED_BUILDS, ROWS, SUSPECTS

if TYPE_CHECKING:
    from .checks.pc import Pc

E = TypeVar("E", bound=BaseException)

_RANKS = {id: rank for rank, id in enumerate(ROWS)}
_MOST_MATCHES = 20  # of one row, each of which may read the installed files
_NOT_HERE = "Our checks find no more on this PC. The log may be older, or it may come from another Python."
_WITHOUT_COMPILING = "Run that model without torch.compile. In ComfyUI, bypass the node that compiles it."


class Match(NamedTuple):
    """A line of an error that has the text of a row."""

    place: tuple[int, int]  # of the error among the others, and of the line in it
    id: str
    error: Error


def explain(exception: BaseException) -> list[Finding]:
    """Return all that we can say of an exception that has stopped some work, the likeliest first."""
    return _attached(exception) or list(Diagnosis(errors_of(exception)).findings)


def explain_text(text: str) -> list[Finding]:
    """Like `explain`, for the text of a log."""
    return list(Diagnosis(log.errors_in(text)).findings)


def not_yet_told(exception: BaseException) -> list[Finding]:
    """Like `explain`, except that it is empty if a patch has put its own words into the exception."""
    return [] if any("triton_winfix:" in each.message for each in errors_of(exception)) else explain(exception)


def is_evident(exception: BaseException) -> bool:
    """Return False if there is surely nothing to say about `exception`. This is quick, since it imports no check."""
    return Diagnosis(errors_of(exception)).has_evidence


def known_causes(exception: BaseException) -> list[Finding]:
    """Return the certain causes of an exception that the program may yet catch."""
    return _attached(exception) or [each for each in Diagnosis(errors_of(exception)).known if each.certain]


def with_findings(exception: E) -> E:
    """Return `exception`, with the cause and the fix in its text if we know them."""
    for finding in known_causes(exception):
        if finding.cause not in str(exception):
            exception = finding.added_to(exception)
    return exception


def _attached(exception: BaseException) -> list[Finding]:
    """Return the findings that a patch has attached to `exception` or to its causes."""
    return list(dict.fromkeys(finding for each in chain_of(exception) for finding in attached_to(each)))


@dataclass
class Diagnosis:
    """What we can say of the errors of one exception or one log. Each finding comes with the error that it is for."""

    errors: list[Error]
    tries_patches: bool = False  # in a child process, which takes seconds. Otherwise this process's patches are asked.

    @cached_property
    def findings(self) -> dict[Finding, Error]:
        """Return the certain causes, then the possible ones, and last the finding that the cause is unknown."""
        found, error = dict(self.known), self.unexplained
        if error and not (self.other_python or is_frozen()):
            causes = {each.cause for each in found}
            found |= {each: error for each in self._suspects(error) if each.cause not in causes}
        elif "pc" in vars(self) and (silence := self.pc.silent_driver()):  # so the checks may have missed the cause
            found.setdefault(replace(silence, certain=False), self.errors[-1])
        is_inductors = error and error.is_raised_in(INDUCTOR) and not any(each.certain for each in found)
        if error and (is_inductors or not found):
            fix = Fix(_WITHOUT_COMPILING if is_inductors else "")
            found[Finding("The cause of this error is unknown.", fix, id=UNKNOWN, certain=False)] = error
        return dict(sorted(found.items(), key=lambda each: not each[0].certain))

    @property
    def has_a_cause(self) -> bool:
        return any(each.id != UNKNOWN for each in self.findings)

    @property
    def has_evidence(self) -> bool:
        return bool(self._matches) or any(each.is_ours for each in self.errors)

    @property
    def known(self) -> dict[Finding, Error]:
        """Return what the table's rows have found, in the order of the log. Of each kind, the first row wins."""
        kinds: dict[str, tuple[Match, Finding]] = {}
        for match, finding in sorted(self._answers, key=lambda each: (_RANKS[each[0].id], -each[0].place[0])):
            # A compiler's own words say more than the failed build that follows them.
            if not (match.id in FAILED_BUILDS and any(ROWS[each.id].repaired_by for each, _ in kinds.values())):
                kinds.setdefault(ROWS[match.id].repaired_by or finding.id, (match, finding))
        return {finding: match.error for match, finding in sorted(kinds.values(), key=lambda each: each[0].place)}

    @cached_property
    def unexplained(self) -> Error | None:
        """Return the last error that is ours and has no row, unless a lack of memory or Ctrl-C came after it."""
        for error in reversed(self._without_a_row):
            is_explained = error.is_live and "triton_winfix:" in self._text  # by a patch
            if is_explained or (error.type and error.can_strike_anywhere):
                return None
            if error.is_ours and not error.was_outlived:
                return error
        return None

    @property
    def last_unknown(self) -> Error | None:
        """Return the last exception, unless the table knows it, or one of our findings may be its cause."""
        last = next((each for each in reversed(self.errors) if each.type), None)
        return last if last and last in self._without_a_row and not (last.is_ours and self.has_a_cause) else None

    @property
    def _without_a_row(self) -> list[Error]:
        answered = {match.place[0] for match, _ in self._answers} | self._harmless
        return [each for index, each in enumerate(self.errors) if index not in answered]

    @cached_property
    def other_python(self) -> str | None:
        return None if any(each.is_live for each in self.errors) else log_origin.other_python(self.errors)

    @cached_property
    def pc(self) -> Pc:
        from .checks.pc import Pc

        return Pc()

    @cached_property
    def _text(self) -> str:
        frames = dict.fromkeys(frame for each in self.errors for frame in each.frames)
        return "\n".join((*map(str, self.errors), *frames))

    @cached_property
    def _matches(self) -> list[Match]:
        """Return the lines that have a row's text, in the order of the table."""
        matches = []
        for id, row in ROWS.items():
            if row.may_be_in(self._text) and (not row.beside or any(each in self._text for each in row.beside)):
                lines = [(index, *each) for index, error in enumerate(self.errors) for each in row.lines_in(error)]
                matches += [Match((index, start), id, error) for index, start, error in lines[-_MOST_MATCHES:]]
        return matches

    @cached_property
    def _harmless(self) -> set[int]:
        """Return the position in the log of each error that is only a notice."""
        return {each.place[0] for each in self._matches if ROWS[each.id].is_harmless}

    @cached_property
    def _answers(self) -> list[tuple[Match, Finding]]:
        """Return for each line the answer of the first row that has one."""
        answers: dict[tuple[int, int], tuple[Match, Finding]] = {}
        for match in self._matches:
            with attempting(f"explain {match.error}", Exception):
                if match.place not in answers and (finding := self._answer(ROWS[match.id], match.error)):
                    answers[match.place] = match, replace(finding, id=finding.id or match.id, status="fail")
        serious = [each for each in answers.values() if not ROWS[each[0].id].is_harmless]
        has_an_error = any(each.type for index, each in enumerate(self.errors) if index not in self._harmless)
        return serious if serious or has_an_error else list(answers.values())

    def _answer(self, row: Row, error: Error) -> Finding | None:
        """Return what `row` says of `error`, after a look at this PC if the error is from here."""
        is_here = not (self.other_python or is_frozen())
        if error.is_live and row.explained_by in settings.disabled_patches():
            return None
        if row.maker and row.maker != (error.maker or (self.pc.maker if is_here else "cuda")):
            return None
        words = {"caller": error.calling_package() or error.caller() or "the program"}
        fix = row.frozen_fix if is_frozen() else row.fix.format(**words)
        general = Finding(row.cause.format(**words), Fix(fix), certain=row.weight is Weight.PROVES)
        found = self.pc.problem(*row.checks, error=error, is_here=is_here) if row.checks and not is_frozen() else None
        if found:
            return found if found.cause else replace(general, how_to_fix=found.how_to_fix)
        if row.weight is Weight.SELECTS or (row.weight is Weight.SUGGESTS and row.checks and not self.other_python):
            return None
        if self.other_python:
            return replace(general, how_to_fix=_fix_elsewhere(row, fix, self.other_python))
        if row.repaired_by:
            repair = self._fix_by_a_patch(row.repaired_by, error, fix if general.certain else None)
            return replace(general, how_to_fix=repair) if repair else None
        return replace(general, how_to_fix=Fix(f"{fix} {_NOT_HERE}")) if row.checks and not error.is_live else general

    def _fix_by_a_patch(self, patch: str, error: Error, otherwise: str | None) -> Fix | None:
        """Return the advice for an error that `patch` repairs, according to whether that applies here and was on."""
        status = self.pc.patch_when_on(patch) if self.tries_patches else vars(sys)[REGISTRY].status_of(patch)
        would_apply = status.state == "applied" or (status.state == "waiting" and not self.tries_patches)
        if status.state == "failed" or not (error.is_live or would_apply):
            return Fix(f"Our patch {patch} does not apply here: {status.reason}. {otherwise}") if otherwise else None
        if patch in settings.disabled_patches():
            return Fix(f"Our patch {patch} is meant for this, and is off. Take its name out of {settings.DISABLE}.")
        if error.is_live or "triton_winfix: " in self._text or "triton_winfix" in map(package_of, error.frames):
            return None  # the patch was on, so this has another cause, or the patch has said why it could not help
        if settings.switched_off():
            return Fix(f"triton_winfix repairs this, but the variable {settings.SWITCH} turns it off. Unset that.")
        return Fix("triton_winfix repairs this, once it is on in the program.", (our_command("enable"),))

    def _suspects(self, error: Error) -> list[Finding]:
        """Return the problems of this PC that bear on the place where `error` was raised."""
        ids = next(checks for place, checks in SUSPECTS.items() if error.is_raised_in(place))
        if error.is_raised_in(INDUCTOR) and self.pc.torch and self.pc.torch.is_for_cpu:  # it needs no Triton then
            ids = tuple(each for each in ids if "torch" in each)
        found: list[Finding] = []
        for id in ids:
            with attempting(f"run the check {id}", Exception):
                found += filter(None, [self.pc.problem(id, error=error)])
        return [replace(each, certain=False) for each in found]


def _fix_elsewhere(row: Row, fix: str, other_python: str) -> Fix:
    if other_python.startswith("/") and (row.repaired_by or "triton-winfix setup" in fix):
        return Fix("That log is not from Windows, and our fix for this is for Windows.")
    ours = "triton-winfix is made to repair this: run its `setup` there. Or else: " if row.repaired_by else ""
    return Fix(ours + fix)
