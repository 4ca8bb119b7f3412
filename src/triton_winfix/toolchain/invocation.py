"""Runs one compiler on one job, in a scratch folder, with paths that even a tool without Unicode can open."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from dataclasses import dataclass

from .. import settings
from ..fs import files, paths, pe
from ..fs.folders import ScratchFolder
from ..logs import attempting
from . import abi, bundled, headers, msvc_tools, programs, running
from .compilers import CCompiler
from .job import Job

_BUILD_INPUTS = (".h", ".hpp", ".inc", ".def", ".lib", ".a", ".o")


@dataclass
class CompilerRun:
    """One run of a C compiler, with the bytes of the library if it wrote one."""

    command: list[str]
    process: running.ProcessResult
    library: bytes | None = None


def compile_with(compiler: CCompiler, job: Job, python_include: str) -> CompilerRun:
    with ScratchFolder() as folder, contextlib.ExitStack() as held:
        work = _WorkFolder(folder, held, for_batch_file=compiler.program.lower().endswith((".bat", ".cmd")))
        env = _environment(compiler)
        command = _command(compiler, job, python_include, work, env)
        result = CompilerRun(command, running.run(command, cwd=folder, env=env))
        if result.process.code == 0:
            with attempting("find what the compiler wrote", FileNotFoundError):
                result.library = files.read(os.path.join(folder, os.path.basename(job.output)))
        return result


class _WorkFolder:
    """The compiler's working folder. A file whose path the compiler cannot open is copied here."""

    def __init__(self, folder: str, held: contextlib.ExitStack, for_batch_file: bool) -> None:
        self.folder, self._held = folder, held
        # TinyCC splits folder lists at ";", and cmd reads a batch file's arguments as commands.
        self._unsafe = "[;{}&%^!()]" if for_batch_file else "[;{}]"

    def reach(self, path: str) -> str:
        """Return a name by which the compiler can open the file or folder `path`, after copying it here if need be."""
        path = os.path.abspath(paths.plain(path))
        short = paths.narrow(path)
        safe = short and not (settings.WINDOWS and re.search(self._unsafe, short))
        # A file's short name would change the case of its extension, and gcc takes ".C" for C++.
        if short and safe and (os.path.isdir(short) or os.path.basename(short) == os.path.basename(path)):
            return short
        name, path = f"in{len(os.listdir(self.folder))}", paths.extended(path)
        if os.path.isfile(path):
            return self.write(name + os.path.splitext(path)[1], files.read(path))
        os.mkdir(os.path.join(self.folder, name))
        for parent, _, children in os.walk(path):
            for child in (child for child in children if child.lower().endswith(_BUILD_INPUTS)):
                original = os.path.join(parent, child)
                copy = paths.extended(os.path.join(self.folder, name + original[len(path) :]))
                os.makedirs(os.path.dirname(copy), exist_ok=True)
                files.write_atomic(copy, files.read(original))
        return name

    def folders(self, folders: list[str | None]) -> list[str]:
        distinct = dict.fromkeys(paths.plain(folder) for folder in folders if folder)
        return [self.reach(folder) for folder in distinct if os.path.isdir(paths.extended(folder))]

    def write(self, name: str, data: bytes) -> str:
        path = os.path.join(self.folder, name)
        files.write_atomic(path, data)
        self._held.enter_context(files.open_file(path, "rb"))  # so that no antivirus takes it for itself
        return name


def _environment(compiler: CCompiler) -> dict[str, str]:
    env = dict(os.environ)
    # MinGW's programs find their DLLs through PATH.
    env["PATH"] = os.pathsep.join(filter(None, (os.path.dirname(compiler.program), env.get("PATH"))))
    if settings.WINDOWS and compiler.kind in ("cl", "clang-cl", "clang"):
        for tools in msvc_tools.near(compiler.program) or msvc_tools.installations():
            return msvc_tools.environment(tools, env)
    return env


