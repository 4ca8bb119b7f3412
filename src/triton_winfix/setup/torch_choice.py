"""Decides which CUDA build `setup --torch` puts in the place of a CPU-only torch."""

from __future__ import annotations

import shutil
import tempfile
from functools import partial

from ..diagnosis import compatibility, cuda_torch, fixes, installed, installer
from ..diagnosis.checks.pc import TRIALS, Pc
from ..diagnosis.finding import Finding, Fix
from ..diagnosis.installed import Torch
from . import backup, change, installing
from .change import Install

ROOM = 10 * 10**9  # for the download, the files in it, and the copy of the old ones
_TORCHVISION_AHEAD = 15  # torch 2.8 goes with torchvision 0.23
_TORCHAUDIO_FOR_LATER_TORCH = "2.11.0"


def choose(pc: Pc) -> Install | Finding | None:
    """Return the step that installs torch's CUDA build, or why it cannot. Return None unless torch is CPU-only."""
    if pc.torch and not pc.torch.is_for_cpu:
        return None
    if why := cuda_torch.obstacle() or _lack_of_room():
        return Finding(f"setup does not change torch. {why}")
    version = installed.parse(installed.version("torch") or "0").public
    versions = _versions_to_have(version)
    for build in cuda_torch.builds():
        index = str(fixes.index_of(Torch(f"{version}+{build}")))
        wanted = {name: f"{each}+{build}" for name, each in versions.items()}
        if all(installing.prints(installer.ask_for(name, each, index), each) for name, each in wanted.items()):
            return _install(wanted, index)
    return _no_build(version, pc)


def _versions_to_have(torch: str) -> dict[str, str]:
    """Return the version of torch, and the matching one of each of its companions that is installed."""
    version = installed.parse(torch)
    matching = {
        "torch": torch,
        "torchvision": f"0.{version.minor + _TORCHVISION_AHEAD}.{version.micro}",
        "torchaudio": min(torch, _TORCHAUDIO_FOR_LATER_TORCH, key=installed.parse),
    }
    return {name: each for name, each in matching.items() if installed.version(name)}


def _lack_of_room() -> str | None:
    for folder in (backup.site(), tempfile.gettempdir()):
        if (free := shutil.disk_usage(folder).free) < ROOM:
            return f"That needs {ROOM / 1e9:.0f} GB of free space, and the drive of {folder} has {free / 1e9:.1f} GB."
    return None


def _install(wanted: dict[str, str], index: str) -> Install:
    options = ("--no-cache-dir",)  # a cached copy would take 3 GB more
    command = installer.reinstall(*map("==".join, wanted.items()), index=index, options=options)[-1]
    change.refuse_what_is_loaded([backup.TORCH])
    lines = [
        f"Replace the CPU-only torch with {', '.join(map(' '.join, wanted.items()))}",
        "This downloads about 3 GB from PyTorch. It is undone unless the GPU then works.",
    ]
    # Without a GPU, the trials have passed only in part. What the new torch shows is for the next plan to put right.
    return Install(lines, [backup.TORCH], partial(installing.run, command), loses=list(TRIALS))


def _no_build(version: str, pc: Pc) -> Finding:
    cause = f"setup does not change torch. It found no CUDA build of torch {version} for the {pc.gpu} and this driver."
    if cuda_torch.is_on_offer():  # so no table of ours says that it has none
        return Finding(cause, Fix("Can you reach download.pytorch.org? If you can, choose a build on pytorch.org."))
    serving = [each for each in compatibility.torches_after((0, 0)) if cuda_torch.builds(each)]
    later = [each for each in serving if installed.parse(each.version) > installed.parse(version)]
    closest = next(iter(later or serving[::-1]), None)
    return Finding(f"{cause} torch {closest.version} has one." if closest else cause, fixes.torch_for_gpu())
