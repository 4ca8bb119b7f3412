"""In a uv project, `uv sync` undoes whatever pyproject.toml does not ask for."""

from __future__ import annotations

import sys
from pathlib import Path

from ..diagnosis import cures, installed
from ..diagnosis.finding import Cure, Finding
from ..diagnosis.installed import Release


def file() -> Path | None:
    """The project's pyproject.toml, if this is the environment of one."""
    project = Path(sys.prefix).parent
    return (
        project / "pyproject.toml"
        if (project / "uv.lock").is_file() and (project / "pyproject.toml").is_file()
        else None
    )


def note(triton: Release | None) -> Finding | None:
    pyproject, torch = file(), installed.version("torch")
    if not (pyproject and triton and torch) or b"triton-windows" in pyproject.read_bytes():
        return None
    version = f"=={cures.dotted(triton)}.*"
    lines = (
        "# Among the dependencies of [project]:",
        f'"torch=={installed.parse(torch).base_version}",',
        f"\"triton-windows{version}; sys_platform == 'win32'\",",
        "# In [tool.uv]:",
        f"override-dependencies = [\"triton{version}; sys_platform != 'win32'\"]",
    )
    cause = f"This is a uv project, so `uv sync` undoes what setup installs. Add these lines to {pyproject}:"
    return Finding(cause, Cure("Also add triton-winfix, with `uv add` and its folder."), lines)
