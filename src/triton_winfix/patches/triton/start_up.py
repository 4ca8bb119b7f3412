"""Gives Triton two stored values that it would compute at every start: the hash of its files, and ptxas's version.

Only `clean_process` computes what is stored. This side reads it, and only where the program has wrapped or mocked
nothing that the value would have come from.
"""

from __future__ import annotations

import importlib
import inspect
import os
import subprocess
from types import ModuleType
from typing import Any

from ...cache import memos
from ...hooking import NotNeeded, SeamMoved
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam, is_defined_in
from ...logs import attempting, log
from ..stdlib import Command, Subprocess
from . import layout
from .triton_shapes import Keys

# The ways in which triton_key could depend on something other than the files that it opens.
_OTHER_INPUTS = {"environ", "getenv", "knobs", "subprocess", "Path", "read_bytes", "read_text", "mmap", "entry_points"}

_unverified: dict[str, bytes] = {}  # what each program was said to print, by its path


def apply(changes: Changes) -> None:
    home = layout.triton_key_module()
    if not home:
        raise NotNeeded("this Triton has no triton_key")
    code = inspect.unwrap(vars(home)["triton_key"]).__code__
    if "TRITON_PATH" not in code.co_varnames or _OTHER_INPUTS & {*code.co_names}:
        raise SeamMoved("triton_key has inputs that we do not know")
    handlers = _MemoHandlers(home)
    Seam(home, Keys.triton_key).wrap(changes, handlers.triton_key)
    for module in (layout.knobs(), layout.nvidia_compiler()):
        if module:
            Seam(subprocess, Subprocess.check_output).wrap_for(changes, module, handlers.check_output)


class _MemoHandlers:
    """Gives Triton its own hash and ptxas's version from memos. `home` is the module that defines `triton_key`."""

    def __init__(self, home: ModuleType) -> None:
        self._home = home
        self._package = os.path.dirname(os.path.dirname(os.path.abspath(vars(home)["__file__"])))
        self._has_recalled_key = False
        self._key_memo: Any = None

    def triton_key(self, call: Call[str]) -> str:
        """Return the hash of Triton's files."""
        if call.is_foreign:
            return call()
        is_first_use = not self._has_recalled_key
        if is_first_use:
            self._key_memo, self._has_recalled_key = self._recall(memos.name_of_key(self._package)), True
        memo = self._key_memo
        if not memo or memo["version"] != vars(self._home).get("__version__"):
            return call()
        for package in memo["imports"] if is_first_use else ():  # computing it imports these, and programs count on it
            with attempting(f"import {package}", ImportError):
                importlib.import_module(package)
        return str(memo["key"])

    def check_output(self, call: Call[bytes | str], /, args: Command, **options: Any) -> bytes | str:
        """Return what a program prints, without running it if it is only asked for its version."""
        asks_version = isinstance(args, list) and args[1:] == ["--version"] and options.keys() <= {"stderr"}
        if not asks_version or _is_subprocess_changed() or not memos.is_real_tool(args[0]):
            return call()
        program = args[0]
        text = self._recall(memos.name_of_version(program), program)
        if text is None:
            return call()
        _unverified[program] = text.encode("latin-1")
        return _unverified[program]

    def _recall(self, name: str, program: str | None = None) -> Any:
        """Return the value of a memo, and have it computed first if there is none."""
        value = memos.recall(name)
        if value is None and not _is_subprocess_changed():
            with attempting(f"have {name} computed", Exception):
                from . import clean_process

                value = clean_process.ask_for(name, self._package, program)
        return value


def drop_wrong_versions() -> bool:
    """Run each program whose version came from a memo, and drop each wrong memo. Return whether there was one."""
    if _is_subprocess_changed():  # a mock would answer
        return False
    with attempting("check the remembered versions", Exception):
        wrong = [program for program in list(_unverified) if _unverified.pop(program, None) != _version_of(program)]
        for program in wrong:
            log.info("triton_winfix: %s no longer answers as it did.", program)
            memos.forget(memos.name_of_version(program))
        if wrong:
            layout.forget_tools()
        return bool(wrong)
    return False


def _version_of(program: str) -> bytes | None:
    with attempting(f"ask {program} for its version", OSError, subprocess.SubprocessError):
        return subprocess.check_output([program, "--version"], stderr=subprocess.STDOUT)
    return None


def _is_subprocess_changed() -> bool:
    """Return whether the program has mocked or wrapped a function that runs other programs."""
    return not all(is_defined_in(vars(subprocess).get(name), "subprocess") for name in ("check_output", "run", "Popen"))
