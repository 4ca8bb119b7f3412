"""Recognises, reads and checks the files that inductor generates.

They have no checksums, but it can make them again.
"""

from __future__ import annotations

import ast
import codecs
import io
import linecache
import locale
import os
import re
import warnings

from ..fs import files
from ..logs import attempting
from . import entries, parse_json, places, structure

BEST_CONFIG = ".best_config"

_KEYED_NAME = re.compile(r"[a-z][a-z2-7]{51}(\.[\w.-]+)?|[0-9a-f]{64}(\.best_config)?")


def in_cache(path: object) -> str | None:
    """Return `path` as text if it is a file that inductor's cache keeps under a key, and else None."""
    if isinstance(path, os.PathLike):
        path = os.fspath(path)
    if not isinstance(path, str):
        return None
    root = os.path.join(os.path.normcase(os.path.abspath(places.inductor_root())), "")
    absolute = os.path.normcase(os.path.abspath(path))
    names = absolute.removeprefix(root).split(os.sep)
    return path if absolute.startswith(root) and any(map(_KEYED_NAME.fullmatch, names)) else None


def is_disposable(name: str) -> bool:
    """Return whether a file of this name may be removed, or have its time changed.

    A header may not: clang refuses a precompiled header for good once the time of its source has changed.
    """
    return bool(_KEYED_NAME.fullmatch(name)) and not name.endswith(".h")


def note_use(path: str) -> None:
    """Renew the file's time so that `prune` spares it, unless it is a header."""
    if not path.endswith(".h"):
        entries.note_use(path)


def encode(content: str | bytes, *, utf_8: bool = False) -> bytes:
    """Return the bytes that torch would write. Text that it cannot write becomes UTF-8 with a BOM, for compilers."""
    if isinstance(content, bytes):
        return content
    if utf_8:
        return files.encode_text(content, "utf-8")
    encoding = locale.getpreferredencoding(False)
    if content.encode(encoding, "ignore") == content.encode(encoding, "replace"):
        return files.encode_text(content)
    return codecs.BOM_UTF8 + files.encode_text(content, "utf-8")


def read_module(path: str, written: str | None) -> str:
    """Return the text of a generated module, in the locale's encoding or in UTF-8. `written` is its text, if known."""
    data = files.read(path)
    is_utf_8 = data.decode(errors="replace").encode() == data
    if written is not None and data == encode(written):
        text = written
    elif is_utf_8:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
    else:
        text = files.decode_text(data)
    if not is_utf_8:
        # Triton gets a kernel's source from `inspect`, which would read the file as UTF-8 and find nothing.
        linecache.cache[path] = (len(data), None, io.StringIO(text).readlines(), path)
    return text


def is_intact(name: str, data: bytes) -> bool:
    """Return whether `data` looks like a whole file of the kind that `name` says."""
    with attempting(f"parse {name}", ValueError, TypeError, KeyError, SyntaxError, RecursionError):
        if name.endswith(BEST_CONFIG):
            config = parse_json(data)
            return isinstance(config["configs_hash"], str) and isinstance(config["num_warps"], int)
        if name.endswith(".json"):
            return parse_json(data) is not None
        if name.endswith(".py"):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return bool(ast.parse(data.decode("utf-8-sig", "replace")).body)
        if structure.is_known(name):
            return structure.is_intact(name, data)
        return not data or any(data)
    return False


def is_damaged_copy(name: str, found: bytes, expected: bytes) -> bool:
    """Return whether `found` is a truncated or corrupt copy of `expected`. An edit, even a wrong one, is not."""
    is_whole = structure.is_text(found) if structure.is_text(expected) else is_intact(name, found)
    found, expected = (data.replace(b"\r", b"").strip() for data in (found, expected))
    return found != expected and (expected.startswith(found) or not is_whole)
