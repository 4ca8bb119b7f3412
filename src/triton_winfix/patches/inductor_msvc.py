"""Inductor's C++ builds get MSVC without a developer prompt, and read its output in any language."""

from __future__ import annotations

import os
import subprocess
from functools import partial
from typing import Any

from ..messages import explained
from ..patching.seams import Seams
from . import layout


def apply(seams: Seams) -> None:
    builder = layout.module("torch._inductor.cpp_builder")

    def overlay(module: Any) -> None:
        if "subprocess" in vars(module):
            seams.overlay(module, "subprocess", **{name: partial(_call, name) for name in ("run", "check_output")})

    overlay(builder)
    seams.when_imported("torch._inductor.codecache", overlay)  # torch 2.4 compiles from there
    if hasattr(builder, "SUBPROCESS_DECODE_ARGS"):
        seams.set(builder, "SUBPROCESS_DECODE_ARGS", ("utf-8", "replace"))
    if hasattr(builder, "check_compiler_exist_windows"):
        seams.wrap(builder, "check_compiler_exist_windows", _check_compiler_exists)
    if hasattr(builder, "check_msvc_cl_language_id"):  # it refuses an MSVC whose output torch might not decode
        seams.wrap(builder, "check_msvc_cl_language_id", lambda *_: None)


def _call(function: str, args: Any, **options: Any) -> Any:
    command = args  # torch passes it by that name too
    is_cl = isinstance(command, list | tuple) and os.path.basename(command[0]).lower() in ("cl", "cl.exe")
    if is_cl:
        command, options["env"] = _with_msvc(list(command), options.get("env") or os.environ)
    try:
        result = getattr(subprocess, function)(command, **options)
    except subprocess.CalledProcessError as error:
        error.output, error.stderr = _as_utf_8(error.output), _as_utf_8(error.stderr)
        raise
    except FileNotFoundError as error:
        raise (explained(error, _install_msvc()) if is_cl else error) from None
    if function == "check_output":
        return _as_utf_8(result)
    result.stdout, result.stderr = _as_utf_8(result.stdout), _as_utf_8(result.stderr)
    return result


def _with_msvc(command: list[str], env: Any) -> tuple[list[str], Any]:
    from ..toolchain import msvc, programs

    named = programs.at(command[0]) if os.path.dirname(command[0]) else programs.find("cl")
    has_prompt = all(
        any(os.path.isfile(os.path.join(folder, header)) for folder in env.get("INCLUDE", "").split(";"))
        for header in ("vcruntime.h", "stdlib.h")
    )
    if named and has_prompt:
        return command, env
    for tools in msvc.near(named) if named else msvc.installations():
        return [named or tools.cl, *command[1:]], msvc.environment(tools, env)
    return command, env


def _as_utf_8(output: Any) -> Any:
    from ..toolchain import programs

    return programs.decode(output).encode() if isinstance(output, bytes) and not output.isascii() else output


def _check_compiler_exists(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    try:
        return wrapped(*args, **kwargs)
    except RuntimeError as error:
        raise explained(error, _install_msvc()) from None


def _install_msvc() -> str:
    from ..toolchain import msvc

    return f"torch.compile needs MSVC for code that runs on the CPU. Install it with: {msvc.INSTALL_COMMAND}"
