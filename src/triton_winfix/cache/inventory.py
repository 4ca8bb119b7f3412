"""Lists what is recognisably a cache entry. Whatever it does not list is someone else's, and is never touched."""

from __future__ import annotations

import os
import re
import stat
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from ..fs import files
from ..fs.folders import SCRATCH_PREFIX, private_path
from ..fs.paths import extended
from ..logs import attempting
from . import AUTOTUNE_SUFFIX, autotune_results, entries, generated, memos, places, structure

_TRITON_KEY = re.compile(r"[0-9a-f]{32}|[0-9a-f]{64}|[A-Z2-7]{52}|[\w-]{43}")
_TEMP = re.compile(r"tmp\.(winfix_|pid_)[\w-]+|.+\.tmp\.pid_[\w-]+|\.\d+\.\d+\.tmp")
_UNPACKING = re.compile(r"tmp\.[0-9a-f-]{36}")  # where inductor unpacks a bundled kernel
_HELPER = r"((cuda|hip|spirv|arch|extension)_utils\w*|__triton_launcher|.+\.winfix)(\.[\w-]+)?\.(pyd|so)"
# Nothing but Triton makes these names.
_GROUP = re.compile(r"__grp__.+\.json")
_ONLY_TRITONS = re.compile(rf".+\.(autotune\.json|winfix|winfix-tuning)|{_HELPER}")
_TRITONS = re.compile(
    rf"__grp__.+\.json|.+\.(autotune\.json|winfix|winfix-tuning|source|ttir|ttgir|llir|amdgcn|cubin|hsaco)|{_HELPER}"
)
_INDUCTOR_KEY = re.compile(r"[a-z][a-z2-7]{51}")
_INDUCTOR_LOCK = re.compile(r"[a-z][a-z2-7]{51}\.lock")

Children = list[tuple[str, os.stat_result]]


class CacheRoot(NamedTuple):
    """The top folder of one cache, of Triton's or of inductor's."""

    kind: str  # "triton" or "inductor"
    path: str


class CacheItem(NamedTuple):
    """What the cache commands count or remove as one: a cache entry, or a leftover temp or lock file."""

    path: str  # a file, or a folder of which only `names` are ours
    names: tuple[str, ...]
    size: int
    used: float
    is_leftover: bool = False  # a temp or lock file

    @property
    def is_autotune_result(self) -> bool:
        """Return whether this is a stored result of autotuning, ours or Triton's own."""
        return any(name.endswith((autotune_results.SUFFIX, AUTOTUNE_SUFFIX)) for name in self.names)


def all_places() -> list[CacheRoot]:
    """Return each cache once: Triton's, inductor's, our fallbacks and the bounds checker's."""
    defaults = filter(os.path.isdir, filter(None, (places.temporary_root(), places.lasting_root())))
    inductors = [places.inductor_root(), *(() if places.folder_setting("TORCHINDUCTOR_CACHE_DIR") else defaults)]
    found = [CacheRoot("triton", places.triton_root()), *(CacheRoot("inductor", each) for each in inductors)]
    for parent in (*(os.path.join(each, "triton") for each in inductors), private_path("fallback")):
        if os.path.isdir(parent) and not files.is_link(os.lstat(parent)):
            found += [CacheRoot("triton", os.path.join(parent, name)) for name, _ in _folders(parent)]
    if os.path.isdir(places.checked_root()):
        found.append(CacheRoot("triton", places.checked_root()))
    distinct = {(root.kind, os.path.normcase(os.path.abspath(root.path))): root for root in found}
    return list(distinct.values())


def scan(place: CacheRoot) -> Iterator[CacheItem]:
    return _triton(place.path) if place.kind == "triton" else _inductor(place.path)


def scratch_folders() -> Iterator[CacheItem]:
    """Yield our scratch folders, which a killed process leaves behind."""
    for parent in (tempfile.gettempdir(), private_path("scratch")):
        for name, info in _folders(parent):
            if name.startswith(SCRATCH_PREFIX):
                yield _leftover(parent, name, info)


def memo_files() -> Iterator[CacheItem]:
    """Yield the files of remembered values, whichever release of ours wrote them."""
    for name, info in _children(memos.folder()):
        if memos.FILE_NAME.fullmatch(name) or _TEMP.fullmatch(name):
            yield _leftover(memos.folder(), name, info)


def _triton(root: str) -> Iterator[CacheItem]:
    for name, info in _children(root):
        path = os.path.join(root, name)
        if _TEMP.fullmatch(name) or (name.endswith(".lock") and not info.st_size and _TRITON_KEY.fullmatch(name[:-5])):
            yield _leftover(root, name, info)
        elif _UNPACKING.fullmatch(name) and stat.S_ISDIR(info.st_mode):
            names = [child for child, _ in _children(path)]
            if _tritons_among(names) == {*names}:
                yield _leftover(root, name, info)
        elif name == places.LOCKS_FOLDER:
            locks = (lock for lock in _children(path) if stat.S_ISREG(lock[1].st_mode) and not lock[1].st_size)
            yield from (_leftover(path, *lock) for lock in locks)
        elif stat.S_ISDIR(info.st_mode) and _TRITON_KEY.fullmatch(name):
            children = list(_children(path))
            names = [child for child, _ in children]
            if _is_entry(path, names):
                yield from _folder(path, info, children, _tritons_among(names))
            else:
                yield from _temp_files(path, children)


