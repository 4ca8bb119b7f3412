"""Checks why a DLL does not load."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import partial

from ... import settings
from ...shell import command
from ...toolchain import loader_errors
from .. import builds, damage, dlls, installed
from ..dlls import Fault, Kind, packages, search
from ..error import ATTENTION, Error
from ..finding import Aside, Finding, Fix, ok
from . import extensions, torch_files
from .catalogue import check
from .pc import Pc

_INSTALL_RUNTIME = command("winget", "install", "--force", "Microsoft.VCRedist.2015+.x64")
_MODULES_OF_TRITON = ("libtriton", "cuda_utils", "hip_utils", "spirv_utils", "__triton_launcher")
_USERS = "*S-1-5-32-545"
_STARTS_OR_LOADS = re.compile(r"(?:^|[\\/])(?:subprocess|(?:ctypes|torch)[\\/]__init__)\.py$")


def in_package(package: str, pc: Pc, error: Error) -> Finding | None:
    """Return why the DLLs of "triton" or "torch" do not load. A file that `error` names is tried first."""
    is_refused = loader_errors.in_text(error.message)  # a file that Windows withholds would look damaged
    fault = packages.fault_in(package, error.message) if settings.WINDOWS and not is_refused else None
    return finding(pc, fault) if fault else None


check("dll.triton")(partial(in_package, "triton"))
check("dll.torch")(partial(in_package, "torch"))


def named_file(pc: Pc, path: str) -> Finding:
    """Return why the DLL `path` would not load, for `doctor --dll`."""
    fault = dlls.first_fault(path, packages.added_folders(path))
    if not fault:
        return replace(ok(f"{path} and all that it imports are there, whole and allowed to run."), id="dll.file")
    found = finding(pc, fault)
    return replace(found, id="dll.file", evidence=(f"cause: {fault.kind.value}", *found.evidence))


def finding(pc: Pc, fault: Fault) -> Finding:
    return extensions.finding(pc, fault) or Finding(fault.text, _fix(fault))


def _fix(fault: Fault) -> Fix:
    name = os.path.basename(fault.path).lower()
    if fault.kind is Kind.NO_EXECUTE:
        return Fix.by(
            command("icacls", fault.path, "/reset"), command("icacls", fault.path, "/grant", f"{_USERS}:(RX)")
        )
    if name.startswith(dlls.RUNTIME):
        return _fix_for_runtime(fault)
    if name in dlls.DRIVERS:
        return Fix("Install the newest driver for your GPU.")
    for package in ("triton", "torch"):
        damaged = package in (fault.importer or fault.path).lower().split(os.sep) and damage.in_package(package)
        if damaged:
            return damaged.how_to_fix
    on_path = search.on_path(name) if fault.kind is Kind.ABSENT else None
    if on_path and fault.importer:
        return Fix.by(command("xcopy", on_path, os.path.dirname(fault.importer)))
    if name.startswith("python3"):
        return Fix(f"Install that package's wheel for Python {installed.PYTHON}.")
    return _fix_for_a_stray(fault.importer or fault.path)


def _fix_for_a_stray(path: str) -> Fix:
    """Return the fix for a DLL that another torch has left and this one does not need. Else return an empty fix."""
    stray = torch_files.stray_library(path)
    is_needless = stray and not packages.is_needed_by_torch(os.path.basename(path).lower())
    return stray.how_to_fix.after(stray.cause) if stray and is_needless else Fix()


def _fix_for_runtime(fault: Fault) -> Fix:
    """Return the fix for a DLL of the Visual C++ runtime. A bad copy is moved only if Windows has a good one."""
    if not (fault.importer and os.path.isfile(fault.path)) or search.is_in_system(fault.path):
        return Fix.by(_INSTALL_RUNTIME)
    owner = damage.owner_of(fault.path)
    if owner:
        return Fix(f"That file belongs to the package {owner}. Install a newer release of it.")
    if not dlls.system_has_good_runtime(os.path.basename(fault.path)):
        advice = "Install the Visual C++ runtime. Then run the doctor, which can move this file aside."
        return Fix(advice, (_INSTALL_RUNTIME,))
    return Fix.by_moving(Aside(paths=(fault.path,)), "--dll", fault.importer)


@check("dll.refused", reads_the_pc=False)
def refused(pc: Pc, error: Error) -> Finding | None:
    """Return a finding if the error's number or text shows why Windows has refused a file."""
    known = loader_errors.in_text(error.message)
    file = _file_in(pc, error) if known else None
    return builds.refused(file, known) if known and file else None


def _file_in(pc: Pc, error: Error) -> str | None:
    """Return the file that Windows has refused, or None if it is not Triton's, torch's, or an extension of torch.

    Return None too if nothing was being loaded or started, since other calls fail with the same numbers.
    """
    is_ours = error.is_raised_in("triton/", "torch/", *ATTENTION)
    imported = re.search(r"while importing (\w+)", error.message)
    if imported:
        module = imported[1]
        is_ours = is_ours or module in _MODULES_OF_TRITON or bool(extensions.named_by(pc, error))
        return f"the module {module}" if is_ours else None
    loaded = re.search(r'Error loading "(.+?)"', error.message)
    if is_ours and loaded:
        return loaded[1]
    if is_ours and error.frames and _STARTS_OR_LOADS.search(error.frames[-1]):
        return "a program or a DLL that Triton or torch needs"
    return None
