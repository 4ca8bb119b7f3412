"""Asks Triton what it would use for a kernel at this moment: its compiler, the GPU and the cache."""

from __future__ import annotations

import os
from typing import Any

from ...logs import attempting
from . import layout
from .triton_shapes import Manager


def compiler_identity(target: object = None) -> list[str]:
    """Return all that Triton puts in a kernel's key, apart from the kernel."""
    compiler = vars(layout.compiler_module())
    backend = compiler["make_backend"](target or _driver().get_current_target())
    variables = sorted(compiler["get_cache_invalidating_env_vars"]().items())
    return [vars(layout.triton_key_module())["triton_key"](), backend.hash(), str(variables)]


def debug_settings() -> list[object]:
    """Return the debugging settings of Triton and of the driver, which change how long a launch takes."""
    knobs: Any = layout.knobs()
    in_code = [knobs.runtime.debug, getattr(knobs.compilation, "instrumentation_mode", "")] if knobs else []
    return [*in_code, os.environ.get("TRITON_DEBUG"), os.environ.get("CUDA_LAUNCH_BLOCKING")]


def device() -> int:
    return int(_driver().get_current_device())


def use_device(index: int) -> None:
    """Make that GPU the current one of this thread."""
    if device() != index:
        _driver().set_current_device(index)


def gpu_properties() -> dict[str, object]:
    """Return the figures that tell one model of GPU from another, such as its multiprocessors and clocks."""
    return dict(_driver().utils.get_device_properties(device()))


def cache_manager(key: str) -> Manager:
    manager: Manager = vars(layout.module(layout.CACHE))["get_cache_manager"](key)
    return manager


def build_launcher(kernel: Any) -> None:
    """Put into the cache the C helper that, up to 3.6, a kernel's first launch needs for its signature."""
    with attempting(f"build the launcher of {kernel.name} ahead", Exception):
        _driver().launcher_cls(kernel.src, kernel.metadata)


def _driver() -> Any:
    return vars(layout.module("triton.runtime"))["driver"].active
