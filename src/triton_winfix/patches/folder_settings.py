"""Triton's path settings are read in Unicode, and as they were meant.

From 3.5 Triton reads them with C's getenv, which mangles all but ASCII. That function is on the launch path, so each
path setting is wrapped instead.
"""

from __future__ import annotations

import os
import sys
from functools import partial
from typing import Any

from ..cache import places
from ..fs import paths
from ..patching import NotNeeded
from ..patching.seams import Seams

_FOLDERS = ("_DIR", "_HOME")


def apply(seams: Seams) -> None:
    if not (knobs := sys.modules.get("triton.knobs")):
        raise NotNeeded("this Triton reads its settings through Python")
    for group in knobs.base_knobs.__subclasses__():
        for knob in vars(group).values():
            if isinstance(knob, knobs.env_base) and knob.key.endswith((*_FOLDERS, "_PATH")):
                seams.wrap(knob, "get", partial(_get, knob))


def _get(knob: Any, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    typed = os.environ.get(knob.key, "").strip()
    if typed and knob.key.endswith(_FOLDERS) and not paths.is_well_formed(typed):
        return knob.transform(places.folder_setting(knob.key))
    return wrapped(*args, **kwargs) if typed.isascii() else knob.transform(typed)
