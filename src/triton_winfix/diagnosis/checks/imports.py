"""Checks whether Triton and torch import, and whether our patches fit."""

from __future__ import annotations

from dataclasses import replace

from .. import installed
from ..error import Error
from ..finding import Finding, Fix, ok, skipped, warning
from .catalogue import check
from .pc import Pc


@check("import.triton", is_quick=False)
def triton(pc: Pc) -> Finding:
    return _not_tried("triton") if pc.fails("packages.triton") else _import(pc, "triton")


@check("import.torch", is_quick=False)
def torch(pc: Pc) -> Finding:
    return _import(pc, "torch")


def _import(pc: Pc, package: str) -> Finding:
    facts, failure = pc.probe(package).facts.get("import"), pc.probe(package).failures.get("import")
    if not failure:
        return ok(f"{package} {facts['version']} imports.") if facts else _not_tried(package)
    if failure.has_hung:
        return Finding(f"`import {package}` hangs.", evidence=(failure.error,))
    # A bad DLL can also crash Python, which leaves no error to recognise.
    may_be_a_dll = failure.has_crashed or "dll" in failure.error.lower()
    if may_be_a_dll and (found := pc.problem(f"dll.{package}", error=Error(message=failure.error))):
        return replace(found, evidence=(f"`import {package}` fails: {failure.error}", *found.evidence))
    return failure.finding(f"`import {package}` fails.")


def _not_tried(package: str) -> Finding:
    why = "because of the above" if installed.spec(package) else "since it is not installed"
    return skipped(f"`import {package}` was not tried, {why}.")


@check("patches", is_quick=False)
def patches(pc: Pc) -> Finding | None:
    failed = pc.probe("triton").facts.get("import", {}).get("failed_patches")
    if not failed:
        return None
    # Our name is on no index, where a stranger could take it.
    fix = Fix("A newer triton-winfix may fit. Install it from where you got this one.")
    evidence = (f"{name}: {why}" for name, why in failed.items())
    return warning("Some of triton_winfix's patches do not fit this Triton, so they are turned off.", fix, *evidence)