def _is_entry(folder: str, names: list[str]) -> bool:
    """Return whether a folder that is named like a key, and holds `names`, belongs to the cache.

    Dumps and hand-written overrides lie in such folders too, under the names of a kernel's files. They have no group
    file of their own, and no `.source` file, with which a compile begins from Triton 3.4.
    """
    groups = [os.path.join(folder, name) for name in names if _GROUP.fullmatch(name)]
    if groups:
        return not all(map(entries.is_copied_group, groups))
    if any(_ONLY_TRITONS.fullmatch(name) for name in names):
        return True
    if len(os.path.basename(folder)) not in (52, 64):  # a shorter key is too like anyone's names to go by less
        return False
    lasting = [name for name in names if not _TEMP.fullmatch(name)]
    return not lasting or any(name.endswith(".source") for name in lasting)


def _tritons_among(names: list[str]) -> set[str]:
    """Return the file names, of those in an entry's folder, that Triton or we have made."""
    ours = {name for name in names if _TRITONS.fullmatch(name)}
    ours |= {name for name in names if name + entries.CHECKSUM_SUFFIX in ours}
    stems = {os.path.splitext(name.removeprefix(entries.GROUP_PREFIX))[0] for name in ours}
    return ours | {name for name in names if os.path.splitext(name)[0] in stems and structure.is_known(name)}


def _inductor(root: str) -> Iterator[CacheItem]:
    for name, _ in _folders(root):
        folder = os.path.join(root, name)
        if re.fullmatch(r"[a-z2-7]{2}", name):
            yield from _generated_files(folder)
        elif name == "aotautograd":
            yield from _graphs(folder)
        elif name == "fxgraph":
            for shard, _ in _folders(folder):
                yield from _graphs(os.path.join(folder, shard))
        elif name == "locks":
            locks = (lock for lock in _children(folder) if _INDUCTOR_LOCK.fullmatch(lock[0]) and not lock[1].st_size)
            yield from (_leftover(folder, *lock) for lock in locks)


def _generated_files(folder: str) -> Iterator[CacheItem]:
    """Yield each file that inductor has generated in `folder`.

    The files of one key count as used together, since only the time of a library's source is ever renewed.
    """
    children = list(_children(folder))
    yield from _temp_files(folder, children)
    own = [(name, info) for name, info in children if stat.S_ISREG(info.st_mode) and generated.is_disposable(name)]
    used = {name.partition(".")[0]: info.st_mtime for name, info in sorted(own, key=lambda each: each[1].st_mtime)}
    for name, info in own:
        yield CacheItem(os.path.join(folder, name), (), info.st_size, used[name.partition(".")[0]])


def _graphs(parent: str) -> Iterator[CacheItem]:
    for name, info in _folders(parent):
        if _INDUCTOR_KEY.fullmatch(name):
            children = list(_children(path := os.path.join(parent, name)))
            ours = {child for child, _ in children if child == "entry" or re.fullmatch("[a-z2-7]{51,52}", child)}
            yield from _folder(path, info, children, ours)


def _folder(path: str, info: os.stat_result, children: Children, ours: set[str]) -> Iterator[CacheItem]:
    yield from _temp_files(path, children)
    own = [(name, child) for name, child in children if name in ours and stat.S_ISREG(child.st_mode)]
    used = max([info.st_mtime, *(child.st_mtime for _, child in own)])
    yield CacheItem(path, tuple(name for name, _ in own), sum(child.st_size for _, child in own), used)


def _temp_files(folder: str, children: Children) -> Iterator[CacheItem]:
    return (_leftover(folder, name, info) for name, info in children if _TEMP.fullmatch(name))


def _leftover(parent: str, name: str, info: os.stat_result) -> CacheItem:
    path = os.path.join(parent, name)
    size = sum(child.st_size for _, child in _children(path)) if stat.S_ISDIR(info.st_mode) else info.st_size
    return CacheItem(path, (), size, info.st_mtime, is_leftover=True)


def _folders(parent: str) -> Iterator[tuple[str, os.stat_result]]:
    return (child for child in _children(parent) if stat.S_ISDIR(child[1].st_mode))


def _children(parent: str) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the name and the status of each thing in `parent`, but no link or junction, and nothing that vanishes."""
    with attempting(f"list {parent}", OSError, ValueError), os.scandir(extended(parent)) as listing:
        for child in listing:
            with attempting(f"find {child.name}", OSError):
                info = child.stat(follow_symlinks=False)
                if not files.is_link(info):
                    yield child.name, info
