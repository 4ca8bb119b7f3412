"""Writes an entry's files into Triton's cache, or into the private fallback where that cache cannot be written."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TypeVar

from .. import counters, settings
from ..errors import explained
from ..fs import files
from ..fs.folders import private_folder
from ..fs.paths import extended, plain
from ..fs.retry import retry
from ..logs import attempting, could_not, warn_once
from . import AUTOTUNE_SUFFIX, entries, places
from .overwrite import overwrite
from .store import Entry, Stock, Store, known_damage

T = TypeVar("T")
Put = Stock[Callable[[object], str]]

_fallbacks_in_use: set[str] = set()


def write(store: Store, name: str, data: object, stock: Put, built_for: str | None = None) -> str:
    """Write one file with its checksum, here or else in the fallback, and return its path.

    A group file comes last, so it also ends the lock. `data` that is not bytes is text.
    A helper is `built_for` a Python.
    """
    entry, policy = store.entry, store.policy
    try:
        path = _write_in_entry(store, name, data, stock)
    except OSError as error:
        if not policy.falls_back or places.is_in_fallback(entry.cache_dir):
            raise
        path = _fall_back(entry, entry.cache_dir, error, lambda: _write_in_entry(store, name, data, stock))
    is_autotune_result = name.endswith(AUTOTUNE_SUFFIX)
    if (
        entries.stands_alone(name)
        and path == store.path_of(name)
        and (policy.checks or built_for or is_autotune_result)
    ):
        in_full = is_autotune_result and not policy.tunes_quickly
        entries.write_record(path, _as_bytes(data), built_for=built_for, is_timed_in_full=in_full)
    if entries.stands_alone(name) or entries.is_group(name):
        known_damage.discard(entry.cache_dir)
    if entries.is_group(name):
        store.build.unlock()  # Triton calls the program's listener next
    return path


def _write_in_entry(store: Store, name: str, data: object, stock: Put) -> str:
    if not store.policy.checks:
        return stock.call(data)
    path = store.path_of(name)
    if entries.is_group(name) and isinstance(data, str):
        data = entries.with_checksums(path, data)
    if stock.is_foreign:
        return _write_through(store, stock.call, path, data)
    overwrite(path, _as_bytes(data), any_good_copy_serves=not store.build.distrusts_cache)
    return path


def _write_through(store: Store, put: Callable[[object], str], path: str, data: object) -> str:
    """Write the file with another tool's `put`. Beneath it, triton-windows silently drops a write onto a held file."""
    damaged = entries.identity(path) if store.entry.cache_dir in known_damage else None
    written = retry(lambda: put(data), path)
    if damaged and written == path and entries.identity(path) == damaged:
        overwrite(path, _as_bytes(data), any_good_copy_serves=not store.build.distrusts_cache)
    return written


def _as_bytes(data: object) -> bytes:
    return data if isinstance(data, bytes) else files.encode_text(str(data))


def open_elsewhere(entry: Entry, key: str, failure: Exception, *, is_dump: bool) -> None:
    """Point an entry that could not make its folder at the one that the settings meant, or at the fallback cache."""
    meant = os.path.join(places.triton_root("dump" if is_dump else "cache"), key)
    try:
        _point_at(entry, meant)
    except (OSError, ValueError) as error:
        could_not(f"make {meant}", error)
        if is_dump:  # the user is going to look for these files there
            raise failure from None
        _fall_back(entry, meant, failure, lambda: None)


def _fall_back(entry: Entry, folder: str, failure: Exception, write_there: Callable[[], T]) -> T:
    """Move the entry from `folder`, which has raised `failure`, to the private cache, and write there."""
    root = os.path.dirname(plain(folder))
    if settings.strict():
        raise _with_fix(failure, root) from None
    try:
        private_folder()
        there = places.fallback_folder(folder)
        _point_at(entry, there)
        _copy_kernel_files(folder, there)
        result = write_there()
    except OSError as error:
        could_not("write in the private cache", error)
        entry.cache_dir = folder
        raise _with_fix(failure, root) from None
    _announce_fallback(root, failure)
    return result


def _point_at(entry: Entry, folder: str) -> None:
    """Make `folder`, and point the entry at it. No file is moved."""
    folder = extended(os.path.abspath(folder))
    os.makedirs(folder, exist_ok=True)
    entry.cache_dir, entry.lock_path = folder, os.path.join(folder, "lock")


def _copy_kernel_files(old_folder: str, new_folder: str) -> None:
    """Copy the files that were written before the disk filled, since all of a kernel's must lie together."""
    with attempting(f"list {old_folder}", OSError, ValueError):
        for name in os.listdir(old_folder):
            if not (name.startswith("tmp.") or entries.is_group(name) or entries.stands_alone(name)):
                with attempting(f"copy {name} to {new_folder}", OSError):
                    overwrite(os.path.join(new_folder, name), files.read(os.path.join(old_folder, name)))


def _announce_fallback(root: str, failure: Exception) -> None:
    fallback = places.fallback_root(root)
    if fallback not in _fallbacks_in_use:
        _fallbacks_in_use.add(fallback)
        reason = "it is a file" if os.path.isfile(root) else getattr(failure, "strerror", None) or failure
        warn_once(f"Triton's cache {root} cannot be written ({reason}). Using {fallback} instead.")
        counters.add(fallbacks=1)


def _with_fix(failure: Exception, root: str) -> Exception:
    fix = "Free some space, or set TRITON_CACHE_DIR to a folder that you can write to."
    return explained(failure, f"Triton's cache {root} cannot be written. {fix}")
