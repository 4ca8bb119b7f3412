"""Learns from NVIDIA's driver its version and the GPUs that it sees."""

from __future__ import annotations

import ctypes
import sys
import threading
from typing import NamedTuple

from ..logs import attempting
from ..toolchain import loading, running
from . import driver_query

_lock = threading.Lock()


class Gpu(NamedTuple):
    """An NVIDIA GPU. Its `capability` is the compute capability as one number, such as 89."""

    name: str
    capability: int

    def __str__(self) -> str:
        return f"{self.name} (sm_{self.capability})"


class Driver(NamedTuple):
    status: int  # what cuInit returned
    cuda: tuple[int, int]  # the newest that it supports
    gpus: list[Gpu]

    @property
    def gpu(self) -> Gpu | None:
        """Return the first GPU, which torch uses unless it is told otherwise."""
        return self.gpus[0] if self.gpus else None


TIME_LIMIT = 30
NONE = Driver(-1, (0, 0), [])
SILENT = Driver(-2, (0, 0), [])  # it has not answered in time
_answers: list[Driver] = []


def ask() -> Driver:
    """Return what the driver says, or `NONE` if there is none. It is asked once in each process."""
    with _lock:
        if not _answers:
            _answers.append(_query())
        return _answers[0]


def _query() -> Driver:
    with attempting("ask NVIDIA's driver", OSError, ValueError, IndexError):
        # cuInit fixes which GPUs a process sees, and the program may not have chosen yet.
        if _is_in_use() or not running.can_start_python():
            status, version, gpus = driver_query.query()
        else:
            done = running.run([sys.executable, "-I", "-S", driver_query.__file__], timeout=TIME_LIMIT)
            if done.code == -1:
                return SILENT
            status, version, gpus = done.answers[-1]
        return Driver(status, (version // 1000, version % 1000 // 10), [Gpu(*gpu) for gpu in gpus])
    return NONE


def _is_in_use() -> bool:
    """Return whether this process has called cuInit. Raise OSError if there is no driver."""
    with loading.no_dialog():
        return bool(ctypes.CDLL(driver_query.LIBRARY).cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0)
