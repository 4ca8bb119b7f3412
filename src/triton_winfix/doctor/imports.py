"""Whether Triton and torch import, and if not, which DLL is to blame."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import util

from .. import dlls, settings
from ..dlls import packages
from ..messages import python_command
from ..toolchain import versions
from .machine import Machine
from .record import Check


def check(machine: Machine) -> Iterator[Check]:
    for package, reinstall in (("triton", versions.reinstall_triton), ("torch", versions.reinstall_torch)):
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
        error = probe.errors["import"].partition("\n\ntriton_winfix:")[0]
        if settings.WINDOWS and (fault := packages.fault_in(package, error)):
            yield Check(f"dll.{package}", "fail", fault.text, [f"`import {package}` fails: {error}"], fault.remedy)
        else:
            yield Check(f"import.{package}", "fail", f"`import {package}` fails.", [error], reinstall())


def named_dll(path: str) -> Check:
    if fault := dlls.first_fault(path):
        return Check("dll.file", "fail", fault.text, [f"cause: {fault.kind}"], fault.remedy)
    return Check("dll.file", "ok", f"{path} and all that it imports are there, whole and allowed to run.")
