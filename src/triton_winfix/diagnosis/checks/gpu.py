"""Checks NVIDIA's GPU and driver against this Triton and this torch."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import replace

from .. import compatibility, cuda_torch, driver, fixes, installed, installer, windows_settings
from ..driver import Gpu
from ..error import Error
from ..finding import Finding, Fix, ok, skipped, warning
from ..installed import Release
from .catalogue import check
from .pc import Pc

_FIRST_WITH = {"bfloat16": ("bf16", compatibility.AMPERE), "float8": ("fp8", compatibility.ADA)}


@check("packages.torch", maker="cuda")
def cpu_torch(pc: Pc) -> Finding | None:
    if not (pc.torch and pc.torch.is_for_cpu and pc.gpu):
        return None
    cause = f"torch {pc.torch.version} is a CPU-only build, so it cannot use the {pc.gpu.name}."
    if cuda_torch.is_on_offer():
        return Finding(cause, Fix.by_setup("Our setup can install the CUDA build of the same version.", "--torch"))
    return Finding(cause, fixes.torch_for_gpu())


@check("gpu.driver", maker="cuda")
def nvidia_driver(pc: Pc) -> Finding:
    answer = driver.ask()
    if answer == driver.SILENT:
        cause = f"NVIDIA's driver did not answer in {driver.TIME_LIMIT} seconds, so the GPU was not checked."
        return Finding(cause, fixes.NEW_DRIVER.after("Restart the PC. If that does not help, go on as follows."))
    if not answer.gpu:
        listed = tuple(name for name in windows_settings.display_adapters() if "NVIDIA" in name)
        if not (listed or pc.backend == "cuda" or _is_hidden()):
            return skipped("There is no NVIDIA GPU to check.")
        return replace(_no_gpu(), evidence=(*listed, *_no_gpu().evidence)).as_warning(_is_hidden())
    ptxas = pc.probe("triton").facts.get("compile", {}).get("ptxas")
    users = {"torch": pc.torch and pc.torch.cuda, "ptxas": ptxas and ptxas[1]}
    too_new = tuple(
        f"{user} uses CUDA {cuda}"
        for user, cuda in users.items()
        if cuda and not compatibility.driver_runs(answer.cuda, installed.release(cuda))
    )
    if too_new:
        return Finding(
            f"The driver is too old: it supports CUDA {fixes.dotted(answer.cuda)}.", fixes.NEW_DRIVER, too_new
        )
    return ok(f"The driver supports CUDA {fixes.dotted(answer.cuda)}.")


def _is_hidden() -> bool:
    return driver.ask() != driver.NONE and "CUDA_VISIBLE_DEVICES" in os.environ


def _no_gpu() -> Finding:
    if _is_hidden():
        cause = f"CUDA_VISIBLE_DEVICES is {os.environ['CUDA_VISIBLE_DEVICES']!r}, which shows no GPU."
        return Finding(cause, Fix("Remove that setting."))
    evidence = "no CUDA driver loads" if driver.ask() == driver.NONE else f"cuInit returned {driver.ask().status}"
    return Finding("NVIDIA's driver is missing, or finds no GPU.", fixes.NEW_DRIVER, (evidence,))


@check("gpu.absent", maker="cuda")
def absent(pc: Pc, error: Error) -> Finding | None:
    """Return a finding if a program that needs a GPU has no torch, or no GPU."""
    if not pc.gpu and error.is_live and "triton_winfix.bounds.checker" in sys.modules:
        fix = Fix("Set the variable TRITON_INTERPRET to 1. The kernels are then checked on the CPU.")
        return Finding("The bounds checker finds no GPU to run the kernels on.", fix)
    if not pc.torch:
        return Finding("torch is not installed, and Triton finds the GPU through it.", fixes.torch_for_gpu())
    if pc.gpu or driver.ask() == driver.SILENT:
        return None
    if not pc.torch.is_for_cpu:
        return _no_gpu()
    fix = Fix("For an NVIDIA GPU, install its driver and try again. Other GPUs need their maker's torch.")
    return Finding(f"torch {pc.torch.version} is a CPU-only build, and no NVIDIA GPU with a driver is found.", fix)


@check("gpu.capability", maker="cuda")
def capability(pc: Pc, error: Error | None = None) -> Finding | None:
    """Return whether this Triton serves the GPU. An old one's limits are no fault until a kernel meets them."""
    if not pc.gpu:
        return None
    found, package = not_in_triton(pc.gpu, pc.triton), error and error.calling_package()
    if compatibility.is_before_ampere(pc.gpu.capability) and not error:
        limit = " With this Triton it runs only simple kernels. The others need 3.2 or older." if found else ""
        return ok(f"{pc.gpu} has no bfloat16, which needs sm_80.{limit}")
    if found and package:
        return replace(found, how_to_fix=found.how_to_fix.after(f"You can run your program without {package}."))
    return found or ok(str(pc.gpu))


