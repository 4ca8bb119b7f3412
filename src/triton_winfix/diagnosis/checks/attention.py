"""Checks whether an attention package, above all SageAttention, is there, and fits this torch and this GPU."""

from __future__ import annotations

import os
import re

from ... import settings
from ...shell import python_command
from .. import compatibility, dlls, driver, fixes, installed, other_wheels, sage
from ..dlls import packages
from ..error import Error
from ..finding import Finding, Fix, ok, warning
from . import libraries
from .catalogue import check
from .pc import Pc

TITLES = {sage.NAME: "SageAttention", "xformers": "xformers"}
TITLES |= {name: each.title for name, each in other_wheels.PACKAGES.items()}
_AUTO = 'In KJNodes, choose the mode "auto".'


def _add_checks_of(package: str) -> None:
    title = TITLES[package]

    @check(f"absent.{package}")
    def absent(pc: Pc, error: Error) -> Finding | None:
        if installed.spec(package):
            return None
        return Finding(f"{title} is not installed in this Python.", _install(pc) if package == sage.NAME else wheel())

    @check(f"packages.{package}")
    def built_for(pc: Pc) -> Finding | None:
        """Return whether the package says that it is built for this torch."""
        version = installed.version(package)
        if not (version and pc.torch):
            return None
        if package == sage.NAME and (why := sage.why_it_does_not_fit(version, pc.torch)):
            return warning(why, sage.by_setup())
        for each in filter(installed.applies, installed.requirements(package)):
            if each.name == "torch" and not each.specifier.contains(
                installed.parse(pc.torch.version), prereleases=True
            ):
                return warning(f"{title} {version} is built for {each}, but this is torch {pc.torch.version}.", wheel())
        return ok(f"{title} {version} is installed.")

    def wheel() -> Fix:
        advice = f"Install a wheel of {title} for your torch and its CUDA, or choose another attention."
        return other_wheels.fix(package) or Fix(advice, fixes.companion(package))


for _package in TITLES:
    _add_checks_of(_package)


@check("absent.other")
def absent_other(pc: Pc, error: Error) -> Finding | None:
    return pc.problem(
        *(f"absent.{name}" for name in other_wheels.PACKAGES if f"'{name}'" in error.message), error=error
    )


@check("nunchaku.namesake")
def namesake(pc: Pc, error: Error) -> Finding | None:
    """Return a finding if the installed `nunchaku` is PyPI's, which unlike the real one does not require torch."""
    if not installed.version("nunchaku") or any(each.name == "torch" for each in installed.requirements("nunchaku")):
        return None
    cause = "The package nunchaku in this Python is PyPI's unrelated project, and not the one for diffusion models."
    return Finding(cause, other_wheels.fix("nunchaku") or Fix())


@check("sageattention.mode")
def safe_mode(pc: Pc, error: Error) -> Finding:
    """Return how to avoid SageAttention's overflow, which depends on its version."""
    if not sage.has_version_2():
        return Finding("", sage.WITHOUT)
    return Finding("", Fix(f"First {sage.SAFE_MODE}. If that does not help, run without SageAttention."))


@check("gpu.attention", maker="cuda")
def old_gpu(pc: Pc, error: Error) -> Finding | None:
    """Return a finding if the GPU is too old for the attention package that the error comes through."""
    if pc.gpu and _is_sages(error):
        return sage.too_old(pc.gpu)
    flash_attn = error.passes_through("flash_attn/") and installed.version("flash_attn")
    if pc.gpu and flash_attn and installed.release(flash_attn) >= (2, 0) and pc.gpu.capability < compatibility.AMPERE:
        cause = f"flash-attn needs a GPU of sm_{compatibility.AMPERE} or newer, and this is the {pc.gpu}."
        return Finding(cause, Fix("Choose another attention in the program, such as sdpa."))
    return None


def _is_sages(error: Error) -> bool:
    return error.passes_through("sageattention/") or "sage attention" in error.message


@check("sageattention.amd")
def sage_on_amd(pc: Pc, error: Error) -> Finding | None:
    """Return a finding if this Triton's AMD backend cannot pipeline the attention kernel of SageAttention 1."""
    spec = installed.spec(sage.NAME)
    if not (_is_sages(error) and pc.triton in ((3, 5), (3, 6)) and pc.triton and spec and spec.origin):
        return None
    kernels = os.path.join(os.path.dirname(spec.origin), "attn_qk_int8_*.py")
    advice = (
        "Any one of these helps. Install Triton 3.7 together with its torch, which is 2.12 or 2.13 for ROCm. "
        f"Or give num_stages the value 2 in the files {kernels}. Or run without SageAttention."
    )
    cause = (
        f"Triton {fixes.dotted(pc.triton)} cannot compile SageAttention's kernel for this AMD GPU with over 2 stages."
    )
    return Finding(cause, Fix(advice))


