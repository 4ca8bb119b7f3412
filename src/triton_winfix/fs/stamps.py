"""Whether a file is still the very one that it was, without reading it.

Size and modification time are not enough: installers set the time, and two builds can have one size. The time of the
last change of any kind is set by the system alone.
"""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

_WINDOWS_EPOCH = 116444736000000000


def stamp(path: str) -> list[int]:
    """Ends with the change time in nanoseconds. Raises OSError where the file system keeps none, as FAT does not."""
    if sys.platform != "win32":
        info = os.stat(path)
        changed = info.st_ctime_ns
    else:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            info, changed = os.fstat(descriptor), _change_time(descriptor)
        finally:
            os.close(descriptor)
    if changed <= 0 or not info.st_ino:
        raise OSError(f"{path} has no change time")
    return [info.st_dev, info.st_ino, info.st_size, info.st_mtime_ns, changed]


def _change_time(descriptor: int) -> int:
    """Python's st_ctime is the creation time on Windows."""
    import ctypes
    import msvcrt

    basic_info = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO: created, read, written, changed, attributes
    if not _query()(ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)), 0, basic_info, ctypes.sizeof(basic_info)):
        return 0
    return (int(basic_info[3]) - _WINDOWS_EPOCH) * 100


@functools.cache
def _query() -> Any:
    import ctypes

    return ctypes.WinDLL("kernel32").GetFileInformationByHandleEx
