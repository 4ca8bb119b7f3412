"""Which Triton and torch are installed, which go together, and the pip commands that set that right."""

from __future__ import annotations

import re
from importlib import metadata

from .. import settings
from ..logs import attempting
from ..shell import python_command

Release = tuple[int, int]

TRITON_DISTRIBUTIONS = ("triton-windows", "triton", "triton-xpu", "pytorch-triton-xpu", "pytorch-triton", "triton-rocm")
# The Triton that each torch requires on Linux. triton-windows starts at 3.1, which serves torch 2.4 too.
_PAIRS = {4: 1, 5: 1, 6: 2, 7: 3, 8: 4, 9: 5, 10: 6, 11: 6, 12: 7, 13: 7, 14: 8}


def release(version: str) -> Release:
    major, minor = (*map(int, re.findall(r"\d+", version)), 0, 0)[:2]
    return major, minor


def installed(name: str) -> str | None:
    with attempting(f"find {name}", metadata.PackageNotFoundError):
        return metadata.version(name)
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
    version, _, build = (installed("torch") or "").partition("+")
    if build == "xpu" or (build.startswith("rocm") and not settings.WINDOWS):
        # Their Triton is another distribution, which their torch requires.
        return _pip_install(f"torch=={version}+{build}", *_index(version, build))
    name = "triton-windows" if settings.WINDOWS else "triton"
    return _pip_install(f"{name}=={wanted[0]}.{wanted[1]}.*" if wanted else name)


def reinstall_triton() -> str:
    """This same version: an upgrade would no longer pair with torch."""
    name, version = next(iter(tritons().items()), ("triton-windows", "3.*"))
    torch, _, build = (installed("torch") or "").partition("+")
    index = () if name in ("triton-windows", "triton") else _index(torch, build)
    return _pip_install("--force-reinstall", "--no-deps", f"{name}=={version}", *index)


def install_torch(version: str, build: str) -> str:
    """`build` is a tag such as cu128. torchvision and torchaudio work with one build of torch only, so they follow."""
    stays = (installed("torch") or "").partition("+")[0] == version
    requirements = [f"torch=={version}+{build}"]
    for name in ("torchvision", "torchaudio"):
        if own := installed(name):
            requirements.append(f"{name}=={own.partition('+')[0]}+{build}" if stays else name)
    return _pip_install(*requirements, *_index(version, build))


def reinstall_torch() -> str | None:
    """None unless we know where it came from: in place of conda's or AMD's, pip would put a build without a GPU."""
    if not (whole := installed("torch")):
        return None
    version, _, build = whole.partition("+")
    installer = (metadata.distribution("torch").read_text("INSTALLER") or "").strip()
    if _index(version, build) or (not build and installer in ("pip", "uv")):
        return _pip_install("--force-reinstall", "--no-deps", f"torch=={whole}", *_index(version, build))
    return None


def install_dependencies(distribution: str, *more: str) -> str:
    """pip finds the distribution itself in place, and mends only what it requires."""
    return _pip_install(f"{distribution}=={installed(distribution)}", *more)


def _index(version: str, build: str) -> tuple[str, ...]:
    if not re.fullmatch(r"cpu|xpu|cu\d+|rocm\d[\d.]*", build):
        return ()
    return "--index-url", f"https://download.pytorch.org/whl/{'nightly/' * ('.dev' in version)}{build}"


def _pip_install(*words: str) -> str:
    return python_command("-m", "pip", "install", *words)
