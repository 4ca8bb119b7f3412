"""Checks that a cache entry is whole, and records the checksums of the entries that we write.

A kernel is a group of files, listed by a group file that is written last. Its record goes in that file, under a key
that stock Triton does not read. A helper module or an autotune result stands alone, with its record beside it.
Either way the record is {"version": 1, "sha256": {file name: digest}, "written": {file name: four numbers}}.

A file that no longer has its checksum is damaged if nobody has written to it since. Otherwise it was replaced, and is
judged like one of stock's. The numbers are its size, time and inode, and its folder's inode.
A record from before 0.3.0 has no "written", so its own time serves.
"""

from __future__ import annotations

import hashlib
import json
import os
import time
from typing import Any, NamedTuple

from ..fs import files
from ..fs.paths import extended
from ..logs import attempting, could_not
from . import AUTOTUNE_SUFFIX, INTERMEDIATE_SUFFIXES, LARGEST_FILE, LARGEST_JSON, parse_json

GROUP_PREFIX = "__grp__"
CHECKSUM_SUFFIX = ".winfix"
USE_REFRESH_SECONDS = 3600
_RECORD_KEY, _VERSION = "triton_winfix", 1


class Damaged(Exception):
    """Raised for an entry that exists, but must not be used."""


class Incomplete(Damaged):
    """Raised for an entry that has lost a file, as in a clean-up."""


class Checksum(NamedTuple):
    """The digest of one file, and its `_whereabouts` when we wrote it."""

    digest: str
    written: list[int]

    def matches(self, data: bytes) -> bool:
        return self.digest == _digest(data)


class Record(NamedTuple):
    """What we noted of an entry's files as we wrote them."""

    checksums: dict[str, Checksum]
    built_for: str | None = None  # of a helper: the Python whose headers our toolchain has made sure of
    is_timed_in_full: bool = False  # of an autotune result


def is_group(name: str) -> bool:
    return os.path.basename(name).startswith(GROUP_PREFIX)


def stands_alone(name: str) -> bool:
    """Return whether that file is a whole cache entry by itself, as a helper or an autotuning result is."""
    return name.endswith((*files.LIBRARY_SUFFIXES, AUTOTUNE_SUFFIX))


def read_group(path: str, *, every_file: bool = False) -> dict[str, str] | None:
    """Return the paths of a group's files by their names, or None if there is no such group. Raises Damaged.

    Without `every_file`, only the binary and the metadata are read, since no other can change the kernel that runs.
    """
    data = _read(path)
    if data is None:
        return None
    document = _parse_group(path, data)
    children = _child_paths(path, document)
    record = _parse_record(document.get(_RECORD_KEY))
    for name, child in children.items():
        # A file elsewhere is not the cache's, so not ours to judge.
        if (name.endswith(INTERMEDIATE_SUFFIXES) and not every_file) or not _is_beside(child, path):
            exists = files.exists(child)
        else:
            exists = _check(child, record.checksums.get(name) if record else None)
        if not exists:
            raise Incomplete(f"{child} is missing")
    return children


def with_checksums(path: str, text: str) -> str:
    """Return the `text` of a group file with our record added, or as it is if its files cannot be read."""
    with attempting(f"add checksums to {path}", Damaged, OSError):
        document = _parse_group(path, text.encode())
        children = _child_paths(path, document)
        members = {name: child for name, child in children.items() if _is_beside(child, path)}
        return json.dumps({**document, _RECORD_KEY: _new_record(members)})
    return text


def is_copied_group(path: str) -> bool:
    """Return whether that group file was copied from another key's folder, as people do to begin an override."""
    with attempting(f"read {path}", Damaged):
        children = _child_paths(path, _parse_group(path, _read(path) or b"")).values()
        return bool(children) and not any(_is_beside(child, path) for child in children)
    return False


def check_single(path: str) -> bool:
    """Return whether the file at `path` exists, and raise Damaged if it fails the check against its own record."""
    return _check(path, checksum_of(path))


def write_record(path: str, written: bytes, **facts: object) -> None:
    """Write the record of the file at `path` beside it, with `facts` about the bytes that were `written`."""
    with attempting(f"write the checksum of {path}", OSError):
        name = os.path.basename(path)
        record = _new_record({name: path})
        if record["sha256"][name] == _digest(written):  # another writer's may have stayed
            record.update((fact, value) for fact, value in facts.items() if value)
        data = json.dumps(record).encode()
        files.write_atomic(path + CHECKSUM_SUFFIX, data, give_up=lambda: files.peek(path + CHECKSUM_SUFFIX) == data)


def matching_record(path: str, data: bytes) -> Record | None:
    """Return the record beside `path`, if we wrote `data` there."""
    record = _record_for(path)
    checksum = record and record.checksums.get(os.path.basename(path))
    return record if checksum and checksum.matches(data) else None


def checksum_of(path: str) -> Checksum | None:
    """Return what we recorded of the file at `path`, if we wrote it."""
    record = _record_for(path)
    return record.checksums.get(os.path.basename(path)) if record else None


