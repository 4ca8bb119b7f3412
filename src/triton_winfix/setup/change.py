"""Carries out installs as one change, which is undone if it fails or if a trial gets worse."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from ..diagnosis import damage, fixes, installed
from ..diagnosis.checks.pc import TRIALS, Outcome, Pc
from ..diagnosis.finding import Finding
from ..diagnosis.tried import TRITON
from ..enabling import CannotChange
from ..fs import refusals
from . import backup, installing


class Undone(CannotChange):
    """Raised when a change has been undone because a trial got worse. Trying it again would not help."""


class Install(NamedTuple):
    """The install of one package, with its lines in the plan and what it promises of the trials."""

    lines: Sequence[str]
    parts: Sequence[str]  # of the backup
    run: Callable[[], object]
    gains: Sequence[str] = ()  # the trials that must pass after it, whatever they did before
    loses: Sequence[str] = ()  # the trials whose loss the lines name
    keeps_a_copy: bool = False


def carry_out(installs: Sequence[Install], pc: Pc) -> None:
    """Run `installs`, and put the old packages back if anything goes wrong. pip does not, after Ctrl-C."""
    parts = sorted({part for install in installs for part in install.parts})
    expected = _expected(installs, pc)
    if parts == [backup.SAGE] and not pc.outcome(TRITON).is_good:
        raise CannotChange("SageAttention is left as it is, because it needs a Triton that works.")
    refuse_what_is_loaded(parts)  # a program may have started since the plan was made
    probes_before = dict(pc.probes)
    try:
        with installing.waiting("Keeping a copy"):
            _back_up(parts, expected, is_kept=any(install.keeps_a_copy for install in installs))
        for install in installs:
            install.run()
        pc.forget("sage" if parts == [backup.SAGE] else None)
        for finding in _worse_than(expected, parts, pc):
            raise Undone(f"The change was undone. With it: {replace(finding, certain=True)}")
    except BaseException:
        pc.forget()
        pc.probes = probes_before
        if backup.exists():
            _put_back()
        raise
    _keep()


def finish_interrupted(pc: Pc) -> None:
    """End the change that a killed setup has left: keep it if it is whole and its trials pass, or else undo it."""
    saved = backup.contents()
    refuse_what_is_loaded(saved.parts)
    is_whole = has_a_whole_triton() if backup.TRITON in saved.parts else _has_every_package_of(saved)
    if _has_the_user_installed_another(saved) or (is_whole and not _worse_than(saved.expected, saved.parts, pc)):
        _keep()
    else:
        _say_where(backup.keep_later_work())
        _put_back()
        pc.forget()


def refuse_what_is_loaded(parts: Sequence[str]) -> None:
    for folder in backup.folders_of(parts):
        for library in filter(refusals.is_in_use, map(str, Path(backup.site(), folder).rglob("*.pyd"))):
            raise CannotChange(
                f"A running program has loaded or holds {library}. Close ComfyUI and every other Python, and try again."
            )


def has_a_whole_triton() -> bool:
    comparison = damage.compare("triton-windows")
    is_the_only_one = len(list(backup.site().glob("triton_windows-*.dist-info"))) == 1
    return is_the_only_one and bool(comparison.files) and comparison.is_only_edited


def unmet_after(name: str, versions: Sequence[str]) -> list[str]:
    """Return a line for each installed package whose requirement of `name` is met now, but by none of `versions`."""
    present, lines = installed.version(name), []
    for package in installed.names():
        for each in filter(installed.applies, installed.requirements(package)):
            met = [*each.specifier.filter([present or "", *versions], prereleases=True)] if present else []
            if canonicalize_name(each.name) == name and met == [present] and present not in versions:
                lines.append(f"{package} requires {each.name}{each.specifier}, which it will no longer get.")
    return lines


def _expected(installs: Sequence[Install], pc: Pc) -> dict[str, int]:
    """Return the lowest outcome that each trial may have after `installs`."""
    compared = [name for name in TRIALS if not any(name in each.loses for each in installs)]
    with installing.waiting("Trying what works now. This can take a few minutes."):
        expected = {name: pc.outcome(name) for name in compared if pc.outcome(name).is_good}
    gains = dict.fromkeys((name for each in installs for name in each.gains if name in compared), Outcome.IN_PART)
    return {name: int(least) for name, least in (gains | expected).items()}


def _worse_than(expected: dict[str, int], parts: Sequence[str], pc: Pc) -> list[Finding]:
    """Return how the trials have got worse, which is the reason to undo the change of these parts."""
    with installing.waiting("Trying the change. This can take a few minutes."):
        if backup.TORCH in parts and not pc.probe("operation").facts.get("run"):
            failures = [each.finding("torch does not work.") for each in pc.probe("operation").failures.values()]
            return failures or [Finding("torch cannot use the GPU.", fixes.NEW_DRIVER)]
        return [pc.findings(TRIALS[name])[0] for name, least in expected.items() if pc.outcome(name) < least]


def _versions_in(saved: backup.Contents) -> dict[str, str]:
    records = (name.removesuffix(".dist-info").split("-") for name in saved.names if name.endswith(".dist-info"))
    return {name: version for name, version, *_ in records if not name.startswith("~")}


def _has_every_package_of(saved: backup.Contents) -> bool:
    has_remains = any(name.startswith("~") for name in backup.folders_of(saved.parts))
    return not has_remains and all(map(installed.version, _versions_in(saved)))


def _has_the_user_installed_another(saved: backup.Contents) -> bool:
    """Return whether there is a Triton or a torch that neither setup has installed nor the copy holds."""
    if backup.TORCH in saved.parts:
        torch, old = installed.torch(), installed.parse(_versions_in(saved).get("torch", "0"))
        return bool(torch and (torch.hip or torch.xpu or installed.parse(torch.version).public != old.public))
    others = [name for name in installed.tritons() if name != "triton-windows" or not installed.is_from_an_index(name)]
    return backup.TRITON in saved.parts and not all(map(backup.holds, others))


def _back_up(parts: Sequence[str], expected: dict[str, int], *, is_kept: bool) -> None:
    try:
        backup.make(parts, expected, is_kept=is_kept)
    except PermissionError as error:
        if backup.is_site_writable():  # so another program holds a file, and the error says that
            raise CannotChange(f"Nothing was installed. {error}") from None
        cause = f"You cannot write to {backup.site()} ({error.strerror}). Nothing was installed."
        fix = fixes.fitting_triton().after("Install Triton for yourself alone.")
        raise CannotChange(str(Finding(cause, fix)) if backup.TRITON in parts else cause) from None


def _keep() -> None:
    _say_where(backup.release())


def _say_where(kept: Path | None) -> None:
    if kept:
        _say(f"The replaced files that may be your own work are kept in {kept}")


def _put_back() -> None:
    on_ctrl_c = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        backup.restore()
    except OSError as error:
        raise CannotChange(
            f"The old packages are kept, but are not back yet: {error}\nRun setup again to finish that."
        ) from None
    finally:
        signal.signal(signal.SIGINT, on_ctrl_c)
    _say("The packages are as they were before this step.")


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
