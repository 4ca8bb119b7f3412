"""Checks, after an error, the packages that Triton needs and the packages that call it."""

from __future__ import annotations

import os
import re
import sys

from packaging.utils import canonicalize_name

from ...shell import our_command
from .. import fixes, installed, installer
from ..error import Error
from ..finding import Finding, Fix
from .catalogue import check
from .pc import Pc


@check("packages.dependency")
def dependency(pc: Pc, error: Error) -> Finding | None:
    """Return why an import has failed inside Triton or torch."""
    named = re.search(r"(?:No module named|from) '(\w+)", error.message)
    module = named[1] if named else ""
    if module in ("triton", "torch"):
        return pc.problem(f"files.{module}", error=error)
    name = next(iter(pc.tritons), "triton") if error.is_raised_in("triton/") else "torch"
    unmet = _unmet_requirement(name, module)
    # Triton imports these without requiring them: setuptools up to 3.2, and numpy for its interpreter.
    if name != "torch" and module in ("setuptools", "numpy") and not installed.spec(module):
        unmet = module
    if not unmet:
        return None
    fix = fixes.replacing(installer.in_the_way(unmet), installer.install(unmet))
    return Finding(f"{name} needs {unmet}, which is missing or of another version.", fix)


def _unmet_requirement(name: str, module: str) -> str | None:
    for each in installed.requirements(name):
        if installed.applies(each) and canonicalize_name(each.name) == canonicalize_name(module):
            version = installed.version(each.name)
            if not version or not each.specifier.contains(installed.parse(version), prereleases=True):
                return f"{each.name}{each.specifier}"
    return None


@check("packages.setuptools")
def setuptools(pc: Pc, error: Error) -> Finding | None:
    version = _older_than("setuptools", "66.1")
    cause = f"Triton imports setuptools, and setuptools {version} is too old for Python {installed.PYTHON}."
    return Finding(cause, _upgrade("setuptools", "66.1")) if version else None


@check("packages.bitsandbytes")
def bitsandbytes(pc: Pc, error: Error) -> Finding | None:
    version = _may_have_called("bitsandbytes", error) and _older_than("bitsandbytes", "0.45.1")
    cause = f"bitsandbytes {version} imports triton.ops, which Triton 3.2 and later do not have."
    return Finding(cause, _upgrade("bitsandbytes", "0.45.1")) if version else None


@check("packages.old-xformers")
def xformers(pc: Pc, error: Error) -> Finding | None:
    """Return a finding if xformers is too old for Triton 3.3. If torch is as old, blame Triton instead."""
    version = _may_have_called("xformers", error) and _older_than("xformers", "0.0.30")
    if not (version and pc.torch):
        return None
    if pc.wanted_triton and pc.wanted_triton < (3, 3):
        return pc.problem("packages.pair", error=error)
    fix = Fix(f"Install the release that goes with torch {pc.torch.version}.", fixes.companion("xformers"))
    return Finding(f"xformers {version} is too old for this Triton.", fix)


def _may_have_called(package: str, error: Error) -> bool:
    return error.calling_package() == package or not error.frames


def _older_than(package: str, first_good: str) -> str | None:
    version = installed.version(package)
    return version if version and installed.parse(version) < installed.parse(first_good) else None


def _upgrade(package: str, first_good: str) -> Fix:
    return Fix(f"Upgrade {package}.", installer.upgrade(package, at_least=first_good))


@check("program")
def under_the_checker(pc: Pc, error: Error) -> Finding:
    """Return the way to run this program under the bounds checker."""
    program = _program() if error.is_live else []
    if not error.is_live:
        advice = "To find the guilty one, run this, followed by your program's script and arguments."
    elif not program:
        advice = "To find the guilty one, restart, and run the code inside `with triton_winfix.check_bounds():`."
        return Finding("", Fix(advice))
    elif sys.argv[1:]:  # people paste this text in public, and arguments can hold tokens and passwords
        advice = "To find the guilty one, run this, followed by your program's own arguments."
    else:
        advice = "The bounds checker finds the guilty one."
    return Finding("", Fix(advice, (our_command("run", "--check", *program),)))


def _program() -> list[str]:
    """Return the arguments that name this program to `python`, or none if it cannot be run again that way."""
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    if "ipykernel" in sys.modules:
        return []
    if spec and spec.name == "__main__":  # a folder or an archive, such as the .exe that pip makes for a command
        return [os.path.dirname(spec.origin)]
    if spec:
        return ["-m", spec.name.removesuffix(".__main__")]
    return [script for script in sys.argv[:1] if script not in ("", "-c", "-")]