def is_usable(path: str, data: bytes, checksum: Checksum | None) -> bool:
    """Return whether `data`, the file at `path`, is what we wrote, or an undamaged file that someone else wrote."""
    if checksum and checksum.matches(data):
        return True
    from . import structure

    if checksum and not (_was_written_since(checksum, path) and any(data)):
        return False
    return structure.is_intact(path, data)


def identity(path: str) -> list[int] | None:
    """Return the size, time and inode of a file, which change when it is written. None if it is gone."""
    with attempting(f"find {path}", OSError):
        info = os.stat(extended(path))
        return [info.st_size, info.st_mtime_ns, info.st_ino]
    return None


def note_use(path: str) -> None:
    """Refresh the time of an entry, at most hourly, so that `cache prune` can tell when it was last used."""
    with attempting(f"refresh the time of {path}", OSError):
        if time.time() - os.stat(path).st_mtime > USE_REFRESH_SECONDS:
            os.utime(path)


def _check(path: str, checksum: Checksum | None) -> bool:
    """Return whether the file at `path` exists, and raise Damaged if it is damaged."""
    data = _read(path)
    if data is not None and not is_usable(path, data, checksum):
        raise Damaged(f"{path} {'has changed since it was written' if checksum else 'is cut short or overwritten'}")
    return data is not None


def _read(path: str) -> bytes | None:
    try:
        return files.read(path, LARGEST_JSON if path.endswith(".json") else LARGEST_FILE)
    except (FileNotFoundError, NotADirectoryError) as error:
        could_not(f"find {path}", error)
        return None
    except (OSError, ValueError) as error:
        raise Damaged(f"{path} cannot be read: {error}") from error


def _was_written_since(checksum: Checksum, path: str) -> bool:
    if checksum.written:
        now, then = _whereabouts(path), checksum.written
        is_a_copy = now[3:] != then[3:]  # of the whole entry, which keeps only each file's size and time
        return now[:2] != then[:2] if is_a_copy else now != then
    with attempting(f"find {path}", OSError):
        return os.path.getmtime(extended(path)) > os.path.getmtime(extended(_path_of_record(path)))
    return False


def _whereabouts(path: str) -> list[int]:
    """Return the file's `identity`, followed by the inode of its folder."""
    return [*(identity(path) or ()), *(identity(os.path.dirname(path)) or ())[2:]]


def _new_record(paths: dict[str, str]) -> dict[str, Any]:
    # This comes first, so that a file which another writer replaces meanwhile counts as written since.
    written = {name: _whereabouts(path) for name, path in paths.items()}
    digests = {name: _digest(files.read(path)) for name, path in paths.items()}
    return {"version": _VERSION, "sha256": digests, "written": written}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _record_for(path: str) -> Record | None:
    with attempting(f"read the checksum of {path}", OSError, ValueError, KeyError, TypeError):
        document = parse_json(files.read(_path_of_record(path), LARGEST_JSON))
        return _parse_record(document if stands_alone(path) else document[_RECORD_KEY])
    return None


def _path_of_record(path: str) -> str:
    if stands_alone(path):
        return path + CHECKSUM_SUFFIX
    folder, name = os.path.split(path)
    return os.path.join(folder, f"{GROUP_PREFIX}{os.path.splitext(name)[0]}.json")


def _parse_record(record: Any) -> Record | None:
    """Return the record that this JSON holds, or None if we cannot read it, as with a later release's."""
    with attempting("read a record of checksums", TypeError, KeyError, AttributeError):
        if record and record["version"] == _VERSION:
            written = record.get("written", {})
            checksums = {name: Checksum(digest, [*written.get(name, ())]) for name, digest in record["sha256"].items()}
            return Record(checksums, record.get("built_for"), bool(record.get("is_timed_in_full")))
    return None


def _parse_group(path: str, data: bytes) -> dict[str, Any]:
    with attempting(f"parse {path}", ValueError, TypeError, KeyError, AttributeError):
        document: dict[str, Any] = parse_json(data)
        if all(isinstance(child, str) for child in _recorded_paths(document).values()):
            return document
    raise Damaged(f"{path} is not a group file")


def _recorded_paths(document: dict[str, Any]) -> dict[str, str]:
    children: dict[str, str] | list[str] = document["child_paths"]
    if isinstance(children, list):  # Triton 2.1 lists bare names
        return {name: name for name in children}
    return children


def _child_paths(group_path: str, document: dict[str, Any]) -> dict[str, str]:
    """Return where a group's files are now. Triton records absolute paths, but the cache may have been moved."""
    folder = os.path.dirname(group_path)
    key = os.path.basename(folder)
    children = {}
    for name, recorded in _recorded_paths(document).items():
        *parents, file_name = recorded.replace("\\", "/").split("/")
        was_beside = parents[-1:] == [key] or isinstance(document["child_paths"], list)
        children[name] = os.path.join(folder, file_name) if was_beside else recorded
    return children


def _is_beside(child: str, group_path: str) -> bool:
    return os.path.dirname(child) == os.path.dirname(group_path)
