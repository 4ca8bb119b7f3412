"""Says of a log or an error what is certain, what may be the cause, and what is unknown."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ..logs import attempting
from . import complaints, examination, recognise
from .case import Case
from .known_error import KnownError
from .overview import Overview
from .recognise import Recognised
from .table import FAILED_BUILDS, KNOWN_ERRORS

MAY_BE = "This problem of your PC may be the cause:"
UNKNOWN = "The cause of this error is unknown."


@dataclass
class Explanation:
    """The answer for one log or error."""

    other_python: str | None = None  # a path which shows that the log is not this Python's
    certain: list[Recognised] = field(default_factory=list)
    possible: list[Recognised] = field(default_factory=list)
    unknown: Case | None = None  # the last error, if nothing explains it

    def messages(self) -> list[str]:
        """Return what to print under an error that has just happened. Another package's error gets nothing."""
        lines = [*(str(each.finding) for each in self.certain), *(f"{MAY_BE} {each.finding}" for each in self.possible)]
        return lines or ([UNKNOWN] if self.unknown and examination.parts_in(self.unknown) else [])


def of_error(error: BaseException) -> Explanation:
    """Explain an error that has just stopped the program's work."""
    attached = recognise.attached_findings(error)
    if attached:
        return Explanation(certain=[Recognised("", finding) for finding in attached])
    return of_log(recognise.as_text(error), is_live=True)


def of_log(pieces: Iterable[str], *, is_live: bool = False) -> Explanation:
    overview = Overview()
    cases = recognise.cases_in(pieces, overview, is_live=is_live)
    traced = [replace(error, is_live=is_live) for error in overview.errors if not complaints.is_a_probe(error)]
    errors = traced or complaints.last_in(overview.tail)
    cases = [(known, case) for known, case in cases if not complaints.is_harmless(case, traced, overview.tail)]
    other_python = None if is_live else overview.other_python(overview.errors or errors)
    answer = _in_general(cases, other_python) if other_python else Explanation(certain=recognise.findings_for(cases))
    answered = {each.line for each in (*answer.certain, *answer.possible)}
    rows = {known for known, case in cases if case.line in answered}
    lines = [case.line for known, case in cases if known in rows]
    unexplained = [error for error in errors if not any(error.holds(line) for line in lines)]
    _add_failed_builds(answer, unexplained, repairs={known.repaired_by for known in rows})
    if not other_python:
        certain = {each.finding for each in answer.certain}
        uncaught = [error for error in unexplained if not complaints.is_caught(error, errors, overview.tail)]
        problems = examination.problems_for(uncaught)
        answer.possible += [Recognised(error.line, each) for each, error in problems.items() if each not in certain]
    if errors and errors[-1] in unexplained and not _may_follow_from(errors[-1], answer):
        answer.unknown = errors[-1]
    return answer


def _in_general(cases: list[tuple[KnownError, Case]], other_python: str) -> Explanation:
    """Return what the table says of `cases` with no look at this PC, which is not theirs."""
    own_words = recognise.findings_for(each for each in cases if each[0].reads_only_the_log)
    answer, given = Explanation(other_python, own_words), set()
    # The table has its most specific rows first, and a certain one beats a possible one.
    for known, case in sorted(cases, key=lambda each: (each[0].needs_proof, KNOWN_ERRORS.index(each[0]))):
        is_ours = not known.needs_proof or examination.parts_in(case) or case.is_raised_in("torch/__init__.py")
        is_answered = known in given or any(case.line == each.line for each in (*answer.certain, *answer.possible))
        if is_ours and not (known.reads_only_the_log or is_answered):
            given.add(known)
            finding = known.in_general(is_windows=not other_python.startswith("/"))
            (answer.possible if known.needs_proof else answer.certain).append(Recognised(case.line, finding))
    return answer


def _add_failed_builds(answer: Explanation, errors: list[Case], repairs: set[str | None]) -> None:
    """Explain each of `errors` that is a failed build by where it happened, and take it out of that list."""
    for error in [each for each in errors if not examination.is_never_ours(each)]:
        for known in FAILED_BUILDS:
            is_in_its_place = error.frames and error.is_raised_in(*known.raised_in)
            if is_in_its_place or any(re.search(rf"{re.escape(mark)}\b", error.line) for mark in known.marks):
                with attempting(f"explain {error.line}", Exception):
                    other = answer.other_python
                    finding = known.in_general(is_windows=not other.startswith("/")) if other else known.finding(error)
                    if finding and known.repaired_by not in repairs:  # or the compiler's own words have said more
                        answer.certain.append(Recognised(error.line, finding))
                        repairs.add(known.repaired_by)
                    if finding and error in errors:
                        errors.remove(error)


def _may_follow_from(error: Case, answer: Explanation) -> bool:
    """Return whether what we have said may explain `error` too, since it is of the same parts."""
    return bool(examination.parts_in(error) and (answer.certain or answer.possible))
