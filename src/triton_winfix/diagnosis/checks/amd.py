"""Checks what the AMD backend of triton-windows needs."""

from __future__ import annotations

import glob
import os

from ... import settings
from ...shell import command
from ...toolchain import bundled, msvc_tools
from .. import installed
from ..builds import GET_ROCM
from ..finding import Finding, Fix, ok, skipped
from .catalogue import check
from .pc import Pc


def _roots() -> list[str]:
    return [root for root in (bundled.rocm(), *map(os.environ.get, ("ROCM_HOME", "HIP_PATH", "ROCM_PATH"))) if root]


@check("amd.sdk", maker="amd")
def sdk(pc: Pc) -> Finding:
    if not settings.WINDOWS:
        return skipped("The AMD checks are for Windows.")
    for root in filter(None, (*_roots(), bundled.path("backends", "amd"))):
        if os.path.isfile(os.path.join(root, "include/hip/hip_runtime.h")):
            return ok(f"HIP headers: {root}")
    return Finding("Neither the ROCm wheel nor a HIP SDK is found.", GET_ROCM, tuple(_roots()))


@check("amd.runtime", maker="amd")
def runtime(pc: Pc) -> Finding | None:
    if not settings.WINDOWS:
        return None
    if os.path.isfile(named := os.environ.get("TRITON_LIBHIP_PATH", "")):
        return ok(f"HIP runtime: {named}")
    wheel, torch = bundled.rocm(), getattr(installed.spec("torch"), "origin", None)
    folders = [*(os.path.join(root, "bin") for root in _roots()), *os.environ.get("PATH", "").split(os.pathsep)]
    folders += [os.path.join(os.path.dirname(torch), "lib")] if torch else []
    found = [
        path for folder in filter(os.path.isabs, folders) for path in glob.glob(glob.escape(folder) + "/amdhip64*.dll")
    ]
    # Outside the wheel, Triton looks for the name without a version only.
    for path in found:
        if os.path.basename(path).lower() == "amdhip64.dll" or (wheel and path.startswith(wheel)):
            return ok(f"HIP runtime: {path}")
    if found:
        fix = Fix.by(command("setx", "TRITON_LIBHIP_PATH", os.path.normpath(found[0])))
        return Finding("Triton overlooks the HIP runtime, whose name has a version.", fix, tuple(found))
    return Finding("The HIP runtime, amdhip64.dll, is not found.", GET_ROCM)


@check("amd.msvc", maker="amd", is_quick=False)
def msvc(pc: Pc) -> Finding | None:
    """Report whether MSVC is installed. If the helper's build needs it, the check of the compiler fails instead."""
    if msvc_tools.installations() and msvc_tools.sdk():
        return ok("MSVC's and the Windows SDK's headers are there for clang-cl.")
    return ok("MSVC is not installed, so AMD's helper is left to another compiler.") if settings.WINDOWS else None
