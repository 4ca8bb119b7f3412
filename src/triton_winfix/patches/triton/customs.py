"""What the program, or another tool, has changed in Triton. Where it has, we leave more to Triton's own code."""

from __future__ import annotations

import os
import re
import sys
from typing import Any, Literal

from ...hooking.wrappers import is_defined_in
from . import layout, shapes
from .layout import ASYNC_COMPILE, AUTOTUNER, CACHE

Knob = Literal[
    "build.impl",
    "cache.manager_class",
    "compilation.dump_ir",
    "compilation.listener",
    "runtime.add_stages_inspection_hook",
    "runtime.jit_cache_hook",
]
_WATCHING: tuple[Knob, ...] = (
    "cache.manager_class",
    "compilation.dump_ir",
    "compilation.listener",
    "runtime.add_stages_inspection_hook",
    "runtime.jit_cache_hook",
)
# With one of these variables, the compiler prints as it works.
_PRINTING = re.compile(r"(MLIR|LLVM|NVPTX|AMDGCN|TRITON)_\w*(DUMP|TIMING|DIAGNOSTICS|LLVM_DEBUG|PTXAS_LOG)")


def _knob(name: Knob) -> object:
    """The value of one setting. None if this version does not have it."""
    group, member = name.split(".")
    return getattr(getattr(layout.knobs(), group, None), member, None)


def has_own_stages() -> bool:
    """Whether the program has a hook in the stages of each compile."""
    return bool(_knob("runtime.add_stages_inspection_hook"))


def has_own_builder() -> bool:
    """Whether the program builds the helpers itself."""
    return bool(_knob("build.impl"))


def is_build_wrapped() -> bool:
    """Whether another tool has wrapped or mocked Triton's C build."""
    build = layout.build_module()
    return not is_defined_in(vars(build).get("_build"), build.__name__)


def has_own_has_file(manager: shapes.Manager) -> bool:
    """Whether a subclass, or another tool, decides which files exist. Triton's `get_group` asks it."""
    return not is_defined_in(manager.has_file, CACHE)


def has_own_put(manager: shapes.Manager) -> bool:
    """Whether a subclass writes in its own way, which may never reach us."""
    subclasses = (cls for cls in type(manager).__mro__ if cls.__module__ != CACHE)
    return any("put" in vars(cls) or "put_group" in vars(cls) for cls in subclasses)


def overrides_kernels() -> bool:
    """Whether kernels are compiled from files other than their source."""
    return _is_set("override", "TRITON_KERNEL_OVERRIDE")


def ignores_cache() -> bool:
    return overrides_kernels() or _is_set("always_compile", "TRITON_ALWAYS_COMPILE")


def _is_set(knob: str, variable: str) -> bool:
    settings = getattr(layout.knobs(), "compilation", None)
    return bool(getattr(settings, knob)) if settings else os.environ.get(variable) == "1"


def watches_compiles() -> bool:
    """Whether the program could tell that a compile has run early, or on another thread."""
    compiler = layout.compiler_module()
    names = (vars(compiler)["compile"], vars(layout.module("triton"))["compile"])
    return (
        ignores_cache()
        or any(map(_knob, _WATCHING))
        or any(_PRINTING.fullmatch(name) and value not in ("", "0") for name, value in os.environ.items())
        or not all(is_defined_in(function, compiler.__name__) for function in names)
        or vars(sys.modules[ASYNC_COMPILE])["active_mode"].get() is not None
    )


def has_own_steps(tuner: shapes.Autotuner) -> bool:
    """Whether a subclass, or another tool, chooses or times the candidates."""
    return not (is_defined_in(tuner.prune_configs, AUTOTUNER) and is_defined_in(tuner._bench, AUTOTUNER))


def watches_launches(layers: list[Any]) -> bool:
    """Whether code of the program's runs between an autotuner and its kernel, which is the last of `layers`."""
    *heuristics, kernel = layers
    is_stock = all(type(each).__name__ == "Heuristics" and is_defined_in(each.run, AUTOTUNER) for each in heuristics)
    return bool(kernel.pre_run_hooks) or not (is_stock and is_defined_in(kernel.run, layout.jit_class().__module__))
