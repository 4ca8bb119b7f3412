"""Finds and runs another ptxas where Triton's choice fails."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .. import settings
from ..fs import files, paths
from ..logs import warn_once
from ..text import decode
from . import bundled, programs, running

SETTING = "TRITON_PTXAS_PATH"


class Ptxas(NamedTuple):
    path: str
    version: str


def alternatives() -> Iterator[Ptxas]:
    """Yield the ptxas that the user has named, and then the bundled one, each only if it tells its version."""
    candidates = []
    for meant in paths.as_meant(os.environ.get(SETTING, "")):
        candidates.append(programs.named(meant) or programs.find("ptxas", [meant, os.path.join(meant, "bin")]))
    candidates.append(programs.find("ptxas", [bundled.nvidia("bin") or ""]))
    for path in dict.fromkeys(filter(None, candidates)):
        version = version_of(path)
        if version:
            yield Ptxas(path, version)


@functools.cache
def version_of(path: str) -> str | None:
    code, output = running.run([path, "--version"], timeout=60)
    match = re.search(r"release (\d+\.\d+)", output)
    return match[1] if match and not code else None


def serves(ptxas: Ptxas, target: str) -> bool:
    """Return whether `ptxas` lists `target`, such as "sm_120a", among the values of its option --gpu-name."""
    return f"'{target}'" in running.run([ptxas.path, "--help"], timeout=60).output


def assemble_again(
    command: list[str], error: Exception, log_path: str, folder: str, ptx_version: Callable[[str], int | None]
) -> str | None:
    """Try again to make the cubin that `command` has failed to make. Return None on success, or else what ptxas said.

    `folder` holds the command's files, and `ptx_version` gives the newest PTX that a version of CUDA takes.
    """
    log = str(error) if isinstance(error, OSError) else decode(files.peek(log_path) or b"", command)
    first = programs.named(command[0])
    if first and not paths.is_narrow(folder):  # ptxas may have failed only to open its files
        code, log = _assemble([first, *command[1:]], folder)
        if not code:
            return None
    for other in () if settings.strict() else alternatives():
        if first and os.path.samefile(other.path, first):
            continue
        if not _assemble(_retargeted(command, other.path, ptx_version(other.version)), folder).code:
            first_line = log.strip().partition("\n")[0].rpartition("; ")[2]
            warn_once(f"{command[0]} fails ({first_line or 'it said nothing'}). Using {other.path}.")
            return None
    return f"{command[0]} said: {log.strip() or 'nothing'}"


def _assemble(command: list[str], folder: str) -> running.ProcessResult:
    if paths.is_narrow(folder):
        return running.run(command, timeout=None)
    # ptxas cannot open a path outside the code page, but it can work inside such a folder.
    return running.run([word.removeprefix(folder + os.sep) for word in command], cwd=folder, timeout=None)


def _retargeted(command: list[str], program: str, ptx_version: int | None) -> list[str]:
    """Return `command` for the ptxas `program`, with a copy of the PTX that declares `ptx_version`.

    The original declares the first ptxas's version, which may be too old for this GPU.
    """
    words = [program]
    for word in command[1:]:
        if ptx_version and word.endswith(".ptx"):
            version = b".version %d.%d" % divmod(ptx_version, 10)
            text = re.sub(rb"\.version \d+\.\d+", version, files.read(word), count=1)
            word += ".again.ptx"
            files.write_atomic(word, text)
        words.append(word)
    return words
