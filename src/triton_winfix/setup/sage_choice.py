"""Decides whether `setup` installs a SageAttention, and which."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .. import settings
from ..diagnosis import compatibility, driver, fixes, installed, installer, sage
from ..diagnosis.checks.pc import Outcome, Pc
from ..diagnosis.finding import Finding, Fix
from ..diagnosis.installed import Torch
from ..diagnosis.tried import SAGE, TRITON
from ..enabling import CannotChange
from ..fs.folders import ScratchFolder
from ..logs import could_not
from . import backup, change, installing, sage_file
from .change import Install

_VERSION_1 = (
    f"SageAttention {sage.ON_PYPI}, from PyPI, is slower than version 2, and on some GPUs slower than torch.",
    'It lacks every mode of KJNodes but "auto".',
)
_BY_HAND = "You can download it yourself, and give it to `setup --sage FILE`. In ComfyUI, put it in our node's folder."


def obstacle() -> Finding | None:
    """Return why setup can install no SageAttention here, or None if it can."""
    torch, gpu, origin = installed.torch(), driver.ask().gpu, getattr(installed.spec(sage.NAME), "origin", None)
    if not settings.WINDOWS:
        reason = "setup installs it only on Windows."
    elif gpu and sage.too_old(gpu):
        reason = f"The {gpu} cannot run any version of it. It needs an RTX 20 or GTX 16 GPU, or a newer one."
    elif gpu and compatibility.is_before_ampere(gpu.capability) and not compatibility.has_triton_for_turing():
        reason = f"On the {gpu} it needs an older Triton. {fixes.triton_for_turing().advice}"
    elif not (torch and (torch.cuda or torch.hip)):
        reason = "It needs a torch that is built for CUDA."
    elif origin and Path(origin).parent != backup.site() / sage.NAME:
        reason = f"The one in {Path(origin).parent} is in the way. Uninstall it as you installed it, and try again."
    else:
        return None
    return Finding(f"setup does not install SageAttention. {reason}")


def no_longer_fits(pc: Pc) -> str | None:
    """Return why the installed SageAttention does not fit torch, or None. One that was built here is tried."""
    misfit = pc.problem("packages.sageattention")
    if misfit:
        return misfit.cause
    if not _is_own_build() or pc.outcome(SAGE).is_good:
        return None
    has_a_misfit = any(each.id == f"extensions.{sage.NAME}" for each in pc.findings("extensions"))
    does_not_load = pc.outcome(TRITON).is_good and "import" in pc.probe("sage").failures
    return "It does not load with this torch." if does_not_load or has_a_misfit else None


def from_file(typed: str, torch: Torch) -> Install:
    wheel = sage_file.examine(typed, torch)
    return _install(wheel.version, f"the file {wheel.path}", partial(sage_file.install, wheel))


def choose(pc: Pc, torch: Torch, asks: Callable[[str], bool], *, blames_triton: bool) -> Install | Finding | None:
    """Return the install of the best SageAttention for this PC, or why none is better. Return None if it is installed.

    `blames_triton` says that Triton will be replaced first, so that a trial which fails now shows nothing.
    """
    present, reason = installed.version(sage.NAME), no_longer_fits(pc)
    trial = pc.outcome(SAGE)
    has_a_fitting_version_2 = sage.has_version_2() and not reason
    if has_a_fitting_version_2 and (blames_triton or trial is not Outcome.FAILED):
        return None
    has_a_use_for_version_1 = not (trial.is_good or has_a_fitting_version_2)
    wheel, gpu = sage.wheel_for(torch), driver.ask().gpu
    if wheel and not (gpu and gpu.capability not in sage.GPUS_OF_THE_WHEELS):
        run = partial(_download, wheel, asks if has_a_use_for_version_1 else None)
        return _install(wheel.version, "its maker for Windows", run, wheel.address, *filter(None, [reason]))
    what = f"the {gpu}" if wheel else f"torch {torch.version}"
    why = f"We know of no wheel of SageAttention 2 for {what}."
    elsewhere = f"If {sage.RELEASES} has one now, download it, and give the file to `setup --sage`."
    if has_a_use_for_version_1 and present != sage.ON_PYPI:
        return _install(sage.ON_PYPI, "PyPI", _install_version_1, why, elsewhere, *_VERSION_1)
    return Finding(why, Fix(elsewhere))


def _is_own_build() -> bool:
    version = installed.version(sage.NAME)
    return bool(version and version != sage.ON_PYPI and not sage.names_its_torch(version))


def _install(version: str, source: str, run: Callable[[], None], *remarks: str) -> Install:
    present = installed.version(sage.NAME)
    change.refuse_what_is_loaded([backup.SAGE])
    verb = f"Replace SageAttention {present} with" if present else "Install SageAttention"
    lines = [f"{verb} {version}, from {source}", *remarks, *change.unmet_after(sage.NAME, [version])]
    lines += ["A copy of the old one is kept."] * _is_own_build()
    return Install(lines, [backup.SAGE], run, gains=[SAGE], keeps_a_copy=_is_own_build())


def _download(wheel: sage.Wheel, asks: Callable[[str], bool] | None) -> None:
    """Install `wheel`. If that fails, use `asks` to offer version 1, unless that would not help."""
    with ScratchFolder() as folder:
        command = sage_file.command_for(wheel.address, wheel.sha256, folder)
        try:
            return installing.run(command)
        except installing.Failed as error:
            could_not("install SageAttention 2", error)
            said = error.said
    if wheel.sha256 in said:  # pip and uv both name the hash that they expected
        why = "The file that arrived is not its maker's, since it has another checksum. It was not installed."
    else:
        why = "SageAttention 2 could not be downloaded or installed, for the reason above. Can you reach github.com?"
    lines = (why, f"Its address is {wheel.address}", _BY_HAND)
    if asks and installed.version(sage.NAME) == sage.ON_PYPI:  # the new Triton may be all that it has lacked
        return print(*lines, f"Version {sage.ON_PYPI} stays.", sep="\n", file=sys.stderr)
    if not (asks and asks("\n".join((*lines, "", *_VERSION_1, "Install that one instead?")))):
        raise CannotChange("\n".join(lines))
    return _install_version_1()


def _install_version_1() -> None:
    installing.run(installer.reinstall(f"{sage.NAME}=={sage.ON_PYPI}")[-1])
