"""The tools that come inside the Triton package. Triton looks for them in site-packages, wherever it is itself."""

from __future__ import annotations

import importlib.util
import os
import sys


def path(*names: str) -> str | None:
    """The file or folder `names` in the installed package, if it is there."""
    if triton := sys.modules.get("triton"):
        origin = getattr(triton, "__file__", None)
    else:
        origin = getattr(importlib.util.find_spec("triton"), "origin", None)
    found = origin and os.path.normpath(os.path.join(os.path.dirname(origin), *names))
    return found if found and os.path.exists(found) else None


def tinycc() -> str | None:
    return path("runtime", "tcc", "tcc.exe")


def rocm_clang() -> str | None:
    return path("..", "_rocm_sdk_core", "lib", "llvm", "bin", "clang-cl.exe")


def nvidia(*names: str) -> str | None:
    return path("backends", "nvidia", *names)
