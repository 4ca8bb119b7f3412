"""Counts a repair of the cache, and first saves a copy of any file that a person may have edited."""

from __future__ import annotations

import hashlib
import os

from .. import counters
from ..fs import files
from ..fs.folders import private_folder
from ..fs.paths import extended, plain
from ..logs import attempting, log, warn_once
from . import entries, structure


def count_repair(damage: object) -> None:
    log.info("triton_winfix: %s. It will be made again.", damage)
    counters.add(repairs=1)


def save_file(path: str) -> None:
    """Save a copy of the file at `path`, unless nothing is left of it."""
    data = files.peek(path)
    if data and any(data):
        _save(path, {os.path.basename(path): data})


def save_entry(folder: str) -> None:
    """Save the files of a Triton cache entry, if one of them may have been edited."""
    with attempting(f"list {folder}", OSError):
        found = {name: files.peek(os.path.join(folder, name)) for name in sorted(os.listdir(extended(folder)))}
        contents = {name: data for name, data in found.items() if data}
        if any(_may_be_edited(os.path.join(folder, name), contents[name]) for name in contents):
            _save(folder, contents)


def _may_be_edited(path: str, data: bytes) -> bool:
    """Return whether `data`, the file at `path`, may be somebody's work, and not what a compile wrote."""
    if entries.is_group(path) or path.endswith(entries.CHECKSUM_SUFFIX) or not any(data):
        return False
    if checksum := entries.checksum_of(path):
        return not checksum.matches(data)
    # Without a checksum, a replaced binary looks like any other.
    return not structure.is_text(data) or not structure.is_intact(path, data)


def _save(origin: str, contents: dict[str, bytes]) -> None:
    """Write the copies in a folder that is named for their contents, so that a second repair adds nothing."""
    name = hashlib.sha256(b"".join(contents.values())).hexdigest()[:12]
    with attempting(f"save a copy of {origin}", OSError):
        folder = private_folder("saved", name)
        for file_name, data in contents.items():
            files.write_atomic(os.path.join(folder, file_name), data)
        warn_once(f"{plain(origin)} is damaged, or was edited, and will be made again. A copy is in {folder}.")
