"""Chooses which Triton or torch to install. `installer` writes the commands.

A fix moves torch down only for a GPU that no later torch has code for.
"""

from __future__ import annotations

import re
from dataclasses import replace

from packaging.requirements import Requirement

from .. import settings
from ..shell import command, open_page
from . import compatibility, driver, installed, installer
from .compatibility import LAST_TRITON_FOR_TURING, NEWEST_TESTED_TRITON, OLDEST_WINDOWS_TRITON, TorchRelease
from .finding import Aside, Fix
from .installed import Release, Torch
from .installer import Commands

NEW_DRIVER = Fix("Install the newest driver for your GPU.", (open_page("https://www.nvidia.com/drivers"),))
OTHER_PYTHON = Fix(
    "No Triton is built for this Python. It needs one with 64 bits, and on ARM64 Python 3.11 or later.",
    (command("winget", "install", "Python.Python.3.12"),),
)
_PYTORCH = Fix(
    "Choose a build for your GPU on PyTorch's page.", (open_page("https://pytorch.org/get-started/locally/"),)
)
_WHEELS_ONLY = ("--only-binary", ":all:")


def fitting_triton() -> Fix:
    """Return the fix that installs the Triton for this torch, or else the closest one that the index has.

    Any Triton that is in its way is moved aside first.
    """
    torch, gpu, wanted = installed.torch(), driver.ask().gpu, compatibility.triton_for_torch()
    if torch and torch.brings_its_triton:
        return replacing(
            tuple(installed.tritons()), installer.install(f"torch=={torch.version}", index=index_of(torch))
        )
    if not compatibility.has_triton_wheels():
        return OTHER_PYTHON
    if torch and _predates_windows_triton(torch, wanted):
        return _later_pair(torch)
    if not torch:
        wanted = held_back_triton()
    fix = _install_triton(wanted).after(_loss_for_the_gpu(wanted))
    if torch and not has_a_known_wheel(wanted):
        fix = fix.after(_why_the_closest(torch, wanted))
    if gpu and gpu.capability < compatibility.OLDEST_GPU:
        fix = fix.after(f"This lets programs import Triton, but no Triton can run a kernel on the {gpu}.")
    is_plain = set(installed.tritons()) <= {"triton-windows"} and not held_back_triton()
    return replace(fix, is_done_by_setup=bool(settings.WINDOWS and torch and is_plain))


def _why_the_closest(torch: Torch, wanted: Release | None) -> str:
    if not wanted:
        return f"torch {torch.version} does not say which Triton it is made for, so this installs the newest."
    return (
        f"This installs Triton {dotted(wanted)}, which torch is made for. If your package index lacks it, "
        "it installs the newest before it, with which torch.compile may fail."
    )


def held_back_triton() -> Release | None:
    """Return the installed Triton, if the GPU would lose kernels with a newer one."""
    gpu, triton = driver.ask().gpu, installed.triton_release()
    return triton if gpu and triton and compatibility.holds_triton_back(gpu.capability, triton) else None


def _loss_for_the_gpu(new: Release | None) -> str:
    """Return in words what the GPU loses if the Triton `new` is installed, or "". None stands for the newest."""
    if not held_back_triton() or (new and new <= LAST_TRITON_FOR_TURING):
        return ""
    return (
        f"On the {driver.ask().gpu}, kernels such as SageAttention's need Triton 3.2 or older, and torch.compile "
        "needs the newer one that torch is made for. Go on only if you can do without those kernels."
    )


def triton_outside_user_site() -> Fix:
    """Return the fix that installs Triton where a program that is started with `python -s` finds it."""
    wanted = held_back_triton() or compatibility.triton_for_torch(user_site=False)
    return Fix.by(*installer.install(*_triton_requirements(wanted), user_site=False))


def _predates_windows_triton(torch: Torch, wanted: Release | None) -> bool:
    if not settings.WINDOWS:
        return False
    if wanted:
        return wanted < compatibility.oldest_windows_triton()
    return (1, 0) <= installed.release(torch.version) < min(compatibility.TORCHES)


