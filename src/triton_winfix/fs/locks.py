"""Locks that only save work: whatever goes wrong with one, the caller carries on without it."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from typing import Any

from .. import settings
from ..messages import log
from . import counters
from .files import remove
from .paths import extended

LONGEST_WAIT = 60.0

_held: dict[tuple[int, str], Any] = {}


class Lock:
    """Excludes other threads and processes. The system releases it if its holder is killed."""

    def __init__(self, path: str) -> None:
        self.path = extended(path)
        self._key = threading.get_ident(), self.path
        self._ours = False

    def acquire(self, seconds: float) -> None:
        if self._key in _held:
            return  # this thread is inside already
        try:
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
            lock = _file_lock(self.path)
            if _take(lock, 0) or self._wait_for(lock, seconds):
                _held[self._key], self._ours = lock, True
        except Exception as error:
            if settings.strict():
                raise
            log.debug("triton_winfix: going on without the lock %s: %s", self.path, error)

    def release(self) -> None:
        if self._ours and (lock := _held.pop(self._key, None)):
            with contextlib.suppress(Exception):
                lock.release()
        self._ours = False

    def _wait_for(self, lock: Any, seconds: float) -> bool:
        # Some filelock releases report a file system without locks as a lock that is always taken.
        probe = _file_lock(f"{self.path}.{os.urandom(4).hex()}")
        can_lock = _take(probe, 0)
        probe.release()
        remove(probe.lock_file, budget=0)
        if not can_lock:
            raise OSError("this file system has no locks")
        started = time.monotonic()
        taken = _take(lock, max(seconds, 0))
        counters.add(waits=1, wait_seconds=time.monotonic() - started, **({} if taken else {"waits_given_up": 1}))
        return taken


def _file_lock(path: str) -> Any:
    import filelock

    return filelock.FileLock(path, thread_local=False)


def _take(lock: Any, seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds, poll_interval=0.02)
    except TimeoutError:
        return False
    return True


def _drop_inherited() -> None:
    """A forked child shares its parent's locks. Closing its own descriptor leaves the lock to the parent alone."""
    for lock in _held.values():
        context = getattr(lock, "_context", None)
        # filelock 4 sees to this itself. Earlier releases would unlock when the child exits.
        if context and not hasattr(lock, "_reset_after_fork_in_child") and context.lock_file_fd is not None:
            with contextlib.suppress(OSError):
                os.close(context.lock_file_fd)
            context.lock_file_fd = None
    _held.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_inherited)
