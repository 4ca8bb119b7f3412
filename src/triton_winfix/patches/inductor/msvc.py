"""Gives inductor's C++ builds MSVC without a developer prompt, and reads its output in any language."""

from __future__ import annotations

import os
import subprocess
import sys
from typing import Any, TypeVar

from ...errors import diagnosed
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam
from ...logs import could_not
from ...text import decode
from ...toolchain import msvc_tools
from ..stdlib import Command, Completed, Subprocess
from .inductor_shapes import CppBuilder

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


def apply(changes: Changes) -> None:
    builder = sys.modules["torch._inductor.cpp_builder"]

    def wrap_subprocess(module: object) -> None:
        if "subprocess" in vars(module):
            Seam(subprocess, Subprocess.run).wrap_for(changes, module, _run)
            Seam(subprocess, Subprocess.check_output).wrap_for(changes, module, _check_output)

    wrap_subprocess(builder)
    changes.when_imported("torch._inductor.codecache", wrap_subprocess)  # torch 2.4 compiles from there
    if hasattr(builder, "SUBPROCESS_DECODE_ARGS"):
        changes.set(builder, "SUBPROCESS_DECODE_ARGS", ("utf-8", "replace"))
    if hasattr(builder, "check_compiler_exist_windows"):
        Seam(builder, CppBuilder.check_compiler_exist_windows).wrap(changes, _check_compiler_exists)
    if hasattr(builder, "check_msvc_cl_language_id"):
        Seam(builder, CppBuilder.check_msvc_cl_language_id).wrap(changes, _check_language)


def _run(call: Call[Completed], /, args: Command, **options: Any) -> Completed:
    done = _start(call, args, options)
    if not call.is_foreign:
        done.stdout, done.stderr = _as_utf_8(done.stdout, args), _as_utf_8(done.stderr, args)
    return done


def _check_output(call: Call[bytes | str], /, args: Command, **options: Any) -> bytes | str:
    return _as_utf_8(_start(call, args, options), args)


def _start(call: Call[T], args: Command, options: dict[str, Any]) -> T:
    """Hand the call on, with MSVC's path and environment if it is one of `cl` that lacks them."""
    is_cl = isinstance(args, list | tuple) and bool(args) and os.path.basename(args[0]).lower() in ("cl", "cl.exe")
    try:
        found = msvc_tools.for_command(args[0], options.get("env") or os.environ) if is_cl else None
        if not found:
            return call()
        cl, env = found
        return call.function([cl, *args[1:]], **{**options, "env": env})
    except subprocess.CalledProcessError as error:
        error.output, error.stderr = _as_utf_8(error.output, args), _as_utf_8(error.stderr, args)
        raise
    except FileNotFoundError as error:
        if not is_cl:
            raise
        raise diagnosed(error, _with_fix) from None


def _as_utf_8(output: T, command: Command) -> T | bytes:
    if isinstance(output, bytes) and not output.isascii():
        return decode(output, command).encode()
    return output


def _check_compiler_exists(call: Call[None], compiler: str) -> None:
    try:
        call()
    except RuntimeError as error:
        raise diagnosed(error, _with_fix) from None


def _with_fix(error: E) -> E:
    from ...diagnosis import builds

    return builds.inductor_needs_msvc().added_to(error)


def _check_language(call: Call[None], compiler: str) -> None:
    """Let an MSVC in another language pass. torch 2.14 refuses one, since it might not decode the output."""
    try:
        call()
    except RuntimeError as error:
        if "English" not in str(error):
            raise
        could_not("pass torch's check of MSVC's language", error)
