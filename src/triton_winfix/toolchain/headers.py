"""Finds the Python headers that fit the running interpreter."""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from collections.abc import Iterable

from .. import settings
from ..fs import files
from ..logs import could_not

# Our own Python.h, for interpreters that have none. tests/toolchain/test_own_header.py proves it for these versions.
OWN = os.path.join(os.path.dirname(__file__), "include")
PROVEN = ((3, 10), (3, 11), (3, 12), (3, 13), (3, 14))

VERSION = f"{sys.version_info[0]}.{sys.version_info[1]}"


def used_by_triton() -> str:
    """Return the folder in which Triton looks for Python.h."""
    scheme = sysconfig.get_default_scheme()
    return sysconfig.get_path("include", "posix_prefix" if scheme == "posix_local" else scheme)


def version_in(folder: str) -> str | None:
    """Return the version of Python whose headers are in `folder`, such as "3.12", or None if it has none."""
    try:
        text = files.read(os.path.join(folder, "patchlevel.h"), limit=2**20).decode("latin-1")
    except OSError as error:
        could_not(f"find Python's headers in {folder}", error)
        return None
    numbers = [re.search(rf"#\s*define\s+PY_{part}_VERSION\s+(\d+)", text) for part in ("MAJOR", "MINOR")]
    whole = all(numbers) and os.path.isfile(os.path.join(folder, "Python.h"))
    return ".".join(number[1] for number in numbers if number) if whole else None


def first_in(folders: Iterable[str]) -> str | None:
    """Return the first of `folders` that holds the headers of any Python, or None."""
    return next(filter(version_in, folders), None)


def other_version_in(folders: Iterable[str]) -> str:
    """Return the version of the headers that a search of `folders` finds, if they are another Python's. Else ""."""
    found = next(filter(None, map(version_in, folders)), VERSION)
    return "" if found == VERSION else found


def problem(searched_first: Iterable[str] = ()) -> str | None:
    """Return what is wrong with the headers that Triton's build would get, or None if they are this Python's.

    It searches its caller's folders first, such as CUDA's, and a conda folder can hold both CUDA and a Python.
    """
    folder = first_in(searched_first) or used_by_triton()
    if (found := version_in(folder)) == VERSION:
        return None
    return (
        f"{folder} holds the headers of Python {found}, not {VERSION}" if found else f"{folder} has no Python headers"
    )


def usable(named: Iterable[str] = ()) -> list[str]:
    """Return the folders with this Python's headers, the best first: `named`, its own, its base install's, and ours."""
    folders = [*named, used_by_triton(), *(os.path.join(root, "include") for root in roots())]
    matching = [folder for folder in folders if version_in(folder) == VERSION]
    distinct = {os.path.normcase(folder): folder for folder in matching}
    return [*distinct.values(), *([] if why_not_ours() else [OWN])]


def roots() -> list[str]:
    """Return the folders in which this Python may have its `include` and `libs`."""
    executables = (sys.executable, getattr(sys, "_base_executable", ""))
    return list(dict.fromkeys((sys.prefix, sys.base_prefix, *(os.path.dirname(path) for path in executables if path))))


def why_not_ours() -> str | None:
    """Return what keeps us from using our own Python.h, such as "this platform", or None if nothing does."""
    if sysconfig.get_platform() != "win-amd64" or sys.implementation.name != "cpython":
        return "this platform"
    if sysconfig.get_config_var("Py_GIL_DISABLED") or hasattr(sys, "gettotalrefcount"):
        return "a free-threaded or debug Python"
    return None if sys.version_info[:2] in PROVEN else f"Python {VERSION}"


def declared_in_ours() -> set[str]:
    with open(os.path.join(OWN, "Python.h"), encoding="ascii") as header:
        return set(re.findall(r"^WINFIX_API .*?(\w+)(?:\(|;)", header.read(), re.MULTILINE))


def fix() -> str:
    """Return the advice on how to give this Python its headers."""
    if not settings.WINDOWS:
        return f"Install the headers of Python {VERSION}, for example: sudo apt install python{VERSION}-dev"
    return (
        f"Install Python {VERSION} (winget install Python.Python.{VERSION}), then copy its `include` and `libs` "
        f"folders into {os.path.dirname(used_by_triton())}, in place of any that are there."
    )
