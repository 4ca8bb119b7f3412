"""Read, write and delete, each of which waits out a program that holds the file."""

from __future__ import annotations

import contextlib
import errno
import io
import locale
import os
import stat
import time
from collections.abc import Callable
from typing import IO, Any

from .. import settings
from ..messages import log
from .paths import extended
from .retry import ACCESS_DENIED, is_busy, retry

TEMP_PREFIX = "tmp.winfix_"
LIBRARY_SUFFIXES = (".pyd", ".dll", ".so")
_CLEAN_UP_SECONDS = 2.0
_BINARY, _BLOCK = getattr(os, "O_BINARY", 0), 2**16
_READ, _WRITE, _DELETE = 0x80000000, 0x40000000, 0x10000
_awaited: set[str] = set()  # files that a thread of this process is waiting to replace


def open_file(path: Any, *args: Any, **kwargs: Any) -> IO[Any]:
    """The built-in `open`, with patience and long paths."""
    if isinstance(path, int):
        return open(path, *args, **kwargs)  # type: ignore[no-any-return]
    name = extended(os.fsdecode(path))
    _give_way(name)
    right = _READ if (args[0] if args else kwargs.get("mode", "r")) in ("r", "rb") else _WRITE
    return retry(lambda: open(name, *args, **kwargs), name, hopeless=lambda: _never_opens(name, right))  # type: ignore[no-any-return]  # noqa: SIM115


def read(path: str, limit: int | None = None) -> bytes:
    """The file's bytes. One of over `limit` bytes, and over a block, raises OSError and is not read further."""

    def attempt() -> bytes:
        # open() asks for the file's status twice, which for a small file costs more than reading it.
        descriptor = os.open(name, os.O_RDONLY | _BINARY)
        try:
            blocks = [os.read(descriptor, _BLOCK)]
            if len(blocks[0]) == _BLOCK and limit is not None and os.fstat(descriptor).st_size > limit:
                raise OSError(errno.EFBIG, f"larger than {limit} bytes", path)
            while blocks[-1]:
                blocks.append(os.read(descriptor, _BLOCK))
            return b"".join(blocks[:-1])
        finally:
            os.close(descriptor)

    name = extended(path)
    _give_way(name)
    return retry(attempt, path, hopeless=lambda: _never_opens(name))


def encode_text(text: str, encoding: str | None = None) -> bytes:
    """What `open(path, "w")` would write, except that what the locale cannot spell is escaped, and no error."""
    return text.replace("\n", os.linesep).encode(encoding or locale.getpreferredencoding(False), "backslashreplace")


def decode_text(data: bytes) -> str:
    """What `open(path)` would read, except that a file from a process with another locale is no error."""
    return io.TextIOWrapper(io.BytesIO(data), locale.getpreferredencoding(False), "replace").read()


def write_atomic(path: str, data: bytes, *, acceptable: Callable[[bytes], bool] = lambda _: False) -> None:
    """Readers see the old file or the new one, never a part or none, and no temp file stays.

    If the target cannot be replaced, but holds `data` or something else that is `acceptable`, that is a success.
    """
    path, temp = extended(path), _temp_beside(path)

    def replace() -> None:
        try:
            os.replace(temp, path)
        except OSError as error:
            if is_busy(error) and (existing := _peek(path)) is not None and (existing == data or acceptable(existing)):
                remove(temp)
            elif _is_pinned(path, error):
                aside = _temp_beside(path)
                os.rename(path, aside)
                remove(aside, budget=0)
                os.replace(temp, path)
            else:
                _awaited.add(path)
                raise

    for tries_left in reversed(range(5)):
        try:
            _create(temp, data)
            retry(replace, path, hopeless=lambda: os.path.isdir(path) or _never_goes(path))
            return
        except BaseException as error:
            remove(temp)
            if not (tries_left and isinstance(error, FileNotFoundError)):
                raise
        finally:
            _awaited.discard(path)
        # The folder is new, or someone has just cleared the cache.
        with contextlib.suppress(FileNotFoundError, FileExistsError):
            os.makedirs(os.path.dirname(temp), exist_ok=True)


def _give_way(path: str) -> None:
    """A thread keeps its file open while it waits for the GIL, so a few readers could shut a writer out for good."""
    if path in _awaited:
        time.sleep(0.02)


def _create(path: str, data: bytes) -> None:
    descriptor, rest = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o666), memoryview(data)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    finally:
        os.close(descriptor)


def remove(path: str, budget: float = _CLEAN_UP_SECONDS) -> bool:
    """Delete a file if that is possible. Failed clean-up is never worth an error."""
    return _delete(os.remove, extended(path), budget)


def remove_tree(path: str, budget: float = _CLEAN_UP_SECONDS) -> bool:
    """Delete a file, or a folder with all that is in it, as far as that is possible. Links are not followed."""
    path = extended(path)
    try:
        info = os.lstat(path)
        if not stat.S_ISDIR(info.st_mode) or is_link(info):
            return remove(path, budget)
        emptied = [remove_tree(os.path.join(path, name), budget) for name in os.listdir(path)]
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return all(emptied) and _delete(os.rmdir, path, budget)


def is_link(info: os.stat_result) -> bool:
    """A symbolic link or a junction. OneDrive's placeholders are reparse points too, but lead nowhere else."""
    name_surrogate = 0x20000000
    return stat.S_ISLNK(info.st_mode) or bool(getattr(info, "st_reparse_tag", 0) & name_surrogate)


def _delete(delete: Callable[[str], None], path: str, budget: float) -> bool:
    budget = min(budget, settings.retry_seconds())
    try:
        retry(lambda: delete(path), path, hopeless=lambda: _never_goes(path), budget=budget)
    except FileNotFoundError:
        pass
    except OSError as error:
        log.debug("triton_winfix: left %s behind: %s", path, error)
        return False
    return True


def _temp_beside(path: str) -> str:
    return extended(os.path.join(os.path.dirname(path), TEMP_PREFIX + os.urandom(6).hex()))


def _peek(path: str) -> bytes | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return None


def _is_pinned(path: str, error: OSError) -> bool:
    """Whether `path` is a loaded library. No wait replaces one, but it can be renamed."""
    denied = getattr(error, "winerror", None) == ACCESS_DENIED
    return denied and path.endswith(LIBRARY_SUFFIXES) and _peek(path) is not None and not _is_read_only(path)


def _is_read_only(path: str) -> bool:
    return os.path.isfile(path) and not os.access(path, os.W_OK)


def _never_opens(path: str, right: int = _READ) -> bool:
    """Python reports a missing right like a sharing violation. Asking Win32 for that right tells them apart."""
    if os.path.isdir(path):
        return right != _DELETE
    if settings.WINDOWS:
        import _winapi

        share_all = 7
        try:
            _winapi.CloseHandle(_winapi.CreateFile(path, right, share_all, 0, _winapi.OPEN_EXISTING, 0, 0))
        except OSError as error:
            # A file that is not there cannot be held, so a write was refused by its folder.
            return error.winerror == ACCESS_DENIED or (right == _WRITE and isinstance(error, FileNotFoundError))
    return False


def _never_goes(path: str) -> bool:
    return _is_read_only(path) or _never_opens(path, _DELETE)
