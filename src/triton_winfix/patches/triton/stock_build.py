"""Watches Triton's own C build, whose command and output it keeps for the error in case every compiler fails."""

from __future__ import annotations

import os
import subprocess
import tempfile
import traceback
from typing import IO, Any

from ...hooking.scope import During
from ...hooking.wrappers import Call, is_defined_in
from ...logs import attempting
from ..library import Command
from . import layout

_command: During[list[str]] = During()


def run(call: Call[str], command: list[str]) -> str:
    """Run Triton's `_build`, and put the compiler's command into `command`."""
    with _command.call(command):
        return call()


def is_mocked() -> bool:
    """Whether the program has taken over the call that runs the compiler."""
    return not is_defined_in(subprocess.check_call, "subprocess")


def came_from_triton(error: Exception) -> bool:
    """False if another tool's wrapper has raised `error` by itself."""
    build = vars(layout.build_module())
    return any(frame.f_globals is build for frame, _ in traceback.walk_tb(error.__traceback__))


def check_call(call: Call[int], /, args: Command, **options: Any) -> int:
    """Holds the compiler's output back. Triton lets it go to a console that nobody may be watching."""
    if _command.value is None or not isinstance(args, list):
        return call()
    _command.value[:] = map(str, args)
    if call.is_foreign or options.keys() - {"stdout"}:
        return call()
    # Not pipes, which stay open as long as any child that the compiler leaves behind, such as sccache's server.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        try:
            code = call.adding(stdout=stdout, stderr=stderr)
        except subprocess.CalledProcessError as error:
            error.stdout, error.stderr = _contents(stdout), _contents(stderr)
            raise
        if "stdout" not in options:
            _pass_on(_contents(stdout), descriptor=1)
        _pass_on(_contents(stderr), descriptor=2)
    return code


def print_command(call: Call[None], /, *args: object, **options: object) -> None:
    """triton-windows prints the command when it fails, though the next compiler may well succeed."""
    if not _command.value:
        call()


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def _pass_on(output: bytes, descriptor: int) -> None:
    if output:
        with attempting("show the compiler's output", OSError), open(os.dup(descriptor), "wb") as stream:
            stream.write(output)
