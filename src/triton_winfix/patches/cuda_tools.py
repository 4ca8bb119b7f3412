"""The CUDA files bundled with Triton are found after `pip install --user` or `--target` too."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from ..patching.seams import Seams
from . import layout


def apply(seams: Seams) -> None:
    finders = layout.module("triton.windows_utils")
    # This is Triton's last resort, so whatever it finds today it still finds.
    seams.wrap(finders, "find_cuda_hardcoded", partial(_find, finders))


def _find(finders: Any, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    found = wrapped(*args, **kwargs)
    return found if found[0] else finders.check_and_find_cuda(Path(finders.__file__).parent / "backends" / "nvidia")
