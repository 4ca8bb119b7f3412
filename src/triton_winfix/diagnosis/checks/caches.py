"""Checks the cache folders, and what is in them."""

from __future__ import annotations

import ctypes
import itertools
import os
import re
import shutil
import sys
from dataclasses import replace

from ... import settings
from ...cache import inventory, places, upkeep
from ...enabling import cache_folder
from ...fs import files, paths
from ...logs import attempting
from ...shell import command, our_command
from .. import windows_settings
from ..finding import Finding, Fix, Offer, ok, warning
from .catalogue import check
from .pc import Pc

_LOW_SPACE, _LARGE = 500e6, 10e9
_MOST_ENTRIES, _MOST_FOLDERS = 500, 20_000  # that are searched for damage, and that are measured
_SYNCED = re.compile(r"[\\/](OneDrive[^\\/]*|Dropbox[^\\/]*|Google Drive|My Drive|iCloudDrive)[\\/]", re.IGNORECASE)


def _root() -> str:
    return os.path.abspath(places.triton_root())


def _nearest_that_exists(path: str) -> str:
    while not os.path.exists(paths.extended(path)) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def _left_to(patch: str, found: Finding) -> Finding:
    """Return `found`, with a sentence that names the patch for this fault. No probe may touch the user's cache."""
    if patch in settings.disabled_patches():
        return replace(
            found, cause=f"{found.cause} The patch {patch} is made for this, but {settings.DISABLE} turns it off."
        )
    cause = f"{found.cause} Our patch {patch} is made for this, but was not tried on it."
    return replace(found, cause=cause, is_repaired=True)


@check("cache.setting", is_quick=False)
def setting(pc: Pc) -> Finding | None:
    caches = {"TRITON_CACHE_DIR": _root(), "TRITON_HOME": _root(), "TORCHINDUCTOR_CACHE_DIR": places.inductor_root()}
    for variable, cache in caches.items() if settings.WINDOWS else ():
        typed = os.environ.get(variable, "")
        if typed and not paths.is_well_formed(typed):
            why = "is not a valid path"
        elif pc.triton and pc.triton >= (3, 5) and not typed.isascii():
            why = "is not ASCII, which Triton 3.5 and later misread"
        else:
            continue
        return _left_to(
            "folder-settings", warning(f"{variable} {why}.", None, f"{variable}={typed}", f"Cache in use: {cache}")
        )
    return None


@check("cache.writable", is_quick=False)
def writable(pc: Pc) -> Finding:
    root, existing = _root(), _nearest_that_exists(_root())
    probe = os.path.join(existing, f"{files.TEMP_PREFIX}doctor{os.getpid()}")
    try:
        if not os.path.isdir(paths.extended(existing)):
            raise NotADirectoryError(f"{existing} is not a folder")
        if existing == root:
            files.write_atomic(probe, b"probe")
        else:  # at the top of a drive, users may make folders but no files
            os.mkdir(paths.extended(probe))
    except (OSError, ValueError) as error:
        evidence = str(error), f"Fallback: {places.fallback_root(root)}"
        return _left_to("cache-root", warning(f"The cache {root} cannot be written.", _move_cache(), *evidence))
    (files.remove if existing == root else files.remove_tree)(probe)
    return ok(f"Cache: {root}")


@check("cache.space", is_quick=False)
def space(pc: Pc) -> Finding | None:
    existing = _nearest_that_exists(_root())
    if not os.path.isdir(existing) or (free := shutil.disk_usage(existing).free) >= _LOW_SPACE:
        return None
    fix = replace(Fix.by_doctor("", "--fix"), offer=Offer("Remove cache entries not used for 7 days", _prune))
    return warning(f"Only {free / 1e6:.0f} MB is free for the cache.", fix, _root())


@check("cache.path-length", is_quick=False)
def path_length(pc: Pc) -> Finding | None:
    # A key, a temp folder and a typical fused kernel's name take 160 characters.
    if not settings.WINDOWS or len(_root()) <= 100 or windows_settings.long_paths_enabled():
        return None
    cause = f"The cache's path has {len(_root())} characters, so its files may pass Windows' limit of 260."
    return _left_to("cache-files", warning(cause, _move_cache(), _root()))


