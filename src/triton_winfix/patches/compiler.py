"""Triton's own C build goes first. If it fails, or would use the wrong headers, the toolchain builds instead."""

from __future__ import annotations

import os
import subprocess
import sys
import sysconfig
from functools import partial
from typing import Any

from ..fs import files
from ..patching.seams import Seams, argument
from . import layout

# The command that Triton ran during this build.
_commands: layout.During[list[list[str]]] = layout.During()


def apply(seams: Seams) -> None:
    build = layout.build_module()
    original = getattr(build, "_build", None)
    replacement = seams.wrap(build, "_build", partial(_build, build), takes=("name", "src", "srcdir"))
    seams.overlay(build, "subprocess", check_call=_check_call)
    # It prints the command when it fails, though the next compiler may well succeed.
    seams.set(build, "print", lambda *args, **kwargs: _commands.value is None and print(*args, **kwargs))
    for driver in layout.backend_modules("driver").values():
        if vars(driver).get("_build") is original:
            seams.set(driver, "_build", replacement)


def _build(build: Any, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    knobs = sys.modules.get("triton.knobs")
    if knobs and knobs.build.impl:
        return wrapped(*args, **kwargs)
    from ..toolchain import building

    commands: list[list[str]] = []

    def stock_build() -> Any:
        with _commands.call(commands):
            return wrapped(*args, **kwargs)

    try:
        job = _job(build, args, kwargs)
        # While we have the source open, a scanner cannot take it away from the compiler.
        source = files.open_file(job.source, "rb")
    except Exception:
        return wrapped(*args, **kwargs)
    with source:
        return building.build(job, stock_build, commands)


def _job(build: Any, args: Any, kwargs: Any) -> Any:
    from ..toolchain.job import Job

    names = ("name", "src", "srcdir", "library_dirs", "include_dirs", "libraries", "ccflags", "language")
    given = {name: argument(args, kwargs, position, name) for position, name in enumerate(names)}
    include_dirs, library_dirs, libraries = given["include_dirs"], given["library_dirs"], given["libraries"]
    backend = "amd" if b"hip/hip_runtime" in files.read(given["src"]) else "nvidia"
    if hasattr(build, "is_xpu"):
        backend = "intel"
    elif libraries is None and backend == "nvidia":  # Triton 2.1 works these out for itself
        include_dirs, library_dirs, libraries = [build.cuda_include_dir()], build.libcuda_dirs(), ["cuda"]
    knobs = sys.modules.get("triton.knobs")
    extra_dirs = knobs.build.backend_dirs if knobs else map(os.getenv, ("TRITON_CUDACRT_PATH", "TRITON_CUDART_PATH"))
    return Job(
        source=os.fspath(given["src"]),
        output=os.path.join(given["srcdir"], given["name"] + sysconfig.get_config_var("EXT_SUFFIX")),
        include_dirs=[os.fspath(folder) for folder in (*(include_dirs or ()), given["srcdir"], *extra_dirs) if folder],
        library_dirs=[os.fspath(folder) for folder in library_dirs or ()],
        libraries=list(libraries or ()),
        flags=list(given["ccflags"] or ()),
        language=given["language"] or "c",
        backend=backend,
    )


def _check_call(command: Any, **options: Any) -> int:
    """Keeps the compiler's output for the error, where Triton lets it go to a console that nobody may be watching."""
    if _commands.value is None:
        return subprocess.check_call(command, **options)
    _commands.value.append([str(word) for word in command])
    options.update(stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return subprocess.run(command, check=True, **options).returncode
