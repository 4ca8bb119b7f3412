"""Wraps Triton's C build. Its own build goes first, and if that fails, `toolchain.building` tries other compilers."""

from __future__ import annotations

import builtins
import os
import subprocess
import sysconfig
import tempfile
import traceback
from typing import IO, TYPE_CHECKING, Any

from ...errors import diagnosed
from ...fs import files
from ...fs.paths import extended
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam, ThreadValue
from ...logs import attempting
from ..stdlib import Builtins, Command, Subprocess
from . import helper, layout, user_changes
from .triton_shapes import BuildModule, Folders

if TYPE_CHECKING:
    from ...toolchain.job import Job

# It gets the command of Triton's own build, for the error in case all fail.
_command: ThreadValue[list[str]] = ThreadValue()


def apply(changes: Changes) -> None:
    build = layout.build_module()
    original = vars(build).get("_build")
    Seam(build, BuildModule._build).wrap(changes, _build)
    for driver in layout.backend_modules("driver").values():
        if vars(driver).get("_build") is original:
            changes.set(driver, "_build", vars(build)["_build"])
    Seam(subprocess, Subprocess.check_call).wrap_for(changes, build, _check_call)
    Seam(builtins, Builtins.print).wrap_for(changes, build, _print)


def _build(
    call: Call[str],
    name: str,
    src: str,
    srcdir: str,
    library_dirs: Folders = None,
    include_dirs: Folders = None,
    libraries: Folders = None,
    ccflags: Folders = None,
    language: str = "c",
) -> str:
    """Build a helper with the first compiler that works and has the right headers, and return its path."""
    if user_changes.has_own_builder() or not (isinstance(src, str) and os.path.isfile(extended(src))):
        return call()
    from ...toolchain import abi, building, headers
    from ...toolchain.job import Job, LoadTest

    command: list[str] = []
    stock = building.StockBuild(lambda: _run_tritons_build(call, command), command)
    if call.is_foreign or user_changes.is_check_call_wrapped():
        try:
            return stock.run()
        except Exception as error:
            if not _came_from_triton(error):
                raise
            stock.has_failed_with(error)
    source = files.read(src)
    named, extras = (
        [str(each) for each in group if each] for group in (include_dirs or (), layout.extra_include_dirs())
    )
    job = Job(
        source=src,
        output=os.path.join(srcdir, name + sysconfig.get_config_var("EXT_SUFFIX")),
        include_dirs=[*named, srcdir, *extras],
        library_dirs=[str(each) for each in library_dirs or ()],
        libraries=list(libraries or ()),
        flags=list(ccflags or ()),
        language=language,
        backend=layout.backend_of(source),
        unknown_options=[name for name, value in call.new_arguments.items() if value is not None],
    )
    if libraries is None and job.backend == "nvidia":
        _add_cuda_of_triton_2(job)
    if b"Python.h" in source:
        job.header_problem = headers.problem([*named, headers.used_by_triton(), *extras])  # in Triton's order
    request = helper.current.value
    if request and request.loads:
        job.load_test = LoadTest.ALL if request.step is helper.Try.REBUILD else LoadTest.OURS
    try:
        with files.open_file(src):  # while we have it open, an antivirus cannot take it away from the compiler
            built = building.build(job, stock)
    except Exception as error:
        raise diagnosed(error, _with_cause, job) from None
    if request and built.had_right_headers:
        request.built_for = f"{abi.LIBRARY} {headers.other_version_in(request.include_dirs)}".strip()
    return built.path


def _run_tritons_build(call: Call[str], command: list[str]) -> str:
    with _command.set_to(command):
        return call()


def _came_from_triton(error: Exception) -> bool:
    """Return whether `error` has passed through Triton's build. Another tool's wrapper may raise one by itself."""
    build = vars(layout.build_module())
    return any(frame.f_globals is build for frame, _ in traceback.walk_tb(error.__traceback__))


def _add_cuda_of_triton_2(job: Job) -> None:
    """Add CUDA's folders to `job`. The `_build` of Triton 2.1 is not told of them, but finds them itself."""
    build = vars(layout.build_module())
    if "cuda_include_dir" in build:
        job.include_dirs.insert(0, build["cuda_include_dir"]())
        job.library_dirs, job.libraries = list(build["libcuda_dirs"]()), ["cuda"]


def _with_cause(error: Exception, job: Job) -> Exception:
    from ...diagnosis import builds

    return builds.failure(job, error).added_to(error)


def _check_call(call: Call[int], /, args: Command, **options: Any) -> int:
    """Run Triton's compiler, and put its output in the error if it fails. Triton leaves that to the console."""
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
            _show(_contents(stdout), descriptor=1)
        _show(_contents(stderr), descriptor=2)
    return code


def _print(call: Call[None], /, *args: object, **options: object) -> None:
    """Keep triton-windows from printing a command that has failed, since the next compiler may well succeed."""
    if not _command.value:
        call()


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def _show(output: bytes, descriptor: int) -> None:
    if output:
        with attempting("show the compiler's output", OSError), open(os.dup(descriptor), "wb") as stream:
            stream.write(output)
