"""Triton opens the paths that the cache hands it. Those reads wait for a scanner, and a lost file is made again."""

from __future__ import annotations

import pathlib
import sys
import traceback
from typing import Any

from ..cache.structure import AUTOTUNE_SUFFIX
from ..fs import files
from ..fs.paths import plain
from ..patching import SeamMoved
from ..patching.seams import Seams
from . import layout
from .cache_files import Lookup, lookup

_ATTEMPTS = 4


def apply(seams: Seams) -> None:
    compiler = layout.module("triton.compiler.compiler")
    if vars(compiler).get("Path") is not pathlib.Path:
        raise SeamMoved("triton.compiler.compiler no longer reads through pathlib.Path")
    seams.set(compiler, "Path", _CheckedPath)
    layout.wrap_compile(seams, _compile)
    autotuner = sys.modules.get("triton.runtime.autotuner")
    if autotuner and hasattr(autotuner.Autotuner, "check_disk_cache"):
        seams.set(autotuner, "open", files.open_file)
        seams.wrap(autotuner.Autotuner, "check_disk_cache", _check_disk_cache)


class _CheckedPath(type(pathlib.Path())):  # type: ignore[misc]
    """Serves the bytes that were just checked: nothing can change in between, and each file is read once."""

    def read_bytes(self) -> bytes:
        path, contents = plain(str(self)), lookup.value.contents if lookup.value else {}
        if path in contents:
            return contents[path]
        for checked, data in contents.items():  # the same file, spelt in another way
            if checked.endswith(self.name) and (plain(checked) == path or pathlib.Path(checked) == self):
                return data
        return files.read(str(self))

    def read_text(self, *args: Any, **kwargs: Any) -> str:
        return super().read_text(*args, **kwargs) if args or kwargs else files.decode_text(self.read_bytes())


def _compile(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    for attempt in range(_ATTEMPTS):
        try:
            with lookup.call(Lookup(distrust=attempt > 0)):
                return wrapped(*args, **kwargs)
        except Exception as error:
            # A file can vanish any number of times. Any other failure of a fresh build is not the cache's fault.
            worth_another = attempt == 0 or isinstance(error, FileNotFoundError)
            if attempt == _ATTEMPTS - 1 or not (worth_another and _came_from_loading(error)):
                raise
    return None


def _came_from_loading(error: Exception) -> bool:
    return any(
        frame.f_code.co_name == "__init__" and type(frame.f_locals.get("self")).__name__ == "CompiledKernel"
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def _check_disk_cache(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    try:
        return wrapped(*args, **kwargs)
    except FileNotFoundError as error:
        if not str(error.filename).endswith(AUTOTUNE_SUFFIX):
            raise
    return wrapped(*args, **kwargs)
