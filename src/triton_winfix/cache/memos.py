"""Stores values that are slow to compute, each with the state of every file that went into it.

A memo is a line with the SHA-256 of the rest, then {"version": 2, "value", "files": {path: stamp}, "folders":
{path: names}}. It is private to one user, machine and environment. On any doubt there is no memo.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Iterable
from typing import Any

from ..fs import files
from ..fs.folders import private_folder, private_path
from ..logs import attempting

# Version 1 was computed inside the user's program, and may hold what a mock returned.
_VERSION = 2
_LIMIT = 2**20
FILE_NAME = re.compile(r"[0-9a-f]{24}")
# A clock ticks coarsely, so a file that has just changed could change again and keep its stamp.
SETTLING_SECONDS = 2
_REAL_TOOL = 2**20
_WINDOWS_EPOCH = 116444736000000000


def folder() -> str:
    return private_path("memos")


def name_of_key(package: str) -> str:
    return f"triton_key {package}"


def name_of_version(program: str) -> str:
    return f"version {os.path.normcase(os.path.normpath(program))}"


def is_real_tool(program: object) -> bool:
    """Return whether `program` is the full path of a large file. A small one may be a script that runs another."""
    if not isinstance(program, str) or not os.path.isabs(program) or not os.path.isfile(program):
        return False
    return os.path.getsize(program) > _REAL_TOOL


def recall(name: str) -> Any:
    """Return the value of the memo `name`, or None unless every input is as it was."""
    with attempting(f"recall {name}", OSError, ValueError, KeyError, TypeError):
        digest, _, body = files.read(_path(name), _LIMIT).partition(b"\n")
        if digest != _digest(body):
            raise ValueError("its checksum is wrong")
        memo = json.loads(body)
        if (
            memo["version"] == _VERSION
            and all(_stamp(path) == was for path, was in memo["files"].items())
            and all(_listing(path) == was for path, was in memo["folders"].items())
        ):
            return memo["value"]
    return None


def remember(name: str, value: object, started: float, inputs: Iterable[str], folders: Iterable[str] = ()) -> bool:
    """Store `value` with the state of the files `inputs` and the listings of `folders`, as read since `started`.

    Returns False if it cannot be stored, or if an input may have changed meanwhile.
    """
    with attempting(f"remember {name}", OSError):
        stamps = {path: _stamp(path) for path in inputs}
        listings = {path: _listing(path) for path in folders}
        if any(each[-1] >= (started - SETTLING_SECONDS) * 1e9 for each in stamps.values()):
            return False
        # A module that appeared meanwhile would be listed, but is not in the value.
        listed = (os.path.join(parent, child) for parent, children in listings.items() for child in children)
        if any(os.stat(path).st_ctime >= started for path in listed if path.endswith(".py")):
            return False
        body = json.dumps({"version": _VERSION, "value": value, "files": stamps, "folders": listings}).encode()
        private_folder("memos")
        return files.write_atomic(_path(name), _digest(body) + b"\n" + body)
    return False


def forget(name: str) -> None:
    with attempting(f"forget {name}", OSError):
        files.remove(_path(name))


def start_attempt(name: str, main_input: str) -> bool:
    """Record an attempt at the memo `name` and return True, or return False if one has failed within a day."""
    now = time.time()
    last = recall(f"attempt at {name}")
    if last is not None and 0 <= now - last < 86400:
        return False
    return remember(f"attempt at {name}", now, now, [main_input])


def end_attempt(name: str) -> None:
    forget(f"attempt at {name}")


def _stamp(path: str) -> list[int]:
    """Return numbers that change whenever the file does. The last is the change time, in nanoseconds.

    Size and modification time are not enough: installers set the time, and two builds can have one size. Only the
    system sets the change time. Where it keeps none, as on FAT, this raises OSError.
    """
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
    """Return the change time of an open file on Windows, where Python's st_ctime is the creation time."""
    import ctypes
    import msvcrt

    basic_info = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO: created, read, written, changed, attributes
    handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
    if not _file_information_function()(handle, 0, basic_info, ctypes.sizeof(basic_info)):
        return 0
    return (int(basic_info[3]) - _WINDOWS_EPOCH) * 100


@functools.cache
def _file_information_function() -> Any:
    import ctypes

    return ctypes.WinDLL("kernel32").GetFileInformationByHandleEx


def _listing(parent: str) -> list[str]:
    """Return the names of the files in `parent`, and of the subfolders that are packages."""
    names = []
    with os.scandir(parent) as children:
        for child in children:
            if not child.is_dir():
                names.append(child.name)
            elif os.path.isfile(os.path.join(child.path, "__init__.py")):
                names.append(os.path.join(child.name, "__init__.py"))
    return sorted(names)


def _path(name: str) -> str:
    if sys.platform == "win32":
        machine = os.environ.get("COMPUTERNAME", "")
    else:
        machine = os.uname().nodename
    identity = repr((_VERSION, name, machine, sys.executable, sys.version)).encode()
    return os.path.join(private_folder(), "memos", _digest(identity)[:24].decode())


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()
