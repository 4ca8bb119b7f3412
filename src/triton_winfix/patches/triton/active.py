"""What Triton would use for a kernel at this moment: its compiler, the card and the cache."""

from __future__ import annotations

from typing import Any

from . import layout
from .shapes import Manager


def compiler_identity(target: object = None) -> list[str]:
    """All that Triton puts in a kernel's key, but for the kernel."""
    compiler = vars(layout.compiler_module())
    backend = compiler["make_backend"](target or _driver().get_current_target())
    variables = sorted(compiler["get_cache_invalidating_env_vars"]().items())
    return [vars(layout.triton_key_module())["triton_key"](), backend.hash(), str(variables)]


def card_properties() -> dict[str, object]:
    """Its number of processors, its clocks and its memory's width tell one model from another."""
    return dict(_driver().utils.get_device_properties(_driver().get_current_device()))


def cache_manager(key: str) -> Manager:
    manager: Manager = vars(layout.module(layout.CACHE))["get_cache_manager"](key)
    return manager


def _driver() -> Any:
    return vars(layout.module("triton.runtime"))["driver"].active
