"""Checks the compiler, the headers and the ptxas with which a probe has really built."""

from __future__ import annotations

import os
from dataclasses import replace

from ... import settings
from ...fs import paths
from ...toolchain import bundled, compilers, headers, programs, ptxas_fallback
from .. import builds, fixes
from ..error import Error
from ..finding import Finding, Fix, ok, skipped, warning
from .catalogue import check
from .environment import unset
from .pc import Pc

_LAST_WITH_WHEELS_THAT_LACK_PTXAS = (3, 2)


def _repaired(found: Finding) -> Finding:
    """Return `found`, with a sentence that says that we repair this fault. A probe must just have seen that work."""
    return replace(found, cause=f"{found.cause} triton_winfix repairs this.", is_repaired=True)


@check("toolchain", is_quick=False)
def tried(pc: Pc) -> Finding | None:
    if pc.fails("packages.triton") or "import" not in pc.probe("triton").facts:
        return skipped("The compiler and ptxas were not tried, since Triton does not import.")
    return None


@check("toolchain.compiler", unless="packages.triton", is_quick=False)
def compiler(pc: Pc) -> Finding | None:
    helper, failure = pc.probe("triton").facts.get("helper"), pc.probe("triton").failures.get("helper")
    if not helper:
        return failure.finding("Triton's C helper cannot be built or loaded.") if failure else None
    cc = os.environ.get("CC", "")
    if not helper["attempts"]:
        has_one = any(compilers.installed("nvidia")) or cc
        return skipped("The compiler was not tried, since we saw no helper built.") if has_one else builds.no_compiler()
    *losers, (winner, why_not, include) = helper["attempts"]
    evidence = [*helper["warnings"], *(f"{name}: {why}" for name, why, _ in losers)]
    if not evidence:
        return ok(f"Compiler: {winner}")
    fix = unset("CC") if cc.strip() and (losers or compilers.what_is_wrong(cc)) else None
    if include and not why_not:  # the build is ours
        return _repaired(warning(f"Triton's own build fails, and {winner} works.", fix, *evidence))
    return warning("The helper may not work.", fix, *evidence)


@check("toolchain.headers", unless="packages.triton", is_quick=False)
def python_headers(pc: Pc) -> Finding | None:
    helper = pc.probe("triton").facts.get("helper")
    if not (helper and helper["attempts"]):
        return skipped("The headers were not tried, since we saw no helper built.") if helper else None
    problem, (_, why_not, include) = helper["header_problem"], helper["attempts"][-1]
    if not problem:
        return ok(f"Headers: {headers.used_by_triton()}")
    if why_not or not include:
        return warning(f"{problem}.", Fix(headers.fix()))
    used = "triton_winfix's own" if include == headers.OWN else include
    # To have none is how an embedded Python comes. Another Python's are a mistake.
    is_a_mistake = problem != headers.problem() or headers.version_in(headers.used_by_triton())
    return _repaired(ok(f"{problem}.", f"Headers in use: {used}").as_warning(is_a_mistake))


@check("toolchain.ptxas", unless="packages.triton", is_quick=False)
def ptxas(pc: Pc) -> Finding | None:
    kernel, failure = pc.probe("triton").facts.get("compile"), pc.probe("triton").failures.get("compile")
    if failure:
        return replace(
            failure.finding("A kernel does not compile."), id="" if "ptxas" in failure.error else "proof.compile"
        )
    if not (kernel and kernel["ptxas"]):
        return skipped("No kernel was compiled for an NVIDIA GPU, so ptxas was not tried.") if kernel else None
    if kernel["warnings"]:
        return _repaired(warning("The ptxas that Triton chooses fails.", None, *kernel["warnings"]))
    path, version = kernel["ptxas"]
    return ok(f"ptxas {version}: {path}")


@check("toolchain.settings", is_quick=False)
def ignored_settings(pc: Pc) -> Finding | None:
    chosen, ignored = pc.probe("triton").facts.get("compile", {}).get("ptxas"), {}
    if not chosen:
        return None
    for variable in (ptxas_fallback.SETTING, "TRITON_PTXAS.EXE_PATH"):
        value = os.environ.get(variable, "").strip()
        if value and not _is_same_file(value, chosen[0]):
            ignored[variable] = f"{variable} is {value}, but Triton uses {chosen[0]}."
    if ptxas_fallback.SETTING in ignored and settings.WINDOWS:
        ignored[ptxas_fallback.SETTING] += " From 3.4, triton-windows reads TRITON_PTXAS.EXE_PATH instead."
    for variable in ("CUDA_PATH", "CUDA_HOME", "TRITON_LIBCUDA_PATH"):
        value = os.environ.get(variable, "")
        if value.strip() and not os.path.isdir(value):
            ignored[variable] = f"{variable} is {value}, which is not a folder."
    return warning("Triton silently ignores some settings.", unset(*ignored), *ignored.values()) if ignored else None


def _is_same_file(typed: str, path: str) -> bool:
    return any(os.path.exists(meant) and os.path.samefile(meant, path) for meant in (typed, *paths.as_meant(typed)))


@check("toolchain.toolkit")
def toolkit(pc: Pc, error: Error) -> Finding | None:
    """Return the fix for a Triton that has run the ptxas of a CUDA toolkit which it does not know."""
    has_its_own = programs.find("ptxas", [bundled.nvidia("bin") or ""])
    if has_its_own and os.environ.get(ptxas_fallback.SETTING):
        return Finding("", Fix(f"Remove the setting {ptxas_fallback.SETTING}. Triton then uses its own ptxas."))
    if pc.triton and pc.wanted_triton and pc.wanted_triton > pc.triton:
        return Finding("", fixes.fitting_triton().after("The Triton that your torch is made for brings its own."))
    damaged = pc.problem("files.triton", error=error)
    if damaged or has_its_own or not pc.triton or pc.triton > _LAST_WITH_WHEELS_THAT_LACK_PTXAS:
        return damaged
    return Finding("", fixes.last_build_of(pc.triton).after("The last build of the same Triton brings its own ptxas."))
