"""Writes every install command that we print, with pip, uv or conda as this environment needs."""

from __future__ import annotations

import os
import sys

from packaging.requirements import Requirement

from .. import settings
from ..shell import Command, command, open_page, python_command
from ..toolchain import programs
from . import installed

Commands = tuple[Command, ...]

_ALONE = ("--force-reinstall", "--no-deps")
CONDA_NAMES = {"torch": "pytorch"}
_GET_PIP = "https://pip.pypa.io/en/stable/installation/"


def install(
    *requirements: str, index: str | None = None, options: tuple[str, ...] = (), user_site: bool = True
) -> Commands:
    """Return the commands that install `requirements`. Without `user_site`, pip ignores the user's own packages."""
    words = [*options, *requirements]
    if index:
        words += ["--index-url", index]
    uv = _uv()
    if uv:
        return (command(uv, "pip", "install", "--python", sys.executable, *words),)
    flags = _flags([Requirement(each).name for each in requirements]) if user_site else ["-s"]
    return (*get_ready(), python_command(*flags, "-m", "pip", "install", *words))


def in_the_way(*requirements: str) -> tuple[str, ...]:
    """Return the conda packages that pip would overwrite if it installed `requirements`."""
    condas = [each for each in map(Requirement, requirements) if installed.installer_of(each.name) == "conda"]
    return tuple(
        each.name
        for each in condas
        if not each.specifier.contains(installed.parse(installed.version(each.name) or "0"), prereleases=True)
    )


def reinstall(*requirements: str, index: str | None = None, options: tuple[str, ...] = ()) -> Commands:
    """Return the commands that install these distributions again, and touch none of their dependencies."""
    return install(*requirements, index=index, options=(*_ALONE, *options))


def upgrade(name: str, *, at_least: str) -> Commands:
    """Return the commands that upgrade `name`, and keep torch where it is.

    An installer that moved torch would take PyPI's build, which on Windows has no GPU.
    """
    if installed.installer_of(name) == "conda":
        return (command(_conda(), "install", "--prefix", sys.prefix, f"{name}>={at_least}"),)
    torch = installed.torch()
    needs_torch = any(each.name == "torch" for each in installed.requirements(name))
    pins = [f"torch=={torch.version}"] if torch and needs_torch else []
    return install(f"{name}>={at_least}", *pins)


def newest(*requirements: str, index: str | None = None, options: tuple[str, ...] = ()) -> Commands:
    """Return the commands that install the newest versions that meet `requirements`, and upgrade nothing else."""
    one_by_one = [word for each in requirements for word in ("--upgrade-package", Requirement(each).name)]
    return install(*requirements, index=index, options=(*(one_by_one if _uv() else ["--upgrade"]), *options))


def install_by_hash(listing: str) -> Command:
    """Return the command that installs the wheel in the requirements file `listing`, only if it has the hash there."""
    return install(options=(*_ALONE, "--require-hashes", "--requirement", listing))[-1]


def install_wheel(requirement: str, folder: str) -> Command:
    """Return the command that installs `requirement` from the wheels in `folder`.

    It goes by name, since a wheel that is installed by its path shows as a URL in `pip freeze`.
    """
    return install(requirement, options=(*_ALONE, "--no-index", "--find-links", folder))[-1]


def ask_for(name: str, version: str, index: str) -> Command:
    """Return a command that installs nothing, and that prints `version` only if `index` has it for this Python."""
    if _uv():
        return install(f"{name}=={version}", index=index, options=("--dry-run", "--no-deps"))[-1]
    return python_command(*_flags([]), "-m", "pip", "index", "versions", name, "--index-url", index)


def get_ready() -> Commands:
    """Return the command that gets pip, if this environment has neither pip nor uv. It must be run before any other."""
    if installed.spec("pip") or _uv():
        return ()
    return (python_command("-m", "ensurepip") if installed.spec("ensurepip") else open_page(_GET_PIP),)


def _flags(names: list[str]) -> list[str]:
    """Return Python's options for an install of `names`: -s, where the user's own site-packages must be left out.

    ComfyUI starts its embedded Python with -s, and so never sees what lies there.
    """
    if any(map(installed.is_in_user_site, names)):  # this program does see it, so that is the copy to change
        return []
    return ["-s"] if sys.flags.no_user_site or installed.is_embedded() else []


def _uv() -> str | None:
    """Return the program uv if it should do the installs: where it made this environment, or there is no pip."""
    if installed.spec("pip") and not installed.is_made_by_uv():
        return None
    if programs.find("uv"):
        return "uv"
    beside = [os.path.dirname(sys.executable), os.path.expanduser(os.path.join("~", ".local", "bin"))]
    return programs.named(os.environ.get("UV", "")) or programs.find("uv", beside)


def _conda() -> str:
    """Return the path of conda's program. Plain `conda` can mean conda.bat, which takes a > for a redirection."""
    if not settings.WINDOWS:
        return os.environ.get("CONDA_EXE") or "conda"
    bases = (sys.prefix, os.path.dirname(os.path.dirname(sys.prefix)))
    found = programs.find("conda.exe", (os.path.join(base, "Scripts") for base in bases))
    return os.environ.get("CONDA_EXE") or found or "conda.exe"
