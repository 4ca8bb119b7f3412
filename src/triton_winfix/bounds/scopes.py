"""Tracks the `check_bounds()` scopes that are open, and records each launch and fault in their reports."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ..errors import explained
from ..logs import attempting
from . import faults, report, source
from .device_table import FaultRecord
from .faults import Launch, Site
from .options import Options
from .report import Report

SiteFault = tuple[Site, FaultRecord]
_CRASHES = ("illegal memory access", "misaligned address", "illegal instruction", "unspecified launch failure")


@dataclass(eq=False)
class Scope:
    """One `with check_bounds()` block, or a whole process under `run --check`. Only a process has a `save`."""

    options: Options
    report: Report = field(default_factory=Report)
    save: Callable[[Report], None] | None = None


class Scopes:
    """The scopes that are open on any thread, the innermost last."""

    def __init__(self) -> None:
        self.open: list[Scope] = []

    @property
    def options(self) -> Options:
        """Return the options of the innermost scope."""
        return self.open[-1].options

    def note(self, kernel: str, unchecked: list[str]) -> None:
        """Record that `kernel` has run. It counts as fully checked only if `unchecked` is empty."""
        for scope in self.open:
            scope.report.checked += not unchecked
            report.add_unchecked(scope.report, [f"{kernel}: {what}" for what in unchecked])
        self._save()

    def record_faults(self, launch: Launch, findings: list[SiteFault]) -> None:
        """Record the faults of a launch, and raise the first unless the innermost scope keeps going."""
        if not findings:
            return
        options, launch = self.options, launch._replace(lines=launch.lines or source.launching_lines())
        ignored = sum(record.times for site, record in findings if options.ignores(launch.kernel, site))
        errors = [
            faults.out_of_bounds(launch, *each) for each in findings if not options.ignores(launch.kernel, each[0])
        ]
        for scope in self._concerned():
            scope.report.ignored += ignored
            for error in errors if options.keep_going else errors[:1]:
                report.add_fault(scope.report, error)
        self._save()
        if errors and not options.keep_going:
            raise errors[0]

    @contextlib.contextmanager
    def explaining_a_crash(self, explanation: Callable[[], str]) -> Iterator[None]:
        """Record a CUDA error such as an illegal access that the body raises, and add `explanation()` to its text."""
        try:
            yield
        except RuntimeError as error:
            found = next((crash for crash in _CRASHES if crash in str(error)), None)
            if not found:
                raise
            text = "The launch could not be described."
            with attempting("describe a launch", Exception):
                text = explanation()
            for scope in self._concerned():
                report.add_crash(scope.report, f"The GPU reported: {found}.\n{text}")
            self._save()
            raise explained(error, text) from None

    def _concerned(self) -> list[Scope]:
        """Return the scopes to which a fault is reported.

        A fault inside the program's own `check_bounds()` is the program's affair, and does not fail `run --check`.
        """
        return [scope for scope in self.open if not scope.save] or self.open

    def _save(self) -> None:
        for scope in self.open:
            if scope.save:
                scope.save(scope.report)
