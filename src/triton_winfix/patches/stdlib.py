"""Declares the functions of the standard library that a patch wraps for one module of Triton's or torch's."""

from __future__ import annotations

import builtins
import subprocess
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import IO, Any, Protocol

from ..fs import files
from ..fs.paths import extended
from ..fs.refusals import Right
from ..hooking.changes import Changes
from ..hooking.signatures import tolerates_new_arguments
from ..hooking.wrappers import Call, Seam

Command = Sequence[str] | str
Completed = subprocess.CompletedProcess[Any]


class Builtins(Protocol):
    @staticmethod
    def open(file: object, mode: str = "r", *args: object, **options: object) -> IO[Any]: ...
    @staticmethod
    def print(*args: object, **options: object) -> None: ...


class Subprocess(Protocol):
    @staticmethod
    def run(args: Command, **options: Any) -> Completed: ...
    @staticmethod
    def check_call(args: Command, **options: Any) -> int: ...
    @staticmethod
    def check_output(args: Command, **options: Any) -> bytes | str: ...


class Tempfile(Protocol):
    @staticmethod
    @tolerates_new_arguments
    def TemporaryDirectory() -> object: ...
    @staticmethod
    @tolerates_new_arguments
    def NamedTemporaryFile(*, mode: str, suffix: str, delete: bool) -> object: ...


class Warnings(Protocol):
    @staticmethod
    def catch_warnings(**options: object) -> AbstractContextManager[object]: ...
    @staticmethod
    def simplefilter(*args: object, **options: object) -> None: ...


def open_patiently_in(changes: Changes, module: object) -> None:
    """Have `open` wait for an antivirus, and take long paths, when `module` calls it."""
    Seam(builtins, Builtins.open).wrap_for(changes, module, open_patiently)


def open_patiently(call: Call[IO[Any]], /, file: object, mode: str = "r", *args: object, **options: object) -> IO[Any]:
    if not isinstance(file, str):
        return call()
    path = extended(file)
    right = Right.READ if mode in ("r", "rb") else Right.WRITE
    return files.when_free(path, lambda: call.swapping(file, path), right)
