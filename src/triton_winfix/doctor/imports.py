"""Whether Triton and torch import, and if not, which DLL is to blame."""

from __future__ import annotations

import re
from collections.abc import Iterator
from importlib import util

from .. import dlls, settings
from ..dlls import packages
from ..shell import python_command
from ..toolchain import versions
from .machine import HUNG, Machine
from .record import Check


def check(machine: Machine) -> Iterator[Check]:
    for package in ("triton", "torch"):
        if not util.find_spec(package):
            yield Check(f"import.{package}", "skip", f"{package} is not installed.")
            continue
        probe = machine.probe(package)
        if facts := probe.facts.get("import"):
            yield Check(f"import.{package}", "ok", f"{package} {facts['version']} imports.")
            if stood_down := facts.get("stood_down"):
                summary = "Some of the shim's patches do not fit this Triton, and stand down."
                upgrade = python_command("-m", "pip", "install", "--upgrade", "triton-winfix")
                yield Check("patches", "warn", summary, [f"{name}: {why}" for name, why in stood_down.items()], upgrade)
            continue
        yield _failure(package, probe.errors["import"].partition("\n\ntriton_winfix:")[0])


def _failure(package: str, error: str) -> Check:
    id, summary = f"import.{package}", f"`import {package}` fails"
    if error.startswith(HUNG):
        return Check(id, "fail", f"`import {package}` hangs.", [error])
    if settings.WINDOWS and re.search(r"DLL|\.dll|crashed", error) and (fault := packages.fault_in(package, error)):
        return Check(f"dll.{package}", "fail", fault.text, [f"{summary}: {error}"], fault.remedy)
    distribution = next(iter(versions.tritons()), "triton") if package == "triton" else package
    needed = re.search(r"(?:No module named|' from|module) '(\w+)", error)
    if needed and needed[1] != package and versions.installed(distribution):
        undeclared = {needed[1]} & {"setuptools"}  # Triton 3.1 imports it without requiring it
        summary += f": {needed[1]}, which it needs, is missing or of the wrong version."
        return Check(id, "fail", summary, [error], versions.install_dependencies(distribution, *undeclared))
    reinstall = versions.reinstall_triton() if package == "triton" else versions.reinstall_torch()
    return Check(id, "fail", f"{summary}.", [error], reinstall)


def named_dll(path: str) -> Check:
    if fault := dlls.first_fault(path, packages.added_folders(path)):
        return Check("dll.file", "fail", fault.text, [f"cause: {fault.kind}"], fault.remedy)
    return Check("dll.file", "ok", f"{path} and all that it imports are there, whole and allowed to run.")
