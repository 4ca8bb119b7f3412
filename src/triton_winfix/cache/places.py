"""Says where the caches are."""

from __future__ import annotations

import getpass
import hashlib
import os
import pathlib
import re
import shutil
import sys
import tempfile

from ..fs import paths
from ..fs.folders import private_path
from ..logs import attempting, warn_once

LOCKS_FOLDER = ".winfix-locks"
LASTING_FOLDER = "torch"  # in our private folder. Its path is no longer than that of torch's own.


def folder_setting(variable: str) -> str | None:
    """Return the folder that `variable` names. A value that is no path is read as it was meant, with a warning."""
    typed = os.environ.get(variable, "")
    if not typed.strip():
        return None
    if paths.is_well_formed(typed):
        return typed.strip()
    for meant in paths.as_meant(typed):
        if paths.is_well_formed(meant):
            warn_once(f"{variable} is {typed}, which Windows does not accept as a path. Using {meant}.")
            return meant
    return typed


def triton_root(kind: str = "cache") -> str:
    """Return the folder of Triton's cache or dumps. Never remember it: inductor changes it while the program runs."""
    if folder := folder_setting(f"TRITON_{kind.upper()}_DIR"):
        return folder
    return os.path.join(folder_setting("TRITON_HOME") or os.path.expanduser("~"), ".triton", kind)


def inductor_root() -> str:
    if folder := folder_setting("TORCHINDUCTOR_CACHE_DIR"):
        return folder
    lasting = lasting_root() if os.path.exists(lasting_marker()) else None
    return lasting if lasting and has_room_like_temp(lasting) else temporary_root()


def temporary_root() -> str:
    """Return the folder that torch itself gives to inductor."""
    return os.path.join(tempfile.gettempdir(), f"torchinductor_{_user()}")


def lasting_marker() -> str:
    """Return the file by which `setup` chooses `lasting_root`. It holds no path, so this Python may be moved."""
    return os.path.join(sys.prefix, "triton-winfix.lasting-cache")


def lasting_root() -> str | None:
    """Return the folder for inductor that no clean-up empties, or None if its path is harder for tools than torch's.

    Inductor's C++ builds and its launcher can fail on a space, or on a letter that is not ASCII.
    """
    root, parent = private_path(LASTING_FOLDER), os.path.dirname(private_path())
    shortened = root.replace(parent, paths.short_name(parent) or parent)
    plain = [each for each in (root, shortened) if _is_plain(each)]
    return plain[0] if plain else None if _is_plain(temporary_root()) else root


def has_room_like_temp(folder: str) -> bool:
    """Return whether `folder` is on the temporary folder's drive, or has at least as much free space."""
    with attempting(f"measure the drive of {folder}", OSError, StopIteration):
        nearest = next(each for each in pathlib.Path(folder, "file").parents if each.exists())
        drives = nearest, pathlib.Path(tempfile.gettempdir())
        ours, temp = ((os.stat(each).st_dev, shutil.disk_usage(each).free) for each in drives)
        return ours[0] == temp[0] or ours[1] >= temp[1]
    return False


def is_temporary(folder: str) -> bool:
    return pathlib.Path(folder).resolve().is_relative_to(os.path.realpath(tempfile.gettempdir()))


def _is_plain(path: str) -> bool:
    return path.isascii() and " " not in path


def _user() -> str:
    """Return the user's name as torch spells it in a folder's name."""
    with attempting("get the user's name", KeyError, ImportError, OSError):
        return re.sub(r'[\\/:*?"<>|]', "_", getpass.getuser())
    return f"uid_{os.getuid()}" if hasattr(os, "getuid") else "unknown_user"


def checked_root() -> str:
    """Return the folder of the bounds checker's builds."""
    return private_path("checked")


def fallback_root(root: str) -> str:
    """Return the private cache that serves when `root` cannot be written. Each root has its own."""
    name = os.path.normcase(os.path.abspath(paths.plain(root)))
    return private_path("fallback", hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12])


def fallback_folder(entry_folder: str) -> str:
    root, key = os.path.split(entry_folder)
    return paths.extended(os.path.join(fallback_root(root), key))


def is_in_fallback(entry_folder: str) -> bool:
    return paths.plain(entry_folder).startswith(os.path.join(private_path("fallback"), ""))


def lock_path(entry_folder: str) -> str:
    # Not inside the entry, which inductor bundles whole, and not `<key>.lock`, which is inductor's own.
    root, key = os.path.split(entry_folder)
    return os.path.join(root, LOCKS_FOLDER, key)
