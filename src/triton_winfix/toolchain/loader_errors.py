"""Lists the errors with which Windows refuses to load a DLL or to start a program, with the cause and fix of each.

They are from Microsoft's list of system error codes. Those for a DLL that is missing, damaged or built for something
else (5, 126, 127, 182, 193, 998, 1114) are not here: `diagnosis.dlls` finds their cause by reading the files.
"""

from __future__ import annotations

import ctypes
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple


class LoaderError(NamedTuple):
    """One reason for a refusal, and the numbers by which Windows reports it."""

    numbers: tuple[int, ...]
    texts: tuple[str, ...]  # parts of Windows' English messages, since an ImportError has no number
    reason: str
    advice: str
    command: tuple[str, ...] = ()
    meets_every_build: bool = False  # so another compiler's build of a helper would be refused too


_MORE_MEMORY = (
    "Close other programs, use fewer worker processes, or make the paging file larger: choose Advanced, then "
    "Change under Virtual memory. Its drive needs free space. A reinstall does not help."
)
APPLICATION_CONTROL = LoaderError(
    (4551, 4556, 4557, 4558, 4559, 4580, 4581, 4582),
    ("An Application Control policy has blocked this file", "used Device Guard to block"),
    "Smart App Control, or another Application Control policy, blocks it",
    "Smart App Control has no list of exceptions. You can turn it off in Windows Security, but some versions of "
    "Windows cannot turn it on again. On a computer that an organisation manages, ask its administrator. "
    "A reinstall does not help.",
    ("start", "windowsdefender://smartapp/"),
    meets_every_build=True,
)
LOADER_ERRORS = (
    APPLICATION_CONTROL,
    LoaderError(
        (786, 1260),
        ("restricted by your Administrator", "blocked by group policy"),
        "a group policy, such as AppLocker, blocks it",
        "Ask the computer's administrator to allow Python's folder and Triton's cache. A reinstall does not help.",
        meets_every_build=True,
    ),
    LoaderError(
        (577,),
        ("cannot verify the digital signature",),
        "a policy demands a valid signature, and the file has none or is damaged",
        "Run the doctor, which looks for damage and for Smart App Control. If it finds neither, ask the computer's "
        "administrator.",
    ),
    LoaderError(
        (225, 226),
        ("contains a virus or potentially unwanted software",),
        "an antivirus has blocked or removed it",
        "Look at the antivirus's history. If you trust where the file came from, restore it and allow it there.",
    ),
    LoaderError(
        (1455,),
        ("The paging file is too small",),
        "no memory is left, because the paging file is too small",
        _MORE_MEMORY,
        ("SystemPropertiesPerformance",),
        meets_every_build=True,
    ),
    LoaderError(
        (8, 14, 1450),
        ("Not enough memory resources", "Not enough storage is available", "Insufficient system resources"),
        "too little memory is left",
        _MORE_MEMORY,
        ("SystemPropertiesPerformance",),
    ),
    LoaderError(
        (14001,),
        ("side-by-side configuration is incorrect",),
        "its manifest is faulty, or names a runtime that is not installed",
        "Event Viewer names the runtime, under Windows Logs, Application, with the source SideBySide. Install that.",
        ("eventvwr",),
    ),
    LoaderError(
        (216,),
        ("is not compatible with the version of Windows",),
        "it is built for another kind of CPU, or is damaged",
        "Install the build for this computer. If CC, CXX or TRITON_PTXAS_PATH names the file, remove that setting.",
    ),
    LoaderError(
        (23, 1392, 1393),
        ("cyclic redundancy check", "is corrupted and unreadable"),
        "the drive cannot read it",
        "Check the drive: in its Properties, choose Tools, then Check. Then run the doctor, which finds damaged files.",
    ),
    LoaderError(
        (362, 388, 389, 395, 404, 426, 4350),
        ("cloud file", "cloud sync", "cloud operation", "currently not available for use on this computer"),
        "it is kept in the cloud, as by OneDrive, and could not be fetched",
        'Start OneDrive, and choose "Always keep on this device" for the folders of Python and of Triton\'s cache.',
    ),
    LoaderError(
        (206,),
        ("The filename or extension is too long",),
        "its path, or its command line, is too long",
        "Keep Python in a folder with a short path. For a file of a cache, set TRITON_CACHE_DIR and "
        "TORCHINDUCTOR_CACHE_DIR to short paths.",
    ),
)


def of(error: BaseException | None) -> LoaderError | None:
    """Return the row that has the number of `error`, or None."""
    return _numbered(getattr(error, "winerror", None))


def in_text(text: str) -> LoaderError | None:
    """Return the row that an error's text shows: by its number, or else by Windows' message."""
    number = re.search(r"(?:\[WinError|DLL load failed with error code) (\d+)", text)
    if number:
        return _numbered(int(number[1]))
    return next((each for each in LOADER_ERRORS if any(message in text for message in _messages(each))), None)


def _numbered(number: int | None) -> LoaderError | None:
    return next((each for each in LOADER_ERRORS if number in each.numbers), None)


def _messages(row: LoaderError) -> Iterator[str]:
    """Yield a part of each of the row's messages, in English and in this machine's language."""
    yield from row.texts
    if sys.platform == "win32":
        for message in map(ctypes.FormatError, row.numbers):
            if not message.startswith("<"):  # <no description>
                yield max(re.split(r"%\d|[.\u3002]", message), key=len).strip()
