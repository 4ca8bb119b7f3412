"""Finds what the program or another tool has changed in Triton. Where something is changed, our patches do less."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from typing import Literal

from ...hooking.wrappers import is_defined_in
from . import layout, triton_shapes
from .layout import ASYNC_COMPILE, CACHE

Knob = Literal["build.impl", "compilation.dump_ir", "runtime.add_stages_inspection_hook"]
# The names under which Triton takes a function or a class from the program.
_HOOK = re.compile(r"(?!add_pre_run)[a-z]\w*_hook|listener|manager_class|impl")
# With one of these variables, the compiler prints as it works.
_PRINTING = re.compile(r"(MLIR|LLVM|NVPTX|AMDGCN|TRITON)_\w*(DUMP|TIMING|DIAGNOSTICS|LLVM_DEBUG|PTXAS_LOG)")


def _knob(name: Knob) -> object:
    """Return the value of one of Triton's settings, or None if this version does not have it."""
    group, member = name.split(".")
    return getattr(getattr(layout.knobs(), group, None), member, None)


def has_own_stages() -> bool:
    """Return whether the program has a hook in the stages of each compile."""
    return bool(_knob("runtime.add_stages_inspection_hook"))


def has_own_builder() -> bool:
    """Return whether the program builds the helpers itself."""
    return bool(_knob("build.impl"))


def is_build_wrapped() -> bool:
    """Return whether another tool has wrapped or mocked Triton's C build."""
    build = layout.build_module()
    return not is_defined_in(vars(build).get("_build"), build.__name__)


def is_check_call_wrapped() -> bool:
    """Return whether the program has taken over the call with which Triton runs a C compiler."""
    return not is_defined_in(subprocess.check_call, "subprocess")


def has_own_has_file(manager: triton_shapes.Manager) -> bool:
    """Return whether a subclass, or another tool, decides which files exist. Triton's `get_group` asks it."""
    return not is_defined_in(manager.has_file, CACHE)


def has_own_put(manager: triton_shapes.Manager) -> bool:
    """Return whether a subclass writes in its own way, which may never reach us."""
    subclasses = (cls for cls in type(manager).__mro__ if cls.__module__ != CACHE)
    return any("put" in vars(cls) or "put_group" in vars(cls) for cls in subclasses)


def overrides_kernels() -> bool:
    """Return whether kernels are compiled from files other than their source."""
    return _is_set("override", "TRITON_KERNEL_OVERRIDE")


def ignores_cache() -> bool:
    """Return whether every kernel is compiled afresh."""
    return overrides_kernels() or _is_set("always_compile", "TRITON_ALWAYS_COMPILE")


def _is_set(knob: str, variable: str) -> bool:
    settings = getattr(layout.knobs(), "compilation", None)
    return bool(getattr(settings, knob)) if settings else os.environ.get(variable) == "1"


def has_hooks() -> bool:
    """Return whether the program has given Triton any code to call as it compiles, loads or launches a kernel."""
    knobs = layout.knobs()
    groups = [each for each in vars(knobs).values() if isinstance(each, vars(knobs)["base_knobs"])] if knobs else []
    owners = groups or [layout.jit_class(), layout.kernel_class()]  # where the hooks are up to 3.3
    hooks = [getattr(owner, name) for owner in owners for name in dir(owner) if _HOOK.fullmatch(name)]
    # From 3.5 some hooks are chains, which are there even when they are empty.
    return any(getattr(hook, "calls", hook) for hook in hooks) or bool(os.environ.get("TRITON_CACHE_MANAGER"))


def must_compile_in_order() -> bool:
    """Return whether the program's hooks, settings or patches could tell that a compile ran early or on a thread."""
    from . import known_code

    return (
        ignores_cache()
        or has_hooks()
        or bool(_knob("compilation.dump_ir"))
        or any(_PRINTING.fullmatch(name) and value not in ("", "0") for name, value in os.environ.items())
        or vars(sys.modules[ASYNC_COMPILE])["active_mode"].get() is not None
        or not known_code.is_compiler_unchanged()
    )
