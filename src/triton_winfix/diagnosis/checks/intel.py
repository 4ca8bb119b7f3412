"""Checks what Intel's XPU fork of Triton needs on Windows. That fork finds it all through PATH and two variables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from ... import settings
from ...shell import command, open_page
from ...toolchain import msvc_tools, programs
from .. import builds, driver, installed, windows_settings
from ..dlls import image, search
from ..finding import Finding, Fix, ok, skipped, warning
from .catalogue import check
from .pc import Pc

_SDK_VARIABLES = ("LEVEL_ZERO_V1_SDK_PATH", "ZE_PATH")
_GET_SDK = Fix.by(open_page("https://github.com/oneapi-src/level-zero/releases"))
_GET_DRIVER = Fix.by(open_page("https://www.intel.com/content/www/us/en/download-center/home.html"))
_TOOLKITS = "https://www.intel.com/content/www/us/en/developer/tools/oneapi/oneapi-toolkit-download.html"
_GET_TOOLKIT = Fix("Install Intel Deep Learning Essentials.", (open_page(f"{_TOOLKITS}?packages=dl-essentials"),))


@check("xpu", is_quick=False)
def xpu(pc: Pc) -> Iterator[Finding]:
    """Judge each part. With an Arc GPU but no build for it, what is missing is only a warning."""
    # Most laptops have Intel graphics beside the GPU that is really used.
    has_gpu = any("Intel" in name and "Arc" in name for name in windows_settings.display_adapters())
    if pc.is_for("xpu") and not settings.WINDOWS:
        yield skipped("The Intel XPU checks are for Windows.")
    elif pc.is_for("xpu") or (has_gpu and not driver.ask().gpus):
        for id, judge in _PARTS.items():
            found = replace(judge(), id=id)
            yield found.as_warning(found.is_problem and not pc.is_for("xpu"))


def _long_paths() -> Finding:
    if windows_settings.long_paths_enabled():
        return ok("LongPathsEnabled is on.")
    cause = "LongPathsEnabled is off. Turning it on takes an administrator's prompt."
    return Finding(cause, Fix.by(windows_settings.ENABLE_LONG_PATHS))


def _visual_studio() -> Finding:
    for studio in msvc_tools.visual_studios():
        if installed.release(studio["installationVersion"]) >= (17, 0):
            if programs.find("cl"):
                return ok(f"Visual Studio {studio['installationVersion']}")
            vcvars = os.path.join(studio["installationPath"], "VC", "Auxiliary", "Build", "vcvars64.bat")
            return Finding("Visual Studio is installed, but not set up in this shell.", _call(vcvars))
    return Finding(f"Visual Studio 2022 with {msvc_tools.CPP_TOOLS} is not installed.", builds.install_msvc())


def _windows_sdk() -> Finding:
    sdk = msvc_tools.sdk()
    return ok(f"Windows SDK {sdk.version}") if sdk else Finding("No Windows SDK is installed.", builds.install_msvc())


def _setvars() -> str | None:
    default = os.path.join(os.environ.get("ProgramFiles(x86)", ""), "Intel", "oneAPI")
    return programs.find("setvars.bat", [os.environ.get("ONEAPI_ROOT", ""), default])


def _oneapi() -> Finding:
    if icpx := programs.find("icpx"):
        return ok(f"oneAPI: {icpx}")
    if setvars := _setvars():
        return Finding("oneAPI is installed, but setvars.bat has not run in this shell.", _call(setvars))
    if runtime := installed.version("intel-sycl-rt"):
        return ok(f"No oneAPI, but intel-sycl-rt {runtime} stands in for it.")
    return Finding("oneAPI is not installed.", _GET_TOOLKIT)


def _ocloc() -> Finding:
    if ocloc := programs.find("ocloc"):
        return ok(f"ocloc: {ocloc}")
    fix = _call(setvars) if (setvars := _setvars()) else _GET_TOOLKIT
    return warning("ocloc is not on PATH, so Triton asks OpenCL about the GPU instead.", fix)


def _find_loader() -> tuple[str | None, tuple[int, ...]]:
    path = search.find("ze_loader.dll", [search.system_folder()])
    return path, (image.read(path).version if path else None) or ()


def _loader() -> Finding:
    path, version = _find_loader()
    if not path:
        return Finding("ze_loader.dll is missing. It comes with Intel's graphics driver.", _GET_DRIVER)
    return ok(f"{path} {'.'.join(map(str, version))}")


def _level_zero() -> Finding:
    variable = next((name for name in _SDK_VARIABLES if name in os.environ), "ZE_PATH")
    folder = os.environ.get(variable, "")
    if not _is_sdk(folder):
        parent = os.path.join(os.environ.get("ProgramFiles", ""), "LevelZeroSDK")
        folders = [os.path.join(parent, name) for name in (os.listdir(parent) if os.path.isdir(parent) else ())]
        best = max(filter(_is_sdk, folders), key=lambda path: installed.release(os.path.basename(path)), default=None)
        where = (
            f"{variable} is {folder}, which holds none" if folder else f"neither {' nor '.join(_SDK_VARIABLES)} is set"
        )
        fix = Fix.by(command("set", f"{variable}={best}")) if best else _GET_SDK
        return Finding(f"Triton finds no Level Zero SDK: {where}.", fix)
    # The SDK's headers give the version of the API, not of the release. Only its folder's name gives that.
    named, (_, version) = re.search(r"\d+\.\d+\.\d+", os.path.basename(folder.rstrip("\\/"))), _find_loader()
    if named and version and installed.release(named[0]) != version[:2]:
        cause = f"The Level Zero SDK is {named[0]}, but ze_loader.dll is {'.'.join(map(str, version[:3]))}."
        return warning(cause, _GET_SDK, folder)
    return ok(f"Level Zero SDK: {folder}")


def _is_sdk(folder: str) -> bool:
    needed = ("include/level_zero/ze_api.h", "lib/ze_loader.lib")
    return bool(folder) and all(os.path.isfile(os.path.join(folder, name)) for name in needed)


def _call(batch_file: str) -> Fix:
    return Fix("Start your program in the same window afterwards.", (command("call", batch_file),))


_PARTS = {
    "xpu.long-paths": _long_paths,
    "xpu.visual-studio": _visual_studio,
    "xpu.windows-sdk": _windows_sdk,
    "xpu.oneapi": _oneapi,
    "xpu.ocloc": _ocloc,
    "xpu.loader": _loader,
    "xpu.level-zero": _level_zero,
}
