"""The CUDA files bundled with Triton are found after `pip install --user` or `--target` too."""

from __future__ import annotations

from pathlib import Path
from typing import cast

from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam
from . import layout
from .shapes import FoundCuda, WindowsUtils


def apply(changes: Changes) -> None:
    finders = cast(WindowsUtils, layout.module("triton.windows_utils"))

    def find_cuda(call: Call[FoundCuda]) -> FoundCuda:
        found = call()
        if found[0]:
            return found
        return finders.check_and_find_cuda(Path(finders.__file__).parent / "backends" / "nvidia")

    # This is Triton's last resort, so whatever it finds today it still finds.
    Seam(finders, WindowsUtils.find_cuda_hardcoded).wrap(changes, find_cuda)
