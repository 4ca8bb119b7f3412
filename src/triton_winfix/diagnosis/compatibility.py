"""Says which versions of torch, Triton, CUDA, the driver, the GPU and Python work together.

An installed package's own statement comes first. The tables are for releases that are not installed.
"""

from __future__ import annotations

import re
import sys
import sysconfig
from typing import NamedTuple

from . import installed
from .installed import Release

OLDEST_GPU = 70
TURING, AMPERE, ADA, BLACKWELL = 75, 80, 89, 100
_KNOWN_GPUS = range(50, 130)  # that one build or another in TORCHES has code for
LAST_TRITON_FOR_TURING, FIRST_TRITON_FOR_BLACKWELL = (3, 2), (3, 3)
OLDEST_WINDOWS_TRITON = (3, 1)
NEWEST_TESTED_TRITON = (3, 8)  # whether an index has a later one for Windows is left to the installer
_FIRST_TRITON_FOR_ARM64, _FIRST_PYTHON_FOR_ARM64 = (3, 8), (3, 11)


class TorchRelease(NamedTuple):
    """What one minor release of torch goes with: its Triton, its Pythons, and its builds for CUDA."""

    version: str  # its last patch
    triton: Release
    last_python: Release
    builds: tuple[str, ...]  # for CUDA on x64, that we know PyTorch's index to have
    first_python: Release = (3, 10)


TORCHES = {
    (2, 4): TorchRelease("2.4.1", (3, 1), (3, 12), ("cu118", "cu124")),
    (2, 5): TorchRelease("2.5.1", (3, 1), (3, 12), ("cu118", "cu124")),
    (2, 6): TorchRelease("2.6.0", (3, 2), (3, 13), ("cu118", "cu126")),
    (2, 7): TorchRelease("2.7.1", (3, 3), (3, 13), ("cu118", "cu126", "cu128")),
    (2, 8): TorchRelease("2.8.0", (3, 4), (3, 13), ("cu126", "cu128")),
    (2, 9): TorchRelease("2.9.1", (3, 5), (3, 14), ("cu126", "cu128", "cu130")),
    (2, 10): TorchRelease("2.10.0", (3, 6), (3, 14), ("cu126", "cu128", "cu130")),
    (2, 11): TorchRelease("2.11.0", (3, 6), (3, 14), ("cu126", "cu128", "cu130")),
    (2, 12): TorchRelease("2.12.1", (3, 7), (3, 14), ("cu126", "cu130")),
    (2, 13): TorchRelease("2.13.0", (3, 7), (3, 14), ("cu126", "cu130")),
    (2, 14): TorchRelease("2.14.1", (3, 8), (3, 14), ("cu126", "cu130")),
    (2, 15): TorchRelease("2.15.0", (3, 9), (3, 15), ("cu132", "cu134"), first_python=(3, 11)),
    (2, 16): TorchRelease("2.16.0", (3, 9), (3, 15), (), first_python=(3, 11)),
}
# The first triton-windows of each release that emulates float8 e4m3 on a GPU before Ada, as far as we have tried.
EMULATES_FP8 = {(3, 2): "3.2.0.post21", (3, 3): "3.3.1.post21", (3, 4): "3.4.0.post21", (3, 5): "3.5.1.post24"}


def is_arm64() -> bool:
    """Return whether this is Windows' Python for ARM64. An x64 Python on such a computer is not."""
    return sysconfig.get_platform() == "win-arm64"


def has_triton_wheels() -> bool:
    """Return whether any Triton is built for this kind of Python: not for 32 bits, nor for an old one on ARM64."""
    if is_arm64():
        return sys.version_info[:2] >= _FIRST_PYTHON_FOR_ARM64
    return sysconfig.get_platform() != "win32"


def oldest_windows_triton() -> Release:
    """Return the oldest triton-windows for this Python's CPU."""
    return _FIRST_TRITON_FOR_ARM64 if is_arm64() else OLDEST_WINDOWS_TRITON


def has_triton_for_turing() -> bool:
    """Return whether the last Triton for Turing GPUs has a wheel for this Python."""
    return sys.version_info[:2] <= (3, 13) and not is_arm64()


def is_before_ampere(capability: int) -> bool:
    """Return whether this is a Volta or a Turing GPU, for which Triton 3.3 and later compile only simple kernels."""
    return OLDEST_GPU <= capability < AMPERE


