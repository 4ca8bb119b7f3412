"""What the doctor reads in Windows' registry."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

FILE_SYSTEM = r"SYSTEM\CurrentControlSet\Control\FileSystem"
ENABLE_LONG_PATHS = rf"reg add HKLM\{FILE_SYSTEM} /v LongPathsEnabled /t REG_DWORD /d 1 /f"
_DISPLAY_CLASS = r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"


def long_paths_enabled() -> bool:
    return bool(_value(FILE_SYSTEM, "LongPathsEnabled"))


def display_adapters() -> list[str]:
    return [str(name) for index in range(16) if (name := _value(rf"{_DISPLAY_CLASS}\{index:04}", "DriverDesc"))]


def _value(path: str, name: str) -> Any:
    if sys.platform == "win32":
        import winreg

        with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            return winreg.QueryValueEx(key, name)[0]
    return None
