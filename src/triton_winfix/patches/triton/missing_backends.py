"""Passes over a backend whose files are gone. Triton imports every backend that it finds, and fails on such a one.

It finds them in the last statement of `triton.backends`, before any function of that module can be wrapped. So when
that statement has failed, it is run again, with a shorter list.
"""

from __future__ import annotations

import os
import sys
from typing import Any

from ...hooking.changes import Changes
from ...logs import warn_once

# Triton's name for each backend, by torch's kind of GPU.
_NAMES = {"cuda": "nvidia", "amd": "amd", "xpu": "intel"}


def at_import(changes: Changes) -> None:
    """Do nothing but give `status()` a label. The import hook calls `catch`, so there is no function to wrap."""
    changes.names.append("the import of triton.backends")


def catch(error: Exception) -> Exception | None:
    """Finish the import of `triton.backends` without the backends that are gone. Return `error` if that cannot help."""
    from ...diagnosis import installed

    module = vars(sys.modules["triton.backends"])
    if not (isinstance(error, ModuleNotFoundError | FileNotFoundError) and _is_from_last_statement(error, module)):
        return error
    gone, backends = _discover_the_rest(module)
    # Without the backend for its GPU, a program that would fall back at the import would fail at its first kernel.
    if not gone or _NAMES[installed.gpu_backend()] not in backends:
        return error
    module["backends"] = backends
    warn_once(f"The files of Triton's backend {' and '.join(gone)} are gone, so it is passed over. That does no harm.")
    return None


def _is_from_last_statement(error: Exception, module: dict[str, Any]) -> bool:
    step = error.__traceback__
    while step and step.tb_frame.f_globals is not module:
        step = step.tb_next
    if not (step and step.tb_next and step.tb_next.tb_frame.f_code.co_name == "_discover_backends"):
        return False
    return step.tb_lineno == max(line or 0 for *_, line in step.tb_frame.f_code.co_lines())


def _discover_the_rest(module: dict[str, Any]) -> tuple[list[str], dict[str, object]]:
    """Return the names of the backends that are gone, and what Triton's own search finds without them."""
    from importlib.metadata import EntryPoints
    from types import FunctionType, SimpleNamespace

    gone: set[str] = set()

    def entry_points(**selection: str) -> EntryPoints:  # from 3.4
        listed = module["entry_points"](group="triton.backends")
        gone.update(each.name for each in listed if not _has_modules(each.value))
        return EntryPoints(each for each in listed if _has_modules(each.value))

    def listdir(root: str) -> list[str]:  # up to 3.3, and with TRITON_BACKENDS_IN_TREE
        names = [name for name in os.listdir(root) if os.path.isdir(os.path.join(root, name)) and name[:2] != "__"]
        gone.update(name for name in names if not _has_modules(f"triton.backends.{name}"))
        return [name for name in names if name not in gone]

    listings = {"entry_points": entry_points, "os": SimpleNamespace(**{**vars(os), "listdir": listdir})}
    backends = FunctionType(module["_discover_backends"].__code__, {**module, **listings})()
    return sorted(gone), backends


def _has_modules(package: str) -> bool:
    from importlib.util import find_spec

    try:
        return all(find_spec(f"{package}.{part}") for part in ("compiler", "driver"))
    except ModuleNotFoundError as error:
        if not f"{package}.".startswith(f"{error.name}."):  # it is there, and lacks something else
            raise
        return False
