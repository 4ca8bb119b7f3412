"""Values that are slow to compute, remembered with the state of every file that went into them.

A memo is a line with the SHA-256 of the rest, then {"version": 1, "value", "files": {path: stamp}, "folders":
{path: names}}. It is private to one user, machine and environment. On any doubt there is no memo.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterable
from typing import Any

from ..fs import files
from ..fs.folders import private_folder
from ..fs.stamps import stamp

_VERSION, _LIMIT = 1, 2**20
# A clock ticks coarsely, so a file that has just changed could change again and keep its stamp.
SETTLING_SECONDS = 2


def recall(name: str) -> Any:
    """None unless every input is as it was."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        digest, _, body = files.read(_path(name), _LIMIT).partition(b"\n")
        memo = json.loads(body) if digest == _digest(body) else {}
        if (
            memo["version"] == _VERSION
            and all(stamp(path) == was for path, was in memo["files"].items())
            and all(_listing(path) == was for path, was in memo["folders"].items())
        ):
            return memo["value"]
    return None


def remember(name: str, value: Any, started: float, inputs: Iterable[str], folders: Iterable[str] = ()) -> None:
    """`value` was computed from the files `inputs`, found by listing `folders`, beginning at the time `started`."""
    with contextlib.suppress(OSError):
        stamps = {path: stamp(path) for path in inputs}
        listings = {path: _listing(path) for path in folders}
        settled = all(each[-1] < (started - SETTLING_SECONDS) * 1e9 for each in stamps.values())
        # A module that appeared meanwhile would be listed, but is not in the value.
        listed = (os.path.join(folder, name) for folder, names in listings.items() for name in names)
        if settled and all(os.stat(path).st_ctime < started for path in listed if path.endswith(".py")):
            body = json.dumps({"version": _VERSION, "value": value, "files": stamps, "folders": listings}).encode()
            files.write_atomic(_path(name), _digest(body) + b"\n" + body)


def _listing(folder: str) -> list[str]:
    """A subfolder counts once it is a package."""
    with os.scandir(folder) as children:
        names = [os.path.join(each.name, "__init__.py") if each.is_dir() else each.name for each in children]
    return sorted(name for name in names if os.sep not in name or os.path.isfile(os.path.join(folder, name)))


def _path(name: str) -> str:
    if sys.platform == "win32":
        machine = os.environ.get("COMPUTERNAME", "")
    else:
        machine = os.uname().nodename
    identity = repr((name, machine, sys.executable, sys.version)).encode()
    return os.path.join(private_folder(), "memos", _digest(identity)[:24].decode())


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()
