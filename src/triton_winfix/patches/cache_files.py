"""FileCacheManager writes atomically and with checksums, and reports a damaged entry as a miss."""

from __future__ import annotations

import contextlib
import inspect
import os
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType
from typing import Any

from ..cache import entries, usage
from ..fs import counters, files
from ..fs.paths import extended
from ..messages import log
from ..patching.seams import Seams, argument
from . import layout


@dataclass
class Lookup:
    """What one compile has read, and whether it has had to give up on what is in the cache."""

    distrust: bool = False
    contents: dict[str, bytes] = field(default_factory=dict)


lookup: layout.During[Lookup] = layout.During()
_known_damage: set[str] = set()


def apply(seams: Seams) -> None:
    manager = layout.cache_manager_class()
    put_is_wrapped, get_group_is_wrapped = (
        _wrapped_by_another(manager, "put"),
        _wrapped_by_another(manager, "get_group"),
    )
    seams.wrap(manager, "__init__", _note_dump, takes=("key",))
    seams.wrap(manager, "_make_path", lambda wrapped, _, args, kwargs: extended(wrapped(*args, **kwargs)))
    seams.wrap(manager, "put", partial(_put, put_is_wrapped), takes=("data", "filename"))
    seams.wrap(manager, "get_group", partial(_get_group, get_group_is_wrapped), takes=("filename",))
    seams.wrap(manager, "get_file", _get_file, takes=("filename",))


def _note_dump(wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    manager._winfix_is_dump = bool(argument(args, kwargs, 2, "dump"))
    return wrapped(*args, **kwargs)


def is_cache(manager: Any) -> bool:
    """False for the managers of the dump and override folders, whose files are the user's."""
    if getattr(manager, "_winfix_is_dump", False):
        return False
    return bool(getattr(manager, "cache_dir", None) and getattr(manager, "lock_path", None))


def _wrapped_by_another(manager: Any, name: str) -> bool:
    method = inspect.getattr_static(manager, name, None)
    return not (type(method) is FunctionType and method.__globals__.get("__name__") == manager.__module__)


def _put(call_through: bool, wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    if not is_cache(manager):
        return wrapped(*args, **kwargs)
    data, name = argument(args, kwargs, 0, "data"), argument(args, kwargs, 1, "filename")
    path = manager._make_path(name)
    if name.startswith(entries.GROUP_PREFIX) and isinstance(data, str):
        data, contents = entries.seal_group(path, data)
        if lookup.value:
            lookup.value.contents = contents
    if call_through and (written := _put_through(wrapped, data, name, path, argument(args, kwargs, 2, "binary", True))):
        path = written
    else:
        _write(path, data if isinstance(data, bytes) else files.encode_text(str(data)))
    if entries.stands_alone(name):
        entries.seal_single(path)
    _known_damage.discard(path)
    return path


def _put_through(wrapped: Any, data: Any, name: str, path: str, binary: Any) -> Any:
    """Let another tool's wrapper see the write. Triton's `put` beneath it may claim a success that it did not have."""

    def identity() -> object:
        with contextlib.suppress(OSError):
            return os.stat(path).st_ino, os.stat(path).st_mtime_ns
        return None

    before = identity()
    with contextlib.suppress(OSError, UnicodeError):
        result = wrapped(data, name, binary)
        if result != path or identity() != before:
            return result
    return None


def _write(path: str, data: bytes) -> None:
    distrust = bool(lookup.value and lookup.value.distrust)
    files.write_atomic(path, data, acceptable=lambda existing: not distrust and entries.is_good_copy(path, existing))


def _get_group(call_through: bool, wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    if not is_cache(manager):
        return wrapped(*args, **kwargs)
    theirs = None
    if call_through:
        with contextlib.suppress(OSError, ValueError, AttributeError, TypeError):  # what stock makes of damage
            theirs = wrapped(*args, **kwargs)
    path = manager._make_path(entries.GROUP_PREFIX + argument(args, kwargs, 0, "filename"))
    if lookup.value and lookup.value.distrust:
        return _miss(path, f"{path} leads to a kernel that does not load")
    try:
        group = entries.read_group(path)
    except entries.Damaged as damage:
        return _miss(path, damage)
    if group is None:
        return theirs
    if lookup.value:
        lookup.value.contents = group.contents
    usage.note(os.path.dirname(path))
    return {name: extended(child) for name, child in group.paths.items()}


def _get_file(wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    path = wrapped(*args, **kwargs)
    if not (path and is_cache(manager) and entries.stands_alone(path)):
        return path
    try:
        if entries.read_single(path) is None:
            return None
    except entries.Damaged as damage:
        return _miss(path, damage)
    usage.note(os.path.dirname(path))
    return path


def _miss(path: str, damage: object) -> Any:
    if path not in _known_damage:  # a miss is looked up again under the lock
        _known_damage.add(path)
        log.info("triton_winfix: %s. It will be built again.", damage)
        counters.add(repairs=1)
    return None
