"""Checks a wheel of SageAttention that the user has downloaded, and installs it."""

from __future__ import annotations

import hashlib
import zipfile
from email.message import Message
from email.parser import BytesParser
from pathlib import Path
from typing import NamedTuple

from packaging import tags
from packaging.utils import canonicalize_name

from ..diagnosis import installed, installer, sage
from ..diagnosis.installed import Torch
from ..enabling import CannotChange
from ..fs import files, paths
from ..fs.folders import ScratchFolder
from ..shell import Command
from . import installing


class WheelFile(NamedTuple):
    """A wheel on the disk, as its own metadata describes it. A browser may have changed its name."""

    path: str
    version: str
    tag: str
    sha256: str


def meant_by(typed: str, torch: Torch) -> str | None:
    """Return the path `typed`. For a folder, return its newest wheel that is not named for another torch."""
    folder = Path(paths.existing(typed))
    if not folder.is_dir():
        return typed
    wheels = [each for each in folder.glob(f"{sage.NAME}*.whl") if not sage.why_it_does_not_fit(each.name, torch)]
    return str(max(wheels, key=lambda each: each.stat().st_mtime)) if wheels else None


def examine(typed: str, torch: Torch) -> WheelFile:
    """Return the wheel at the path `typed`. Raises `CannotChange` unless it is a SageAttention that fits."""
    path = paths.existing(typed)
    try:
        digest = hashlib.sha256(files.read(path)).hexdigest()
        about, built = _metadata(path, "METADATA"), _metadata(path, "WHEEL")
        offered = {tag for line in built.get_all("Tag", []) for tag in tags.parse_tag(line)}
    except OSError as error:
        raise CannotChange(f"{path} cannot be read: {error.strerror}.") from None
    except (zipfile.BadZipFile, ValueError):
        raise CannotChange(f"{path} is not a whole wheel. Download the .whl file again.") from None
    version, usable = str(about["Version"]), [str(tag) for tag in tags.sys_tags() if tag in offered]
    if canonicalize_name(str(about["Name"])) != sage.NAME:
        problem = f"It is {about['Name']}, and not SageAttention."
    elif not usable:
        problem = f"It is built for another system than this Python {installed.PYTHON}: {built['Tag']}."
    elif any(wheel.version == version and wheel.sha256 != digest for wheel in sage.WHEELS):
        problem = "It has another checksum than its maker's file of that name."
    else:
        problem = sage.why_it_does_not_fit(version, torch) or ""
    if problem:
        fitting = sage.wheel_for(torch)
        address = f"\nThe right file is {fitting.address}" if fitting else ""
        raise CannotChange(f"{path} is not installed. {problem}{address}")
    return WheelFile(path, version, usable[0], digest)


def install(wheel: WheelFile) -> None:
    with ScratchFolder() as folder:
        copy = Path(folder, f"{sage.NAME}-{installed.parse(wheel.version)}-{wheel.tag}.whl")
        copy.write_bytes(files.read(wheel.path))
        installing.run(command_for(copy.as_uri(), wheel.sha256, folder))


def command_for(address: str, sha256: str, folder: str) -> Command:
    """Return the command that installs the wheel at `address` only if it has that hash. It needs a file in `folder`."""
    listing = Path(folder, "requirements.txt")
    listing.write_text(f"{sage.NAME} @ {address} --hash=sha256:{sha256}\n")
    return installer.install_by_hash(str(listing))


def _metadata(path: str, file: str) -> Message:
    with zipfile.ZipFile(path) as wheel:
        (name,) = (each for each in wheel.namelist() if each.endswith(f".dist-info/{file}") and each.count("/") == 1)
        return BytesParser().parsebytes(wheel.read(name))
