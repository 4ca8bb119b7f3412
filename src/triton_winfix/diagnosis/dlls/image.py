"""Reads a DLL's headers, imports and exports."""

from __future__ import annotations

import functools
import mmap
import os
import sysconfig
from typing import NamedTuple

from ...fs import pe
from ...logs import attempting

_MACHINES = {0x14C: "32-bit x86", 0x8664: "x64", 0xAA64: "ARM64"}
THIS_MACHINE = {"win32": "32-bit x86", "win-arm64": "ARM64"}.get(sysconfig.get_platform(), "x64")
_LONGEST_NAME = 500  # pefile cuts names at 512


class Headers(NamedTuple):
    """What a DLL says of itself. `imports` has the names that it takes from each other DLL."""

    machine: str
    linker: tuple[int, int]
    version: tuple[int, ...] | None
    imports: dict[str, list[str]]


def read(path: str) -> Headers:
    """Return the headers of the DLL at `path`. Raise ValueError if the file is no DLL."""
    info = os.stat(path)
    if not info.st_size:
        raise ValueError("it is empty")
    return _read(path, info.st_size, info.st_mtime_ns)


def exports(path: str) -> set[str] | None:
    """Return the names that the DLL exports, or None if they cannot be read.

    pefile would take seconds over the tens of thousands in torch's libraries.
    """
    with attempting(f"read {path}", OSError, ValueError), open(path, "rb") as file, _mapped(file.fileno()) as data:
        return set(pe.Image(data).exports())
    return None


def imported_libraries(path: str) -> list[str]:
    """Return the names of the DLLs that `path` imports. It is quicker than `read`, for a search of many files."""
    with attempting(f"read {path}", OSError, ValueError), open(path, "rb") as file, _mapped(file.fileno()) as data:
        return list(pe.Image(data).imports())
    return []


def _mapped(descriptor: int) -> mmap.mmap:
    return mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)


@functools.cache
def _read(path: str, size: int, _: int) -> Headers:
    import pefile

    with open(path, "rb") as file, _mapped(file.fileno()) as data:
        if data[:2] != b"MZ":  # pefile would count every byte of a zero-filled file first
            raise ValueError("it does not start as a DLL does")
        try:
            library = pefile.PE(data=data, fast_load=True)
            if any(
                each.SizeOfRawData and each.PointerToRawData + each.SizeOfRawData > size for each in library.sections
            ):
                raise ValueError(f"it is cut short, at {size} bytes")
            wanted = (pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"] for name in ("IMPORT", "RESOURCE"))
            library.parse_data_directories(list(wanted))
        except pefile.PEFormatError as error:
            raise ValueError(f"its headers are cut short or overwritten ({error.value})") from None
    if len(library.sections) < library.FILE_HEADER.NumberOfSections:
        raise ValueError(f"it is cut short, at {size} bytes")
    imports: dict[str, list[str]] = {}
    for entry in getattr(library, "DIRECTORY_ENTRY_IMPORT", ()):
        names = (each.name.decode("latin-1") for each in entry.imports if each.name and not each.import_by_ordinal)
        imports.setdefault(entry.dll.decode("latin-1").lower(), []).extend(n for n in names if len(n) < _LONGEST_NAME)
    fixed = next(iter(getattr(library, "VS_FIXEDFILEINFO", ())), None)
    return Headers(
        _MACHINES.get(library.FILE_HEADER.Machine, f"CPU type {library.FILE_HEADER.Machine:#x}"),
        (library.OPTIONAL_HEADER.MajorLinkerVersion, library.OPTIONAL_HEADER.MinorLinkerVersion),
        fixed and (*divmod(fixed.FileVersionMS, 65536), *divmod(fixed.FileVersionLS, 65536)),
        imports,
    )