def _later_pair(torch: Torch) -> Fix:
    """Return the fix for a torch that is older than every Triton for Windows: a later torch, with its Triton."""
    oldest = dotted(compatibility.oldest_windows_triton())
    advice = f"torch {torch.version} is too old for triton-windows, which begins at {oldest} for this CPU."
    later = [
        each for each in compatibility.torches_after(installed.release(torch.version)) if has_a_known_wheel(each.triton)
    ]
    if not later or torch.hip or compatibility.is_arm64():
        return _PYTORCH.after(f"{advice} Install a later torch.")
    return _move_to(later[-1]).after(f"{advice} torch {later[-1].version} is new enough.")


def triton_for_turing() -> Fix:
    """Return the fix that installs a Triton with all kernels for Volta and Turing GPUs. torch stays as it is."""
    last, torch, wanted = LAST_TRITON_FOR_TURING, installed.torch(), compatibility.triton_for_torch()
    if not compatibility.has_triton_for_turing():
        return Fix(f"Triton {dotted(last)} has no wheel for this Python. It needs Python 3.13 or older, for x64.")
    if wanted and OLDEST_WINDOWS_TRITON <= wanted <= last:
        return _install_triton(wanted)
    if not torch:
        return _install_triton(last)
    cost = f"torch {torch.version} stays. It is not made for Triton {dotted(last)}, so torch.compile may stop working."
    return _install_triton(last).after(cost)


def triton_for_blackwell() -> Fix:
    """Return the fix that installs a Triton for Blackwell GPUs, and a later torch if this one is too old for it."""
    first, wanted = compatibility.FIRST_TRITON_FOR_BLACKWELL, compatibility.triton_for_torch()
    if not wanted or wanted >= first:
        return fitting_triton()
    later = compatibility.torches_after(installed.release(installed.version("torch") or "0"))
    return next((_move_to(each) for each in later if each.triton >= first), _PYTORCH)


def torch_for_gpu() -> Fix:
    """Return the fix that installs a torch which suits the GPU and the driver. Its version stays if it can."""
    answer, version = driver.ask(), installed.parse(installed.version("torch") or "0")
    release = version.major, version.minor
    last = _last_torch_for(answer.gpu) if answer.gpu else None
    if last and release > installed.release(last.version):
        why = f"We know of no torch after {last.version} that has code for the {answer.gpu}, so this goes back to it."
        return _move_to(last).after(why)
    if not answer.gpu or release not in compatibility.TORCHES or version.is_prerelease:
        return _PYTORCH
    own = compatibility.TORCHES[release]._replace(version=version.base_version)
    candidates = [own, *compatibility.torches_after(release)]
    for candidate in candidates:
        if compatibility.best_build(candidate, answer.gpu.capability, answer.cuda):
            return _move_to(candidate)
    is_up_to_the_driver = any(compatibility.builds_for_gpu(each, answer.gpu.capability) for each in candidates)
    return NEW_DRIVER if is_up_to_the_driver else _PYTORCH


def _last_torch_for(gpu: driver.Gpu) -> TorchRelease | None:
    """Return the last torch for a GPU from before Turing, which CUDA 13 has dropped. For any other, return None."""
    serving = [
        each for each in compatibility.torches_after((0, 0)) if compatibility.builds_for_gpu(each, gpu.capability)
    ]
    return serving[-1] if serving and gpu.capability < compatibility.TURING else None