def holds_triton_back(capability: int, triton: Release) -> bool:
    """Return whether the GPU would lose kernels, such as SageAttention's, if `triton` gave way to a newer one."""
    return is_before_ampere(capability) and triton <= LAST_TRITON_FOR_TURING


def triton_for_torch(*, user_site: bool = True) -> Release | None:
    """Return the Triton release that the installed torch is made for. Its Windows wheel names the one for Linux."""
    for requirement in installed.requirements("torch", user_site=user_site):
        bounds = [each.version for each in requirement.specifier if each.operator in ("==", "~=", ">=")]
        if requirement.name in installed.TRITON_DISTRIBUTIONS and bounds:
            stated = installed.release(bounds[0].removesuffix(".*"))
            return OLDEST_WINDOWS_TRITON if stated == (3, 0) else stated  # which serves torch 2.4 too
    known = TORCHES.get(installed.release(installed.version("torch", user_site=user_site) or "0"))
    return known.triton if known else None


def lacks_setuptools(triton: Release | None) -> bool:
    """Return whether that Triton would miss setuptools here. Up to 3.2, it imports that without requiring it."""
    return triton is not None and triton <= (3, 2) and not installed.spec("setuptools")


def is_pair(wanted: Release, triton: Release) -> bool:
    return triton == wanted or (wanted, triton) == (OLDEST_WINDOWS_TRITON, (3, 0))


def missing_name(torch: Release, triton: Release) -> str | None:
    """Return a name that this torch imports from Triton and that this Triton no longer has there, or None."""
    if torch <= (2, 6) and triton >= (3, 3):
        return "AttrsDescriptor"
    return "triton_key" if torch <= (2, 8) and triton >= (3, 5) else None


def torches_after(release: Release) -> list[TorchRelease]:
    """Return the known releases of torch after `release` that have a wheel for this Python, the oldest first."""
    python = sys.version_info[:2]
    return [each for key, each in TORCHES.items() if key > release and each.first_python <= python <= each.last_python]


def cuda_of(build: str) -> Release:
    return divmod(int(build.removeprefix("cu")), 10)


def cuda_cannot_compile(cuda: Release, capability: int) -> bool:
    """Return True if this CUDA toolkit is known to have no target for the GPU. False does not show that it has one."""
    if cuda >= (13, 0):
        return capability < TURING
    return cuda < (12, 8) and capability >= BLACKWELL


def architectures_serve(architectures: list[str], capability: int) -> bool:
    """Return whether one of `architectures`, from torch.cuda.get_arch_list(), runs on the GPU.

    An sm_ serves the later GPUs of its generation, and a compute_ serves all later GPUs.
    """
    for kind, number in re.findall(r"(sm|compute)_(\d+)", " ".join(architectures)):
        if int(number) <= capability and (kind == "compute" or int(number) // 10 == capability // 10):
            return True
    return False


def driver_runs(driver: Release, cuda: Release) -> bool:
    """Return whether the driver runs code built with `cuda`. Within one major version, a newer CUDA runs too."""
    return cuda[0] <= driver[0]


def builds_for_gpu(torch: TorchRelease, capability: int) -> list[str]:
    """Return the builds of `torch` that are sure to have code for the GPU. Others may have it too.

    From CUDA 12.8 on, it differs between releases whether the GPUs before Turing are served.
    """
    if capability not in _KNOWN_GPUS or is_arm64():
        return []
    possible = [each for each in torch.builds if not cuda_cannot_compile(cuda_of(each), capability)]
    return [each for each in possible if capability >= TURING or cuda_of(each) < (12, 8)]


def best_build(torch: TorchRelease, capability: int, driver: Release) -> str | None:
    """Return the build of `torch` to install for the GPU, such as "cu128", or None if we know of none that works.

    It is the newest that the driver supports in full, or else the oldest that the driver runs.
    """
    usable = [each for each in builds_for_gpu(torch, capability) if driver_runs(driver, cuda_of(each))]
    same_major = [each for each in usable if cuda_of(each)[0] == driver[0]] or usable
    in_full = [each for each in same_major if cuda_of(each) <= driver]
    return in_full[-1] if in_full else next(iter(same_major), None)
