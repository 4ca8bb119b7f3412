"""Inductor's files are written atomically, read with patience, and made again if they are damaged or gone."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from functools import partial
from typing import IO, Any

from ..cache import generated
from ..fs import counters, files
from ..fs.paths import extended
from ..messages import log
from ..patching.seams import Seams, argument
from . import layout

_READERS = ["codecache", "output_code", "remote_cache"]
_READERS += ["runtime.compile_tasks", "runtime.autotune_cache", "runtime.triton_heuristics"]
_LARGEST_CHECKED = 16 * 2**20  # AOTInductor writes a model's weights this way
# The generated modules that this process knows, for when a clean-up takes a file that is still needed.
_modules: dict[str, str] = {}


def apply(seams: Seams) -> None:
    codecache = layout.module("torch._inductor.codecache")
    seams.wrap(codecache, "write_atomic", _write_atomic)
    seams.wrap(codecache, "write", _write, takes=("content", "extension"))
    seams.wrap(codecache.FxGraphCache, "_lookup_graph", partial(_lookup_graph, seams, codecache))
    for reader in _READERS:
        seams.when_imported(f"torch._inductor.{reader}", lambda module: seams.set(module, "open", _open))


def _write_atomic(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    path, content = argument(args, kwargs, 0, "path_") or kwargs.get("path"), argument(args, kwargs, 1, "content")
    if not isinstance(content, str | bytes) or not generated.is_in_cache(path):
        return wrapped(*args, **kwargs)
    data = generated.encode(content, utf_8=argument(args, kwargs, 3, "encode_utf_8", False))
    try:
        return files.write_atomic(os.fspath(path), data)
    except PermissionError:  # someone keeps it open, and torch's own way can write into an open file
        return wrapped(*args, **kwargs)


def _write(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    key, path = wrapped(*args, **kwargs)
    _mend(path, argument(args, kwargs, 0, "content"))
    return key, path


def _mend(path: str, content: str | bytes) -> None:
    """Write `content` again if the file is a damaged copy of it. Inductor trusts any file that exists."""
    if len(content) > _LARGEST_CHECKED or not generated.is_in_cache(path):
        return
    if isinstance(content, str) and path.endswith(".py"):
        _modules[path] = content
    with contextlib.suppress(OSError):
        if generated.is_damaged_copy(path, files.read(path), data := generated.encode(content)):
            _count_repair(path)
            files.write_atomic(path, data)
        generated.note_use(path)


def _lookup_graph(seams: Seams, codecache: Any, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """A cached graph holds the source of its module, so unpickling it is the moment to check that module's file."""

    def set_state(graph: Any, state: dict[str, Any]) -> None:
        vars(graph).update(state)
        if state.get("cache_key") and state.get("source_code"):
            _mend(codecache.get_path(state["cache_key"], "py")[2], state["source_code"])

    graph_class = getattr(sys.modules.get("torch._inductor.output_code", codecache), "CompiledFxGraph", None)
    if graph_class and not hasattr(graph_class, "__setstate__"):
        seams.set(graph_class, "__setstate__", set_state)
    return wrapped(*args, **kwargs)


def _open(path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    if not generated.is_in_cache(path):
        return open(path, mode, *args, **kwargs)
    name = os.fspath(path)
    if name.endswith(generated.BEST_CONFIG) and mode in ("r", "rb", "w", "wb"):
        stream = _WholeFile(name) if "w" in mode else io.BytesIO(_best_config(name))
        return stream if "b" in mode else io.TextIOWrapper(stream, "utf-8")
    if name.endswith(".py") and mode == "r" and not args and not kwargs:
        return io.StringIO(_module_source(name))
    if mode == "rb":
        generated.note_use(name)
    return files.open_file(path, mode, *args, **kwargs)


def _best_config(path: str) -> bytes:
    if generated.is_intact(path, data := files.read(path)):
        generated.note_use(path)
        return data
    _count_repair(path)
    return b"{}"  # matches no set of configs, so the kernel is tuned again


def _module_source(path: str) -> str:
    if path in _modules and not os.path.exists(extended(path)):
        files.write_atomic(path, generated.encode(_modules[path]))
    return generated.read_module(path, _modules.get(path))


def _count_repair(path: str) -> None:
    log.info("triton_winfix: %s is damaged. It will be made again.", path)
    counters.add(repairs=1)


class _WholeFile(io.BytesIO):
    """Appears under its name, whole, when it is closed."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.name = path

    def close(self) -> None:
        if not self.closed:
            data = self.getvalue()
            super().close()
            files.write_atomic(self.name, data)
