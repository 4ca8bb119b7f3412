"""Checks the structure of a file that has no checksum, because stock Triton or a person wrote it."""

from __future__ import annotations

import codecs
import os
import re
import struct

from ..fs import pe
from ..logs import attempting
from . import AUTOTUNE_SUFFIX, INTERMEDIATE_SUFFIXES, parse_json

_ZEROED_SECTOR = bytes(512)
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x19]")


def is_known(name: str) -> bool:
    """Return whether a compile makes files of that kind."""
    return os.path.splitext(name)[1] in _CHECKS


def is_intact(name: str, data: bytes) -> bool:
    """Return whether `data` has the structure of a file with that name. For an unknown kind of file, return True."""
    check = _autotune_result if name.endswith(AUTOTUNE_SUFFIX) else _CHECKS.get(os.path.splitext(name)[1])
    with attempting(f"parse {name}", ValueError, TypeError, LookupError, OverflowError, struct.error):
        return check is None or check(data)
    return False


def is_text(data: bytes) -> bool:
    """Return whether a person could have saved this from an editor or a shell."""
    is_utf_16 = data.startswith(codecs.BOM_UTF16_LE)  # as PowerShell writes
    return is_utf_16 or (bool(data.strip()) and not _CONTROL_CHARACTER.search(data))


def _json(data: bytes) -> bool:
    return bool(parse_json(data))


def _autotune_result(data: bytes) -> bool:
    results = parse_json(data)["configs_timings"]
    return bool(results) and all(isinstance(config["kwargs"], dict) and time is not None for config, time in results)


def _cuda_image(data: bytes) -> bool:
    """Return whether the driver could load `data`: a whole cubin, a fat binary or PTX."""
    return data.startswith(b"\x50\xed\x55\xba") or _elf(data) or (is_text(data) and b".version" in data)


def _elf(data: bytes) -> bool:
    if data[:5] != b"\x7fELF\x02":
        return False
    segments_at, sections_at, segments, sections, names = struct.unpack_from("<QQ8xH2xHH", data, 0x20)
    no_bits, executable, string_table = 8, 4, 3
    headers = [struct.unpack_from("<4xIQ8xQQ24x", data, sections_at + 64 * index) for index in range(sections)]
    for kind, flags, start, size in headers[1:]:
        if not kind or (kind < no_bits and start + size > len(data)):
            return False
        if (flags & executable or kind == string_table) and _ZEROED_SECTOR in data[start : start + size]:
            return False
    # A cubin ends with its program headers, so this is what a zero-filled tail takes first.
    kinds = [struct.unpack_from("<I52x", data, segments_at + 56 * index)[0] for index in range(segments)]
    return all(kinds) and bool(headers[names][0] == string_table)


def _windows_library(data: bytes) -> bool:
    image = pe.Image(data)
    names = [*image.exports(), *(name for names in image.imports().values() for name in names)]
    zeroed = not any(image.last_section()) or any(_ZEROED_SECTOR in code for code in image.code())
    return bool(names) and all(names) and not zeroed


_CHECKS = {
    ".json": _json,
    ".cubin": _cuda_image,
    **dict.fromkeys((".hsaco", ".so"), _elf),
    **dict.fromkeys((".pyd", ".dll"), _windows_library),
    **dict.fromkeys(INTERMEDIATE_SUFFIXES, is_text),
    ".spv": lambda data: data[:4] == b"\x03\x02\x23\x07" and len(data) % 4 == 0 and any(data[-4:]),
}
