"""Where inductor compiles its Triton kernels one by one, as on Windows, they compile side by side.

Inductor's own code runs as before. We only say which kernels it is about to want. Threads do the work, since a spawned
worker would run the user's script again.
"""

from __future__ import annotations

import ast
import copy
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from ... import settings
from ...hooking import NotNeeded
from ...hooking.changes import Changes
from ...hooking.scope import During
from ...hooking.wrappers import Call, Seam
from ..triton import side_by_side
from ..triton.side_by_side import Caller
from .shapes import CachingAutotuner, CompileTasks, CoordescTuner, Scheduler, Selector

T = TypeVar("T")

# No probe can show that inductor is safe on threads. tests/inductor/test_threads.py compiles with each of these.
TESTED = ("2.9", "2.10", "2.11", "2.12", "2.13", "2.14", "2.15", "2.16")
_LIMIT = "TORCHINDUCTOR_COMPILE_THREADS"

_descending: During[CachingAutotuner] = During()


def apply(changes: Changes) -> None:
    version = ".".join(vars(sys.modules["torch"])["__version__"].split(".")[:2])
    if version not in TESTED:
        raise NotNeeded(f"torch {version} has not been tested on threads, as {TESTED[0]} to {TESTED[-1]} have")

    def wrap_scheduler(module: Any) -> None:
        Seam(module.Scheduler, Scheduler.fuse_nodes).wrap(changes, fuse_nodes)

    def wrap_selector(module: Any) -> None:
        Seam(module.AlgorithmSelectorCache, Selector.benchmark_choices).wrap(changes, benchmark_choices)

    def wrap_descent(module: Any) -> None:
        Seam(module.CachingAutotuner, CachingAutotuner.coordinate_descent_tuning).wrap(changes, descend)
        Seam(module.CoordescTuner, CoordescTuner.compare_config).wrap(changes, compare_config)

    Seam(_inductor("runtime.compile_tasks"), CompileTasks._reload_python_module).wrap(changes, load_module)
    changes.when_imported("torch._inductor.scheduler", wrap_scheduler)
    changes.when_imported("torch._inductor.select_algorithm", wrap_selector)
    changes.when_imported("torch._inductor.runtime.triton_heuristics", wrap_descent)


# The kernels of a finished graph


def load_module(call: Call[ModuleType], key: str, path: str, set_sys_modules: bool = True) -> ModuleType:
    module = _expecting(call, lambda: _kernels_in(path))
    expected = side_by_side.expected()
    if expected and hasattr(module, "triton_"):  # a fusion that the scheduler is about to time
        expected.lists.append(lambda: _variants(module.triton_))
    return module


def _kernels_in(path: str) -> Iterator[Caller]:
    """A graph's module defines each as `name = async_compile.triton(name, source)`."""
    for statement in ast.parse(Path(path).read_text()).body:  # in the code page, as torch reads it
        match statement:
            case ast.Assign(value=ast.Call(func=ast.Attribute(attr="triton"), args=[name, source])):
                yield from _unless_bundled(ast.literal_eval(name), ast.literal_eval(source))


def _unless_bundled(name: str, source: str) -> Iterator[Caller]:
    if _inductor("async_compile").CompiledTritonKernels.get(source) is None:
        yield from _variants(_inductor("codecache")._load_triton_kernel_from_source(name, source))


# What max-autotune tries on the way


def benchmark_choices(call: Call[T], /, cls: type, choices: Iterable[Any], *args: object, **options: object) -> T:
    """torch has compiled these on threads of its own, except on Python 3.11.0 to 3.11.8."""

    def templates() -> Iterator[Caller]:
        for choice in choices:
            if isinstance(choice, _inductor("select_algorithm").TritonTemplateCaller):
                trial = choice.bmreq
                module = _inductor("codecache").PyCodeCache.load_by_key_path(trial.module_cache_key, trial.module_path)
                yield from _variants(getattr(module, trial.kernel_name))

    return _expecting(call, templates)


def fuse_nodes(call: Call[T], scheduler: Scheduler, /, nodes: object) -> T:
    """The scheduler loads the modules of several fusions before it times the first."""
    return _expecting(call, list)


def descend(call: Call[T], kernel: CachingAutotuner, /, *args: object, **options: object) -> T:
    with _descending.call(kernel):
        return call()


def compare_config(
    call: Call[T], tuner: CoordescTuner, /, func: object, candidate_config: Any, best_config: Any, best_timing: float
) -> T:
    """A descent tries the neighbours of its best configuration one by one."""
    kernel = _descending.value
    if not kernel:
        return call()
    return _expecting(call, lambda: _variants(kernel, [candidate_config, *_neighbours(tuner, best_config)]))


def _neighbours(tuner: CoordescTuner, config: Any) -> Iterator[Any]:
    descent = _inductor("runtime.coordinate_descent_tuner")
    for field in tuner.tunable_fields:
        value = descent.get_field(config, field)
        for other in () if value is None else tuner.get_neighbour_values(field, value):
            neighbour = copy.deepcopy(config)
            descent.set_field(neighbour, field, other)
            if tuner.lookup_in_cache(neighbour) is None and getattr(tuner, "is_valid_config", bool)(neighbour):
                yield neighbour


# Common to all


def _expecting(call: Call[T], callers: Callable[[], Iterable[Caller]]) -> T:
    limit = os.environ.get(_LIMIT, "").strip()
    # On Windows, inductor compiles in this process whatever the number is.
    if not (settings.WINDOWS or _inductor("config").compile_threads == 1):
        return call()
    with side_by_side.expecting(int(limit) if limit.isdecimal() else None) as expected:
        expected.lists.append(callers)
        return call()


def _variants(kernel: CachingAutotuner, configs: list[Any] | None = None) -> list[Caller]:
    """A kernel that has been compiled has no configurations left."""
    distinct = {str(config): config for config in configs or getattr(kernel, "configs", None) or ()}
    return [functools.partial(kernel._precompile_config, config) for config in distinct.values()]


def _inductor(name: str) -> Any:
    return sys.modules[f"torch._inductor.{name}"]
