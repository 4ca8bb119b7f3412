"""Runs the installer. This is all that we ever do on the network."""

from __future__ import annotations

import importlib
import subprocess

from ..diagnosis import installer
from ..fs.folders import ScratchFolder
from ..shell import Command
from ..toolchain import programs
from . import backup


class Refused(Exception):
    """Says why setup cannot go on."""


def triton(requirement: str) -> None:
    """Whatever goes wrong, the Triton that was there stays. pip itself does not roll back after Ctrl-C."""
    with ScratchFolder() as folder:
        run(installer.download(requirement, folder))
        backup.make()
        try:
            run(installer.install_downloaded(requirement, folder))
        except BaseException:
            backup.restore()
            raise
        backup.discard()


def run(command: Command) -> None:
    """The user sees the installer's own progress and errors."""
    program, *arguments = command.words
    with subprocess.Popen([programs.named(program) or program, *arguments], stdin=subprocess.DEVNULL) as process:
        try:
            code = process.wait()
        except KeyboardInterrupt:
            process.kill()
            process.wait()  # or it could still be writing when we restore
            raise
    importlib.invalidate_caches()
    if code:
        raise Refused(f"This failed, for the reason that it gives above: {command}")
