"""The copies of ptxas that can stand in for Triton's choice, and why one fails."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..fs import paths
from . import bundled, programs, versions

SETTING = "TRITON_PTXAS_PATH"


class Ptxas(NamedTuple):
    path: str
    version: str


def alternatives() -> Iterator[Ptxas]:
    """The one that the user named, then the bundled one, if they answer."""
    named = [
        programs.at(os.path.abspath(path)) or programs.find("ptxas", [path, os.path.join(path, "bin")])
        for path in paths.as_meant(os.environ.get(SETTING, ""))
    ]
    for path in dict.fromkeys((*named, programs.find("ptxas", [bundled.nvidia("bin") or ""]))):
        if path and (version := version_of(path)):
            yield Ptxas(path, version)


@functools.cache
def version_of(path: str) -> str | None:
    code, output = programs.run([path, "--version"], timeout=60)
    match = re.search(r"release (\d+\.\d+)", output)
    return match[1] if match and not code else None


def cause(log: str) -> str:
    if match := re.search(r"Feature '([^']*)' requires \.target (\w+)", log):
        return f"The kernel uses {match[1]}, which needs a card of {match[2]} or newer. Use float16 or float32."
    if re.search(r"not defined for option|Unsupported \.version|does not support \.target|Unknown option", log):
        return f"This ptxas is too old for the card or for Triton. Set {SETTING} to the ptxas of a newer CUDA toolkit."
    return f"If ptxas is damaged or quarantined, this restores the bundled one: {versions.reinstall_triton()}"
