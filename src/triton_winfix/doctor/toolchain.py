"""The compiler, headers and ptxas that the shim chose when a probe really built with them, and the proof."""

from __future__ import annotations

import os
from collections.abc import Iterator
from importlib import util

from .. import settings
from ..fs import paths
from ..shell import command
from ..toolchain import headers, ptxas, versions
from . import registry
from .machine import HUNG, Machine
from .record import Check, repaired


def check(machine: Machine) -> Iterator[Check]:
    probe = machine.probe("triton")
    if helper := probe.facts.get("helper"):
        *losers, (winner, _, include) = helper["attempts"] or [("Triton's choice", None, None)]
        evidence = [*helper["warnings"], *(f"{compiler}: {failure}" for compiler, failure, _ in losers)]
        if evidence:
            remedy = _unset("CC") if any(line.startswith("CC is") for line in evidence) else None
            yield repaired("toolchain.compiler", f"Triton's own build fails, and {winner} works.", evidence, remedy)
        else:
            yield Check("toolchain.compiler", "ok", f"Compiler: {winner}")
        if problem := headers.problem():
            used = "the shim's own" if include == headers.OWN else include or "the compiler's own"
            yield repaired("toolchain.headers", f"{problem}.", [f"Headers in use: {used}"])
        else:
            yield Check("toolchain.headers", "ok", f"Headers: {headers.used_by_triton()}")
    elif error := probe.errors.get("helper"):
        yield _failure("toolchain.compiler", "No C helper can be built.", error)

    if (kernel := probe.facts.get("compile")) and kernel["ptxas"]:
        path, version = kernel["ptxas"]
        if kernel["warnings"]:
            yield repaired("toolchain.ptxas", "The ptxas that Triton chooses fails.", kernel["warnings"])
        else:
            yield Check("toolchain.ptxas", "ok", f"ptxas {version}: {path}")
        yield from _ignored_settings(path)
    elif error := probe.errors.get("compile"):
        yield _failure("toolchain.ptxas" if "ptxas" in error else "proof.compile", "A kernel does not compile.", error)


def proof(machine: Machine) -> Iterator[Check]:
    triton = machine.probe("triton")
    if triton.errors:
        yield Check("proof", "skip", "No kernel was launched, because of the above.")
        return
    torch = machine.probe("torch") if util.find_spec("torch") else None
    if torch and (error := torch.errors.get("launch")):
        yield _failure("proof", "The masked add kernel does not launch.", error)
    elif torch and (launch := torch.facts.get("launch")):
        verdict = "equals" if launch["right"] else "differs from"
        yield Check(
            "proof",
            "ok" if launch["right"] else "fail",
            f"On the {launch['gpu']}, the kernel's result {verdict} x + y.",
        )
    else:
        done = (
            "Built a helper and compiled the masked add kernel"
            if triton.facts["compile"]["ptxas"]
            else "Built a helper"
        )
        yield Check("proof", "ok", f"{done}. Not launched: there is no GPU that torch can use.")


def _failure(id: str, summary: str, error: str) -> Check:
    """The shim's explanation in `error` ends with the cure, where it knows one."""
    lines = [line.removeprefix("triton_winfix: ") for line in error.splitlines() if line.strip()]
    if error.startswith(HUNG):  # no reinstall cures a driver or a scanner that hangs
        return Check(id, "fail", summary, lines)
    _, found, cure = lines[-1].rpartition(": ")
    is_command = found and (" -m " in cure or cure.startswith(("winget", "sudo")))
    return Check(id, "fail", summary, lines, cure if is_command else versions.reinstall_triton())


def _ignored_settings(chosen_ptxas: str) -> Iterator[Check]:
    ignored = {}
    for variable in (ptxas.SETTING, "TRITON_PTXAS.EXE_PATH"):
        if (value := os.environ.get(variable, "").strip()) and not _same_file(value, chosen_ptxas):
            hint = " From 3.4, triton-windows reads TRITON_PTXAS.EXE_PATH instead." * (variable == ptxas.SETTING)
            ignored[variable] = f"{variable} is {value}, but Triton uses {chosen_ptxas}.{hint * settings.WINDOWS}"
    for variable in ("CUDA_PATH", "CUDA_HOME", "TRITON_LIBCUDA_PATH"):
        if (value := os.environ.get(variable, "")).strip() and not os.path.isdir(value):
            ignored[variable] = f"{variable} is {value}, which is not a folder."
    if ignored:
        remedy = "\n".join(map(_unset, ignored))
        yield Check(
            "toolchain.settings", "warn", "Triton silently ignores some settings.", list(ignored.values()), remedy
        )


def _same_file(typed: str, path: str) -> bool:
    return any(os.path.exists(meant) and os.path.samefile(meant, path) for meant in (typed, *paths.as_meant(typed)))


def _unset(variable: str) -> str:
    if not settings.WINDOWS:
        return f"unset {variable}"
    lasting = (command("reg", "delete", key, "/v", variable, "/f") for key in registry.keys_that_set(variable))
    return "\n".join((f"set {variable}=", *lasting))
