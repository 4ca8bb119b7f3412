"""Tells the error that has stopped a program's work from the notices after which it went on."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile

from . import examination, tracebacks
from .case import Case

_MISSING = re.compile(r"No module named|A matching Triton is not")
_COMPLAINT = re.compile(r"(?i)error|exception|fail|cannot|can't|could not|non-zero exit|out of memory")
# After a colon, and after the type in ComfyUI's dialog, the message is on the next line.
_LINE = re.compile(r"^[^\S\n]*(?:.*Exception Type:.*\n)?\S.*(?:(?<=:)\s*\n\w.*)?", re.MULTILINE)
_HAS_STARTED = "Starting server"
_HAS_GONE_ON = ("got prompt", "Prompt executed", _HAS_STARTED)
_END_OF_THE_PROMPT = re.compile(r"\s*\n.*Prompt executed")  # ComfyUI says this after an error too
_STOPS_THE_WORK = re.compile(r"!!! Exception|Exception Message|Error running")
# Programs list the back ends that they have looked for, and go on.
_NOTICE = re.compile(
    r"unavailable_reason|Error caught was|(?<!^ModuleNotFoundError: )No module named|triton.winfix|^\s*(File |raise )"
)


def last_in(text: str) -> list[Case]:
    """Return the last error of a text with no whole traceback, such as a dialog's, if that error is ours."""
    lines = list(_LINE.finditer(text))
    if len(lines) > 1:  # a line by itself is what the user asks about, and no notice
        lines = [line for line in reversed(lines) if not _is_a_notice(line)]
    started = text.rfind(_HAS_STARTED)
    for line in lines:
        if _STOPS_THE_WORK.search(line[0]) or (line.start() > started and tracebacks.NAME_OF_AN_ERROR.search(line[0])):
            return _first_of_ours([_case_of(line, tracebacks.frames_of(line))])
    last_lines = takewhile(lambda line: not any(each in line[0] for each in _HAS_GONE_ON), lines)
    return _first_of_ours(_case_of(line, frames=()) for line in last_lines if _COMPLAINT.search(line[0]))


def _is_a_notice(line: re.Match[str]) -> bool:
    if _NOTICE.search(line[0]):
        return not _STOPS_THE_WORK.search(line[0])
    if not _MISSING.search(line[0]) or _END_OF_THE_PROMPT.match(line.string, line.end()):
        return False
    return is_harmless(_case_of(line, tracebacks.frames_of(line)), [], line.string)


def _first_of_ours(cases: Iterable[Case]) -> list[Case]:
    """Return the first case that is ours, unless a lack of memory or Ctrl-C comes before it."""
    cases = takewhile(lambda each: not examination.is_never_ours(each), cases)
    return [each for each in cases if examination.parts_in(each) and not is_a_probe(each)][:1]


def _case_of(line: re.Match[str], frames: tuple[str, ...]) -> Case:
    _, *next_lines = line.string[line.end() : line.end() + tracebacks.AFTER].split("\n")
    return Case(line=tracebacks.unwrapped(line[0]), frames=frames, next_lines="".join(next_lines[:2]))


def is_harmless(case: Case, errors: list[Case], tail: str) -> bool:
    """Return whether a missing package is only a notice of a program that went on without it."""
    if not _MISSING.search(case.line) or _STOPS_THE_WORK.search(case.line):
        return False
    if is_a_probe(case):
        return True
    has_another_error = bool(errors) and not errors[-1].holds(case.line)
    if case.frames:  # Python prints an error that was caught too, if its handler fails
        return has_another_error and _is_handled(case, errors, tail)
    return has_another_error or any(each in tail.rpartition(case.line[-40:])[2] for each in _HAS_GONE_ON)


def _is_handled(case: Case, errors: list[Case], tail: str) -> bool:
    """Return whether the next error arose in the handler of `case`, and says nothing of a missing package."""
    is_last_but_one = len(errors) > 1 and errors[-2].holds(case.line)
    is_unrelated = not examination.parts_in(errors[-1]) and "mport" not in errors[-1].line
    return is_last_but_one and is_unrelated and _is_chained(case, tail)


def _is_chained(case: Case, tail: str) -> bool:
    """Return whether every later traceback arose in the handler of `case`. Python prints a sentence for each link."""
    rest = tail.rpartition(case.line[-40:])[2]
    is_unbroken = rest.count(tracebacks.HEADER) <= rest.count("above exception")
    return case.is_live or ("During handling of" in rest and is_unbroken)


def is_a_probe(case: Case) -> bool:
    """Return whether xformers or comfy-kitchen has only looked for Triton. Both print the error that they catch."""
    is_quoted = "unavailable_reason" in case.line or "Error caught was" in case.line
    return is_quoted or ("No module named 'triton'" in case.line and case.is_raised_in("xformers/__init__.py"))


def is_caught(error: Case, errors: list[Case], tail: str) -> bool:
    """Return whether the program went on without a module, or its handler met a lack of memory or Ctrl-C."""
    is_cut_short = examination.is_never_ours(errors[-1]) and _is_chained(error, tail)
    return error != errors[-1] and (is_cut_short or "No module named" in error.line)
