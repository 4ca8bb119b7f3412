"""Looks up an entry in Triton's cache, then in our fallback cache, then again under a lock. It imports no Triton.

A hit needs only this module and `entries`. What a miss needs is imported at the first miss.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from .. import counters
from ..fs import files
from ..fs.folders import private_folder
from ..fs.paths import extended, plain
from ..logs import attempting
from . import AUTOTUNE_SUFFIX, entries

if TYPE_CHECKING:
    from ..fs.locks import Lock

T = TypeVar("T")
F_co = TypeVar("F_co", covariant=True)
Group = dict[str, str]  # the paths of a kernel's files, by their names

LONGEST_WAIT = 60.0

known_damage: set[str] = set()  # the folders of entries that were found damaged, until they are written again


class Entry(Protocol):
    """An object that knows the folder of one cache key, such as Triton's FileCacheManager."""

    cache_dir: str
    lock_path: str | None

    def _make_path(self, /, filename: str) -> str: ...


@dataclass(frozen=True)
class Policy:
    """The behaviour that the patches which are on need from the cache."""

    checks: bool  # we read and write the files ourselves, with checksums
    falls_back: bool  # a root that cannot be written gives way to a private one
    tunes_quickly: bool = True  # an autotune result that we write may come from brief timings


@dataclass(frozen=True)
class Stock(Generic[F_co]):
    """The original call, which would have run without us. If it `is_foreign`, another tool has replaced it."""

    call: F_co
    is_foreign: bool


class Busy(BaseException):
    """Raised when another builder holds the key's lock and this one may not wait. Triton and torch do not catch it."""


class Build:
    """The state of one compile, or of one helper's build: its lock, and whether it still trusts the cache.

    If its first lookup misses, it holds the key's lock until it has written.
    """

    def __init__(self, *, may_lock: bool = False, may_wait: bool = True) -> None:
        self.may_lock, self._may_wait = may_lock, may_wait
        self.distrusts_cache = False  # what the cache gave did not load
        self.load_error: Exception | None = None
        self._lock: Lock | None = None

    def lock(self, folder: str, name: str) -> bool:
        """Take the lock of the entry in `folder`. Returns whether another builder had to be waited for."""
        from .. import notices
        from ..fs.locks import Lock
        from . import places

        self._lock = Lock(places.lock_path(folder))
        wait = self._lock.acquire(0)
        if wait is None:
            return False
        if wait.gave_up and not self._may_wait:
            raise Busy
        task = notices.Task(f"Waiting for another process that is compiling {name.partition('.')[0]}")
        with notices.announce_if_slow(task):
            wait = self._lock.acquire(LONGEST_WAIT) or wait._replace(gave_up=False)
        counters.add(waits=1, wait_seconds=wait.seconds)
        if wait.gave_up:
            counters.add(waits_given_up=1)
        return True

    def unlock(self) -> None:
        if self._lock:
            self._lock.release()


class Store:
    """Looks up the files of one cache entry, for one build. It gives only files that are not damaged."""

    def __init__(self, entry: Entry, policy: Policy, build: Build | None = None) -> None:
        self.entry, self.policy, self.build = entry, policy, build or Build()

    def path_of(self, name: str) -> str:
        return os.fspath(self.entry._make_path(name))

    def find_group(self, name: str, stock: Stock[Callable[[], Group | None]]) -> Group | None:
        """Return the files of the kernel `name`, or take its lock and return None if it must be compiled."""
        if self.build.distrusts_cache:
            kind = entries.Incomplete if isinstance(self.build.load_error, FileNotFoundError) else entries.Damaged
            self._count_and_save_damage(kind(f"{self.path_of(name)} does not load"))
            return None
        return self.find_or_lock(name, lambda: self._checked_group(name, stock), ask_twice=not stock.is_foreign)

    def find_file(self, name: str, stock: Callable[[], str | None]) -> str | None:
        """Return the path of one file, or None. It takes no lock, since an autotuner launches kernels after a miss."""
        path = self._here_or_in_fallback(lambda: self.checked_file(name, stock))
        if path and name.endswith(AUTOTUNE_SUFFIX) and not self.policy.tunes_quickly:
            record = entries.matching_record(path, files.peek(path) or b"")
            return None if record and not record.is_timed_in_full else path
        return path

    def find_or_lock(self, name: str, read: Callable[[], T], *, ask_twice: bool) -> T:
        """Return what `read` finds, and on a miss take the entry's lock, which may mean a wait, and look again.

        If that misses too, the build keeps the lock, so that others wait for its result.
        """
        may_lock, self.build.may_lock = self.build.may_lock, False
        found = self._here_or_in_fallback(read)
        if found or not may_lock:
            return found
        has_waited = self.build.lock(self.entry.cache_dir, name)
        if has_waited or ask_twice:  # the holder may also have finished just before we asked for the lock
            found = self._here_or_in_fallback(read)
        if found:
            self.build.unlock()
            counters.add(builds_saved=1)
        return found

    def _here_or_in_fallback(self, read: Callable[[], T]) -> T:
        """Return what `read` finds in the entry, or else in the fallback cache, which the entry then keeps using."""
        found = read()
        if found or not self.policy.falls_back:
            return found
        from . import places

        here = self.entry.cache_dir
        there = places.fallback_folder(here)
        if os.path.isdir(there):
            with attempting(f"look in {there}", OSError):
                private_folder()
                self.entry.cache_dir = there
                found = read()
            if not found:
                self.entry.cache_dir = here
        return found

    def _checked_group(self, name: str, stock: Stock[Callable[[], Group | None]]) -> Group | None:
        """Return the kernel's files if all are there and whole."""
        if not self.policy.checks:
            return stock.call()
        path = self.path_of(entries.GROUP_PREFIX + name)
        try:
            group = entries.read_group(path)
        except entries.Damaged as damage:
            self._count_and_save_damage(damage)
            return _answer_unless_in(os.path.dirname(path), stock.call) if stock.is_foreign else None
        if group is not None:
            entries.note_use(os.path.dirname(path))
            group = {child: extended(child_path) for child, child_path in group.items()}
        return stock.call() if stock.is_foreign else group

    def checked_file(self, name: str, stock: Callable[[], str | None]) -> str | None:
        """Return the path that `stock` gives, unless that file is damaged."""
        path = stock()
        if not (self.policy.checks and entries.stands_alone(name) and path == self.path_of(name)):
            return path
        try:
            if not entries.check_single(self.path_of(name)):
                return None
        except entries.Damaged as damage:
            self._count_and_save_damage(damage)
            return None
        entries.note_use(self.entry.cache_dir)
        return path

    def _count_and_save_damage(self, damage: entries.Damaged) -> None:
        from . import edits

        if self.entry.cache_dir not in known_damage:  # a miss is looked up again under the lock
            known_damage.add(self.entry.cache_dir)
            edits.count_repair(damage)
            if not isinstance(damage, entries.Incomplete):  # stock writes over such an entry too
                edits.save_entry(self.entry.cache_dir)


def _answer_unless_in(damaged_folder: str, ask: Callable[[], Group | None]) -> Group | None:
    """Return another tool's answer, unless it points into the damaged folder, or that tool fails on the damage."""
    with attempting(f"read the group in {damaged_folder}", OSError, ValueError, AttributeError, TypeError):
        group = ask() or {}
        folders = {os.path.abspath(plain(os.path.dirname(path))) for path in group.values()}
        if group and os.path.abspath(plain(damaged_folder)) not in folders:
            return group
    return None
