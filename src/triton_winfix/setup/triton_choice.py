"""Decides whether `setup` installs a Triton, and which."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from ..diagnosis import compatibility, damage, driver, fixes, installed, installer
from ..diagnosis.checks import triton_install
from ..diagnosis.checks.pc import Outcome, Pc
from ..diagnosis.compatibility import LAST_TRITON_FOR_TURING
from ..diagnosis.finding import Finding
from ..diagnosis.installed import Release
from ..diagnosis.installer import Commands
from ..diagnosis.tried import COMPILE, SAGE, TRITON
from ..enabling import CannotChange
from . import alias, backup, change, installing
from .change import Install

_PARTS = (backup.TRITON, backup.NAME_TRITON)


def choose(pc: Pc, *, for_sage: bool) -> Install | Finding | None:
    """Return the install that Triton needs, or why setup leaves its problem to the user, or None if it has none.

    `for_sage` says that SageAttention is wanted, and does not work yet.
    """
    wanted = release_to_have(for_sage=for_sage)
    reason = _reason_to_replace(pc, wanted)
    damaged = _damage(pc)
    problem = reason or damaged
    if not problem:
        return None
    obstacle = _reason_to_keep(pc, problem) or (reason and _reason_for_no_wheel(reason, wanted))
    if obstacle:
        return replace(obstacle, id=problem.id)  # so that setup does not print the check's finding too
    if reason:
        return _install(wanted, reason, starts_afresh=bool(damaged) or _is_own_build(), for_sage=for_sage)
    requirement = f"triton-windows=={installed.version('triton-windows')}"
    run = partial(_run, installer.install(requirement), installed.triton_release(), starts_afresh=True)
    return Install(_lines(requirement, problem), _PARTS, run)


def release_to_have(*, for_sage: bool) -> Release | None:
    """Return the Triton that torch states, or the older one that the GPU needs. None stands for the newest."""
    stated, gpu, present = compatibility.triton_for_torch(), driver.ask().gpu, installed.triton_release()
    needed = LAST_TRITON_FOR_TURING if for_sage else present
    if gpu and needed and compatibility.holds_triton_back(gpu.capability, needed):
        return min(stated or LAST_TRITON_FOR_TURING, LAST_TRITON_FOR_TURING)
    return stated


def _reason_to_replace(pc: Pc, wanted: Release | None) -> Finding | None:
    present = installed.triton_release()
    if _is_own_build():
        has_failed = pc.outcome(TRITON) is Outcome.FAILED
        return (
            Finding("It came from no index, and its kernel trial fails.", fixes.fitting_triton())
            if has_failed
            else None
        )
    found = pc.problem("packages.triton", "packages.user-site")
    if found or not (present and installed.torch()) or (wanted and compatibility.is_pair(wanted, present)):
        return found
    if wanted and wanted != compatibility.triton_for_torch():
        return Finding(f"SageAttention needs that Triton on the {driver.ask().gpu}.", fixes.triton_for_turing())
    return pc.problem("packages.pair")


def _damage(pc: Pc) -> Finding | None:
    """Return the damage that a reinstall would mend. What the check takes for the user's edit is only a warning."""
    found = None if _is_own_build() else pc.problem("files.triton")
    is_incomplete = list(pc.tritons) == ["triton-windows"] and pc.fails("packages.triton")
    return found if found and found.status == "fail" else damage.in_package("triton") if is_incomplete else None


def _is_own_build() -> bool:
    """Return whether a Triton is installed that came from no index, as the user's own build does."""
    names = list(installed.tritons())
    return bool(names) and (names != ["triton-windows"] or not installed.is_from_an_index("triton-windows"))


