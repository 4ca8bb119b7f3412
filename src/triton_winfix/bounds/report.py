"""Collects what the checker has found, in one `check_bounds()` or in one run."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import Any

from .faults import OutOfBoundsError

_WORST_FIRST = ("store", "atomic", "descriptor", "load")
_SHARED = ("kernel", "file", "line", "access", "argument", "count")


@dataclass
class Report:
    """What the bounds checker has found so far.

    `checked` counts the launches in which every access was checked. `unchecked` says what was not, and why. `faults`
    has the first case of each faulty line, writes before reads. `ignored` counts the faults that `ignore` has matched.
    """

    checked: int = 0
    unchecked: list[str] = field(default_factory=list)
    faults: list[OutOfBoundsError] = field(default_factory=list)
    ignored: int = 0
    _crashes: list[str] = field(default_factory=list)  # faults that the GPU found, where we could not
    _kinds: dict[str, list[str]] = field(default_factory=dict)  # all that went wrong at each faulty line

    def __str__(self) -> str:
        paragraphs = [*map(self._paragraph, self.faults), *self._crashes]
        return "\n\n".join((*paragraphs, "\n".join(self._summary())))

    def _paragraph(self, fault: OutOfBoundsError) -> str:
        lines = [str(fault), f"  This line went wrong {_times(fault.count)}."]
        others = [kind for kind in self._kinds[_line_of(fault)] if kind != _kind_of(fault)]
        if others:
            more = f", and {len(others) - 5} more" if len(others) > 5 else ""
            lines.append(f"  That includes: {', '.join(others[:5])}{more}.")
        return "\n".join(lines)

    def _summary(self) -> list[str]:
        lines = [f"unchecked: {line}" for line in self.unchecked]
        if self.ignored:
            lines.append(f"Lines that you ignore went wrong {_times(self.ignored)}.")
        if len(self.faults) > 1 and self.faults[0].access in ("store", "atomic"):
            lines.append("A write was refused. Faults after it may follow from it, so mend the writes first.")
        if self.checked or self.faults:
            lines.append(f"Faulty lines: {len(self.faults)}. Launches that were fully checked: {self.checked}.")
        elif self.unchecked:
            lines.append("No launch was fully checked, so this says nothing about the lines above.")
        else:
            lines.append("Nothing was checked: the checker saw no launch of a Triton kernel come to its end.")
            lines.append("Without a GPU, set TRITON_INTERPRET=1 first.")
        return lines


def add_unchecked(report: Report, lines: list[str]) -> None:
    report.unchecked += [line for line in lines if line not in report.unchecked]


def add_fault(report: Report, fault: OutOfBoundsError) -> None:
    """Add a fault to the report. A line keeps its first fault, unless a write follows a read."""
    fault, line = copy.copy(fault), _line_of(fault)  # without the traceback that the program may give it
    _add_kinds(report, line, [_kind_of(fault)])
    earlier = next((each for each in report.faults if _line_of(each) == line), None)
    if earlier and _rank(earlier) <= _rank(fault):
        earlier.count += fault.count
        return
    if earlier:
        fault.count += earlier.count
        report.faults.remove(earlier)
    report.faults.append(fault)
    report.faults.sort(key=_rank)


def add_crash(report: Report, text: str) -> None:
    if not report._crashes:  # after the first, every launch fails
        report._crashes.append(text)


def has_failed(report: Report) -> bool:
    return bool(report.faults or report._crashes)


def as_json(report: Report) -> dict[str, Any]:
    """Return as much of the report as another process needs to print it."""
    faults = [{"text": str(fault), **{name: getattr(fault, name) for name in _SHARED}} for fault in report.faults]
    return {**vars(report), "faults": faults}


def add_json(report: Report, other: dict[str, Any]) -> None:
    """Add to `report` another process's report, as `as_json` gave it."""
    report.checked += other["checked"]
    report.ignored += other["ignored"]
    add_unchecked(report, other["unchecked"])
    for fields in other["faults"]:
        fault = OutOfBoundsError(fields.pop("text"))
        vars(fault).update(fields)
        add_fault(report, fault)
    for line, kinds in other["_kinds"].items():
        _add_kinds(report, line, kinds)
    for text in other["_crashes"]:
        add_crash(report, text)


def _add_kinds(report: Report, line: str, kinds: list[str]) -> None:
    report._kinds[line] = list(dict.fromkeys((*report._kinds.get(line, ()), *kinds)))


def _line_of(fault: OutOfBoundsError) -> str:
    return f"{fault.file}:{fault.line}"


def _kind_of(fault: OutOfBoundsError) -> str:
    return f"{fault.access} of `{fault.argument}` in {fault.kernel}"


def _rank(fault: OutOfBoundsError) -> int:
    return _WORST_FIRST.index(fault.access)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
