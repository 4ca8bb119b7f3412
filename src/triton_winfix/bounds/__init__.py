"""The bounds checker. It changes Triton only inside `check_bounds()`, and is imported only when asked for."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..logs import log
from . import launches
from .report import OutOfBoundsError, Report

__all__ = ["OutOfBoundsError", "check_bounds"]

_lock = threading.Lock()
_checker: launches.Checker | None = None
_depth = 0


@contextmanager
def check_bounds() -> Iterator[Report]:
    """Check the Triton kernels that any thread launches. The first bad access raises `OutOfBoundsError`."""
    global _checker, _depth
    with _lock:
        checker = _checker = _checker or launches.Checker()
        _depth += 1
    try:
        yield checker.report
    finally:
        with _lock:
            _depth -= 1
            if not _depth:
                _checker = None
                checker.close()
                for line in checker.report.unchecked:
                    log.warning("triton_winfix: unchecked: %s", line)
