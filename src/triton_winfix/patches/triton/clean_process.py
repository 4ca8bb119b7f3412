"""Computes the memos in a Python of its own, which the user's program cannot have mocked, stubbed or wrapped."""

from __future__ import annotations

import functools
import glob
import importlib
import os
import subprocess
import sys
import time
from importlib import machinery
from types import ModuleType
from typing import Any

from ... import settings
from ...cache import memos
from ...logs import attempting, log
from ...toolchain import running
from . import layout

_START = f"import sys; sys.path += sys.argv[1:3]; import {__name__} as clean; clean.main(*sys.argv[3:])"


def ask_for(name: str, package: str, program: str | None) -> Any:
    """Have a clean process store the memo `name`, and the others that it can. Return its value, or None."""
    main_input = program or next(iter(_files(package, "_C/libtriton.*")), None)
    if not (main_input and running.can_start_python() and memos.start_attempt(name, main_input)):
        return None
    ours = os.path.abspath(__file__).rsplit(os.sep, __name__.count(".") + 1)[0]
    command = [sys.executable, "-I", "-S", "-B", "-c", _START, os.path.dirname(package), ours, package, program or ""]
    env = {name: value for name, value in os.environ.items() if not name.startswith("TRITON_")}
    try:
        done = subprocess.run(
            command,
            env={**env, settings.SWITCH: "0", "TRITON_BACKENDS_IN_TREE": "1"},  # no patch, and no plug-in
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except KeyboardInterrupt:
        memos.end_attempt(name)  # it has not failed, so the next process tries
        raise
    value = memos.recall(name)
    if value is None:
        log.debug("triton_winfix: could not compute %s: %s", name, done.stderr.decode(errors="replace"))
    else:
        memos.end_attempt(name)
    return value


def _files(folder: str, pattern: str) -> list[str]:
    return [os.path.normpath(os.path.join(folder, name)) for name in sorted(glob.glob(pattern, root_dir=folder))]


# What follows runs in the clean process.


def main(package: str, program: str) -> None:
    """Store each memo that is missing for the Triton in the folder `package`, and that of `program`'s version."""
    for tool in (program, *_files(package, "backends/nvidia/bin/ptxas*")):
        if memos.is_real_tool(tool) and memos.recall(memos.name_of_version(tool)) is None:
            _store_version(tool)
    if memos.recall(memos.name_of_key(package)) or not _is_from_a_wheel(package):
        return
    # An embedded Python runs its start-up files in spite of -S, and they may have left a hook.
    if "triton" in sys.modules:
        sys.exit("A start-up file has imported Triton.")
    sys.meta_path[:] = [machinery.BuiltinImporter, machinery.FrozenImporter, machinery.PathFinder]
    started = time.time()
    triton = importlib.import_module("triton")
    if os.path.dirname(str(triton.__file__)) != package:
        sys.exit(f"This is another Triton: {triton.__file__}")
    if home := layout.triton_key_module():
        _store_triton_key(home, package, started)


def _store_version(program: str) -> None:
    with attempting(f"ask {program} for its version", OSError, subprocess.SubprocessError):
        started = time.time()
        done = subprocess.run([program, "--version"], check=True, stdin=subprocess.DEVNULL, capture_output=True)
        if not done.stderr:  # so the answer is the same, wherever Triton sends that stream
            memos.remember(memos.name_of_version(program), done.stdout.decode("latin-1"), started, [program])


def _store_triton_key(home: ModuleType, package: str, started: float) -> None:
    """Have Triton compute its key, and store it with the files that Triton opened for it."""
    opened: list[str] = []
    vars(home)["open"] = functools.partial(_open_and_note, opened)
    key = vars(home)["triton_key"]()
    if not any("libtriton" in path for path in opened):
        return
    folders = [os.path.dirname(path) for path in opened if os.path.basename(path) == "__init__.py"]
    packages = [os.path.relpath(folder, os.path.dirname(package)).replace(os.sep, ".") for folder in folders]
    value = {
        "key": key,
        "version": vars(home)["__version__"],
        "imports": [name for name in packages if name in sys.modules],
    }
    inputs = [os.path.join(package, "__init__.py"), *opened]  # the first holds the version
    memos.remember(memos.name_of_key(package), value, started, inputs, {os.path.dirname(path) for path in opened})


def _open_and_note(opened: list[str], path: str, mode: str) -> object:
    opened.append(os.path.abspath(path))
    return open(path, mode)  # noqa: SIM115


def _is_from_a_wheel(package: str) -> bool:
    """Return whether Triton's files have a record beside them, which those of an editable install lack."""
    for record in _files(os.path.dirname(package), "*triton*.dist-info/RECORD"):
        with attempting(f"read {record}", OSError), open(record, "rb") as file:
            if b"triton/_C/libtriton" in file.read():
                return True
    return False
