"""Compares an installed package's files with its RECORD. Only a difference there leads us to advise a reinstall."""

from __future__ import annotations

import base64
import csv
import hashlib
import os
import re
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from ..fs.files import open_file
from ..fs.paths import extended
from . import fixes, installed
from .finding import Finding

# Distributors strip torch of what only a linker or a type checker reads. torch.compile reads templates and some C++.
_LOADED_OF_TORCH = re.compile(
    r"torch/(lib/|_inductor/|_C).*\.(py|pyd|dll|so[.\d]*|jinja)|torch/_inductor/codegen/.*\.(h|cpp)"
)
# Triton builds as it runs, so it needs its headers, import libraries and programs. It never opens these.
_UNUSED_OF_TRITON = re.compile(r".*\.(pyi|pyc|pdb|md|rst|txt|typed)|triton/include/.*|triton/backends/.*\.a")
_TEXT_FILES = (".py", ".c", ".cc", ".cpp", ".h", ".hpp", ".inc", ".def", ".json", ".jinja")
# This wheel was published with a file that differs from its own RECORD.
_WRONG_IN_RECORD = {("3.1.0.post17", "triton/backends/nvidia/driver.c")}


class Recorded(NamedTuple):
    """One row of a RECORD."""

    path: str  # from site-packages, with forward slashes
    digest: str
    size: str


class Comparison(NamedTuple):
    """The number of files that were compared with a RECORD, and the differences that were found."""

    files: int
    differences: dict[str, str]  # by path

    @property
    def is_only_edited(self) -> bool:
        """Return whether every difference, if there is any, is a changed text file. People edit those on purpose."""
        return all(path.endswith(_TEXT_FILES) and how == "differs" for path, how in self.differences.items())

    @property
    def is_only_python(self) -> bool:
        return self.is_only_edited and all(path.endswith(".py") for path in self.differences)


def record_in(distribution: metadata.Distribution | None) -> list[Recorded]:
    """Return the rows of the distribution's RECORD. `Distribution.files` would leave out missing files."""
    text = distribution.read_text("RECORD") if distribution else None
    return [Recorded(*row) for row in csv.reader((text or "").splitlines()) if len(row) == 3]


def owner_of(path: str) -> str | None:
    """Return the name of the distribution whose RECORD lists the file `path`."""
    name = os.path.basename(path).lower()
    for distribution in metadata.distributions():
        listed = (file.path for file in record_in(distribution) if file.path.lower().endswith(name))
        if Path(path) in (Path(os.path.abspath(str(distribution.locate_file(each)))) for each in listed):
            return distribution.name
    return None


def is_as_recorded(distribution: metadata.Distribution, path: str) -> bool:
    """Return whether the distribution's RECORD lists the file `path`, and the file is still the same."""
    file = next((each for each in record_in(distribution) if each.path == path and each.size), None)
    return bool(file and not _difference(str(distribution.locate_file(path)), int(file.size), file.digest))


def compare(name: str, *, sizes_only: bool = False) -> Comparison:
    """Compare those files of the distribution `name` that a program loads with its RECORD.

    Of torch's gigabytes, only the sizes are compared.
    """
    found, count, differences = installed.distribution(name), 0, {}
    for file in record_in(found):
        if found and file.digest and file.size and _is_loaded(file.path):
            count += 1
            path = os.path.normpath(str(found.locate_file(file.path)))
            how = _difference(path, int(file.size), None if sizes_only or name == "torch" else file.digest)
            if how and (found.version, file.path) not in _WRONG_IN_RECORD:
                differences[path] = how
    return Comparison(count, differences)


def finding(name: str, differences: dict[str, str]) -> Finding:
    evidence = tuple(f"{path} {how}" for path, how in differences.items())[:10]
    return Finding(
        f"{len(differences)} of {name}'s files are missing or have changed since the install.",
        fixes.reinstall(name),
        evidence,
    )


def in_package(package: str, *, sizes_only: bool = False) -> Finding | None:
    """Return a finding if files of "triton" or "torch" are missing or damaged.

    Edited Python files alone do not count: an error in one of those names its own line.
    """
    names = list(installed.tritons()) if package == "triton" else [package]
    if len(names) != 1:  # two Tritons differ from their records by their nature
        return None
    comparison = compare(names[0], sizes_only=sizes_only)
    return None if comparison.is_only_python else finding(names[0], comparison.differences)


def _is_loaded(path: str) -> bool:
    if path.startswith("triton/"):
        return not _UNUSED_OF_TRITON.fullmatch(path)
    return bool(_LOADED_OF_TORCH.fullmatch(path))


def _difference(path: str, size: int, digest: str | None) -> str | None:
    try:
        is_same = os.path.getsize(extended(path)) == size and (not digest or has_digest(path, digest))
    except OSError as error:
        return "is missing" if isinstance(error, FileNotFoundError) else f"cannot be read: {error.strerror}"
    return None if is_same else "differs"


def has_digest(path: str, digest: str) -> bool:
    algorithm, _, expected = digest.partition("=")
    hasher = hashlib.new(algorithm)
    with open_file(path) as file:
        while block := file.read(2**20):
            hasher.update(block)
    return expected in (base64.urlsafe_b64encode(hasher.digest()).decode().rstrip("="), hasher.hexdigest())
