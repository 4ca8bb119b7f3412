"""A compiler counts only if what it built loads."""

from __future__ import annotations

import _ctypes
import ctypes
import os
import sys

from ..fs import files
from ..fs.paths import extended


def load_failure(path: str) -> str | None:
    """Why the library at `path` does not load. It is unloaded again, so that its folder can be deleted."""
    try:
        with files.open_file(path, "rb"):  # keeps a scanner from holding it meanwhile
            library = ctypes.CDLL(extended(os.path.abspath(path)))
    except OSError as error:
        return str(error)
    if sys.platform == "win32":
        _ctypes.FreeLibrary(library._handle)
    else:
        _ctypes.dlclose(library._handle)
    return None
