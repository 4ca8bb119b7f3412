"""A cache root that cannot be used gives way to the folder that was meant, or else to a private one."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from .. import settings
from ..cache import entries, places
from ..fs import counters, files
from ..fs.folders import private_folder
from ..fs.paths import extended, plain
from ..messages import explained, warn_once
from ..patching.seams import Seams, argument
from . import layout
from .cache_files import is_cache

_warned: set[str] = set()


def apply(seams: Seams) -> None:
    manager = layout.cache_manager_class()
    seams.wrap(manager, "__init__", _init, takes=("key",))
    seams.wrap(manager, "put", _put, takes=("data", "filename"))
    seams.wrap(manager, "get_group", _get)
    seams.wrap(manager, "get_file", _get)


def _init(wrapped: Any, manager: Any, args: Any, kwargs: Any) -> None:
    try:
        return wrapped(*args, **kwargs)  # type: ignore[no-any-return]
    except (OSError, ValueError, RuntimeError) as error:
        if argument(args, kwargs, 1, "override"):
            raise
        failure = error
    key, dump = argument(args, kwargs, 0, "key"), argument(args, kwargs, 2, "dump")
    root = places.triton_root("dump" if dump else "cache")
    try:
        _move(manager, os.path.join(root, key))
    except (OSError, ValueError) as error:
        if dump:  # the user is going to look for these files there
            raise failure from None
        _fall_back(manager, root, key, failure, error)


def _put(wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    try:
        return wrapped(*args, **kwargs)
    except OSError as error:
        if not is_cache(manager) or _is_elsewhere(manager.cache_dir):
            raise
        failure = error
    old_folder = manager.cache_dir
    _fall_back(manager, *os.path.split(old_folder), failure, failure)
    try:
        _bring_along(old_folder, manager.cache_dir)
        return wrapped(*args, **kwargs)
    except OSError:
        raise _no_cache(failure, os.path.dirname(old_folder)) from None


def _get(wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    """A miss looks in the fallback too, where an earlier process may have had to write."""
    if (found := wrapped(*args, **kwargs)) is not None or not is_cache(manager):
        return found
    folder = manager.cache_dir
    root, key = os.path.split(folder)
    if not os.path.isdir(fallback := extended(os.path.join(places.fallback_root(root), key))):
        return None
    with contextlib.suppress(OSError):
        private_folder()
        manager.cache_dir = fallback
        found = wrapped(*args, **kwargs)
    if found is None:
        manager.cache_dir = folder
    return found


def _is_elsewhere(folder: str) -> bool:
    """The dump folder has no fallback, and nor has the fallback."""
    root = os.path.dirname(plain(folder))
    is_fallback = os.path.dirname(root) == os.path.dirname(places.fallback_root(root))
    return is_fallback or root == os.path.abspath(places.triton_root("dump"))


def _move(manager: Any, folder: str) -> None:
    folder = extended(os.path.abspath(folder))
    os.makedirs(folder, exist_ok=True)
    manager.cache_dir, manager.lock_path = folder, os.path.join(folder, "lock")


def _fall_back(manager: Any, root: str, key: str, stock_error: Exception, cause: Exception) -> None:
    if settings.strict():
        raise _no_cache(stock_error, root) from None
    fallback = places.fallback_root(root)
    try:
        private_folder()
        _move(manager, os.path.join(fallback, key))
    except OSError:
        raise _no_cache(stock_error, root) from None
    if fallback not in _warned:
        _warned.add(fallback)
        reason = "it is a file" if os.path.isfile(root) else getattr(cause, "strerror", None) or cause
        warn_once(f"Triton's cache {plain(root)} cannot be written ({reason}). Using {fallback} instead.")
        counters.add(fallbacks=1)


def _bring_along(old_folder: str, new_folder: str) -> None:
    """A group's files must lie together, and the first of them may have been written before the disk filled."""
    with contextlib.suppress(OSError):
        for name in os.listdir(old_folder):
            if not name.startswith((entries.GROUP_PREFIX, "tmp.")) and not entries.stands_alone(name):
                with contextlib.suppress(OSError):
                    data = files.read(os.path.join(old_folder, name))
                    files.write_atomic(os.path.join(new_folder, name), data)


def _no_cache(error: Exception, root: str) -> Exception:
    return explained(
        error,
        f"Triton's cache {plain(root)} cannot be written. Free some space, or set TRITON_CACHE_DIR to a folder "
        "that you can write to.",
    )