def _reason_to_keep(pc: Pc, problem: Finding) -> Finding | None:
    """Return `problem` as a note for the user, if this Triton is not for setup to touch."""
    origin = getattr(installed.spec("triton"), "origin", None)
    if any("xpu" in name or "rocm" in name for name in installed.tritons()):
        reason = "it does not touch Intel's or AMD's Triton"
    elif triton_install.only_in_user_site(pc) or (origin and Path(origin).parent != backup.site() / "triton"):
        reason = f"it is not in {backup.site()}"
    elif origin and not installed.tritons() or set(installed.tritons()) - {"triton", "triton-windows"}:
        reason = "it does not know where it came from"
    else:
        return None
    return Finding(
        f"{problem.cause} setup leaves Triton as it is, because {reason}.", problem.how_to_fix, problem.evidence
    )


def _reason_for_no_wheel(problem: Finding, wanted: Release | None) -> Finding | None:
    """Return why setup has no Triton to install, with the fix for the user to run. Return None if it has one."""
    torch, gpu, cause, fix = installed.torch(), driver.ask().gpu, problem.cause, problem.how_to_fix
    if not compatibility.has_triton_wheels():
        return Finding(cause, fixes.fitting_triton())
    if not torch:
        advice = "If you will not use torch, take the newest."
        return Finding(f"{cause} The right one depends on torch.", fix.after(advice))
    if torch.brings_its_triton:
        return Finding(f"{cause} This torch needs Intel's Triton, which setup does not install.", fix)
    if wanted and wanted < compatibility.oldest_windows_triton():
        return Finding("No Triton for Windows fits this torch.", fixes.fitting_triton())
    if (
        wanted
        and gpu
        and gpu.capability >= compatibility.BLACKWELL
        and wanted < compatibility.FIRST_TRITON_FOR_BLACKWELL
    ):
        return Finding(f"No Triton fits both this torch and the {gpu}.", fixes.triton_for_blackwell())
    return None


def _install(wanted: Release | None, reason: Finding, *, starts_afresh: bool, for_sage: bool) -> Install:
    exact = wanted if fixes.has_a_known_wheel(wanted) else None
    if exact:
        what = f"triton-windows=={fixes.dotted(exact)}.*"
    elif wanted:
        what = f"triton-windows {fixes.dotted(wanted)}, or the newest before it that the index has"
    else:
        what = "the newest triton-windows that the index has"
    versions = [f"{fixes.dotted(wanted or (999, 0))}.{patch}" for patch in range(10)]
    lines = _lines(what, reason, may_stay=not (exact or starts_afresh))
    for name in ("triton-windows", "triton"):
        lines += change.unmet_after(name, versions)
    is_held_back = wanted != compatibility.triton_for_torch()
    if is_held_back:
        lines.append("torch is not made for this older Triton, so you will probably lose torch.compile.")
    run = partial(_run, fixes.triton_commands(wanted), exact, starts_afresh=starts_afresh)
    gains, loses = [SAGE] * (is_held_back and for_sage), [COMPILE] * is_held_back
    return Install(lines, _PARTS, run, gains + [TRITON] * _is_own_build(), loses, keeps_a_copy=_is_own_build())


def _lines(what: str, reason: Finding, *, may_stay: bool = False) -> list[str]:
    old = " and ".join(map(" ".join, installed.tritons().items()))
    if not old:
        return [f"Install {what}"]
    change.refuse_what_is_loaded(_PARTS)
    fate = "A copy of the old one is kept." if _is_own_build() else "Any file that you have changed or added is kept."
    return [f"Replace {old} with {what}{', if that is another one' * may_stay}.", reason.cause, *reason.evidence, fate]


def _run(commands: Commands, exact: Release | None, *, starts_afresh: bool) -> None:
    if starts_afresh:  # an installer would take a damaged or a foreign Triton for the one that is asked for
        for name in backup.folders_of([backup.TRITON] if installed.alias_version() else _PARTS):
            backup.take_out(name)
    installing.run(commands[-1])
    if not change.has_a_whole_triton() or exact not in (None, installed.triton_release()):
        raise CannotChange("The installer did not put Triton into this Python. Check its settings, such as PIP_TARGET.")
    alias.renew()
