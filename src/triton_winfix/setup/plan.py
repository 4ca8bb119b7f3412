"""Decides what `setup` would do in this environment, and what it leaves to the user. Nothing here changes anything."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from .. import enabling, settings
from ..cache import places
from ..diagnosis import compatibility, fixes, installed, installer, sage
from ..diagnosis.checks.pc import Pc
from ..diagnosis.finding import Finding, Fix
from ..diagnosis.tried import SAGE
from ..enabling import CannotChange, cache_folder
from . import alias, backup, change, installing, sage_choice, sage_file, torch_choice, triton_choice, uv_project
from .change import Install


class Wishes(NamedTuple):
    """What the user has asked for, and the function that asks them a further question."""

    alias: bool = False
    sage: bool = False
    sage_file: str | None = None
    asks: Callable[[str], bool] = lambda question: False


class Action(NamedTuple):
    """One change that setup will make, with the words that describe it in the plan."""

    description: str
    run: Callable[[], object]


@dataclass
class Plan:
    """The changes that setup will make, in order, and its notes for the user."""

    steps: list[Action] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)  # what setup cannot, or must not, do itself
    refusal: Finding | None = None  # why a wish is not granted


def make(pc: Pc, wishes: Wishes) -> Plan:
    _refuse_a_throw_away_environment()
    plan = Plan(refusal=sage_choice.obstacle() if wishes.sage else None)
    if settings.WINDOWS:
        _add_installs(plan, pc, wishes)
    if wishes.alias:
        _add_alias(plan, pc)
    if plan.steps:
        _add_pip(plan)
    _add_lasting_cache(plan)
    if not enabling.works():  # first, so that a failed install does not leave Triton without its repairs
        plan.steps.insert(0, Action(f"Turn triton_winfix on for every program of {sys.prefix}", enabling.enable))
    return plan


def make_for_torch(pc: Pc) -> Plan:
    """Return the plan of `--torch`. It comes first and by itself, since all the rest depends on torch."""
    _refuse_a_throw_away_environment()
    choice = (
        torch_choice.choose(pc)
        if not installer.get_ready()
        else Finding("setup --torch needs pip. Run plain setup first.")
    )
    return Plan([_change([choice], pc)]) if isinstance(choice, Install) else Plan(refusal=choice)


def _add_installs(plan: Plan, pc: Pc, wishes: Wishes) -> None:
    uses_sage = bool(wishes.sage or installed.version(sage.NAME)) and not sage_choice.obstacle()
    for_sage = uses_sage and not pc.outcome(SAGE).is_good
    triton = triton_choice.choose(pc, for_sage=for_sage)
    attention = _choose_sage(pc, wishes, isinstance(triton, Install)) if uses_sage else None
    if not isinstance(triton, Install):
        _add_what_triton_needs(plan, pc)
    installs = [each for each in (triton, attention) if isinstance(each, Install)]
    if isinstance(triton, Install) and SAGE in triton.gains:  # neither is worth having without the other
        plan.steps.append(_change(installs, pc))
    else:
        plan.steps += [_change([install], pc) for install in installs]
    release = triton_choice.release_to_have(for_sage=for_sage) if triton else installed.triton_release()
    notes = (_note_on_torch(), triton, attention, uv_project.note(release))
    plan.notes += [each for each in notes if isinstance(each, Finding)]


def _choose_sage(pc: Pc, wishes: Wishes, is_triton_changing: bool) -> Install | Finding | None:
    torch = installed.torch()
    if torch and wishes.sage_file and (file := sage_file.meant_by(wishes.sage_file, torch)):
        return sage_choice.from_file(file, torch)
    if torch and (wishes.sage or sage_choice.no_longer_fits(pc)):
        return sage_choice.choose(pc, torch, wishes.asks, blames_triton=is_triton_changing)
    return None


def _change(installs: Sequence[Install], pc: Pc) -> Action:
    description = "\n     ".join(line for install in installs for line in install.lines)
    return Action(description, partial(change.carry_out, installs, pc))


def _add_what_triton_needs(plan: Plan, pc: Pc) -> None:
    """Add the steps for a Triton that stays installed: setuptools, and an alias with its version."""
    if compatibility.lacks_setuptools(installed.triton_release()):
        run = partial(installing.run, installer.install("setuptools")[-1])
        plan.steps.append(_change([Install(["Install setuptools, which Triton needs"], [], run)], pc))
    if pc.problem("packages.alias"):
        if installed.version("triton-windows"):
            line = "Give the name `triton` the version of triton-windows"
        else:
            line = "Remove the name `triton`, since triton-windows has gone"
        plan.steps.append(_change([Install([line], [backup.NAME_TRITON], alias.renew)], pc))


def _add_alias(plan: Plan, pc: Pc) -> None:
    if not settings.WINDOWS or "triton" in installed.tritons():
        plan.notes.append(Finding("Here Triton's own name is `triton`, so --alias adds nothing."))
    elif installed.uv_project():
        raise CannotChange("--alias does not help in a uv project, since `uv sync` undoes it. Run setup without it.")
    elif not installed.alias_version():
        lines = ("Try a kernel. If it works, let pip find triton-windows by the name `triton` too.", *alias.EFFECTS)
        plan.steps.append(_change([Install(lines, [backup.NAME_TRITON], partial(alias.create, pc))], pc))


def _add_lasting_cache(plan: Plan) -> None:
    if (settings.WINDOWS or settings.portable()) and installed.torch() and cache_folder.is_on_offer():
        description = (
            f"Keep torch.compile's cache in {places.lasting_root()}\n"
            "     Windows empties the temporary folder that holds it now. Your models compile once more."
        )
        plan.steps.insert(0, Action(description, cache_folder.choose))


def _add_pip(plan: Plan) -> None:
    if not installer.get_ready():
        return
    (command,) = installer.get_ready()
    if not installed.spec("ensurepip"):
        raise CannotChange(str(Finding("This Python has no pip.", Fix("Install it first.", (command,)))))
    plan.steps.insert(0, Action("Install pip, which comes with Python", partial(installing.run, command)))


def _note_on_torch() -> Finding | None:
    if not installed.torch():
        cause = "torch is not installed, and setup never installs it. Install it, and then run setup again."
        return Finding(cause, fixes.torch_for_gpu())
    found = Pc().problem("packages.torch", "gpu.architectures")  # with no wait for a probe
    return Finding(f"{found.cause} Plain setup never changes torch.", found.how_to_fix, id=found.id) if found else None


def _refuse_a_throw_away_environment() -> None:
    is_in_uvs_cache = re.search(r"[\\/](archive|environments|builds)-v\d+[\\/]", sys.prefix)
    receipts = (os.path.join(sys.prefix, name) for name in ("uv-receipt.toml", "pipx_metadata.json"))
    if is_in_uvs_cache or any(map(os.path.exists, receipts)):
        raise CannotChange(
            f"uv or pipx has made {sys.prefix} for triton-winfix alone, so no program of yours would get a Triton "
            "there. Install triton-winfix with the Python that runs your program, and run setup with that."
        )
