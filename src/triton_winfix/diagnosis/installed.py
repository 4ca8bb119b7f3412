"""Reads what is installed in this environment from the packages' own records. It imports none of the packages."""

from __future__ import annotations

import glob
import os
import re
import site
import sys
import sysconfig
from importlib import metadata, util
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from .. import settings
from ..logs import attempting

Release = tuple[int, int]

PYTHON = sysconfig.get_python_version()
NO_BACKUP = "incomplete"

# Each of these fills the one folder `triton`.
TRITON_DISTRIBUTIONS = (
    "triton-windows",
    "triton",
    "triton-xpu",
    "triton-rocm",
    "pytorch-triton",
    "pytorch-triton-xpu",
    "pytorch-triton-rocm",
)


class Torch(NamedTuple):
    """The installed torch, with the version of CUDA, HIP or XPU that it is built for."""

    version: str  # as the installer knows it, such as 2.7.1+cu126
    cuda: str | None = None
    hip: str | None = None
    xpu: str | None = None

    @property
    def build(self) -> str:
        """Return the tag of PyTorch's index, such as cu126. Wheels from PyPI and conda have none."""
        return self.version.partition("+")[2]

    @property
    def brings_its_triton(self) -> bool:
        """Return whether this torch requires a Triton of its own, as Intel's does, and AMD's off Windows."""
        return bool(self.xpu or (self.hip and not settings.WINDOWS))

    @property
    def is_for_cpu(self) -> bool:
        return not (self.cuda or self.hip or self.xpu)


class Extension(NamedTuple):
    """A .pyd file of an installed package other than torch and Triton."""

    path: str
    distribution: str
    package: str  # the folder in site-packages

    @property
    def module(self) -> str:
        return os.path.basename(self.path).partition(".")[0]


def parse(version: str) -> Version:
    """Like `Version`, except that text which is no version counts as the oldest."""
    with attempting(f"read the version {version}", InvalidVersion):
        return Version(version)
    return Version("0")


def release(version: str) -> Release:
    """Return the major and the minor number of `version`."""
    return parse(version).major, parse(version).minor


def distribution(name: str, *, user_site: bool = True) -> metadata.Distribution | None:
    """Return the distribution `name`, or None. Without `user_site`, look as a program that starts with -s does."""
    hidden = None if user_site else Path(site.getusersitepackages())
    folders = [each for each in sys.path if isinstance(each, str) and Path(each) != hidden]
    return next(iter(metadata.distributions(name=name, path=folders)), None)


def version(name: str, *, user_site: bool = True) -> str | None:
    found = distribution(name, user_site=user_site)
    return found.metadata["Version"] if found else None


def requirements(name: str, *, user_site: bool = True) -> list[Requirement]:
    """Return what the distribution `name` requires, on any system."""
    found, parsed = distribution(name, user_site=user_site), []
    for line in (found.requires if found else None) or ():
        with attempting(f"read {line}", InvalidRequirement):
            parsed.append(Requirement(line))
    return parsed


def names() -> list[str]:
    """Return the name of every installed distribution."""
    return sorted({each.metadata["Name"] for each in metadata.distributions() if each.read_text("METADATA")})


def applies(requirement: Requirement) -> bool:
    """Return whether `requirement` holds on this system, with no extra."""
    return not requirement.marker or requirement.marker.evaluate({"extra": ""})


def tritons() -> dict[str, str]:
    """Return the version of each installed distribution that holds a Triton, by its name."""
    versions = {name: version(name) for name in TRITON_DISTRIBUTIONS}
    if alias_version():
        del versions["triton"]
    return {name: found for name, found in versions.items() if found}


def alias_version() -> str | None:
    """Return the version of the empty distribution `triton` that `setup --alias` installs, if it is there."""
    is_alias = [each.name for each in requirements("triton")] == ["triton-windows"]
    return version("triton") if is_alias else None


def triton_release() -> Release | None:
    return next(map(release, tritons().values()), None)


def torch() -> Torch | None:
    found = distribution("torch")
    if not found:
        return None
    source = ""
    with attempting("read torch's version.py", OSError, ValueError):
        source = Path(str(found.locate_file("torch/version.py"))).read_text("utf-8")
    builds = dict(re.findall(r"""^(cuda|hip|xpu)\b[^=\n]*= ['"](.+)['"]""", source, re.MULTILINE))
    if "+xpu" in found.version:  # torch 2.5 does not say so there
        builds.setdefault("xpu", "xpu")
    return Torch(found.version, **builds)


def extensions() -> list[Extension]:
    found = []
    for each in metadata.distributions() if settings.WINDOWS else ():
        record = each.read_text("RECORD") or ""
        name = (each.metadata["Name"] or "").lower() if ".pyd," in record else None
        if name is not None and name not in ("torch", *TRITON_DISTRIBUTIONS):
            for path in re.findall(r"^([^,\n]+\.pyd),", record, re.MULTILINE):
                found.append(Extension(os.path.normpath(str(each.locate_file(path))), name, re.split(r"[./]", path)[0]))
    return found


def gpu_backend() -> str:
    """Return the kind of GPU that torch is built for: "amd", "xpu", or else "cuda"."""
    found = torch()
    return "amd" if found and found.hip else "xpu" if found and found.xpu else "cuda"


def spec(package: str) -> ModuleSpec | None:
    """Return what `import package` would find, or None."""
    with attempting(f"find {package}", ValueError, ImportError):
        return util.find_spec(package)
    return None


def installer_of(name: str) -> str:
    found = distribution(name)
    return (found.read_text("INSTALLER") or "").strip() if found else ""


def is_from_an_index(name: str) -> bool:
    """Return whether `name` came from a package index, and not from a folder, a local build or a wheel's path."""
    found = distribution(name)
    return bool(found and not found.read_text("direct_url.json") and not parse(found.version).local)


def backup_folder() -> Path:
    """Return the folder in which `setup` keeps the old Triton. It exists only during a replacement, or after a kill."""
    return Path(sysconfig.get_path("platlib"), "triton-winfix.backup")


def has_a_backup() -> bool:
    """Return whether `backup_folder` holds a complete copy, and not one that is being made or removed."""
    names = os.listdir(backup_folder()) if backup_folder().is_dir() else []
    return bool(names) and NO_BACKUP not in names


def is_in_user_site(name: str) -> bool:
    found = distribution(name)
    if not found or not site.ENABLE_USER_SITE:
        return False
    return Path(str(found.locate_file(""))) == Path(site.getusersitepackages())


def is_embedded() -> bool:
    return bool(glob.glob("*._pth", root_dir=os.path.dirname(sys.executable)))


def is_conda() -> bool:
    return os.path.isdir(os.path.join(sys.prefix, "conda-meta"))


def uv_project() -> Path | None:
    """Return the pyproject.toml of the uv project whose environment this is, or None."""
    project = Path(sys.prefix).parent / "pyproject.toml"
    return project if project.is_file() and project.with_name("uv.lock").is_file() else None


def is_made_by_uv() -> bool:
    with attempting("read pyvenv.cfg", OSError):
        return bool(re.search(rb"^uv\s*=", Path(sys.prefix, "pyvenv.cfg").read_bytes(), re.MULTILINE))
    return False
