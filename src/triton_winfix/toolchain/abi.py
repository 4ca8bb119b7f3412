"""Tells whether a built helper fits the running Python."""

from __future__ import annotations

import ctypes
import re
import sys
import sysconfig

from .. import settings
from ..fs import pe
from . import headers

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
LIBRARY = f"python{sys.version_info[0]}{sys.version_info[1]}{'t' if FREE_THREADED else ''}"
ANY_PYTHON = "any Python may have built it"
_STABLE_LIBRARY = "python3t" if FREE_THREADED else "python3"
_MACHINE = 0xAA64 if sysconfig.get_platform() == "win-arm64" else 0x8664


def python_imports(library: bytes) -> dict[str, list[str]]:
    """Return the names that `library` imports from each DLL of Python's."""
    return {dll: names for dll, names in pe.Image(library).imports().items() if re.match(r"python3\d*t?\.dll", dll)}


def misfit(library: bytes, source: bytes) -> str | None:
    """Return why `library` cannot have been built for this Python, going by its imports, or None.

    Such a library may load all the same.
    """
    if not settings.WINDOWS:
        return None
    try:
        if pe.Image(library).machine != _MACHINE:
            return "it is built for another CPU"
        imports = python_imports(library)
    except ValueError as error:
        return f"it is damaged: {error}"
    if others := imports.keys() - {f"{LIBRARY}.dll", f"{_STABLE_LIBRARY}.dll"}:
        return f"it is linked to {min(others)}"
    names = {name for names in imports.values() for name in names}
    if missing := sorted(name for name in names if not hasattr(ctypes.pythonapi, name)):
        return f"it needs {missing[0]}, which Python {headers.VERSION} does not have"
    if sys.version_info < (3, 13) and "PyArg_ParseTuple" in names and re.search(rb'"\w*[szy]#\w*"', source):
        return "it was built from the headers of Python 3.13 or later"
    return None


def doubt_of_name(source: bytes) -> str | None:
    """Return why not to trust a cached helper whose file name has no Python version, as up to Triton 3.3.

    Return None if any Python's build of `source` would do.
    """
    return ANY_PYTHON if FREE_THREADED or b"Py_LIMITED_API" not in source else None


def doubt_of_headers(source: bytes, include_dirs: list[str]) -> str | None:
    """Return why not to trust a build of `source` with the headers that Triton finds, or None if they are right."""
    are_anothers = headers.other_version_in([*include_dirs, headers.used_by_triton()])
    return headers.problem(include_dirs) if are_anothers and b"Python.h" in source else None


def dll_path() -> str:
    """Return the path of the running interpreter's DLL."""
    import _winapi

    return _winapi.GetModuleFileName(sys.dllhandle)
