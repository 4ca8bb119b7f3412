"""Which Triton or torch to install. `installer` writes the commands."""

from __future__ import annotations

import re

from .. import settings
from ..shell import open_page
from . import compatibility, installed, installer
from .compatibility import NEWEST_WINDOWS_TRITON, OLDEST_WINDOWS_TRITON, TorchRelease
from .driver import Driver
from .finding import Cure
from .installed import Release, Torch
from .installer import Commands

NEW_DRIVER = Cure("Install the newest driver for your card.", (open_page("https://www.nvidia.com/drivers"),))
_PYTORCH = Cure(
    "Choose a build for your card on PyTorch's page.", (open_page("https://pytorch.org/get-started/locally/"),)
)


def fitting_triton(driver: Driver) -> Cure:
    """The Triton for the installed torch, or without one for the card, in the place of any other."""
    torch = installed.torch()
    if torch and (torch.xpu or (torch.hip and not settings.WINDOWS)):
        # Their Triton is another distribution, which their torch requires.
        replaced = tuple(installed.tritons())
        return Cure(commands=installer.install(f"torch=={torch.version}", index=_index(torch), replacing=replaced))
    wanted = compatibility.triton_for_torch()
    if not torch and driver.card and driver.card.capability < compatibility.AMPERE:
        return triton_for_turing(driver)
    if torch and wanted and settings.WINDOWS and not OLDEST_WINDOWS_TRITON <= wanted <= NEWEST_WINDOWS_TRITON:
        return _newest_pair(torch, wanted, driver)
    return Cure(commands=_install_triton(wanted))


def _newest_pair(torch: Torch, wanted: Release, driver: Driver) -> Cure:
    advice = f"torch {torch.version} is made for Triton {dotted(wanted)}, which has no Windows wheel"
    if wanted > NEWEST_WINDOWS_TRITON:
        advice += f" that we know of. If triton-windows {dotted(wanted)} has come out since, install that"
    pairs = compatibility.torches_for_this_python()
    if not pairs or torch.hip:
        return Cure(f"{advice}.")
    newest = pairs[-1]
    pair = f"The newest pair for Windows is torch {newest.version} with Triton {dotted(newest.triton)}."
    return _move_to(newest, driver).after(f"{advice}. {pair}")


def triton_for_turing(driver: Driver) -> Cure:
    last = compatibility.LAST_TRITON_FOR_TURING
    pairs = [each for each in compatibility.torches_for_this_python() if each.triton == last]
    if not pairs:
        return Cure(f"Triton {dotted(last)} has no wheel for Python {installed.PYTHON}. It needs Python 3.13 or older.")
    if installed.torch() and (compatibility.triton_for_torch() or (99, 0)) > last:
        return _move_to(pairs[-1], driver).after(f"Triton {dotted(last)} goes with torch {pairs[-1].version}.")
    return Cure(commands=_install_triton(compatibility.triton_for_torch() or last))


def triton_for_blackwell(driver: Driver) -> Cure:
    first = compatibility.FIRST_TRITON_FOR_BLACKWELL
    if installed.torch() and (compatibility.triton_for_torch() or (0, 0)) < first:
        return _move_to(next(each for each in compatibility.torches_for_this_python() if each.triton >= first), driver)
    return fitting_triton(driver)


def torch_for_card(driver: Driver) -> Cure:
    """A CUDA build that has code for the card, and that the driver runs. torch's version stays if it can."""
    torch = installed.torch()
    release = installed.release(torch.version) if torch else None
    if not (torch and driver.card and release in compatibility.TORCHES) or installed.parse(torch.version).is_prerelease:
        return _PYTORCH
    own = compatibility.TORCHES[release]._replace(version=installed.parse(torch.version).base_version)
    later = [each for each in compatibility.torches_for_this_python() if installed.release(each.version) > release]
    for candidate in (own, *later):
        if compatibility.best_build(candidate, driver.card.capability, driver.cuda):
            return _move_to(candidate, driver)
    return NEW_DRIVER


def _move_to(target: TorchRelease, driver: Driver) -> Cure:
    """torch, the packages that work with only one build of it, and its Triton."""
    torch = installed.torch()
    build = None
    if driver.card:
        build = compatibility.best_build(target, driver.card.capability, driver.cuda)
        if not build:
            return _PYTORCH
    elif torch and torch.cuda:
        if torch.build not in target.builds:
            return _PYTORCH
        build = torch.build
    tag = f"+{build}" if build else ""
    pins = [f"torch=={target.version}{tag}"]
    for name in filter(installed.version, ("torchvision", "torchaudio")):
        pins.append(f"{name}=={compatibility.companion(name, target.version)}{tag}")
    commands = installer.install(*pins, index=_index(Torch(target.version + tag)))
    stays = torch and installed.release(torch.version) == installed.release(target.version)
    if not stays:
        commands += _install_triton(target.triton)
    return Cure(commands=tuple(dict.fromkeys(commands)))


def _install_triton(wanted: Release | None) -> Commands:
    name, present = "triton-windows" if settings.WINDOWS else "triton", tuple(installed.tritons())
    # They share their files, so to uninstall one breaks the others.
    replaced = () if present == (name,) else present
    return installer.install(f"{name}=={dotted(wanted)}.*" if wanted else name, replacing=replaced)


def reinstall(name: str) -> Cure:
    """The same version, from where it came. Offer it only for files that are shown to be damaged."""
    version, torch = installed.version(name), installed.torch()
    if name == "triton" and settings.WINDOWS:  # a wheel that was installed by hand, and is on no index
        return Cure(commands=_install_triton(compatibility.triton_for_torch() or installed.triton_release()))
    is_from_pypi = name in ("triton-windows", "triton") or (name == "torch" and "+" not in str(version))
    index = _index(torch) if torch and not is_from_pypi else None
    if not (index or is_from_pypi) or installed.installer_of(name) not in ("pip", "uv"):
        # In the place of conda's or AMD's torch, pip would put a build without a GPU.
        return Cure(f"Reinstall {name} {version} in the way that you installed it.")
    return Cure(commands=installer.reinstall(f"{name}=={version}", index))


def companion(name: str) -> Commands:
    """The release of torchvision, torchaudio or xformers for the installed torch, if we know it."""
    torch = installed.torch()
    version = compatibility.companion(name, torch.version) if torch else None
    if not (torch and version) or (torch.build and not _index(torch)) or installed.installer_of("torch") == "conda":
        return ()
    index = _index(torch) if torch.cuda or name != "xformers" else None
    if not index and version == installed.version(name):
        return ()
    return installer.reinstall(f"{name}=={version}", index)


def _index(torch: Torch) -> str | None:
    """PyTorch's index for this build. Its ROCm builds are for Linux: those for Windows come from AMD."""
    is_pytorchs = re.fullmatch(r"cpu|xpu|cu\d+", torch.build) or (
        torch.build.startswith("rocm") and not settings.WINDOWS
    )
    if not is_pytorchs:
        return None
    nightly = "nightly/" if installed.parse(torch.version).is_devrelease else ""
    return f"https://download.pytorch.org/whl/{nightly}{torch.build}"


def dotted(release: Release) -> str:
    return f"{release[0]}.{release[1]}"
