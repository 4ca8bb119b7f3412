"""Checks Python itself, the variables that change what Triton does, and Smart App Control."""

from __future__ import annotations

import os
import platform
import sys
import sysconfig

from ... import __version__, settings
from ...hooking import SPEED
from ...shell import command
from ...toolchain import abi
from ...toolchain.loader_errors import APPLICATION_CONTROL
from .. import builds, compatibility, fixes, installed, windows_settings
from ..finding import Aside, Finding, Fix, ok, warning
from . import probing
from .catalogue import check
from .pc import Pc


@check("python")
def python(pc: Pc) -> Finding:
    kinds = {
        "embedded": installed.is_embedded(),
        "venv": sys.prefix != sys.base_prefix,
        "conda": installed.is_conda(),
        "uv": installed.is_made_by_uv(),
        "Microsoft Store": "WindowsApps" in sys.base_prefix,
        "free-threaded": abi.FREE_THREADED,
    }
    described = ", ".join((sysconfig.get_platform(), *(kind for kind, applies in kinds.items() if applies)))
    summary = f"Python {platform.python_version()} ({described}), triton-winfix {__version__}"
    evidence = sys.executable, platform.platform()
    if compatibility.has_triton_wheels():
        return ok(summary, *evidence)
    return Finding(f"{summary}. Triton does not run on it.", fixes.OTHER_PYTHON, evidence)


@check("settings")
def variables(pc: Pc) -> Finding | None:
    is_interpreted = os.environ.get("TRITON_INTERPRET", "").lower() in ("1", "true", "on", "yes", "y")
    effects = {
        settings.SWITCH: settings.switched_off() and "triton_winfix is off, and repairs nothing.",
        settings.DISABLE: bool(settings.disabled_patches() - {SPEED}) and "these patches are off.",
        settings.STRICT: settings.strict() and "triton_winfix raises an error where it would use something else.",
        "TRITON_INTERPRET": is_interpreted and "kernels run slowly in Python, and not on the GPU.",
    }
    names = [name for name, effect in effects.items() if effect]
    if not names:
        return None
    evidence = tuple(f"{name}={os.environ[name]}: {effects[name]}" for name in names)
    if pc.probe("triton").failures and not probing.run(["triton"], pc.backend, names)["triton"].failures:
        return Finding(f"Triton fails with your {' and '.join(names)}, and works without.", unset(*names), evidence)
    return warning(f"You have set {' and '.join(names)}.", unset(*names), *evidence)


@check("security.smart-app-control")
def smart_app_control(pc: Pc) -> Finding | None:
    """Report whether Smart App Control is on. It blocks unsigned files, such as Triton's and many of torch's."""
    if not settings.WINDOWS:
        return None
    on, evaluating, state = 1, 2, windows_settings.smart_app_control()
    if state == on:
        cause = "Smart App Control is on. It can block torch's DLLs, and each helper that Triton builds."
        return warning(cause, builds.refused("", APPLICATION_CONTROL).how_to_fix, "It shows as WinError 4551.")
    if state == evaluating:
        return ok("Smart App Control blocks nothing now, but Windows may turn it on.")
    return ok("Smart App Control is off.")


def unset(*names: str) -> Fix:
    """Return the fix that removes these variables from this shell, and from Windows' settings if they are there."""
    if not settings.WINDOWS:
        return Fix.by(command("unset", *names))
    here = tuple(command("set", f"{name}=") for name in names)
    keys = [(key, name) for name in names for key in windows_settings.keys_that_set(name)]
    if not keys:
        return Fix.by(*here)
    advice = "New windows keep the old value until you sign out of Windows and sign in again."
    if any(key.startswith("HKLM") for key, _ in keys):
        advice += " To change HKLM, the doctor needs an administrator's prompt."
    return Fix.by_moving(Aside(variables=tuple(keys), then=here)).after(advice)
