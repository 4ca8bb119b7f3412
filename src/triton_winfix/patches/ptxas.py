"""A ptxas that fails gives way to another, or shows its log. Its temp files survive a scanner and never stay."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from typing import Any

from .. import settings
from ..fs import files, paths
from ..fs.folders import scratch_folder
from ..messages import explained, warn_once
from ..patching import NotNeeded
from ..patching.seams import Seams, argument
from . import layout

# The PTX version that introduced each target, from NVIDIA's PTX ISA. Triton asks for sm_90 as sm_90a.
_FIRST_PTX = {80: 70, 86: 71, 87: 74, 89: 78, 90: 80, 100: 86, 101: 86, 103: 88, 110: 90, 120: 87, 121: 88}


@dataclass
class _Assembly:
    folder: str
    failure: str | None = None


_assembly: layout.During[_Assembly] = layout.During()
_targets: set[int] = set()


def apply(seams: Seams) -> None:
    if not (nvidia := layout.backend_modules("compiler").get("nvidia")):
        raise NotNeeded("this Triton has no separate NVIDIA backend")
    seams.wrap(nvidia.CUDABackend, "make_cubin", _make_cubin, takes=("src",))
    seams.wrap(nvidia.CUDABackend, "__init__", _note_target, takes=("target",))
    seams.overlay(nvidia, "tempfile", NamedTemporaryFile=_temp_file)
    seams.overlay(nvidia, "subprocess", run=partial(_run, nvidia))
    seams.set(nvidia, "open", files.open_file)
    if hasattr(nvidia, "try_remove"):  # it prints a traceback if a scanner has the file
        seams.wrap(nvidia, "try_remove", lambda wrapped, _, args, kwargs: _assembly.value or wrapped(*args, **kwargs))
    if knobs := sys.modules.get("triton.knobs"):
        seams.wrap(vars(type(knobs.nvidia))["ptxas"], "transform", partial(_look_up, nvidia, knobs.NvidiaTool))
    else:
        seams.wrap(nvidia, "_path_to_binary", partial(_path_to_binary, nvidia), takes=("binary",))


def _note_target(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    if isinstance(arch := getattr(argument(args, kwargs, 0, "target"), "arch", None), int):
        _targets.add(arch)
    return wrapped(*args, **kwargs)


def _path_to_binary(nvidia: Any, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    if argument(args, kwargs, 0, "binary") != "ptxas":
        return wrapped(*args, **kwargs)
    return _look_up(nvidia, lambda *found: found, wrapped, _, args, kwargs)


def _look_up(nvidia: Any, as_tool: Any, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """A choice that works stays: its version is part of every kernel's key."""
    try:
        tool = wrapped(*args, **kwargs)
    except (OSError, ValueError, RuntimeError, subprocess.SubprocessError) as error:
        if found := _stand_in(nvidia, error):
            return as_tool(*found)
        from ..toolchain import versions

        raise explained(
            error, f"No ptxas works. This restores the bundled one: {versions.reinstall_triton()}"
        ) from None
    version = tool[1] if isinstance(tool, tuple) else tool.version
    if (reason := _unusable(nvidia, version)) and (found := _stand_in(nvidia, reason)):
        return as_tool(*found)
    return tool


def _unusable(nvidia: Any, version: str) -> str | None:
    if not (ptx_version := _ptx_version(nvidia, version)):
        return f"this Triton does not know CUDA {version}"
    # This cannot wait for ptxas to fail: LLVM ends the process when asked for PTX that is too old for the card.
    too_new = [arch for arch in _targets.copy() if ptx_version < _FIRST_PTX.get(arch, 0)]
    return f"CUDA {version} is too old for sm_{max(too_new)}" if too_new else None


def _stand_in(nvidia: Any, reason: object) -> Any:
    from ..toolchain import ptxas

    for other in () if settings.strict() else ptxas.alternatives():
        if not _unusable(nvidia, other.version):
            warn_once(f"The ptxas that Triton chose cannot be used ({reason}). Using {other.path}.")
            return other
    return None


def _ptx_version(nvidia: Any, cuda_version: str) -> int | None:
    with contextlib.suppress(RuntimeError, ValueError):
        return int(nvidia.ptx_get_version(cuda_version))
    return None


def _make_cubin(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    with scratch_folder() as folder, _assembly.call(_Assembly(folder)) as assembly:
        try:
            return wrapped(*args, **kwargs)
        except Exception as error:
            if assembly.failure is None:
                raise
            raise explained(error, assembly.failure) from None


def _temp_file(**options: Any) -> Any:
    if _assembly.value:
        # The PTX names the script's path, and ptxas takes nothing but ASCII.
        options.update(dir=_assembly.value.folder, encoding="ascii", errors="replace")
    return tempfile.NamedTemporaryFile(**options)  # noqa: SIM115


def _run(nvidia: Any, command: Any, **options: Any) -> Any:
    if not (assembly := _assembly.value) or not options.get("check"):
        return subprocess.run(command, **options)
    from ..toolchain import ptxas

    code, log = _assemble(command, assembly.folder)
    for other in ptxas.alternatives() if code and not settings.strict() else ():
        if os.path.normcase(other.path) == os.path.normcase(os.path.normpath(command[0])):
            continue
        if not _assemble(_retargeted(command, other.path, _ptx_version(nvidia, other.version)), assembly.folder)[0]:
            warn_once(
                f"{command[0]} fails ({''.join(log.splitlines()[:1]).split('; ')[-1] or code}). Using {other.path}."
            )
            return subprocess.CompletedProcess(command, 0)
    if hasattr(options.get("stderr"), "fileno"):  # Triton reads the log back from this file
        os.write(options["stderr"].fileno(), files.encode_text(log))
    if code:
        assembly.failure = f"{command[0]} said: {log.strip() or 'nothing'}\n{ptxas.cause(log)}"
        raise subprocess.CalledProcessError(code, command)
    return subprocess.CompletedProcess(command, 0)


def _assemble(command: list[str], folder: str) -> tuple[int, str]:
    from ..toolchain import programs

    if paths.is_narrow(folder):
        return programs.run(command, timeout=None)
    # ptxas cannot open a path outside the code page, but it can work inside such a folder.
    words = [word.removeprefix(folder + os.sep) for word in command[1:]]
    return programs.run([os.path.abspath(command[0]), *words], cwd=folder, timeout=None)


def _retargeted(command: list[str], program: str, ptx_version: int | None) -> list[str]:
    """The PTX was written for the version of the first ptxas, which may be too old to name this card."""
    source = next(word for word in command if word.endswith(".ptx"))
    text = files.read(source)
    if ptx_version:
        text = re.sub(rb"\.version \d+\.\d+", b".version %d.%d" % divmod(ptx_version, 10), text, count=1)
    files.write_atomic(source + ".again.ptx", text)
    return [program, *(source + ".again.ptx" if word == source else word for word in command[1:])]
