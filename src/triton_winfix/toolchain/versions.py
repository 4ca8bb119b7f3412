"""Which Triton and torch are installed, which go together, and the pip commands that set that right."""

from __future__ import annotations

import re
from importlib import metadata

from .. import settings
from ..messages import python_command

Release = tuple[int, int]

TRITON_DISTRIBUTIONS = ("triton-windows", "triton", "triton-xpu", "pytorch-triton-xpu", "pytorch-triton", "triton-rocm")
# The Triton that each torch requires on Linux. triton-windows starts at 3.1, which serves torch 2.4 too.
_PAIRS = {4: 1, 5: 1, 6: 2, 7: 3, 8: 4, 9: 5, 10: 6, 11: 6, 12: 7, 13: 7, 14: 8}


def release(version: str) -> Release:
    major, minor = (*map(int, re.findall(r"\d+", version)), 0, 0)[:2]
    return major, minor


def installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def tritons() -> dict[str, str]:
    return {name: version for name in TRITON_DISTRIBUTIONS if (version := installed(name))}


def triton_for(torch: str) -> Release | None:
    major, minor = release(torch)
    return (3, _PAIRS[minor]) if major == 2 and minor in _PAIRS else None


def missing_name(torch: str, triton: str) -> str | None:
    """A name that this torch imports from Triton, and this Triton no longer has there."""
    if release(torch) <= (2, 6) and release(triton) >= (3, 3):
        return "AttrsDescriptor"
    return "triton_key" if release(torch) <= (2, 8) and release(triton) >= (3, 5) else None


def install_triton(wanted: Release | None) -> str:
    name = "triton-windows" if settings.WINDOWS else "triton"
    return python_command("-m", "pip", "install", f"{name}=={wanted[0]}.{wanted[1]}.*" if wanted else name)


def reinstall_triton() -> str:
    """This same version: an upgrade would no longer pair with torch."""
    requirement = next((f"{name}=={version}" for name, version in tritons().items()), "triton-windows")
    return python_command("-m", "pip", "install", "--force-reinstall", "--no-deps", requirement)


def install_torch(version: str, build: str | None) -> str:
    """`build` is a tag such as cu128. PyPI's Windows wheels have no GPU support."""
    index = ("--index-url", f"https://download.pytorch.org/whl/{build}") if build else ()
    return python_command("-m", "pip", "install", "--force-reinstall", "--no-deps", f"torch=={version}", *index)


def reinstall_torch() -> str:
    version, _, build = (installed("torch") or "2.*").partition("+")
    return install_torch(version, build)
