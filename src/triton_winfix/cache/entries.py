"""The formats of a cache entry: whether one is whole, and the checksums of those that we write.

A kernel is a group of files, listed by a group file that is written last. Its checksums go in that file, under a key
that stock Triton does not read. A helper module or an autotune result stands alone, with its checksum beside it.
Either way the record is {"version": 1, "sha256": {file name: digest}}.
"""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any, NamedTuple

from ..fs import files
from ..fs.paths import extended
from ..logs import attempting
from . import structure

GROUP_PREFIX = "__grp__"
CHECKSUM_SUFFIX = ".winfix"
_RECORD_KEY, _VERSION = "triton_winfix", 1


class Damaged(Exception):
    """The entry exists, but must not be used."""


class Record(NamedTuple):
    checksums: dict[str, str]
    built_for: str | None = None  # of a helper: the Python whose headers our toolchain has made sure of


def is_group(name: str) -> bool:
    return os.path.basename(name).startswith(GROUP_PREFIX)


def stands_alone(name: str) -> bool:
    return name.endswith((*files.LIBRARY_SUFFIXES, structure.AUTOTUNE_SUFFIX))


def read_group(path: str) -> dict[str, str] | None:
    """The paths of the group's files by their names, once each is checked. None if there is no such group."""
    data = _read(path)
    if data is None:
        return None
    document = _parse_group(path, data)
    children = _child_paths(path, document)
    record = _parse_record(document.get(_RECORD_KEY))
    for name, child in children.items():
        if not _is_beside(child, path):  # not the cache's file, so not ours to judge
            if not os.path.exists(extended(child)):
                raise Damaged(f"{child} is missing")
        elif record and name not in record.checksums:
            raise Damaged(f"{path} does not list the files that were written")
        elif not _check(child, record.checksums[name] if record else None):
            raise Damaged(f"{child} is missing")
    if record and record.checksums.keys() - children.keys():
        raise Damaged(f"{path} does not list the files that were written")
    return children


def seal_group(path: str, text: str) -> str:
    """The group file `text`, with the checksums of its files added. Without them it is judged like one of stock's."""
    with attempting(f"add checksums to {path}", Damaged, OSError):
        document = _parse_group(path, text.encode())
        children = _child_paths(path, document)
        checksums = {name: _digest(files.read(child)) for name, child in children.items() if _is_beside(child, path)}
        return json.dumps({**document, _RECORD_KEY: {"version": _VERSION, "sha256": checksums}})
    return text


def reseal_groups(member: str) -> None:
    """Bring up to date the checksum of the file `member`, in each group that lists it."""
    folder, name = os.path.split(member)
    with attempting(f"update the checksum of {member}", Damaged, OSError):
        for group in [os.path.join(folder, each) for each in os.listdir(folder) if is_group(each)]:
            document = _parse_group(group, files.read(group))
            record = _parse_record(document.get(_RECORD_KEY))
            if record and name in record.checksums:
                document[_RECORD_KEY]["sha256"][name] = _digest(files.read(member))
                files.write_atomic(group, json.dumps(document).encode())


def is_copied_group(path: str) -> bool:
    """Whether the group file at `path` was copied from another key's folder, as people do to begin an override."""
    with attempting(f"read {path}", Damaged):
        children = _child_paths(path, _parse_group(path, _read(path) or b"")).values()
        return bool(children) and not any(_is_beside(child, path) for child in children)
    return False


def check_single(path: str) -> bool:
    """Whether there is a file at `path`. Raises Damaged if it is not whole."""
    return _check(path, _checksum_beside(path))


def seal_single(path: str, written: object, built_for: str | None = None) -> None:
    """Write the checksum of the file at `path` beside it. Without one it is judged like one of stock's."""
    with attempting(f"write the checksum of {path}", OSError):
        found = files.read(path)
        record = {"version": _VERSION, "sha256": {os.path.basename(path): _digest(found)}}
        if built_for and found == written:  # another writer's copy may have stayed
            record["built_for"] = built_for
        data = json.dumps(record).encode()
        files.write_atomic(path + CHECKSUM_SUFFIX, data, give_up=lambda: files.peek(path + CHECKSUM_SUFFIX) == data)


def was_built_for(path: str, data: bytes) -> str | None:
    """The Python that our toolchain built the helper `data` for, if the record beside `path` says so."""
    record = _record_beside(path)
    if record and record.checksums.get(os.path.basename(path)) == _digest(data):
        return record.built_for
    return None


def is_good_copy(path: str, data: bytes) -> bool:
    """Whether `data`, which another writer of the same key put at `path`, serves as well as ours would."""
    if is_group(path):
        with attempting(f"keep {path}", Damaged):
            return read_group(path) is not None
        return False
    if stands_alone(path):
        return _matches(path, data, _checksum_beside(path))
    return structure.is_known(path) and _matches(path, data, _checksum_in_group(path))


def _check(path: str, checksum: str | None) -> bool:
    """Whether there is a file at `path`. Raises Damaged if it is not whole."""
    data = _read(path)
    if data is not None and not _matches(path, data, checksum):
        raise Damaged(f"{path} {'has changed since it was written' if checksum else 'is cut short or overwritten'}")
    return data is not None


def _read(path: str) -> bytes | None:
    try:
        with attempting(f"find {path}", FileNotFoundError, NotADirectoryError):
            return files.read(path, structure.size_limit(path))
    except (OSError, ValueError) as error:
        raise Damaged(f"{path} cannot be read: {error}") from error
    return None


def _matches(name: str, data: bytes, checksum: str | None) -> bool:
    return _digest(data) == checksum if checksum else structure.is_intact(name, data)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _checksum_beside(path: str) -> str | None:
    record = _record_beside(path)
    return record.checksums.get(os.path.basename(path)) if record else None


def _record_beside(path: str) -> Record | None:
    with attempting(f"read the checksum of {path}", OSError, ValueError):
        return _parse_record(structure.parse_json(files.read(path + CHECKSUM_SUFFIX, structure.LARGEST_JSON)))
    return None


def _checksum_in_group(path: str) -> str | None:
    folder, name = os.path.split(path)
    group = os.path.join(folder, f"{GROUP_PREFIX}{os.path.splitext(name)[0]}.json")
    with attempting(f"read the checksum of {path}", Damaged):
        record = _parse_record(_parse_group(group, _read(group) or b"").get(_RECORD_KEY))
        return record.checksums.get(name) if record else None
    return None


def _parse_record(record: object) -> Record | None:
    """A record that we cannot read, such as a later release's, counts as none."""
    if isinstance(record, dict) and record.get("version") == _VERSION and isinstance(record.get("sha256"), dict):
        return Record(record["sha256"], record.get("built_for"))
    return None


def _parse_group(path: str, data: bytes) -> dict[str, Any]:
    with attempting(f"parse {path}", ValueError, TypeError, KeyError, AttributeError):
        document: dict[str, Any] = structure.parse_json(data)
        if all(isinstance(child, str) for child in _recorded_paths(document).values()):
            return document
    raise Damaged(f"{path} is not a group file")


def _recorded_paths(document: dict[str, Any]) -> dict[str, str]:
    children: dict[str, str] | list[str] = document["child_paths"]
    if isinstance(children, list):  # Triton 2.1 lists bare names
        return {name: name for name in children}
    return children


def _child_paths(group_path: str, document: dict[str, Any]) -> dict[str, str]:
    """Triton records absolute paths. Those that were beside the group file still are, wherever the cache is now."""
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