def _move_to(target: TorchRelease) -> Fix:
    """Return the fix that installs the torch `target`, with its Triton and the packages that are tied to its build."""
    tag, old = _tag_for(target), installed.version("torch") or "0"
    if tag is None or target.version + tag == old:
        return _PYTORCH
    new = Torch(target.version + tag)
    # xformers is left to the doctor: many builds of torch have none, and the whole install would then fail.
    names = [name for name in ("torchvision", "torchaudio") if installed.version(name)]
    commands = _paired(new, names)
    replaced = installer.in_the_way(f"torch=={new.version}")
    replaced += tuple(name for name in names if installed.installer_of(name) == "conda")
    advice = "After the install, run the doctor: packages such as xformers and SageAttention are built for one torch."
    if installed.release(old) != installed.release(target.version):
        commands += triton_commands(target.triton)
        replaced += _tritons_in_the_way(target.triton)
        advice = f"{_loss_for_the_gpu(target.triton)} {advice}"
    return replacing(replaced, tuple(dict.fromkeys(commands))).after(advice)


def _tag_for(target: TorchRelease) -> str | None:
    """Return the end of the version to install, such as +cu128. It is "" for PyPI's build, and None if none serves."""
    torch, answer = installed.torch(), driver.ask()
    if answer.gpu:
        build = compatibility.best_build(target, answer.gpu.capability, answer.cuda)
        return f"+{build}" if build else None
    if torch and not torch.is_for_cpu:
        return f"+{torch.build}" if torch.build in target.builds else None
    return ""


def replacing(distributions: tuple[str, ...], commands: Commands) -> Fix:
    """Return the fix that runs `commands`, once any `distributions` are out of the way."""
    if not distributions:
        return Fix.by(*commands)
    return Fix.by_moving(Aside(distributions=tuple(dict.fromkeys(distributions)), then=commands))


def _install_triton(wanted: Release | None) -> Fix:
    return replacing(_tritons_in_the_way(wanted), triton_commands(wanted))


def last_build_of(triton: Release) -> Fix:
    """Return the fix that installs the newest wheel of the release `triton`."""
    return replacing(_tritons_in_the_way(triton), installer.newest(*_triton_requirements(triton)))


def triton_commands(wanted: Release | None) -> Commands:
    """Return the commands that install Triton `wanted`. If we know of no such wheel, they take the closest older one.

    For None they take the newest.
    """
    install = installer.install if has_a_known_wheel(wanted) else installer.newest
    return install(*_triton_requirements(wanted))


def has_a_known_wheel(triton: Release | None) -> bool:
    return triton is not None and (triton <= NEWEST_TESTED_TRITON or not settings.WINDOWS)


def _triton_requirements(wanted: Release | None) -> list[str]:
    if not wanted:
        return [_triton_name()]
    bound = f"=={dotted(wanted)}.*" if has_a_known_wheel(wanted) else f"<{wanted[0]}.{wanted[1] + 1}"
    return [_triton_name() + bound, *["setuptools"] * compatibility.lacks_setuptools(wanted)]


def _tritons_in_the_way(wanted: Release | None) -> tuple[str, ...]:
    """Return the Tritons that must go before an install. They share their files, so if one goes, all do."""
    present = tuple(installed.tritons())
    return installer.in_the_way(*_triton_requirements(wanted)) if present == (_triton_name(),) else present


def _triton_name() -> str:
    return "triton-windows" if settings.WINDOWS else "triton"


def reinstall(name: str) -> Fix:
    """Return the fix that installs the same version again, from where it came. Offer it only for proven damage."""
    version, torch = installed.version(name), installed.torch()
    if name == "triton" and settings.WINDOWS:  # a wheel that was installed by hand, and is on no index
        return _install_triton(held_back_triton() or compatibility.triton_for_torch() or installed.triton_release())
    is_from_pypi = name in ("triton-windows", "triton") or (name == "torch" and torch and _is_pypis(torch))
    index = index_of(torch) if torch and not is_from_pypi else None
    if not (index or is_from_pypi) or installed.installer_of(name) not in ("pip", "uv"):
        # In the place of conda's or AMD's torch, pip would put a build without a GPU.
        return Fix(f"Reinstall {name} {version} in the way that you installed it.")
    return Fix(
        commands=installer.reinstall(f"{name}=={version}", index=index), is_done_by_setup=name == "triton-windows"
    )


