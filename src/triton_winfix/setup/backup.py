"""Keeps a copy of some packages in site-packages while an installer replaces them.

The folder holds the copied folders, their programs in `scripts.winfix`, and `names.json`: {"version": 2, "names": [each
folder that was there], "parts", "expected", "is_kept"}. Version 1 has only the names, and is of Triton alone. While it
is there, the change has not been seen to succeed. Nothing in it is deleted before the user's own files have been kept.

While the copy is being made or removed, `names.json` has the name `incomplete`, and the folder counts as absent. The
folder itself is never renamed, since Windows refuses that as long as any program has a file in it open.
"""

from __future__ import annotations

import glob
import importlib
import json
import os
import shutil
import sysconfig
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from .. import settings
from ..diagnosis import damage, installed, tried
from ..diagnosis.checks.pc import Outcome
from ..doctor import moving
from ..fs import files, paths
from ..fs.retry import retry
from ..logs import attempting
from . import own_files

TRITON, NAME_TRITON, SAGE, TORCH = "triton", "the name triton", "sageattention", "torch"
_FOLDERS = {
    TRITON: ("triton", "triton_windows-*.dist-info"),
    NAME_TRITON: ("triton-*.dist-info",),  # our alias, or the record of a wheel that has that name
    SAGE: ("sageattention", "sageattention-*-info"),
    TORCH: (
        "torch",
        "torch-*.dist-info",
        "torchvision-*.dist-info",
        "torchaudio-*.dist-info",
    ),
}
_TRIALS = {TRITON: tried.TRITON, SAGE: tried.SAGE}
_NAMES, _SCRIPTS = "names.json", "scripts.winfix"


class Contents(NamedTuple):
    """What a copy holds, and what it is for."""

    names: Sequence[str]
    parts: Sequence[str]
    expected: dict[str, int]  # the least outcome of each trial with which the change may stay
    is_kept: bool  # it may be the user's own build, so it is never deleted


def site() -> Path:
    return installed.backup_folder().parent


def exists() -> bool:
    return installed.has_a_backup()


def make(parts: Sequence[str], expected: dict[str, int], *, is_kept: bool = False) -> None:
    remove_remains()
    folder, made = installed.backup_folder(), Contents(folders_of(parts), parts, expected, is_kept)
    try:
        if folder.exists():
            raise PermissionError(f"Another program, such as an antivirus, holds a file in {folder}. Try again later.")
        folder.mkdir()
        (folder / installed.NO_BACKUP).write_text(json.dumps({"version": 2, **made._asdict()}))
        for name in made.names:
            _copy(site() / name, folder / name, partial(shutil.copy2, follow_symlinks=False))
        for script in filter(Path.is_file, _scripts_of(made.names)):
            (folder / _SCRIPTS).mkdir(exist_ok=True)
            _copy(script, folder / _SCRIPTS / script.name, shutil.copy2)
        _rename(folder / installed.NO_BACKUP, folder / _NAMES)
    finally:
        remove_remains()


def contents() -> Contents:
    """Return what `names.json` says, or if that is damaged, what the copy's folders show."""
    copy = installed.backup_folder()
    with attempting(f"read {copy / _NAMES}", FileNotFoundError, ValueError, KeyError, TypeError):
        found = json.loads((copy / _NAMES).read_text())
        if found["version"] == 1:
            return Contents(found["names"], [TRITON], {}, is_kept=False)
        return Contents(found["names"], found["parts"], found["expected"], found["is_kept"])
    parts = [part for part in _FOLDERS if folders_of([part], copy)]
    expected = {_TRIALS[part]: int(Outcome.IN_PART) for part in parts if part in _TRIALS}
    return Contents(folders_of(parts, copy), parts, expected, is_kept=True)


def holds(distribution: str) -> bool:
    """Return whether the copy is of the very files that this installed distribution has."""
    found = installed.distribution(distribution)
    records = [path.read_text("utf-8") for path in installed.backup_folder().glob("*.dist-info/RECORD")]
    return bool(found and found.read_text("RECORD") in records)


def restore() -> None:
    """Put the copy back in the place of whatever is there now.

    It only renames whole folders, so it works on a full disk. If it is cut short, it can be run again.
    """
    copy, saved = installed.backup_folder(), contents()
    for name in _in_the_way(saved):
        take_out(name)
    for name in saved.names:
        if (copy / name).exists():
            _rename(copy / name, site() / name)
    for script in _scripts_of(saved.names):
        if (copy / _SCRIPTS / script.name).exists():
            retry(partial(os.replace, copy / _SCRIPTS / script.name, script), str(script))
    _discard()


def keep_later_work() -> Path | None:
    """Save the files that the user has added since the backup, which `restore` would delete, and return where."""
    root, staying = (Path(_long(each)) for each in (site(), installed.backup_folder()))
    return _keep(root, own_files.unrecorded_in(root, _in_the_way(contents()), staying))


def take_out(name: str) -> None:
    """Remove a folder from site-packages in one step. It is deleted with the copy."""
    removed = installed.backup_folder() / "removed"
    removed.mkdir(exist_ok=True)
    _rename(site() / name, removed / os.urandom(4).hex())


