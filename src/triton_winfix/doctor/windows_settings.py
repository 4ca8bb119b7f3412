"""What the doctor reads in Windows' registry."""

from __future__ import annotations

import sys
from typing import Any

from ..logs import attempting
from ..shell import command

FILE_SYSTEM = r"HKLM\SYSTEM\CurrentControlSet\Control\FileSystem"
ENABLE_LONG_PATHS = command("reg", "add", FILE_SYSTEM, "/v", "LongPathsEnabled", "/t", "REG_DWORD", "/d", "1", "/f")
_ENVIRONMENTS = (r"HKCU\Environment", r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment")
_DISPLAY_CLASS = r"HKLM\SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"


def long_paths_enabled() -> bool:
    return bool(_value(FILE_SYSTEM, "LongPathsEnabled"))


def smart_app_control() -> int | None:
    state: int | None = _value(r"HKLM\SYSTEM\CurrentControlSet\Control\CI\Policy", "VerifiedAndReputablePolicyState")
    return state


def display_adapters() -> list[str]:
    return [str(name) for index in range(16) if (name := _value(rf"{_DISPLAY_CLASS}\{index:04}", "DriverDesc"))]


def keys_that_set(variable: str) -> list[str]:
    """Where an environment variable is set for good: for this user, or for the machine."""
    return [key for key in _ENVIRONMENTS if _value(key, variable) is not None]


def _value(path: str, name: str) -> Any:
    if sys.platform == "win32":
        import winreg

        hive = winreg.HKEY_CURRENT_USER if path.startswith("HKCU") else winreg.HKEY_LOCAL_MACHINE
        with attempting(f"read {name} in {path}", OSError), winreg.OpenKey(hive, path.partition("\\")[2]) as key:
            return winreg.QueryValueEx(key, name)[0]
    return None
