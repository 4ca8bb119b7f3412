"""Tells whether a built helper loads, and whether its compiler is to blame if it does not."""

from __future__ import annotations

import _ctypes
import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator

from ..fs import files
from ..fs.paths import extended
from ..logs import could_not
from . import loader_errors

_DRIVERS = ("nvcuda.dll", "ze_loader.dll") if sys.platform == "win32" else ("libcuda.so.1", "libze_loader.so.1")
_SEM_FAILCRITICALERRORS = 1


def load_failure(path: str) -> OSError | None:
    """Return the error with which the library at `path` fails to load, or None. This runs its start-up code."""
    try:
        with files.open_file(path):  # keeps an antivirus from holding it meanwhile
            _load_and_free(extended(os.path.abspath(path)))
    except OSError as error:
        return error
    return None


def is_the_systems_doing(refusal: OSError | None) -> bool:
    """Return whether `refusal` shows that Windows would refuse the helper, whichever compiler had built it."""
    known = loader_errors.of(refusal)
    return bool(known and known.meets_every_build)


def missing_driver(library: bytes) -> str | None:
    """Return the name of a graphics driver's DLL that `library` needs and this machine lacks.

    No compiler helps then.
    """
    for driver in _DRIVERS:
        if driver.encode() in library:
            try:
                _load_and_free(driver)
            except OSError as error:
                could_not(f"load {driver}", error)
                return driver
    return None


def _load_and_free(name: str) -> None:
    with no_dialog():
        library = ctypes.CDLL(name)
    if sys.platform == "win32":
        _ctypes.FreeLibrary(library._handle)
    else:
        _ctypes.dlclose(library._handle)


@contextlib.contextmanager
def no_dialog() -> Iterator[None]:
    """Keep Windows from waiting at a dialog box for a bad DLL. Python's `import` does that, but ctypes does not."""
    if sys.platform != "win32":
        yield
        return
    kernel32, previous = ctypes.WinDLL("kernel32"), ctypes.c_ulong()
    kernel32.SetThreadErrorMode(_SEM_FAILCRITICALERRORS, ctypes.byref(previous))
    try:
        yield
    finally:
        kernel32.SetThreadErrorMode(previous, None)
