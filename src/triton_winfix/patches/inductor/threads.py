"""Compiles a graph's Triton kernels side by side, where inductor would compile them one by one, as on Windows.

Inductor's own code runs as before. We only say which kernels it is about to want. Threads do the work, since a spawned
worker would run the user's script again.
"""

from __future__ import annotations

import ast
import functools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ... import settings
from ...hooking import NotNeeded
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam
from ..triton import parallel_compile
from ..triton.compiling import Role, role
from ..triton.parallel_compile import Caller
from .inductor_shapes import CompileTasks

# No probe can show that inductor is safe on threads. tests/inductor/test_threads.py compiles with each of these.
TESTED = ("2.9", "2.10", "2.11", "2.12", "2.13", "2.14", "2.15", "2.16")
_LIMIT = "TORCHINDUCTOR_COMPILE_THREADS"


def apply(changes: Changes) -> None:
    version = ".".join(vars(sys.modules["torch"])["__version__"].split(".")[:2])
    if version not in TESTED:
        raise NotNeeded(f"torch {version} has not been tested on threads, as {TESTED[0]} to {TESTED[-1]} have")

    Seam(_inductor("runtime.compile_tasks"), CompileTasks._reload_python_module).wrap(changes, _load_module)


def _load_module(call: Call[ModuleType], key: str, path: str, set_sys_modules: bool = True) -> ModuleType:
    """Load a generated module, and compile all its kernels side by side as soon as one is not in the cache."""
    # On Windows, inductor compiles in this process whatever the number is.
    if not (settings.WINDOWS or _inductor("config").compile_threads == 1):
        return call()
    limit = os.environ.get(_LIMIT, "").strip()

    def compile_all(first: str) -> None:
        doing = f"Compiling {first} and the kernels that follow it"
        parallel_compile.compile_ahead(doing, _kernels_in(path), int(limit) if limit.isdecimal() else None)

    # Listing the kernels takes time, so it waits for a miss.
    with role.set_to(Role(at_first_miss=compile_all)):
        return call()


def _kernels_in(path: str) -> Iterator[Caller]:
    """Yield a caller for each config of each kernel that the module defines with `async_compile.triton`."""
    for statement in ast.parse(Path(path).read_text()).body:  # in the code page, as torch reads it
        match statement:
            case ast.Assign(value=ast.Call(func=ast.Attribute(attr="triton"), args=[name, source])):
                yield from _configs(ast.literal_eval(name), ast.literal_eval(source))


def _configs(name: str, source: str) -> list[Caller]:
    """Return a caller for each config of a kernel that is still to be compiled."""
    if _inductor("async_compile").CompiledTritonKernels.get(source) is not None:  # it came with a cached graph
        return []
    kernel = _inductor("codecache")._load_triton_kernel_from_source(name, source)
    distinct = {str(config): config for config in getattr(kernel, "configs", None) or ()}
    return [functools.partial(kernel._precompile_config, config) for config in distinct.values()]


def _inductor(name: str) -> Any:
    return sys.modules[f"torch._inductor.{name}"]
