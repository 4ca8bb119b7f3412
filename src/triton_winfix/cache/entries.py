"""Reads a cache entry only if it is whole, and gives checksums to the entries that we write.

A kernel is a group of files, listed by a group file that is written last. Its checksums go in that file, under a key
that stock Triton does not read. A helper module or an autotune result stands alone, with its checksum beside it.
Either way the record is {"version": 1, "sha256": {file name: digest}}.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from typing import Any, NamedTuple

from ..fs import files
from . import structure

GROUP_PREFIX = "__grp__"
CHECKSUM_SUFFIX = ".winfix"
_RECORD_KEY, _VERSION = "triton_winfix", 1


class Damaged(Exception):
    """The entry exists, but must not be used."""


class Group(NamedTuple):
    paths: dict[str, str]  # by the child's name, as Triton wants them
    contents: dict[str, bytes]  # by path


def stands_alone(name: str) -> bool:
    return name.endswith((*files.LIBRARY_SUFFIXES, structure.AUTOTUNE_SUFFIX))


def read_group(path: str) -> Group | None:
    """The files of the group at `path`, checked. None if there is no such group."""
    if (data := _read(path)) is None:
        return None
    document = _parse_group(path, data)
    paths, checksums = _child_paths(path, document), _checksums(document.get(_RECORD_KEY))
    if checksums is not None and checksums.keys() != paths.keys():
        raise Damaged(f"{path} does not list the files that were written")
    contents = {}
    for name, child in paths.items():
        if (content := _read(child)) is None:
            raise Damaged(f"{child} is missing")
        _check(child, content, checksums and checksums[name])
        contents[child] = content
    return Group(paths, contents)


def seal_group(path: str, text: str) -> tuple[str, dict[str, bytes]]:
    """The group file `text` with the checksums of its files added, and those files' contents by path."""
    try:
        document = _parse_group(path, text.encode())
        paths = _child_paths(path, document)
        contents = {child: files.read(child) for child in paths.values()}
    except (Damaged, OSError):
        return text, {}  # it goes in as stock would write it, and the next reader judges it
    document[_RECORD_KEY] = _record({name: contents[child] for name, child in paths.items()})
    return json.dumps(document), contents


def read_single(path: str) -> bytes | None:
    """The file at `path`, checked. None if there is no such file."""
    if (data := _read(path)) is not None:
        _check(path, data, checksum_beside(path))
    return data


def seal_single(path: str) -> None:
    """Without its checksum the file is judged like one of stock's, so a failure here is no error."""
    with contextlib.suppress(OSError):
        record = _record({os.path.basename(path): files.read(path)})
        files.write_atomic(path + CHECKSUM_SUFFIX, json.dumps(record).encode())


def checksum_beside(path: str) -> str | None:
    """None unless we wrote the file at `path`."""
    try:
        record = structure.parse_json(files.read(path + CHECKSUM_SUFFIX, structure.LARGEST_JSON))
    except (OSError, ValueError):
        return None
    return (_checksums(record) or {}).get(os.path.basename(path))


def is_good_copy(path: str, data: bytes) -> bool:
    """Whether `data`, which another writer of the same key put at `path`, serves as well as ours would."""
    folder, name = os.path.split(path)
    if name.startswith(GROUP_PREFIX):
        with contextlib.suppress(Damaged):
            return read_group(path) is not None
        return False
    if stands_alone(name):
        checksum = checksum_beside(path)
    elif structure.is_known(name):
        checksum = _checksum_in_group(os.path.join(folder, f"{GROUP_PREFIX}{os.path.splitext(name)[0]}.json"), name)
    else:
        return False
    return _matches(name, data, checksum)


def _checksum_in_group(path: str, name: str) -> str | None:
    with contextlib.suppress(Damaged):
        if (data := _read(path)) is not None:
            return (_checksums(_parse_group(path, data).get(_RECORD_KEY)) or {}).get(name)
    return None


def _read(path: str) -> bytes | None:
    try:
        return files.read(path, structure.size_limit(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise Damaged(f"{path} cannot be read: {error}") from error


def _check(path: str, data: bytes, checksum: Any) -> None:
    if not _matches(path, data, checksum):
        raise Damaged(f"{path} {'has changed since it was written' if checksum else 'is cut short or overwritten'}")


def _matches(name: str, data: bytes, checksum: Any) -> bool:
    return bool(hashlib.sha256(data).hexdigest() == checksum) if checksum else structure.is_intact(name, data)


def _parse_group(path: str, data: bytes) -> dict[str, Any]:
    try:
        document = structure.parse_json(data)
        children = document["child_paths"]
        if isinstance(children, list):  # Triton 2.1 lists bare names
            children = dict(zip(children, children, strict=True))
        if all(isinstance(child, str) for child in children.values()):
            return document  # type: ignore[no-any-return]
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise Damaged(f"{path} is not a group file")


def _child_paths(group_path: str, document: dict[str, Any]) -> dict[str, str]:
    """Triton records absolute paths. Those that were beside the group file still are, wherever the cache is now."""
    folder = os.path.dirname(group_path)
    key, children = os.path.basename(folder), document["child_paths"]

    def locate(recorded: str) -> str:
        *parents, name = recorded.replace("\\", "/").split("/")
        return os.path.join(folder, name) if parents[-1:] in ([], [key]) else recorded

    return {name: locate(children[name] if isinstance(children, dict) else name) for name in children}


def _record(contents: dict[str, bytes]) -> dict[str, Any]:
    return {"version": _VERSION, "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}}


def _checksums(record: Any) -> dict[str, Any] | None:
    """A record that we cannot read, such as a later release's, counts as none."""
    readable = isinstance(record, dict) and record.get("version") == _VERSION and isinstance(record.get("sha256"), dict)
    return record["sha256"] if readable else None