@check("sageattention.version")
def sage_version(pc: Pc, error: Error) -> Finding | None:
    if sage.has_version_2():
        return None
    version = installed.version(sage.NAME)
    present = f"this is {version}" if version else "none is installed"
    return Finding(f"Some programs need SageAttention 2, but {present}.", _install(pc, needs_version_2=True))


@check("sageattention.wheel")
def sage_wheel(pc: Pc, error: Error) -> Finding:
    """Return the way to get SageAttention 2 on this PC."""
    return Finding("", _install(pc, needs_version_2=True))


@check("sageattention.architecture")
def sage_architecture(pc: Pc, error: Error) -> Finding | None:
    named = re.search(r"architecture: sm_?(\d+)", error.message)
    if not named:
        return None
    gpu = driver.Gpu("GPU", int(named[1]))
    cause = f"This release of SageAttention has no kernel for the {gpu}."
    if gpu.capability not in sage.GPUS_OF_THE_WHEELS:
        advice = f"We know of no wheel that has one. See {sage.RELEASES}, or run without SageAttention."
        return sage.too_old(gpu) or Finding(cause, Fix(advice))
    wheel = sage.wheel_for(pc.torch) if pc.torch else None
    is_the_newest = wheel and wheel.version == installed.version(sage.NAME)
    return Finding(cause, sage.WITHOUT if is_the_newest else _install(pc, needs_version_2=True))


@check("sageattention.kernel")
def sage_kernel(pc: Pc, error: Error) -> Finding | None:
    """Return why SageAttention has failed to import one of its extensions. It catches that error, and drops it."""
    named = re.search(r"SM(\d+) kernel", error.message)
    if not (named and installed.spec(sage.NAME)):
        return None
    if pc.gpu and pc.gpu.capability < int(named[1]):
        cause = f"This mode of SageAttention needs a GPU of sm_{named[1]}, and this is the {pc.gpu}."
        return sage.too_old(pc.gpu) or Finding(cause, Fix(f"Choose another mode. {_AUTO}"))
    return pc.problem("packages.sageattention") or _failed_import(pc, f"_qattn_sm{named[1]}")


def _failed_import(pc: Pc, module: str) -> Finding:
    path = next((each.path for each in pc.extensions if (each.distribution, each.module) == (sage.NAME, module)), None)
    if not path and settings.WINDOWS and not sage.names_its_torch(installed.version(sage.NAME) or ""):
        cause = f"This SageAttention was built without its extension {module}."
        return Finding(cause, _install(pc, needs_version_2=True))
    fault = dlls.first_fault(path, packages.added_folders(path)) if path else None
    if fault:
        found = libraries.finding(pc, fault)
        fix = found.how_to_fix if found.how_to_fix.lines() else sage.WITHOUT
        return Finding(f"SageAttention cannot load its extension {module}. {found.cause}", fix, found.evidence)
    cause = f"SageAttention has failed to import its extension {module}, and hides why. The cause is unknown."
    return Finding(cause, Fix("This shows the error.", (python_command("-c", f"import torch, {sage.NAME}.{module}"),)))


def _install(pc: Pc, *, needs_version_2: bool = False) -> Fix:
    """Return the fix that installs SageAttention, or says why our setup cannot do that here."""
    torch, gpu = pc.torch, pc.gpu
    if gpu and (too_old := sage.too_old(gpu)):
        return too_old.how_to_fix.after(too_old.cause)
    if not settings.WINDOWS:
        return Fix("Install SageAttention as its README says, or choose another attention.")
    if gpu and compatibility.is_before_ampere(gpu.capability) and not compatibility.has_triton_for_turing():
        return sage.WITHOUT.after(f"On the {gpu} it needs an older Triton. {fixes.triton_for_turing().advice}")
    if not (torch and (torch.cuda or torch.hip)):
        return Fix("SageAttention needs a torch that is built for CUDA. Our setup can install it once you have one.")
    has_a_wheel = sage.wheel_for(torch) and (not gpu or gpu.capability in sage.GPUS_OF_THE_WHEELS)
    if needs_version_2 and not has_a_wheel:
        return Fix(f"We know of no wheel of version 2 for this torch and GPU. See {sage.RELEASES}. {_AUTO}")
    return sage.by_setup()
