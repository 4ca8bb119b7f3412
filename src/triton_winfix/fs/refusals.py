"""Tells whether a refused file operation can ever succeed.

Windows reports a missing right, a file that another program holds and a file that is being deleted in the same words.
Asking it for just the right in question tells them apart.
"""

from __future__ import annotations

import functools
import os
import sys
import time
from enum import IntEnum
from typing import Any

from .. import settings

FILE_NOT_FOUND, ACCESS_DENIED, SHARING_VIOLATION = 2, 5, 32
STATUS_DELETE_PENDING = 0xC0000056
_SHARE_ALL, _OPEN_EXISTING = 7, 3


class Right(IntEnum):
    READ = 0x80000000
    WRITE = 0x40000000
    DELETE = 0x10000


def never_opens(path: str, right: Right) -> bool:
    """Return whether `path` can never be opened with that right."""
    return os.path.isdir(path) or _lacks(path, right)


def never_goes(path: str) -> bool:
    """Return whether `path` can never be deleted or replaced."""
    if os.path.isdir(path):
        return False
    return is_read_only(path) or _lacks(path, Right.DELETE)


def is_in_use(path: str) -> bool:
    """Return whether a program keeps holding the file, as one does that has loaded it. An antivirus lets go in time."""
    deadline = time.monotonic() + settings.retry_seconds()
    while sys.platform == "win32" and try_to_open(path, Right.WRITE)[0] == SHARING_VIOLATION:
        if time.monotonic() >= deadline:
            return True
        time.sleep(0.05)
    return False


def is_read_only(path: str) -> bool:
    return not os.access(path, os.W_OK) and os.path.isfile(path)


def _lacks(path: str, right: Right) -> bool:
    if sys.platform != "win32":
        return False
    code, status = try_to_open(path, right)
    if code == FILE_NOT_FOUND:  # nobody can hold a file that is not there, so it was the folder that refused
        return right is Right.WRITE
    return code == ACCESS_DENIED and status != STATUS_DELETE_PENDING


def try_to_open(path: str, right: Right) -> tuple[int, int]:
    """Return the Win32 error and the NT status of opening `path` with `right`. Both are 0 if it opens."""
    import ctypes

    create_file, close_handle, last_status = _functions()
    handle = create_file(path, right, _SHARE_ALL, None, _OPEN_EXISTING, 0, None)
    status = last_status()
    if handle == ctypes.c_void_p(-1).value:
        return ctypes.get_last_error(), status
    close_handle(handle)
    return 0, 0


@functools.cache
def _functions() -> tuple[Any, Any, Any]:
    """Return the Win32 functions that `try_to_open` calls. Python 3.10's own CreateFile takes only ANSI names."""
    import ctypes
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

    kernel32, ntdll = ctypes.WinDLL("kernel32", use_last_error=True), ctypes.WinDLL("ntdll")
    kernel32.CreateFileW.argtypes = [LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE]
    kernel32.CreateFileW.restype = HANDLE
    kernel32.CloseHandle.argtypes = [HANDLE]
    ntdll.RtlGetLastNtStatus.restype = DWORD
    return kernel32.CreateFileW, kernel32.CloseHandle, ntdll.RtlGetLastNtStatus
