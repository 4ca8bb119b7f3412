"""Inductor's files are written atomically, read with patience, and made again if they are damaged or gone."""

from __future__ import annotations

import codecs
import contextlib
import io
import os
import re
import sys
from functools import partial
from typing import IO, Any

from ..cache import generated, usage
from ..fs import counters, files
from ..fs.paths import extended
from ..messages import log
from ..patching.seams import Seams, argument
from . import layout

_READERS = ["codecache", "output_code", "remote_cache"]
_READERS += ["runtime.compile_tasks", "runtime.autotune_cache", "runtime.triton_heuristics"]
_LARGEST_CHECKED = 16 * 2**20  # AOTInductor writes a model's weights this way
# The generated modules and headers that this process knows, for when a clean-up takes a file that is still needed.
_modules: dict[str, str] = {}
_headers: dict[str, str] = {}


def apply(seams: Seams) -> None:
    codecache = layout.module("torch._inductor.codecache")
    seams.wrap(codecache, "write_atomic", _write_atomic)
    seams.wrap(codecache, "write", _write, takes=("content", "extension"))
    seams.wrap(codecache.FxGraphCache, "_lookup_graph", partial(_lookup_graph, seams, codecache))
    for reader in _READERS:
        seams.when_imported(f"torch._inductor.{reader}", lambda module: seams.set(module, "open", _open))


def _write_atomic(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    path, content = argument(args, kwargs, 0, "path_") or kwargs.get("path"), argument(args, kwargs, 1, "content")
    if not isinstance(content, str | bytes):
        return wrapped(*args, **kwargs)
    path = os.fspath(path)
    try:
        return files.write_atomic(path, _encode(path, content, argument(args, kwargs, 3, "encode_utf_8", False)))
    except PermissionError:  # someone keeps it open, and torch's own way can write into an open file
        return wrapped(*args, **kwargs)


def _encode(path: str, content: str | bytes, utf_8: bool = False) -> bytes:
    if isinstance(content, bytes):
        return content
    # Generated code names its own path. Triton reads it back as UTF-8 and torch in the locale's encoding.
    if path.endswith(".py") and not content.isascii():
        content = re.sub(r"(?m)^[ \t]*#.*", lambda line: line[0].encode("ascii", "backslashreplace").decode(), content)
    if utf_8 or path.endswith(".py"):
        return files.encode_text(content, "utf-8")
    if files.decode_text(data := files.encode_text(content)).count("\\") == content.count("\\"):
        return data
    return codecs.BOM_UTF8 + files.encode_text(content, "utf-8")  # the locale cannot spell it, and MSVC heeds the mark


def _write(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    key, path = wrapped(*args, **kwargs)
    _mend(path, argument(args, kwargs, 0, "content"))
    if path.endswith(".cpp"):  # torch writes its prefix header once in a process
        root = layout.module("torch._inductor.codecache").cache_dir()
        for header, content in list(_headers.items()):
            if header.startswith(os.path.join(root, "")):  # not in a temporary cache that is gone
                with contextlib.suppress(OSError):
                    _restore(header, content)
    return key, path


def _restore(path: str, content: str) -> None:
    if not os.path.exists(extended(path)):
        files.write_atomic(path, _encode(path, content))


def _mend(path: str, content: str | bytes) -> None:
    """Inductor trusts any file that exists."""
    if len(content) > _LARGEST_CHECKED:
        return
    if isinstance(content, str) and path.endswith((".py", ".h")):
        (_modules if path.endswith(".py") else _headers)[path] = content
    with contextlib.suppress(OSError):
        if generated.is_damaged_copy(path, files.read(path), data := _encode(path, content)):
            _count_repair(path)
            files.write_atomic(path, data)
        usage.note(path)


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
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else ""
    if name.endswith(generated.BEST_CONFIG) and mode in ("r", "rb", "w", "wb"):
        stream = _WholeFile(name) if "w" in mode else io.BytesIO(_best_config(name))
        return stream if "b" in mode else io.TextIOWrapper(stream, "utf-8")
    if name.endswith(".py") and mode == "r" and not args and not kwargs:
        return io.StringIO(_module_source(name))
    if mode == "rb" and name.startswith(os.environ.get("TORCHINDUCTOR_CACHE_DIR") or "\0"):
        usage.note(name)
    return files.open_file(path, mode, *args, **kwargs)


def _best_config(path: str) -> bytes:
    if generated.is_intact(path, data := files.read(path)):
        usage.note(path)
        return data
    _count_repair(path)
    return b"{}"  # matches no set of configs, so the kernel is tuned again


def _module_source(path: str) -> str:
    if path in _modules:
        _restore(path, _modules[path])
    data = files.read(path)
    try:
        return data.decode().replace("\r\n", "\n")
    except UnicodeDecodeError:  # stock wrote it
        return files.decode_text(data)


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
