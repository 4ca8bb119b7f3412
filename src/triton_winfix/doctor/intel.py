"""What Intel's XPU fork of Triton needs on Windows. It finds all of it through PATH and two variables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from .. import settings
from ..dlls import image, search
from ..shell import command
from ..toolchain import msvc, programs, versions
from . import registry
from .machine import Machine
from .record import Check

_SDK_VARIABLES = ("LEVEL_ZERO_V1_SDK_PATH", "ZE_PATH")
_GET_SDK = "start https://github.com/oneapi-src/level-zero/releases"


def check(machine: Machine) -> Iterator[Check]:
    has_build = any("xpu" in name for name in (*versions.tritons(), versions.installed("torch") or ""))
    needed = has_build or machine.backend == "xpu"
    if not settings.WINDOWS:
        yield from [Check("xpu", "skip", "The Intel XPU checks are for Windows.")] * needed
        return
    # Most laptops have Intel graphics beside the card that is really used.
    has_card = any("Intel" in name and "Arc" in name for name in registry.display_adapters())
    if needed or (has_card and not machine.nvidia_cards()):
        for found in _checks():
            found.status = "warn" if found.status == "fail" and not needed else found.status
            yield found


def _checks() -> Iterator[Check]:
    if registry.long_paths_enabled():
        yield Check("xpu.long-paths", "ok", "LongPathsEnabled is on.")
    else:
        summary = "LongPathsEnabled is off. Turning it on takes an administrator's prompt."
        yield Check("xpu.long-paths", "fail", summary, remedy=registry.ENABLE_LONG_PATHS)
    studios = [each for each in msvc.visual_studios() if versions.release(each["installationVersion"]) >= (17, 0)]
    if not studios:
        summary = f"Visual Studio 2022 with {msvc.CPP_TOOLS} is not installed."
        yield Check("xpu.visual-studio", "fail", summary, remedy=msvc.INSTALL_COMMAND)
    elif not programs.find("cl"):
        vcvars = os.path.join(studios[0]["installationPath"], "VC", "Auxiliary", "Build", "vcvars64.bat")
        yield Check(
            "xpu.visual-studio",
            "fail",
            "Visual Studio is installed, but not set up in this shell.",
            remedy=_call(vcvars),
        )
    else:
        yield Check("xpu.visual-studio", "ok", f"Visual Studio {studios[0]['installationVersion']}")
    if sdk := msvc.sdk():
        yield Check("xpu.windows-sdk", "ok", f"Windows SDK {sdk.version}")
    else:
        yield Check("xpu.windows-sdk", "fail", "No Windows SDK is installed.", remedy=msvc.INSTALL_COMMAND)
    yield from _oneapi()
    yield from _level_zero()


def _oneapi() -> Iterator[Check]:
    default = os.path.join(os.environ.get("ProgramFiles(x86)", ""), "Intel", "oneAPI")
    setvars = programs.find("setvars.bat", [os.environ.get("ONEAPI_ROOT", ""), default])
    remedy = _call(setvars) if setvars else "winget install Intel.OneAPI.BaseToolkit"
    if icpx := programs.find("icpx"):
        yield Check("xpu.oneapi", "ok", f"oneAPI: {icpx}")
    elif setvars:
        yield Check(
            "xpu.oneapi", "fail", "oneAPI is installed, but setvars.bat has not run in this shell.", remedy=remedy
        )
    elif runtime := versions.installed("intel-sycl-rt"):
        yield Check("xpu.oneapi", "ok", f"No oneAPI, but intel-sycl-rt {runtime} stands in for it.")
    else:
        yield Check("xpu.oneapi", "fail", "oneAPI is not installed.", remedy=remedy)
    if ocloc := programs.find("ocloc"):
        yield Check("xpu.ocloc", "ok", f"ocloc: {ocloc}")
    else:
        yield Check("xpu.ocloc", "fail", "ocloc, which comes with oneAPI, is not on PATH.", remedy=remedy)


def _level_zero() -> Iterator[Check]:
    loader = search.find("ze_loader.dll", [search.system_folder()])
    version = image.read(loader).version if loader else None
    if loader:
        yield Check("xpu.loader", "ok", f"{loader} {'.'.join(map(str, version or ()))}")
    else:
        remedy = "start https://www.intel.com/content/www/us/en/download-center/home.html"
        yield Check(
            "xpu.loader", "fail", "ze_loader.dll is missing. It comes with Intel's graphics driver.", remedy=remedy
        )

    variable = next((name for name in _SDK_VARIABLES if name in os.environ), "ZE_PATH")
    folder = os.environ.get(variable, "")
    if not _is_sdk(folder):
        parent = os.path.join(os.environ.get("ProgramFiles", ""), "LevelZeroSDK")
        installed = [os.path.join(parent, name) for name in (os.listdir(parent) if os.path.isdir(parent) else ())]
        best = max(filter(_is_sdk, installed), key=lambda path: versions.release(os.path.basename(path)), default=None)
        where = (
            f"{variable} is {folder}, which holds none" if folder else f"neither {' nor '.join(_SDK_VARIABLES)} is set"
        )
        remedy = f'set "{variable}={best}"' if best else _GET_SDK
        yield Check("xpu.level-zero", "fail", f"Triton finds no Level Zero SDK: {where}.", remedy=remedy)
        return
    # The SDK's headers give the version of the API, not of the release. Only its folder's name gives that.
    named = re.search(r"\d+\.\d+\.\d+", os.path.basename(folder.rstrip("\\/")))
    if named and version and versions.release(named[0]) != version[:2]:
        summary = f"The Level Zero SDK is {named[0]}, but ze_loader.dll is {'.'.join(map(str, version[:3]))}."
        yield Check("xpu.level-zero", "warn", summary, [folder], _GET_SDK)
    else:
        yield Check("xpu.level-zero", "ok", f"Level Zero SDK: {folder}")


def _is_sdk(folder: str) -> bool:
    needed = ("include/level_zero/ze_api.h", "lib/ze_loader.lib")
    return bool(folder) and all(os.path.isfile(os.path.join(folder, name)) for name in needed)


def _call(batch_file: str) -> str:
    return command("call", batch_file)
