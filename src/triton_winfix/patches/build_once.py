"""On a miss, one thread of one process compiles the kernel or builds the helper. The others wait, then hit."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

from ..cache import entries, places
from ..fs import counters, locks
from ..patching.seams import Seams, argument
from . import layout
from .cache_files import is_cache


class _Build:
    """One compile or one C build, and the locks that it takes on the way."""

    def __init__(self, asks_with: str) -> None:
        self.asks_with = asks_with
        self.locks: dict[str, locks.Lock] = {}
        self.waited = 0.0


_build: layout.During[_Build] = layout.During()


def apply(seams: Seams) -> None:
    manager = layout.cache_manager_class()
    seams.wrap(manager, "get_group", partial(_get, "get_group"), takes=("filename",))
    seams.wrap(manager, "get_file", partial(_get, "get_file"), takes=("filename",))
    layout.wrap_compile(seams, partial(_run_build, "get_group"))
    for owner, name in layout.helper_builders():
        seams.wrap(owner, name, partial(_run_build, "get_file"))


def _run_build(asks_with: str, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    # The lock is let go here, not at the last write, which a failed build never reaches.
    with _build.call(_Build(asks_with)) as build:
        try:
            return wrapped(*args, **kwargs)
        finally:
            for lock in build.locks.values():
                lock.release()


def _get(method: str, wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    found, build = wrapped(*args, **kwargs), _build.value
    if found or not build or build.asks_with != method or not is_cache(manager):
        return found
    if method == "get_file" and not entries.stands_alone(argument(args, kwargs, 0, "filename")):
        return found
    path = places.lock_path(manager.cache_dir)
    if path in build.locks:
        return found
    lock = build.locks[path] = locks.Lock(path)
    started = time.monotonic()
    lock.acquire(locks.LONGEST_WAIT - build.waited)
    build.waited += time.monotonic() - started
    if found := wrapped(*args, **kwargs):
        lock.release()
        counters.add(builds_saved=1)
    return found
