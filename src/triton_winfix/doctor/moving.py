"""Renames the files, packages and variables that are in the way, each within its own folder or registry key."""

from __future__ import annotations

import importlib
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from ..diagnosis import damage, installed, installer, windows_settings
from ..diagnosis.finding import Aside, Finding, Offer
from ..fs.paths import extended
from ..fs.retry import retry
from ..logs import attempting

_ASIDE = "__moved_aside_"


class Moved(NamedTuple):
    """The new place of each path that was moved, and the lines that tell the user."""

    places: dict[Path, Path]
    lines: list[str]


def offer_for(found: Finding, earlier: Iterable[Finding]) -> Offer | None:
    """Return the step that moves what the fix of `found` names, unless an `earlier` one has moved any of it."""
    aside = found.how_to_fix.aside
    moved = {thing for each in earlier if each.how_to_fix.aside for thing in each.how_to_fix.aside.things}
    if not aside or moved.intersection(aside.things):
        return None
    description = f"Move aside {aside}"
    if aside.distributions:
        description += ". Programs that use it stop working until you have run the install that is printed at the end"
    is_shown_to_fail = found.status == "fail" and bool(aside.paths)
    return Offer(description, partial(_carry_out, aside), needs_an_answer=not is_shown_to_fail)


def _carry_out(aside: Aside) -> Moved:
    """Move all of `aside`. If one file cannot be moved, none is."""
    places = move([*map(Path, aside.paths), *_paths_of(aside.distributions)])
    lines = [f"Moved {old} to {new}" for old, new in places.items()]
    importlib.invalidate_caches()
    for key, name in aside.variables:
        lines.append(f"Renamed the variable {name} to {windows_settings.rename_variable(key, name)}, in {key}")
    return Moved(places, lines)


def put_back_the_harmless(places: dict[Path, Path], is_no_worse: Callable[[], bool]) -> list[Path]:
    """Put back each path for which `is_no_worse` holds, and return those. It finds them by bisection."""
    _move_to({new: old for old, new in places.items()})
    if is_no_worse():
        return list(places)
    _move_to(places)
    pairs = list(places.items())
    halves = (pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]) if len(pairs) > 1 else ()
    return [path for half in halves for path in put_back_the_harmless(dict(half), is_no_worse)]


def new_place_for(paths: list[Path]) -> dict[Path, Path]:
    """Return a place for each path in a new folder beside it, whose name Triton's search for backends ignores."""
    names = (f"{_ASIDE}{number}" for number in itertools.count(1))
    folder = next(name for name in names if not any(os.path.lexists(path.with_name(name)) for path in paths))
    return {path: path.with_name(folder) / path.name for path in paths}


def move(paths: list[Path]) -> dict[Path, Path]:
    """Move each path aside, and return where."""
    places = new_place_for(paths)
    _move_to(places)
    return places


def _move_to(places: dict[Path, Path]) -> None:
    """Move each path to its place, or else none. No folder of ours is left empty."""
    moved = {}
    try:
        for path, new in places.items():
            os.makedirs(extended(str(new.parent)), exist_ok=True)
            _rename(path, new)
            moved[path] = new
    except BaseException:
        for old, new in moved.items():
            _rename(new, old)
        raise
    finally:
        for folder in {path.parent for path in (*places, *places.values()) if path.parent.name.startswith(_ASIDE)}:
            with attempting(f"remove {folder}", OSError):
                folder.rmdir()


def _rename(old: Path, new: Path) -> None:
    retry(partial(os.rename, extended(str(old)), extended(str(new))), str(old))


def _paths_of(names: tuple[str, ...]) -> list[Path]:
    """Return the largest files and folders that hold these distributions, and nothing that another one lists."""
    if not names:
        return []
    own = [installed.distribution(name) for name in names]
    records = [damage.record_in(each) for each in own]
    others = (each for each in metadata.distributions() if damage.record_in(each) not in records)
    taken = {path for other in others for steps in _steps_to_files(other) for path in steps}
    paths = set()
    for name, distribution, record in zip(names, own, records, strict=True):
        if not (distribution and record):
            raise FileNotFoundError(
                f"{name} has no RECORD of its files. Uninstall it in the way that you installed it."
            )
        for steps in _steps_to_files(distribution):
            paths.update([path for path in steps if path not in taken][:1])
    return [*sorted(filter(os.path.lexists, paths)), *_conda_records(names)]


def _steps_to_files(distribution: metadata.Distribution) -> Iterator[list[Path]]:
    """Yield the chain of folders from site-packages down to each file of the distribution, ending with the file."""
    site = Path(str(distribution.locate_file("")))
    for file in damage.record_in(distribution):
        path = Path(file.path)
        if not path.anchor and ".." not in path.parts:
            yield [site.joinpath(*path.parts[: depth + 1]) for depth in range(len(path.parts))]


def _conda_records(names: Iterable[str]) -> list[Path]:
    """Return the files in which conda has recorded that these packages are installed."""
    packages = {installer.CONDA_NAMES.get(name, name) for name in names if installed.installer_of(name) == "conda"}
    return [path for path in Path(sys.prefix, "conda-meta").glob("*.json") if path.stem.rsplit("-", 2)[0] in packages]