@check("cache.location", is_quick=False)
def location(pc: Pc) -> Finding | None:
    if not (_SYNCED.search(_root() + os.sep) or _is_remote(_root())):
        return None
    return warning("The cache is in a synced or network folder, where files are held and slow.", _move_cache(), _root())


@check("cache.damage", is_quick=False)
def damage(pc: Pc) -> Finding:
    every = (
        (place, each) for place in inventory.all_places() for each in inventory.scan(place) if not each.is_leftover
    )
    entries = list(itertools.islice(every, _MOST_ENTRIES))
    damaged = list(filter(None, itertools.starmap(upkeep.damage_in, entries)))
    if not damaged:
        return ok(
            f"No damage in {'the first' if len(entries) == _MOST_ENTRIES else 'the'} {len(entries)} cache entries."
        )
    fix = replace(Fix.by_doctor("", "--fix"), offer=Offer("Remove the damaged cache entries", _remove_damage))
    return _left_to(
        "cache-files", warning(f"{len(damaged)} of {len(entries)} cache entries are damaged.", fix, *damaged[:5])
    )


@check("cache.torch-compile", is_quick=False)
def of_torch_compile(pc: Pc) -> Finding | None:
    """Return the place and size of torch.compile's cache, as a warning if it is large or a clean-up may take it."""
    if not pc.torch:
        return None
    root = places.inductor_root()
    size, is_whole = _size_of(root)
    summary = f"torch.compile's cache has {'' if is_whole else 'at least '}{size / 1e6:,.0f} MB in {root}."
    if size > _LARGE:
        fix = Fix("Remove what you have not used for longest.", (our_command("cache", "prune", "--max-size", "5GB"),))
        return warning(f"{summary} That is a lot.", fix)
    if not places.is_temporary(root):
        return ok(summary)
    summary += " That is a temporary folder, and after a clean-up everything compiles again."
    if cache_folder.is_on_offer():
        fix = Fix.by_setup("Our setup gives it a lasting folder.")
    else:
        fix = Fix("Set TORCHINDUCTOR_CACHE_DIR to another folder.")
    return Finding(summary, fix, status="warn" if size and settings.WINDOWS else "ok")


def _size_of(root: str) -> tuple[int, bool]:
    """Return the bytes under `root`, and whether they were all counted."""
    size, folders = 0, [paths.extended(root)]
    for folder in itertools.islice(folders, _MOST_FOLDERS):
        with attempting("measure the cache", OSError, ValueError), os.scandir(folder) as listing:
            for child in listing:
                info = child.stat(follow_symlinks=False)
                if not child.is_dir(follow_symlinks=False):
                    size += info.st_size
                elif not files.is_link(info):
                    folders.append(child.path)
    return size, len(folders) <= _MOST_FOLDERS


def _remove_damage() -> None:
    for entry, _ in upkeep.find_damage(lambda _: None):
        upkeep.Removal().remove_damaged(entry)


def _prune() -> None:
    upkeep.prune(upkeep.Removal(), lambda _: None, max_size=None, older_than=7 * 86400)


def _move_cache() -> Fix:
    if settings.WINDOWS:
        folder = os.path.join(os.environ.get("LOCALAPPDATA", "C:\\"), "triton")
        return Fix.by(command("setx", "TRITON_CACHE_DIR", folder))
    return Fix.by(command("export", f"TRITON_CACHE_DIR={os.path.expanduser('~/.cache/triton')}"))


def _is_remote(root: str) -> bool:
    if sys.platform != "win32":
        return False
    drive, drive_remote = os.path.splitdrive(paths.plain(root))[0], 4
    return drive.startswith("\\\\") or bool(ctypes.WinDLL("kernel32").GetDriveTypeW(drive + "\\") == drive_remote)
