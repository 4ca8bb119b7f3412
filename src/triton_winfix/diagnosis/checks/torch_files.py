"""Checks for files of another torch that were left in this one's folder, where torch imports them."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from ...logs import attempting
from .. import damage, installed
from ..error import Error
from ..finding import Aside, Finding, Fix
from ..tried import COMPILE
from .catalogue import check
from .pc import Outcome, Pc

# torch's `import_submodule` imports every .py file in these whose name does not begin with an underscore.
_IMPORTED_WHOLE = ("torch/_inductor/kernel", "torch/_dynamo/backends")


@check("files.torch-strays")
def strays(pc: Pc, error: Error | None = None) -> Finding | None:
    """Return a finding that names each file or folder of another torch that this torch would import.

    A failed import is put down to them only if its traceback or its text names one.
    """
    torch = _own_distribution()
    names = _stray_modules(torch) if torch else []
    if error and error.type.endswith(("ImportError", "ModuleNotFoundError")):
        shown = "\n".join((*error.frames, error.message)).replace("\\", "/")
        names = names if any(name in shown for name in names) else []
    found = _finding(torch, names) if torch else None
    return found and found.as_warning(pc.outcome(COMPILE) is not Outcome.FAILED)


def stray_library(path: str) -> Finding | None:
    """Return a finding if the DLL `path` lies in torch/lib, where torch loads every DLL, and is not this torch's.

    Ask only about one that fails to load. People also put DLLs there on purpose.
    """
    torch, name = _own_distribution(), f"torch/lib/{os.path.basename(path)}"
    if not torch or Path(path) != Path(_path(torch, name)):
        return None
    own = [each.path.lower() for each in damage.record_in(torch) if each.path.startswith("torch/lib/")]
    return _finding(torch, [name]) if own and name.lower() not in own else None


def _own_distribution() -> metadata.Distribution | None:
    """Return the distribution whose RECORD describes the torch that would be imported, or None if none does.

    By the RECORD of another version, torch's own files would look like strays.
    """
    spec = installed.spec("torch")
    if not (spec and spec.origin):
        return None
    for each in metadata.distributions(name="torch", path=[str(Path(spec.origin).parents[1])]):
        if damage.is_as_recorded(each, "torch/version.py"):
            return each
    return None


def _stray_modules(torch: metadata.Distribution) -> list[str]:
    """Return the paths, from site-packages, of the modules that torch would import and its RECORD does not list."""
    recorded = {each.path for each in damage.record_in(torch) if each.path.startswith("torch/")}
    folders = {posixpath.dirname(path) for path in recorded if path.endswith(".py")}
    return sorted(name for folder in folders for name in _strays_of_folder(torch, folder, recorded))


def _strays_of_folder(torch: metadata.Distribution, folder: str, recorded: set[str]) -> Iterator[str]:
    with attempting(f"list {folder}", OSError):
        for name in os.listdir(_path(torch, folder)):
            path = f"{folder}/{name}"
            if path in recorded or f"{path}/__init__.py" in recorded:
                continue
            is_imported = folder in _IMPORTED_WHOLE and name.endswith(".py") and not name.startswith("_")
            shadows_a_module = f"{path}.py" in recorded and os.path.isfile(_path(torch, f"{path}/__init__.py"))
            if is_imported or shadows_a_module:
                yield path


def _finding(torch: metadata.Distribution, names: list[str]) -> Finding | None:
    """Return the finding for those of `names` that no other package has installed on purpose."""
    owners = {name: _owner(torch, name) for name in names}
    paths = tuple(_path(torch, name) for name, owner in owners.items() if owner in (None, "torch"))
    if not paths:
        return None
    cause = (
        f"torch {torch.version} loads {' and '.join(paths)}, which it did not install. "
        "Most likely that is left over from another torch."
    )
    if "torch" in owners.values():
        advice = "Two torches are recorded as installed. Uninstall torch twice, and then install the build you want."
        return Finding(cause, Fix(advice))
    return Finding(cause, Fix.by_moving(Aside(paths=paths)).after("A reinstall does not remove it."))


def _owner(torch: metadata.Distribution, name: str) -> str | None:
    """Return the distribution beside `torch` whose RECORD lists the file `name`, or the package of that name."""
    for each in metadata.distributions(path=[_path(torch, "")]):
        record = f"\n{each.read_text('RECORD')}"
        if f"\n{name}," in record or f"\n{name}/__init__.py," in record:
            return each.name
    return None


def _path(torch: metadata.Distribution, name: str) -> str:
    return os.path.abspath(str(torch.locate_file(name)))
