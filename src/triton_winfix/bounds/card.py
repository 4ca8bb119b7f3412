"""What the checker asks torch about the card."""

from __future__ import annotations

import sys
from typing import Any


def device() -> str:
    """torch's name for the one in use."""
    import torch

    for name in ("cuda", "xpu"):
        if hasattr(torch, name) and getattr(torch, name).is_available():
            return f"{name}:{getattr(torch, name).current_device()}"
    return "cpu"


def synchronize() -> None:
    if backend := _backend():
        backend.synchronize()


def is_capturing() -> bool:
    return bool(getattr(_backend(), "is_current_stream_capturing", bool)())


def _backend() -> Any:
    torch = sys.modules.get("torch")
    backends = (getattr(torch, name, None) for name in ("cuda", "xpu"))
    return next((backend for backend in backends if backend and backend.is_initialized()), None)
