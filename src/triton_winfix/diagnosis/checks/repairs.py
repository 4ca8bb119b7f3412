"""Checks, after an error that a patch should repair, why that patch cannot repair it on this PC."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from ... import settings
from ...fs.folders import private_path
from ...toolchain import bundled, compilers, headers, msvc_tools, programs, ptxas_fallback
from .. import builds, driver, fixes, installed
from ..error import Error
from ..finding import Finding, Fix
from .catalogue import check
from .pc import Pc

_ROOM_FOR_A_CACHE = 50 * 2**20


def _cannot(why: str, fix: Fix | None = None) -> Finding:
    """Return a finding without a cause of its own, since the error's row gives that."""
    return Finding("", (fix or Fix()).after(f"triton_winfix cannot repair this here: {why}"))


@check("repair.compiler")
def compiler(pc: Pc, error: Error) -> Finding | None:
    if not headers.usable():
        return _cannot(f"{headers.problem()}, and ours do not serve. {headers.fix()}")
    backend = "amd" if (error.maker or pc.maker) == "amd" else "nvidia"
    if not (compilers.meant_by(os.environ.get("CC", "")) or any(compilers.installed(backend))):
        return _cannot("there is no C compiler.", builds.no_compiler().how_to_fix)
    if pc.triton and "Failed to find CUDA" in error.message and not bundled.nvidia("include", "cuda.h"):
        return _cannot("this build of Triton brings no CUDA tools. Its last does.", fixes.last_build_of(pc.triton))
    return None


@check("repair.driver", maker="cuda")
def nvidia_driver(pc: Pc, error: Error) -> Finding | None:
    """Return a finding if the driver is from before CUDA 12. Such a one rejects even an undamaged kernel."""
    if "cuda_utils" in error.message and driver.ask() == driver.NONE:
        return _cannot("NVIDIA's driver is missing.", fixes.NEW_DRIVER)
    if "image is invalid" in error.message and driver.NONE.cuda < driver.ask().cuda < (12, 0):
        return _cannot("the driver is too old for Triton's kernels.", fixes.NEW_DRIVER)
    return None


@check("repair.space")
def space(pc: Pc, error: Error) -> Finding | None:
    folder = Path(private_path())
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    is_full = shutil.disk_usage(nearest).free < _ROOM_FOR_A_CACHE
    return _cannot(f"the drive of its own folder, {folder}, is full. Free some space there.") if is_full else None


@check("repair.msvc")
def msvc(pc: Pc, error: Error) -> Finding | None:
    named = programs.named(os.environ.get("CXX", "cl"))
    is_there = msvc_tools.installations() or (named and msvc_tools.near(named))
    return None if is_there else _cannot("it finds no whole MSVC.", builds.install_msvc())


@check("repair.no-cxx")
def going_without_cxx(pc: Pc, error: Error) -> Finding | None:
    is_too_old = pc.torch and installed.release(pc.torch.version) < (2, 6)
    return msvc(pc, error) if is_too_old and settings.WINDOWS else None


@check("repair.ptxas")
def ptxas(pc: Pc, error: Error) -> Finding | None:
    target = re.findall(r"sm_\w+", error.message)[-1]
    if any(ptxas_fallback.serves(each, target) for each in ptxas_fallback.alternatives()):
        return None
    return _cannot("the bundled ptxas is too old as well. Upgrade Triton and torch together.")
