"""Waits for a file that another program holds."""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Callable
from typing import Protocol, TypeVar

from .. import settings
from ..errors import explained

T = TypeVar("T")

ACCESS_DENIED, SHARING_VIOLATION, LOCK_VIOLATION = 5, 32, 33
# Busy readers leave a file free for moments only, and rarer tries would miss them all.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.01
_GRACE = 0.1  # most holders have let go by then, and `hopeless` need not be asked

# Each is called with the length of every wait that ended well.
observers: list[Callable[[float], None]] = []


class Clock(Protocol):
    def monotonic(self) -> float: ...
    def sleep(self, seconds: float, /) -> None: ...


def is_busy(error: OSError) -> bool:
    """Return whether `error` is one that passes when another program lets go of the file."""
    if (winerror := getattr(error, "winerror", None)) is not None:
        return winerror in (ACCESS_DENIED, SHARING_VIOLATION, LOCK_VIOLATION)
    # open() goes through the C runtime, which turns all three into EACCES.
    return error.errno in (errno.EBUSY, errno.ESTALE) or (settings.WINDOWS and error.errno == errno.EACCES)


def retry(
    operation: Callable[[], T],
    path: str,
    *,
    hopeless: Callable[[], bool] = lambda: False,
    budget: float | None = None,
    clock: Clock = time,
) -> T:
    """Run `operation` until `path` is no longer busy, for at most `budget` seconds.

    Windows words a lasting refusal like a passing one, so `hopeless` is asked which it is. The file can change between
    the refusal and that question, so its answer counts only if the next try fails too.
    """
    started, pause, hopeless_tries = None, _FIRST_PAUSE, 0
    while True:
        try:
            result = operation()
            break
        except OSError as error:
            if not is_busy(error):
                raise
            if started is None:
                started = clock.monotonic()
            if budget is None:
                budget = settings.retry_seconds()
            waited = clock.monotonic() - started
            if waited >= _GRACE and hopeless():
                hopeless_tries += 1
            else:
                hopeless_tries = 0
            if hopeless_tries == 2:
                raise
            if waited >= budget:
                raise explained(error, _still_held(path, waited)) from None
            jitter = 1 - os.urandom(1)[0] / 510  # not `random`, whose sequence belongs to the user's program
            clock.sleep(min(pause * jitter, budget - waited))
            pause = min(2 * pause, _LONGEST_PAUSE)
    if started is not None:
        for observer in observers:
            observer(clock.monotonic() - started)
    return result


def _still_held(path: str, waited: float) -> str:
    return (
        f"{path} was still refused after {waited:.1f} s. The likely holders are an antivirus, a sync or backup "
        "program such as OneDrive, the search indexer, or another Python that has the file open. Close that program "
        f"or exclude the folder from it. To wait longer, set {settings.RETRY_SECONDS} to a number of seconds."
    )
