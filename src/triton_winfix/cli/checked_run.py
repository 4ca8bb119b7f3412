"""Implements `triton-winfix run --check`. The program runs in a child process, so it has a report however it ends."""

from __future__ import annotations

import os
import signal
import subprocess
import sys

from ..bounds import processes, report
from ..bounds.options import Options
from ..fs.folders import ScratchFolder
from . import output

# As `-m triton_winfix`, but no file of the current directory can take the place of a module that we import.
_START = "import sys; sys.path[0] = sys.path[0] or sys.executable; from triton_winfix.cli import main; sys.exit(main())"


def run(program: list[str], options: Options) -> int:
    """Run the program under the checker, and print the report. Return its exit status, or 1 if only we saw a fault."""
    with ScratchFolder() as folder:
        python = [sys.executable, *subprocess._args_from_interpreter_flags()]  # type: ignore[attr-defined]
        unbuffered = ["-u"] if getattr(sys.stdout, "write_through", False) else []
        command = [*python, *unbuffered, "-c", _START, "run", "--", *_with_our_plugin(program)]
        env = {**os.environ, **processes.variables_for_children(folder, options)}
        status = _wait(subprocess.Popen(command, env=env, close_fds=False))
        found = processes.gather(folder)
    output.complain(f"\ntriton_winfix: The report of the bounds checker\n\n{found}")
    return _as_exit_status(status) or int(report.has_failed(found))


def _with_our_plugin(program: list[str]) -> list[str]:
    """Return the program's command line. For pytest, add the plugin that fails a test with a fault."""
    start = 1 + (program[0] == "-m")
    if program[start - 1].removesuffix(".exe") not in ("pytest", "py.test"):
        return program
    return [*program[:start], "-p", "triton_winfix.bounds.pytest_plugin", *program[start:]]


def _wait(child: subprocess.Popen[bytes]) -> int:
    # Ctrl-C reaches the program too. Whether it ends is its own decision.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    return child.wait()


def _as_exit_status(status: int) -> int:
    if status < 0:  # ended by a signal
        return 128 - status
    return status - 2**32 if status >= 2**31 else status  # a Windows crash code, which `sys.exit` wants signed
