"""What `setup` would do in this environment, and what it leaves to the user. Nothing here changes anything."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .. import autostart, settings
from ..diagnosis import compatibility, cures, damage, driver, installed, installer
from ..diagnosis.causes import card, triton_install
from ..diagnosis.finding import Cure, Finding
from ..doctor import packages
from ..fs import refusals
from . import alias, backup, installing
from .installing import Refused


class Step(NamedTuple):
    description: str
    run: Callable[[], object]


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)  # what setup cannot, or must not, do itself


def make() -> Plan:
    _refuse_a_throw_away_environment()
    plan = Plan()
    if settings.WINDOWS:
        _add_installs(plan)
    if not autostart.works():
        plan.steps.append(Step(f"Turn triton_winfix on for every program of {sys.prefix}", autostart.enable))
    return plan


def _add_installs(plan: Plan) -> None:
    plan.notes += _notes_on_torch()
    fault = _fault_of_triton()
    obstacle = fault and _obstacle(fault)
    if obstacle:
        plan.notes.append(obstacle)
        return
    if fault:
        plan.steps.append(_install_triton(plan, fault))
    if compatibility.lacks_setuptools(_release_to_install() if fault else installed.triton_release()):
        install = partial(installing.run, installer.install("setuptools")[-1])
        plan.steps.append(Step("Install setuptools, which this Triton imports", install))
    if fault or alias.is_wanted():
        description = "Add the name `triton`, so that pip can install packages that ask for it"
        plan.steps.append(Step(description, alias.install))
    plan.notes += _notes_on_a_uv_project()
    for command in installer.get_ready() if plan.steps else ():
        if command.words[0] != sys.executable:
            raise Refused(str(Finding("This Python has no pip.", Cure("Install it first.", (command,)))))
        plan.steps.insert(0, Step("Install pip, which comes with Python", partial(installing.run, command)))


def _fault_of_triton() -> Finding | None:
    """What the doctor fails, of all that another triton-windows can cure."""
    found = triton_install.problem() or triton_install.hidden_in_user_site()
    if found:
        return found
    torch, triton = installed.version("torch"), next(iter(installed.tritons().values()), None)
    if torch and triton and packages.pair(torch, triton).status == "fail":
        return triton_install.wrong_pair()
    gpu = driver.ask().card
    too_old = card.not_in_triton(gpu) if gpu and gpu.capability >= compatibility.BLACKWELL else None
    return too_old or damage.in_package("triton")


def _obstacle(fault: Finding) -> Finding | None:
    """Why setup will not cure `fault`, with the cure for the user to run."""
    torch, gpu, wanted = installed.torch(), driver.ask().card, compatibility.triton_for_torch()
    keeper = _reason_to_keep_triton()
    if keeper:
        return Finding(f"{fault.cause} setup leaves it as it is, since {keeper}.", fault.cure, fault.evidence)
    if torch and torch.brings_its_triton:
        return Finding(f"{fault.cause} This torch needs Intel's Triton, which setup does not install.", fault.cure)
    if torch and not wanted:
        return Finding(f"{fault.cause} torch {torch.version} does not say which Triton it needs.", fault.cure)
    if wanted and wanted < compatibility.OLDEST_WINDOWS_TRITON:
        return Finding("No Triton for Windows fits this torch.", cures.fitting_triton())
    if (
        wanted
        and gpu
        and gpu.capability >= compatibility.BLACKWELL
        and wanted < compatibility.FIRST_TRITON_FOR_BLACKWELL
    ):
        return Finding(f"No Triton fits both this torch and the {gpu}.", cures.triton_for_blackwell())
    return None


def _reason_to_keep_triton() -> str | None:
    names, spec = list(installed.tritons()), installed.spec("triton")
    if any("xpu" in name or "rocm" in name for name in names):
        return "Intel's or AMD's Triton is among what is installed"
    if spec and spec.origin and Path(spec.origin).parent != backup.site() / "triton":
        return f"it is at {spec.origin}, where no installer has put it for this Python"
    if triton_install.hidden_in_user_site():
        return "it lies outside this Python"
    ours = installed.distribution("triton-windows")
    is_from_the_index = ours and not ours.read_text("direct_url.json") and not installed.parse(ours.version).local
    if (spec and spec.origin or names) and not (names == ["triton-windows"] and is_from_the_index):
        return "it was built here, or installed from a file"
    return None


def _install_triton(plan: Plan, fault: Finding) -> Step:
    old, wanted = installed.version("triton-windows"), _release_to_install()
    requirement = f"triton-windows=={cures.dotted(wanted)}.*" if wanted else "triton-windows"
    if old and damage.in_package("triton") == fault and not triton_install.wrong_pair():
        requirement = f"triton-windows=={old}"
    if wanted and wanted > compatibility.NEWEST_WINDOWS_TRITON:
        plan.notes.append(Finding("The download may find no Triton that fits this torch.", cures.fitting_triton()))
    run = partial(installing.triton, requirement)
    if not old:
        return Step(f"Install {requirement}", run)
    _refuse_a_loaded_triton()
    return Step(f"Replace triton-windows {old} with {requirement}. {fault.cause}", run)


def _release_to_install() -> installed.Release | None:
    """None for the newest."""
    gpu = driver.ask().card
    is_turing = gpu and compatibility.OLDEST_CARD <= gpu.capability < compatibility.AMPERE
    last = compatibility.LAST_TRITON_FOR_TURING
    if (
        not installed.torch()
        and is_turing
        and any(each.triton == last for each in compatibility.torches_for_this_python())
    ):
        return last
    return compatibility.triton_for_torch()


def _notes_on_torch() -> list[Finding]:
    if not installed.torch():
        cause = "torch is not installed, and setup never installs it. Install it, and then run setup again."
        return [Finding(cause, cures.torch_for_card())]
    found = card.cpu_torch() or card.not_in_torch([])
    return [Finding(f"{found.cause} setup never changes torch.", found.cure)] if found else []


def _notes_on_a_uv_project() -> list[Finding]:
    project, wanted = os.path.dirname(sys.prefix), _release_to_install() or installed.triton_release()
    if not os.path.isfile(os.path.join(project, "uv.lock")):
        return []
    version = f"=={cures.dotted(wanted)}.*" if wanted else ""
    lines = (
        "# Among the dependencies of [project]:",
        f"\"triton-windows{version}; sys_platform == 'win32'\",",
        "# In [tool.uv]:",
        f"override-dependencies = [\"triton{version}; sys_platform != 'win32'\"]",
    )
    pyproject = os.path.join(project, "pyproject.toml")
    return [
        Finding(f"This is a uv project, so `uv sync` undoes what setup installs. Add to {pyproject}:", Cure(), lines)
    ]


def _refuse_a_throw_away_environment() -> None:
    is_in_uvs_cache = re.search(r"[\\/](archive|environments|builds)-v\d+[\\/]", sys.prefix)
    is_a_tools = any(
        os.path.exists(os.path.join(sys.prefix, name)) for name in ("uv-receipt.toml", "pipx_metadata.json")
    )
    if is_in_uvs_cache or is_a_tools:
        raise Refused(
            f"{sys.prefix} is an environment that uv or pipx has made for this one command, so no program of yours "
            "would get its Triton. Install triton-winfix with the Python that runs your program, and run setup there."
        )


def _refuse_a_loaded_triton() -> None:
    library = str(backup.site() / "triton" / "_C" / "libtriton.pyd")
    if refusals.is_in_use(library):
        raise Refused(
            f"A running program has loaded {library}. Close ComfyUI and every other Python, and run setup again."
        )