def release() -> Path | None:
    """Delete the copy, since the change stays. Return where the user's own files from it lie now, if it had any."""
    saved, (root, staying) = contents(), (Path(_long(each)) for each in (installed.backup_folder(), site()))
    if saved.is_kept:
        kept = _keep(root, own_files.everything_in(root, saved.names))
    else:
        kept = _keep(root, own_files.unrecorded_in(root, saved.names, staying))
    _discard()
    return kept


def remove_remains() -> None:
    """Remove what is left of a copy that was being made or deleted."""
    folder = installed.backup_folder()
    files.remove_tree(f"{folder}-partial")  # up to 0.3.0, that was its name
    if folder.is_dir() and not exists():
        is_emptied = [files.remove_tree(str(each)) for each in folder.iterdir() if each.name != installed.NO_BACKUP]
        if all(is_emptied):  # the mark goes last
            files.remove_tree(str(folder))


def is_site_writable() -> bool:
    with attempting(f"write in {site()}", OSError):
        os.mkdir(probe := files.temp_beside(str(installed.backup_folder())))
        files.remove_tree(probe)
        return True
    return False


def folders_of(parts: Sequence[str], root: Path | None = None) -> list[str]:
    """Return the folders of these parts in `root`, or else in site-packages."""
    root, patterns = root or site(), [each for part in parts for each in _FOLDERS[part]]
    if TORCH in parts:  # its records list further folders, such as functorch and torchgen
        records = (path for each in _FOLDERS[TORCH] for path in root.glob(each))
        tops = {path.parts[0] for record in records for path in _listed_by(record)}
        patterns += map(glob.escape, tops - {"..", "__pycache__"})
    return _matching(patterns, root)


def _matching(patterns: Iterable[str], root: Path) -> list[str]:
    """Return the folders in `root` that have these names. pip gives what it uninstalls a name with ~."""
    found = (path for each in patterns for name in (each, f"~{each[1:]}") for path in root.glob(name))
    return sorted({path.name for path in found if path.is_dir()})


def _listed_by(folder: Path) -> list[Path]:
    """Return the paths, from site-packages, in the RECORD that `folder` holds."""
    with attempting(f"read the RECORD in {folder}", Exception):
        found = (Path(each.path) for each in damage.record_in(metadata.Distribution.at(folder)))
        return [each for each in found if each.parts and not each.anchor]
    return []


def _scripts_of(names: Iterable[str]) -> list[Path]:
    """Return the programs, such as torchrun.exe, that the records among these folders list outside site-packages."""
    listed = (path for name in names for path in _listed_by(site() / name) if path.parts[0] == "..")
    found = (Path(os.path.normpath(site() / path)) for path in listed)
    return [each for each in found if each.parent == Path(sysconfig.get_path("scripts"))]


def _in_the_way(saved: Contents) -> list[str]:
    """Return the folders in site-packages that the copy would replace, without those that are back already."""
    copy = installed.backup_folder()
    # Half-way through an install, no record may list a folder that the copy has.
    present = sorted({*folders_of(saved.parts), *_matching(map(glob.escape, saved.names), site())})
    return [name for name in present if name not in saved.names or (copy / name).exists()]


def _keep(root: Path, own: Iterable[Path]) -> Path | None:
    """Put these files of `root` in a new folder, and return it, or None if there are none."""
    kept = moving.new_place_for([installed.backup_folder()])[installed.backup_folder()]
    for path in own:
        os.makedirs(_long((kept / path).parent), exist_ok=True)
        _copy(root / path, kept / path, _link)
    return kept if kept.exists() else None


def _discard() -> None:
    (installed.backup_folder() / _NAMES).touch()
    _rename(installed.backup_folder() / _NAMES, installed.backup_folder() / installed.NO_BACKUP)
    remove_remains()


def _copy(source: Path, target: Path, copy_file: Callable[[str, str], object]) -> None:
    """Like `shutil.copytree`, except that it waits for a held file, and raises the first error as it is."""
    if source.is_dir():  # also a link to one, since the installer would write through it
        os.makedirs(_long(target), exist_ok=True)
        for name in os.listdir(_long(source)):
            _copy(Path(_long(source), name), target / name, copy_file)
    else:
        retry(lambda: copy_file(_long(source), _long(target)), paths.plain(str(source)))


def _link(source: str, target: str) -> None:
    """Make a hard link to the file, which needs no room. Not every file system can."""
    with attempting(f"link to {source}", OSError):
        if not os.path.islink(source):
            os.link(source, target)
            return
    shutil.copy2(source, target, follow_symlinks=False)


def _rename(old: Path, new: Path) -> None:
    retry(lambda: os.rename(old, new), str(old))
    importlib.invalidate_caches()


def _long(folder: Path) -> str:
    """Return `folder` in the form that has no limit of 260 characters.

    The copy's paths are longer than the original's.
    """
    return paths.prefixed(paths.plain(str(folder))) if settings.WINDOWS else str(folder)
