"""What every process would compute again is remembered: the hash of Triton, ptxas's version and the platform's name."""

from __future__ import annotations

import contextlib
import glob
import importlib
import inspect
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from typing import Any

from .. import settings
from ..cache import memos
from ..patching import NotNeeded, SeamMoved
from ..patching.seams import Seams
from . import layout

# The ways in which triton_key could depend on something other than the files that it opens.
_OTHER_INPUTS = {"environ", "getenv", "knobs", "subprocess", "Path", "read_bytes", "read_text", "mmap", "entry_points"}
_REAL_PTXAS = 2**20  # anything smaller only forwards to a program that we cannot see

_opened: layout.During[list[str]] = layout.During()


def apply(seams: Seams) -> None:
    modules = (layout.module("triton.runtime.cache"), layout.module("triton.compiler.compiler"))
    if not (home := next((module for module in modules if "triton_key" in vars(module)), None)):
        raise NotNeeded("this Triton has no triton_key")
    code = inspect.unwrap(home.triton_key).__code__
    if "TRITON_PATH" not in code.co_varnames or _OTHER_INPUTS & {*code.co_names}:
        raise SeamMoved("triton_key has inputs that we do not know")
    seams.set(home, "open", _open)
    seams.wrap(home, "triton_key", partial(_once, [], _triton_key))

    compilers, drivers = layout.backend_modules("compiler"), layout.backend_modules("driver")
    for module in filter(None, (sys.modules.get("triton.knobs"), compilers.get("nvidia"))):
        seams.overlay(module, "subprocess", check_output=_check_output)
    for module in filter(None, (layout.build_module(), drivers.get("nvidia"))):
        if getattr(vars(module).get("platform_key"), "__module__", None) == module.__name__:
            seams.wrap(module, "platform_key", partial(_once, [], _platform_key))


def _once(known: list[str], compute: Any, wrapped: Any, *_: Any) -> str:
    if not known:
        known.append(compute(wrapped))
    return known[0]


def _open(path: Any, *args: Any, **kwargs: Any) -> Any:
    if _opened.value is not None:
        _opened.value.append(os.path.abspath(path))
    return open(path, *args, **kwargs)  # noqa: SIM115


def _triton_key(compute: Any) -> Any:
    triton = layout.module("triton")
    name = f"triton_key {triton.__version__} {triton.__file__}"
    if memo := memos.recall(name):
        for package in memo["imports"]:  # computing it imports these, and a program may count on that
            with contextlib.suppress(ImportError):
                importlib.import_module(package)
        return memo["key"]
    started = time.time()
    with _opened.call([]) as opened:
        key = compute()
    # Nothing is opened if Triton had the key already.
    if any("libtriton" in path for path in opened) and _is_from_a_wheel(triton):
        root = os.path.dirname(triton.__file__)
        packages = [os.path.relpath(os.path.dirname(path), root) for path in opened if path.endswith("__init__.py")]
        imports = [name for name in ("triton." + each.replace(os.sep, ".") for each in packages) if name in sys.modules]
        memos.remember(name, {"key": key, "imports": imports}, started, opened, {*map(os.path.dirname, opened)})
    return key


def _is_from_a_wheel(triton: Any) -> bool:
    """An editable install has no record of its files beside them."""
    site = os.path.dirname(os.path.dirname(triton.__file__))
    for record in glob.glob("*triton*.dist-info/RECORD", root_dir=site):
        with contextlib.suppress(OSError), open(os.path.join(site, record), "rb") as file:
            if b"triton/_C/libtriton" in file.read():
                return True
    return False


def _check_output(command: Any, **options: Any) -> Any:
    asks_version = isinstance(command, list) and command[1:] == ["--version"] and options.keys() <= {"stderr"}
    if not (asks_version and os.path.isabs(program := command[0]) and os.path.isfile(program)):
        return subprocess.check_output(command, **options)
    name, started = f"version {program} {options}", time.time()
    if (remembered := memos.recall(name)) is not None:
        return remembered.encode("latin-1")
    output = subprocess.check_output(command, **options)
    if os.path.getsize(program) > _REAL_PTXAS:
        memos.remember(name, output.decode("latin-1"), started, [program])
    return output


def _platform_key(compute: Any) -> Any:
    # It comes from the processor and from python's own file, which off Windows the program `file` is asked about.
    if settings.WINDOWS:
        facts = [os.environ.get(name) for name in ("PROCESSOR_ARCHITECTURE", "PROCESSOR_ARCHITEW6432")]
    else:
        facts = [os.uname().machine, shutil.which("file")]  # type: ignore[attr-defined]
    name, started = f"platform_key {facts} {compute.__module__}", time.time()
    if not (key := memos.recall(name)):
        key = compute()
        memos.remember(name, key, started, [sys.executable, inspect.unwrap(compute).__code__.co_filename])
    return key