@check("gpu.other-cards", maker="cuda")
def other_gpus(pc: Pc) -> Finding | None:
    """Warn if Triton cannot use a second GPU. Volta and Turing GPUs, which it partly supports, do not count."""
    others = (each for each in driver.ask().gpus[1:] if not compatibility.is_before_ampere(each.capability))
    unfit = [found.cause for each in others if (found := not_in_triton(each, pc.triton))]
    return warning("Triton cannot use every GPU.", None, *unfit) if unfit else None


def not_in_triton(gpu: Gpu, triton: Release | None) -> Finding | None:
    """Return a finding if that release of Triton does not support `gpu`."""
    if gpu.capability < compatibility.OLDEST_GPU:
        cause = f"The {gpu} is too old for Triton, which needs sm_{compatibility.OLDEST_GPU} or newer."
        return Finding(cause, Fix("No version of Triton helps."))
    if triton and gpu.capability < compatibility.AMPERE and triton > compatibility.LAST_TRITON_FOR_TURING:
        cause = f"On the {gpu}, this Triton compiles only simple kernels. The others need Triton 3.2 or older."
        return Finding(cause, fixes.triton_for_turing())
    if triton and gpu.capability >= compatibility.BLACKWELL and triton < compatibility.FIRST_TRITON_FOR_BLACKWELL:
        cause = f"The {gpu} needs Triton 3.3 or newer, and torch 2.7 or newer. Until then, some kernels end Python."
        return Finding(cause, fixes.triton_for_blackwell())
    return None


@check("gpu.architectures", maker="cuda")
def architectures(pc: Pc, error: Error | None = None) -> Finding | None:
    """Return whether torch has code for the GPU. If torch cannot be asked, judge by its CUDA version."""
    if not (pc.gpu and pc.torch and pc.torch.cuda):
        return None
    listed = pc.probe("torch").facts.get("import", {}).get("architectures")
    if error and error.is_live and "kernel image" in error.message and "torch" in sys.modules:
        listed = sys.modules["torch"].cuda.get_arch_list()
    lack = f"torch {pc.torch.version} has no code for the {pc.gpu}."
    if listed and not compatibility.architectures_serve(listed, pc.gpu.capability):
        return Finding(lack, fixes.torch_for_gpu(), (f"torch.cuda.get_arch_list(): {' '.join(listed)}",))
    if listed:
        return ok(f"torch has code for the {pc.gpu}.")
    if compatibility.cuda_cannot_compile(installed.release(pc.torch.cuda), pc.gpu.capability):
        return Finding(lack, fixes.torch_for_gpu())
    return skipped("torch did not say which GPUs it has code for.")


@check("gpu.extension", maker="cuda")
def extension_without_code(pc: Pc, error: Error) -> Finding | None:
    """Return a finding that blames a compiled extension for lacking the GPU's code, unless torch lacks it."""
    torchs = pc.findings("gpu.architectures", error)
    if not (torchs and pc.gpu and pc.torch):
        return None
    wheel = f"install the extension's wheel for sm_{pc.gpu.capability}."
    if torchs[0].status == "skip":
        cause = f"Either torch {pc.torch.version} or a compiled extension has no code for the {pc.gpu}."
        return Finding(cause, Fix.by_doctor(f"The doctor asks torch. If that has the code, {wheel}"))
    where = f" The error came up in {error.calling_package()}." if error.calling_package() else ""
    return Finding(
        f"torch has code for the {pc.gpu}, but a compiled extension has none.{where}", Fix(wheel.capitalize())
    )


@check("gpu.types", maker="cuda")
def number_types(pc: Pc, error: Error) -> Finding | None:
    """Return a finding if the GPU lacks a type of number that the error names."""
    for name, (short, first) in _FIRST_WITH.items():
        if pc.gpu and pc.gpu.capability < first and re.search(f"(?i){name}|{short}", error.message):
            return Finding(f"The {pc.gpu} has no {name}, which needs sm_{first}.", Fix("Use float16 or float32."))
    return None


@check("packages.float8")
def float8(pc: Pc, error: Error) -> Finding:
    """Return the fix for float8 e4m3 on a GPU that lacks it. A later build of the same Triton may emulate it."""
    version = pc.tritons.get("triton-windows", "0")
    major, minor = release = installed.release(version)
    first = compatibility.EMULATES_FP8.get(release)
    if first and installed.parse(version) < installed.parse(first):
        commands = installer.install(f"triton-windows>={first},<{major}.{minor + 1}")
        return Finding("", Fix(f"triton-windows {first} emulates it, and pairs with the same torch.", commands))
    return Finding("", Fix("Use a model or a setting with float8 e5m2 or float16, or turn torch.compile off."))