def _command(compiler: CCompiler, job: Job, python_include: str, work: _WorkFolder, env: dict[str, str]) -> list[str]:
    source, output = work.reach(job.source), os.path.basename(job.output)
    cuda = job.backend == "nvidia" and settings.WINDOWS
    includes = work.folders(_include_dirs(job, python_include))
    library_dirs = work.folders([*job.library_dirs, bundled.nvidia("lib", msvc_tools.ARCH) if cuda else None])
    libraries = [name for name in job.libraries if not re.fullmatch(r"python3\d*t?", name)]
    python_library = [_python_library(compiler, work, env)] if settings.WINDOWS else []
    defines = ["Py_GIL_DISABLED"] if abi.FREE_THREADED and settings.WINDOWS else []
    if python_include == headers.OWN:
        defines.append(f"PY_VERSION_HEX={sys.hexversion:#010x}")

    start = [compiler.program, *compiler.flags, source]
    if compiler.kind in ("cl", "clang-cl"):
        return [
            *(*start, "/nologo", "/O2", "/LD", "/std:c11", "/wd4819"),
            *(f"/D{name}" for name in defines),
            *(f"/I{folder}" for folder in includes),
            *("/link", f"/OUT:{output}", "/NODEFAULTLIB:python3.lib", *python_library),
            *(f"/LIBPATH:{folder}" for folder in (*library_dirs, ".")),
            *(name if name.endswith(".lib") else f"{name}.lib" for name in libraries),
            *job.flags,
        ]
    options = ["-O2", "-shared", "-o", output, *([] if settings.WINDOWS else ["-fPIC"])]
    if compiler.kind == "tcc" and settings.WINDOWS:
        # It finds its own headers by a narrow call. Python 3.13's headers know no atomics for it but gcc's.
        options += ["-std=c11", f"-B{work.reach(os.path.dirname(compiler.program))}"]
        defines.append("_Py_USE_GCC_BUILTIN_ATOMICS")
    return [
        *start,
        *options,
        *(f"-D{name}" for name in defines),
        *(f"-I{folder}" for folder in includes),
        *(f"-L{folder}" for folder in (*library_dirs, ".")),
        *python_library,
        *(f"-l:{name}" if re.search(r"\.(so[.\d]*|a|lib)$", name) else f"-l{name}" for name in libraries),
        *job.flags,
    ]


def _include_dirs(job: Job, python_include: str) -> list[str | None]:
    """Return the folders to search for headers. `python_include` comes before any other that has a Python.h."""
    rival = headers.first_in(job.include_dirs)
    place = job.include_dirs.index(rival) if rival else len(job.include_dirs)
    of_the_gpu = bundled.rocm("include") if job.backend == "amd" else bundled.nvidia("include")
    return [
        *job.include_dirs[:place],
        python_include,
        *job.include_dirs[place:],
        of_the_gpu if settings.WINDOWS else None,
    ]


def _python_library(compiler: CCompiler, work: _WorkFolder, env: dict[str, str]) -> str:
    """Return a file to link against Python: the install's import library, or else one made from the running DLL."""
    name = f"{abi.LIBRARY}.lib"
    if compiler.kind != "tcc":
        for root in headers.roots():
            if os.path.isfile(path := os.path.join(root, "libs", name)):
                return work.write(name, files.read(path))
    if compiler.kind == "gcc":  # GNU ld reads a DLL itself
        return work.reach(abi.dll_path())
    exports = pe.Image(files.read(abi.dll_path())).exports()
    definition = work.write("python.def", "\n".join((f"LIBRARY {abi.LIBRARY}.dll", "EXPORTS", *exports, "")).encode())
    if compiler.kind == "tcc":
        return definition
    folders = env["PATH"].split(os.pathsep)
    if librarian := programs.find("lib", folders) or programs.find("llvm-lib", folders):
        command = [librarian, f"/def:{definition}", f"/out:{name}", f"/machine:{msvc_tools.ARCH}"]
        running.run(command, cwd=work.folder, env=env)  # if this fails, the linker says what is missing
    return name
