"""Says whether `setup --torch` may put a CUDA build in the place of a CPU-only torch, and which builds would serve."""

from __future__ import annotations

from pathlib import Path

from .. import settings
from . import compatibility, driver, installed
from .compatibility import TORCHES, TorchRelease

_EVERY_BUILD = tuple(sorted({build for each in TORCHES.values() for build in each.builds}))


def obstacle() -> str | None:
    """Return why setup must leave this torch as it is, or None."""
    found = installed.distribution("torch")
    if not (settings.WINDOWS and found):
        return "It replaces only a torch that is installed, and only on Windows."
    if not driver.ask().gpu:
        return "No NVIDIA GPU with a driver is found."
    if installed.installer_of("torch") not in ("pip", "uv"):
        return "Neither pip nor uv has installed this one. If conda has, change it with conda."
    if installed.uv_project():
        return "In a uv project, `uv sync` would undo that."
    if installed.version("torch-directml"):
        return "torch-directml needs this very build."
    if Path(str(found.locate_file(""))) != installed.backup_folder().parent:
        return f"This one is not in {installed.backup_folder().parent}."
    return None


def is_on_offer() -> bool:
    """Return whether `setup --torch` may be offered: nothing forbids it, and a fitting CUDA build may exist."""
    version = installed.parse(installed.version("torch") or "0")
    known = TORCHES.get((version.major, version.minor))
    return not (obstacle() or version.is_prerelease) and bool(builds(known if known and known.builds else None))


def builds(torch: TorchRelease | None = None) -> list[str]:
    """Return the builds that serve this GPU and this driver, the best first: of `torch`, or of all that we know."""
    answer, left = driver.ask(), torch or TORCHES[max(TORCHES)]._replace(builds=_EVERY_BUILD)
    found = []
    while answer.gpu and (best := compatibility.best_build(left, answer.gpu.capability, answer.cuda)):
        found.append(best)
        left = left._replace(builds=tuple(each for each in left.builds if each != best))
    return found
