"""Replaces a ptxas that fails with another, or shows its log. An antivirus that holds its temp files does no harm."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from ... import settings
from ...errors import explained
from ...fs import files
from ...fs.folders import ScratchFolder
from ...hooking import NotNeeded
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam, ThreadValue
from ...logs import attempting, warn_once
from ..stdlib import Command, Completed, Subprocess, Tempfile, open_patiently_in
from . import layout
from .triton_shapes import CudaBackend, CudaOptions, Knobs, NvidiaCompiler, NvidiaTool, ToolKnob

T = TypeVar("T")

# The PTX version that introduced each target, from NVIDIA's PTX ISA. Triton asks for sm_90 as sm_90a.
_FIRST_PTX = {80: 70, 86: 71, 87: 74, 89: 78, 90: 80, 100: 86, 101: 86, 103: 88, 110: 90, 120: 87, 121: 88}


@dataclass
class _PtxasStage:
    """A stage of one compile that consults ptxas."""

    capability: int | None  # None if the program has chosen the PTX version itself
    folder: str | None = None  # of the temp files, in the stage that runs ptxas
    explanation: str | None = None


def apply(changes: Changes) -> None:
    nvidia = layout.nvidia_compiler()
    if not nvidia:
        raise NotNeeded("this Triton has no separate NVIDIA backend")
    knobs = layout.knobs()
    handlers = _PtxasHandlers(nvidia)
    Seam(nvidia.CUDABackend, CudaBackend.make_llir).wrap(changes, handlers.note_gpu)
    Seam(nvidia.CUDABackend, CudaBackend.make_ptx).wrap(changes, handlers.note_gpu)
    Seam(nvidia.CUDABackend, CudaBackend.make_cubin).wrap(changes, handlers.assemble)
    Seam(tempfile, Tempfile.NamedTemporaryFile).wrap_for(changes, nvidia, handlers.temp_file)
    Seam(subprocess, Subprocess.run).wrap_for(changes, nvidia, handlers.run)
    open_patiently_in(changes, nvidia)
    if hasattr(nvidia, "try_remove"):
        Seam(nvidia, NvidiaCompiler.try_remove).wrap(changes, handlers.try_remove)
    if knobs:
        Seam(vars(type(knobs.nvidia))["ptxas"], ToolKnob.transform).wrap(changes, handlers.find_tool)
    else:
        Seam(nvidia, NvidiaCompiler._path_to_binary).wrap(changes, handlers.find_binary)


class _PtxasHandlers:
    """Chooses and runs ptxas for NVIDIA's backend, whose module it is given."""

    def __init__(self, nvidia: NvidiaCompiler) -> None:
        self._nvidia = nvidia
        self._stage: ThreadValue[_PtxasStage] = ThreadValue()

    # Which ptxas is used

    def note_gpu(
        self, call: Call[object], _: object, src: object, metadata: object, options: CudaOptions, capability: int
    ) -> object:
        """Run a stage that asks for ptxas's version, and note which GPU it is for."""
        with self._stage.set_to(_new_stage(options, capability)):
            return call()

    def find_tool(self, call: Call[NvidiaTool], path: str | None) -> NvidiaTool:
        """Return the ptxas to use, from Triton 3.4."""
        knobs = cast(Knobs, layout.knobs())
        return self._find(call, lambda tool: tool.version, knobs.NvidiaTool)

    def find_binary(self, call: Call[tuple[str, str]], binary: str) -> tuple[str, str]:
        """Return the path and the version of the ptxas to use, up to Triton 3.3."""
        if binary != "ptxas":
            return call()
        return self._find(call, lambda found: found[1], lambda path, version: (path, version))

    def _find(self, call: Call[T], version_of: Callable[[T], str], make: Callable[[str, str], T]) -> T:
        """Return Triton's ptxas, or another if that one is missing or too old for this GPU.

        Triton's stays for every GPU that it serves, since its version is in each key.
        """
        try:
            choice = call()
        except (OSError, ValueError, RuntimeError, subprocess.SubprocessError) as error:
            other = self._replacement(str(error))
            if not other:
                raise explained(error, "No ptxas works.") from None
            return make(*other)
        reason = self._unusable(version_of(choice))
        other = self._replacement(reason) if reason else None
        return make(*other) if other else choice

    def _unusable(self, version: str) -> str | None:
        """Return why that version cannot serve this GPU. LLVM would end the process before ptxas could fail."""
        stage = self._stage.value
        if not stage or stage.capability is None:
            return None
        ptx_version = self._ptx_version(version)
        if not ptx_version:
            return f"this Triton does not know CUDA {version}"
        if ptx_version < _FIRST_PTX.get(stage.capability, 0):
            return f"CUDA {version} is too old for sm_{stage.capability}"
        return None

    def _replacement(self, reason: str) -> tuple[str, str] | None:
        """Return the path and the version of another ptxas that serves, and say why it is used."""
        if settings.strict():
            return None
        with attempting("find another ptxas", Exception):
            from ...toolchain import ptxas_fallback

            for other in ptxas_fallback.alternatives():
                if self._ptx_version(other.version) and not self._unusable(other.version):
                    warn_once(f"The ptxas that Triton chose cannot be used ({reason}). Using {other.path}.")
                    return other
        return None

    def _ptx_version(self, cuda_version: str) -> int | None:
        with attempting(f"get the PTX version of CUDA {cuda_version}", RuntimeError, ValueError):
            return self._nvidia.ptx_get_version(cuda_version)
        return None

    # Running it

    def assemble(
        self, call: Call[object], _: object, src: object, metadata: object, options: CudaOptions, capability: int
    ) -> object:
        """Run the stage that turns PTX into a binary, with its temp files in a folder of their own."""
        stage = _new_stage(options, capability)
        stage.folder, error_text = ScratchFolder().name, ""
        try:
            with self._stage.set_to(stage):
                return call()
        except Exception as error:
            error_text = str(error)
            if stage.explanation is None:
                raise
            raise explained(error, stage.explanation) from None
        finally:
            _clean_up(stage.folder, error_text)

    def temp_file(self, call: Call[object], *, mode: str, suffix: str, delete: bool) -> object:
        folder = self._folder()
        if not folder or call.is_foreign or "b" in mode:
            return call()
        # The PTX names the script's path, and ptxas takes nothing but ASCII.
        return call.adding(dir=folder, encoding="ascii", errors="replace")

    def try_remove(self, call: Call[None], path: str) -> None:
        """Leave a temp file to go with its folder. Triton would print a traceback if an antivirus had it."""
        if call.is_foreign or os.path.dirname(path) != self._folder():
            call()

    def run(self, call: Call[Completed], /, args: Command, **options: Any) -> Completed:
        """Run ptxas, and if it fails, try the others."""
        stage = self._stage.value
        # Linux Triton 3.1 passes one string, for a shell.
        is_known = isinstance(args, list) and options.get("check") and hasattr(options.get("stderr"), "name")
        if not (stage and stage.folder and is_known) or call.is_foreign:
            return call()
        try:
            return call()
        except (subprocess.CalledProcessError, OSError) as error:
            with attempting("assemble with another ptxas", Exception):
                from ...toolchain import ptxas_fallback

                command, log = [str(word) for word in args], options["stderr"].name
                stage.explanation = ptxas_fallback.assemble_again(command, error, log, stage.folder, self._ptx_version)
                if not stage.explanation:
                    return subprocess.CompletedProcess(args, 0)
            raise

    def _folder(self) -> str | None:
        return self._stage.value.folder if self._stage.value else None


def _new_stage(options: CudaOptions, capability: int) -> _PtxasStage:
    return _PtxasStage(None if getattr(options, "ptx_version", None) else capability)


def _clean_up(folder: str, error_text: str) -> None:
    """Remove the temp files, but for any that the error names, as in its command to reproduce the failure."""
    if folder not in error_text:
        files.remove_tree(folder)
        return
    with attempting(f"clean up {folder}", OSError):
        for path in [os.path.join(folder, name) for name in os.listdir(folder)]:
            if path not in error_text:
                files.remove(path)
