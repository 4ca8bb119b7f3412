"""Why a DLL does not load: follows its imports in Windows' search order, without loading anything."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from ..shell import command
from ..toolchain import versions
from . import acl, image, search

# Since 14.40 its std::mutex differs, and programs built for that crash in an older one. 14.42 is known to be enough.
GOOD_RUNTIME = (14, 42)
_RUNTIME = ("msvcp140", "vcruntime140", "vcomp140", "concrt140")
_INSTALL_RUNTIME = "winget install --force Microsoft.VCRedist.2015+.x64"
_MOST_LIBRARIES = 2000


class Fault(NamedTuple):
    kind: str  # absent, architecture, damaged, entry-point, old-runtime or no-execute
    text: str
    remedy: str | None


def first_fault(path: str, extra_folders: Sequence[str] = (), seen: set[str] | None = None) -> Fault | None:
    """`extra_folders` are those that its loader adds with os.add_dll_directory. DLLs in `seen` are not read again."""
    path = os.path.abspath(path)
    if not os.path.isfile(path):
        return Fault("absent", f"{path} does not exist.", _restore(path))
    seen = set() if seen is None else seen
    folders = search.folders(os.path.dirname(path), extra_folders)
    queue = deque([path])
    while queue and len(seen) < _MOST_LIBRARIES:
        current = queue.popleft()
        if os.path.normcase(current) in seen:
            continue
        seen.add(os.path.normcase(current))
        if fault := _own_fault(current):
            return fault
        for name, functions in image.read(current).imports.items():
            if search.is_api_set(name):
                continue
            if not (found := search.find(name, folders)):
                return _absent(name, current)
            if fault := _own_fault(found) or _too_old(found, current) or _lacks(found, functions, current):
                return fault
            if not (search.is_in_system(found) or search.loaded(name)):
                queue.append(found)
    return None


def _own_fault(path: str) -> Fault | None:
    if not acl.may_execute(path):
        remedy = command("icacls", path, "/reset") + "\n" + command("icacls", path, "/grant", "*S-1-5-32-545:(RX)")
        return Fault("no-execute", f"The ACL of {path} does not give you the execute right.", remedy)
    try:
        machine = image.read(path).machine
    except (OSError, ValueError) as error:
        return Fault("damaged", f"{path} is damaged: {error}.", _restore(path))
    if machine != image.THIS_MACHINE:
        return Fault(
            "architecture", f"{path} is built for {machine}, but this Python is {image.THIS_MACHINE}.", _restore(path)
        )
    return None


def _absent(name: str, importer: str) -> Fault:
    text = f"{name}, which {importer} needs, is in none of the folders that Windows searches."
    if name.startswith(_RUNTIME):
        return Fault("absent", f"{text} It is part of the Visual C++ runtime.", _INSTALL_RUNTIME)
    if name in ("nvcuda.dll", "ze_loader.dll"):
        return Fault("absent", f"{text} It comes with the graphics driver: install your card's newest.", None)
    if name.startswith("python3"):
        return Fault("absent", f"{text} That file was built for another Python.", _restore(importer))
    if on_path := search.find(name, os.environ.get("PATH", "").split(os.pathsep)):
        text = f"{text} It is in {os.path.dirname(on_path)}, but Python does not look for DLLs on PATH."
        return Fault("absent", text, command("xcopy", on_path, os.path.dirname(importer)))
    return Fault("absent", text, _restore(importer))


def _too_old(path: str, importer: str) -> Fault | None:
    version = image.read(path).version
    if os.path.basename(path).lower() != "msvcp140.dll" or not version or version[:2] >= GOOD_RUNTIME:
        return None
    if search.is_in_system(path) and version[:2] >= image.read(importer).linker:
        return None
    shadows = "" if search.is_in_system(path) else " It shadows the system's."
    number, needed = (".".join(map(str, each)) for each in (version, GOOD_RUNTIME))
    return Fault(
        "old-runtime", f"{path} is version {number}, too old: {needed} is new enough.{shadows}", _restore(path)
    )


def _lacks(path: str, functions: list[str], importer: str) -> Fault | None:
    exports = image.exports(path)
    if exports is not None and (missing := next((name for name in functions if name not in exports), None)):
        return Fault("entry-point", f"{path} has no entry point {missing}, which {importer} needs.", _restore(path))
    return None


def _restore(path: str) -> str | None:
    if os.path.basename(path).lower().startswith(_RUNTIME):
        rename = command("cmd", "/c", "ren", path, os.path.basename(path) + ".old")
        return _INSTALL_RUNTIME if search.is_in_system(path) else f"{_INSTALL_RUNTIME}\n{rename}"
    packages = {"triton": versions.reinstall_triton, "torch": versions.reinstall_torch}
    return next((packages[part]() for part in reversed(path.lower().split(os.sep)) if part in packages), None)
