"""Reads and changes Windows' registry for the checks and for `doctor --fix`."""

from __future__ import annotations

import itertools
import ntpath
import os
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
    """Return the registry keys, of this user or of the machine, that give an environment variable its present value."""
    stored = {key: value for key in _ENVIRONMENTS if isinstance(value := _value(key, variable), str)}
    return [key for key, value in stored.items() if os.environ.get(variable) in (value, ntpath.expandvars(value))]


def rename_variable(path: str, name: str) -> str:
    """Give the variable `name` in the key `path` a name that nothing reads, and return that name."""
    import winreg

    names = (f"MOVED_ASIDE_{number}_{name}" for number in itertools.count(1))
    new = next(each for each in names if _value(path, each) is None)
    with _open(path, winreg.KEY_QUERY_VALUE | winreg.KEY_SET_VALUE) as key:
        value, kind = winreg.QueryValueEx(key, name)
        winreg.SetValueEx(key, new, 0, kind, value)
        winreg.DeleteValue(key, name)
    return new


def _value(path: str, name: str) -> Any:
    if sys.platform == "win32":
        import winreg

        with attempting(f"read {name} in {path}", OSError), _open(path, winreg.KEY_READ) as key:
            return winreg.QueryValueEx(key, name)[0]
    return None


def _open(path: str, access: int) -> Any:
    import winreg

    hive = winreg.HKEY_CURRENT_USER if path.startswith("HKCU") else winreg.HKEY_LOCAL_MACHINE
    return winreg.OpenKey(hive, path.partition("\\")[2], access=access)
