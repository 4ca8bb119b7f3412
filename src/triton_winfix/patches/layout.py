"""Where things are in each version of Triton. Looks only at what is imported already."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from ..patching import SeamMoved
from ..patching.seams import Seams, Wrapper

T = TypeVar("T")


def module(*names: str) -> Any:
    for name in names:
        if found := sys.modules.get(name):
            return found
    raise SeamMoved(f"{names[0]} is gone")


def cache_manager_class() -> Any:
    if not (found := getattr(module("triton.runtime.cache"), "FileCacheManager", None)):
        raise SeamMoved("FileCacheManager is gone")
    return found


def build_module() -> Any:
    return module("triton.runtime.build", "triton.common.build")


def backend_modules(part: str) -> dict[str, Any]:
    """The live "driver" or "compiler" module of each backend.

    Triton 3.1 to 3.3 run these from their files and keep them out of sys.modules, so only their methods lead to them.
    """
    found: dict[str, Any] = {}
    for name, backend in getattr(sys.modules.get("triton.backends"), "backends", {}).items():
        cls = getattr(backend, part)
        namespace = getattr(vars(cls).get("__init__"), "__globals__", None)
        if cls.__module__ in sys.modules and cls.__name__ in vars(sys.modules[cls.__module__]):
            found[name] = sys.modules[cls.__module__]
        elif namespace is not None:
            found[name] = _Namespace()
            found[name].__dict__ = namespace
    return found


def helper_builders() -> list[tuple[Any, str]]:
    """Each function that looks for a C helper in the cache, builds it on a miss, and loads it."""
    found = []
    for owner in (build_module(), *backend_modules("driver").values()):
        for name in ("_compile_so", "compile_module_from_src"):
            if getattr(vars(owner).get(name), "__module__", None) == owner.__name__:
                found.append((owner, name))
                break
    return found


def wrap_compile(seams: Seams, wrapper: Wrapper) -> None:
    compiler = module("triton.compiler.compiler")
    original = getattr(compiler, "compile", None)
    replacement = seams.wrap(compiler, "compile", wrapper)
    # Each kernel that has run keeps its own copy.
    for kernel in _kernels_that_ran():
        if vars(kernel).get("compile") is original:
            seams.set(kernel, "compile", replacement)


def _kernels_that_ran() -> list[Any]:
    triton = module("triton")
    if not getattr(triton.__spec__, "_initializing", False) and hasattr(triton, "JITFunction"):
        return [candidate for candidate in gc.get_objects() if issubclass(type(candidate), triton.JITFunction)]
    return []


class _Namespace:
    """A module's globals, dressed as the module."""


class During(threading.local, Generic[T]):
    """A value that an outer wrapper shares with the inner ones, for one call on one thread."""

    value: T | None = None

    @contextmanager
    def call(self, value: T) -> Iterator[T]:
        outer, self.value = self.value, value
        try:
            yield value
        finally:
            self.value = outer
