"""Writes a cache file safely while other processes read it, load it, write it too, or clear the cache."""

from __future__ import annotations

import os

from .. import settings
from ..fs import files, refusals
from ..fs.paths import extended
from ..fs.retry import retry
from ..logs import attempting
from . import entries, structure

_TRIES = 5


def overwrite(path: str, data: bytes, *, any_good_copy_serves: bool = False) -> None:
    """Like `files.write_atomic`, but it makes the folder, and a held file may stay if it is as good as `data`.

    Only for a path that is known to be a cache's own.
    """
    for _ in range(_TRIES - 1):
        with attempting(f"write {path}", FileNotFoundError):
            return _replace(path, data, any_good_copy_serves)
        # The folder is new, or someone has just cleared the cache.
        with attempting(f"make the folder of {path}", FileNotFoundError, FileExistsError):
            os.makedirs(os.path.dirname(files.temp_beside(path)), exist_ok=True)
    return _replace(path, data, any_good_copy_serves)


def is_good_copy(path: str, data: bytes) -> bool:
    """Return whether `data`, which another writer of the same key put at `path`, serves as well as ours would."""
    if entries.is_group(path):
        with attempting(f"keep {path}", entries.Damaged):
            return entries.read_group(path) is not None
        return False
    return structure.is_known(path) and entries.is_usable(path, data, entries.checksum_of(path))


def _replace(path: str, data: bytes, any_good_copy_serves: bool) -> None:
    def serves() -> bool:
        existing = files.peek(path)
        if existing is None:
            return False
        return existing == data or (any_good_copy_serves and is_good_copy(path, existing))

    if not _may_be_loaded(path):
        files.write_atomic(path, data, give_up=serves)
        return
    replaced = files.write_atomic(path, data, give_up=lambda: files.peek(path) is not None)
    if not replaced and not serves():
        _move_aside(path)
        files.write_atomic(path, data, give_up=serves)


def _may_be_loaded(path: str) -> bool:
    return settings.WINDOWS and path.endswith(files.LIBRARY_SUFFIXES) and not refusals.is_read_only(extended(path))


def _move_aside(path: str) -> None:
    """Rename a loaded library, and try to remove it. No wait makes one replaceable, but Windows allows a rename."""
    name, aside = extended(path), files.temp_beside(path)
    retry(lambda: os.rename(name, aside), path, hopeless=lambda: refusals.never_goes(name))
    files.remove(aside, budget=0)