def companion(name: str) -> Commands:
    """Return the commands that install this torch's torchvision, torchaudio or xformers, if we know where it is."""
    torch = installed.torch()
    if not torch or name not in ("torchvision", "torchaudio", "xformers") or installed.installer_of("torch") == "conda":
        return ()
    index = index_of(torch)
    if not (index or _is_pypis(torch)) or installed.parse(torch.version).is_prerelease:
        return ()
    if not _looks_paired(name, torch):
        return _paired(torch, [name])
    if not index:
        return ()
    # The resolver would keep it, whatever CUDA it is for. So any release from the right index takes its place first.
    return tuple(dict.fromkeys(installer.reinstall(name, index=index, options=_WHEELS_ONLY) + _paired(torch, [name])))


def _paired(torch: Torch, companions: list[str]) -> Commands:
    """Return the commands that install exactly `torch`, and whichever versions of `companions` fit it.

    A source release would win over the right wheel, since it takes any torch, and it needs a compiler.
    """
    pin = f"torch=={torch.version}"
    if not companions:
        return installer.install(pin, index=index_of(torch))
    requirements = (_companion_requirement(name, torch) for name in companions)
    return installer.newest(pin, *requirements, index=index_of(torch), options=_WHEELS_ONLY)


def _companion_requirement(name: str, torch: Torch) -> str:
    """Return `name`, with the bounds that the resolver cannot learn from the package itself."""
    major, minor = installed.release(torch.version)
    version, bounds = installed.parse(installed.version(name) or "0"), []
    if name == "torchaudio":  # 2.11.0 states no torch, and so would be chosen for every older one
        bounds.append(f"<{major}.{minor + 1}")
    if version.local and version.local != torch.build:
        bounds.append(f"!={version}")  # only this build of that version
    return name + ",".join(bounds)


def _looks_paired(name: str, torch: Torch) -> bool:
    """Return whether the installed `name` accepts `torch`, and has no tag that tells which CUDA it is for."""
    version = installed.parse(installed.version(name) or "0")
    stated = [each.specifier for each in installed.requirements(name) if each.name == "torch"]
    accepts_torch = all(each.contains(installed.parse(torch.version)) for each in stated)
    is_in_bounds = Requirement(_companion_requirement(name, torch)).specifier.contains(version, prereleases=True)
    return accepts_torch and is_in_bounds and not version.local


def _is_pypis(torch: Torch) -> bool:
    """Return whether PyPI has this build of torch. For Windows it has only the one without a GPU."""
    return not torch.build and (torch.is_for_cpu or not settings.WINDOWS)


def index_for_gpu(torch: Torch) -> str | None:
    """Return PyTorch's index that has a build of this version of torch for the GPU, or None if we know of none."""
    gpu, known = driver.ask().gpu, compatibility.TORCHES.get(installed.release(torch.version))
    cuda = installed.release(torch.cuda) if torch.cuda else None
    lacks_code = cuda and gpu and compatibility.cuda_cannot_compile(cuda, gpu.capability)
    if not (torch.is_for_cpu or lacks_code):
        return index_of(torch)
    tag = _tag_for(known) if known else None
    return index_of(Torch(installed.parse(torch.version).public + tag)) if tag else None


def index_of(torch: Torch) -> str | None:
    """Return PyTorch's index for this build, or None. Its ROCm builds are for Linux: those for Windows are AMD's."""
    builds = r"cpu|xpu|cu\d+" if settings.WINDOWS else r"cpu|xpu|cu\d+|rocm[\d.]+"
    if not re.fullmatch(builds, torch.build):
        return None
    nightly = "nightly/" if installed.parse(torch.version).is_devrelease else ""
    return f"https://download.pytorch.org/whl/{nightly}{torch.build}"


def dotted(release: Release) -> str:
    return f"{release[0]}.{release[1]}"
