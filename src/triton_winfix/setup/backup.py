"""A copy of the installed Triton, kept in site-packages while an installer replaces it.

The folder holds the copied folders, and `names.json`: {"version": 1, "names": [each folder that was there]}. It gets
its name only when it is whole. While it has that name, the install has not been seen to succeed.
"""

from __future__ import annotations

import importlib
import json
import os
import shutil
import sysconfig
from pathlib import Path

from .. import settings
from ..fs import files, paths
from ..fs.retry import retry

_WHOLE, _PARTIAL, _NAMES = "triton-winfix.backup", "triton-winfix.backup-partial", "names.json"
# pip moves what it uninstalls to a name that begins with ~.
_PATTERNS = ("triton", "triton_windows-*.dist-info", "~riton", "~riton_windows-*.dist-info")


def site() -> Path:
    return Path(sysconfig.get_path("platlib"))


def is_pending() -> bool:
    return (site() / _WHOLE).is_dir()


def make() -> None:
    partial = site() / _PARTIAL
    files.remove_tree(str(partial))
    try:
        partial.mkdir()
        names = _names()
        for name in names:
            shutil.copytree(_long(site() / name), _long(partial / name), symlinks=True)
        (partial / _NAMES).write_text(json.dumps({"version": 1, "names": names}))
        _rename(partial, site() / _WHOLE)
    finally:
        files.remove_tree(str(partial))


def restore() -> None:
    """It only deletes and renames, so it works on a full disk. If it is cut short, it can be run again."""
    whole = site() / _WHOLE
    names = json.loads((whole / _NAMES).read_text())["names"]
    for name in _names():
        is_restored = name in names and not (whole / name).exists()
        if not is_restored and not files.remove_tree(str(site() / name)):
            raise OSError(f"{site() / name} cannot be removed. Close every program that uses Triton.")
    for name in names:
        if (whole / name).exists():
            _rename(whole / name, site() / name)
    discard()
    importlib.invalidate_caches()


def discard() -> None:
    files.remove_tree(str(site() / _PARTIAL))
    _rename(site() / _WHOLE, site() / _PARTIAL)
    files.remove_tree(str(site() / _PARTIAL))


def _names() -> list[str]:
    return sorted(path.name for pattern in _PATTERNS for path in site().glob(pattern) if path.is_dir())


def _rename(old: Path, new: Path) -> None:
    retry(lambda: os.rename(old, new), str(old))


def _long(folder: Path) -> str:
    """The files in the copy have longer paths than their originals, and may pass 260 characters."""
    return paths.prefixed(str(folder)) if settings.WINDOWS else str(folder)
