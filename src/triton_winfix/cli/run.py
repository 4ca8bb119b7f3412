"""triton-winfix run: a program in this very process, as `python` would run it."""

from __future__ import annotations

import argparse
import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType
from typing import Any

from ..patches import exit_advice, is_on
from . import output
from .help import add_command

_USAGE = "triton-winfix run [--check] (SCRIPT | -m MODULE) [ARGS ...]"


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "run",
        "run a program with triton_winfix, without editing it",
        "Whatever follows the script or the module goes to the program.",
        example="run --check train.py --epochs 3",
        usage=_USAGE,
    )
    parser.add_argument("--check", action="store_true", help="check every kernel's memory accesses")
    parser.set_defaults(run=run)


def split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our part of the command line, and the program's, which argparse must not see."""
    if words[:1] != ["run"]:
        return words, []
    for index, word in enumerate(words[1:], 1):
        if word == "--" or word.startswith("-m") or not word.startswith(("-", "/?")):
            return words[:index], words[index + (word == "--") :]
    return words, []


def run(arguments: argparse.Namespace) -> int:
    words = arguments.program
    if words and words[0].startswith("-m") and words[0] != "-m":
        words = ["-m", words[0][2:], *words[1:]]
    if words in ([], ["-m"]):
        output.complain(f"usage: {_USAGE}")
        return 2
    if words[0] != "-m" and not os.path.exists(words[0]):
        output.complain(f"triton-winfix: there is no file {os.path.abspath(words[0])}")
        return 2
    if arguments.check:
        _check_until_exit()
    try:
        _run_as_main(words)
    except Exception as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_code.co_filename == __file__:
            traceback = traceback.tb_next
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        if is_on("exit-advice"):
            exit_advice.advise(error)
        return 1
    return 0


def _check_until_exit() -> None:
    """The program's threads may outlive its main module."""
    import atexit

    from ..bounds import check_bounds

    block = check_bounds()
    report = block.__enter__()

    @atexit.register
    def finish() -> None:
        block.__exit__(None, None, None)
        output.complain(f"triton_winfix: {report}")


def _run_as_main(words: list[str]) -> None:
    # runpy.run_path would put the old __main__ back before the program's threads and exit handlers have run.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    run_module = runpy._run_module_as_main  # type: ignore[attr-defined]  # what `python -m` calls
    adds_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    if words[0] == "-m":
        sys.argv[:] = ["-m", *words[2:]]
        sys.path[:adds_folder] = [os.getcwd()] * adds_folder
        run_module(words[1])
        return
    sys.argv[:] = words
    path = os.path.abspath(words[0])
    if pkgutil.get_importer(path):  # a folder or a zip file
        sys.path[:adds_folder] = [path]
        run_module("__main__", False)
        return
    sys.path[:adds_folder] = [os.path.dirname(path if os.name == "nt" else os.path.realpath(path))] * adds_folder
    loader = (SourcelessFileLoader if path.endswith(".pyc") else SourceFileLoader)("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    code = loader.get_code("__main__") if path.endswith(".pyc") else None
    exec(code or compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))
