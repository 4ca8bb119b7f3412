"""Measures, verifies and empties the caches. That is safe beside patched processes, which rebuild what they miss."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain

from ..fs import files
from ..fs.paths import extended
from ..logs import attempting
from . import LARGEST_FILE, autotune_results, edits, entries, generated, inventory, places
from .inventory import CacheItem, CacheRoot

# An entry's time can be an hour behind, so it takes two to be sure that nothing used in the last hour goes.
SPARED_SECONDS = 2 * entries.USE_REFRESH_SECONDS

Progress = Callable[[str], None]

# By these files the inventory knows an entry whose group file is gone.
_SIGNS = (".source", entries.CHECKSUM_SUFFIX)
_OUR_SIGN = "removing" + entries.CHECKSUM_SUFFIX
_READ_BACK_SECONDS = 2  # Triton and inductor read a file again just after they have written it


@dataclass
class Removal:
    """Removes cache entries, and counts what has gone. With `dry_run` it only counts."""

    dry_run: bool = False
    entries: int = 0
    leftovers: int = 0
    bytes: int = 0
    in_use: list[str] = field(default_factory=list)
    spared: int = 0  # because a running program may need them

    def remove_damaged(self, entry: CacheItem) -> None:
        """Remove a damaged entry, after saving a copy of whatever may have been edited by hand."""
        if not self.dry_run:
            (edits.save_entry if entry.names else edits.save_file)(entry.path)
        self.remove(entry)

    def remove(self, entry: CacheItem) -> bool:
        """Remove the entry, and return whether it has gone. A file that is in use stays, and is listed in `in_use`."""
        if not self.dry_run and (kept := _remove(entry)):
            self.in_use += kept
            return False
        self.leftovers += entry.is_leftover
        self.entries += not entry.is_leftover
        self.bytes += entry.size
        return True


def measure(place: CacheRoot, step: Progress) -> dict[str, int]:
    totals = {"entries": 0, "tunings": 0, "leftovers": 0, "bytes": 0}
    for entry in inventory.scan(place):
        step(place.path)
        totals["leftovers" if entry.is_leftover else "entries"] += 1
        totals["tunings"] += entry.is_autotune_result
        totals["bytes"] += entry.size
    return totals


def find_damage(step: Progress) -> Iterator[tuple[CacheItem, str]]:
    for place in inventory.all_places():
        for entry in inventory.scan(place):
            step(place.path)
            if not entry.is_leftover and (reason := damage_in(place, entry)):
                yield entry, reason


def damage_in(place: CacheRoot, entry: CacheItem) -> str | None:
    """Return what is damaged in the entry, or None if it is whole."""
    try:
        for path in [os.path.join(entry.path, name) for name in entry.names] or [entry.path]:
            if place.kind == "inductor":
                with attempting(f"read {path}", OSError):
                    if not generated.is_intact(path, files.read(path, LARGEST_FILE)):
                        return f"{path} is cut short or overwritten"
            elif entries.is_group(path):
                entries.read_group(path, every_file=True)
            elif entries.stands_alone(path):
                entries.check_single(path)
            elif path.endswith(autotune_results.SUFFIX):
                autotune_results.read(path)
    except entries.Damaged as damage:
        return str(damage)
    return None


def prune(removal: Removal, step: Progress, *, max_size: int | None, older_than: float | None) -> int:
    """Remove what is too old, and then the least recently used down to `max_size`. Return the size of what is left."""
    now, left, candidates = time.time(), 0, []
    for entry in _everything(step):
        age = now - entry.used
        expired = entry.is_leftover or (older_than is not None and age > older_than)
        is_due = (age > SPARED_SECONDS and expired) or _is_expired_result(entry)
        if is_due and removal.remove(entry):
            continue
        left += entry.size
        if age > SPARED_SECONDS and not expired and max_size is not None:
            candidates.append((entry.used, entry.path, entry.size, "/".join(entry.names)))  # far smaller than the item
    for used, path, size, names in sorted(candidates):
        if max_size is None or left <= max_size:
            break
        step(path)
        left -= size * removal.remove(CacheItem(path, tuple(filter(None, names.split("/"))), size, used))
    return left


def clear(removal: Removal, step: Progress, *, force: bool) -> None:
    for entry in _everything(step):
        age = time.time() - entry.used
        if age < SPARED_SECONDS and _may_be_needed(entry) and not force:
            removal.spared += 1
            continue
        if 0 <= age < _READ_BACK_SECONDS and not removal.dry_run:
            time.sleep(_READ_BACK_SECONDS - age)
        removal.remove(entry)
    for memo in inventory.memo_files():
        removal.remove(memo)
    if removal.dry_run:
        return
    for place in inventory.all_places():
        with attempting("remove the folder of locks", OSError):
            os.rmdir(os.path.join(place.path, places.LOCKS_FOLDER))


def clear_autotune_results(removal: Removal, step: Progress) -> None:
    for entry in _everything(step):
        if entry.is_autotune_result:
            removal.remove(entry)


def _may_be_needed(entry: CacheItem) -> bool:
    """Return whether this may be part of a build that is under way, or is code that inductor has generated."""
    folder, name = os.path.split(entry.path)
    if entry.is_leftover:
        return os.path.basename(folder) != places.LOCKS_FOLDER  # our own locks only save work
    if os.path.isfile(extended(entry.path)):
        return not name.endswith(generated.BEST_CONFIG)
    is_begun = not entry.names or any(each.endswith((".source", ".ttir")) for each in entry.names)
    return is_begun and not any(entries.is_group(each) or each == _OUR_SIGN for each in entry.names)


def _is_expired_result(entry: CacheItem) -> bool:
    return any(autotune_results.has_expired(os.path.join(entry.path, name)) for name in entry.names)


def _everything(step: Progress) -> Iterator[CacheItem]:
    for entry in chain(*map(inventory.scan, inventory.all_places()), inventory.scratch_folders()):
        step(os.path.dirname(entry.path))
        yield entry


def _remove(entry: CacheItem) -> list[str]:
    """Delete the entry's files, and return those that could not be deleted because they are in use."""
    if entry.is_leftover:
        return [] if files.remove_tree(entry.path, budget=0) else [entry.path]
    if os.path.isfile(extended(entry.path)):
        return [] if files.remove(entry.path, budget=0) else [entry.path]
    # The group file goes first, so that no reader finds half an entry, and a sign last, so that a later run can finish.
    names = [*entry.names, *_add_sign(entry)]
    with ExitStack() as if_stopped:
        if_stopped.callback(_keep_age, entry)
        for name in sorted(names, key=lambda name: (not entries.is_group(name), name.endswith(_SIGNS), name)):
            if not files.remove(path := os.path.join(entry.path, name), budget=0):
                return [path]
        if_stopped.pop_all()
    with attempting(f"remove {entry.path}", OSError):  # something else may be in it
        os.rmdir(extended(entry.path))
    return []


def _add_sign(entry: CacheItem) -> list[str]:
    """Add a marker file, by which a half-removed entry is still recognised, and return the added names.

    Only a kernel of Triton 3.3 or older needs that, since it has no such file of its own.
    """
    if any(map(entries.is_group, entry.names)) and not any(name.endswith(_SIGNS) for name in entry.names):
        with attempting(f"mark {entry.path}", OSError), open(extended(os.path.join(entry.path, _OUR_SIGN)), "xb"):
            return [_OUR_SIGN]
    return []


def _keep_age(entry: CacheItem) -> None:
    """Give a half-removed entry its old time back. Else `prune` would spare it, as if it had just been used."""
    for path in (entry.path, os.path.join(entry.path, _OUR_SIGN)):
        with attempting(f"set the time of {path}", OSError):
            os.utime(extended(path), (entry.used, entry.used))
