"""Triton's path settings are read in Unicode, and as they were meant.

From 3.5 Triton reads them with C's getenv, which mangles all but ASCII. That function is on the launch path, so each
path setting is wrapped instead.
"""

from __future__ import annotations

import os

from ...cache import places
from ...fs import paths
from ...hooking import NotNeeded
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam
from . import layout
from .shapes import PathKnob

_FOLDERS = ("_DIR", "_HOME")


def apply(changes: Changes) -> None:
    knobs = layout.knobs()
    if not knobs:
        raise NotNeeded("this Triton reads its settings through Python")
    for group in knobs.base_knobs.__subclasses__():
        for knob in vars(group).values():
            if isinstance(knob, knobs.env_base) and knob.key.endswith((*_FOLDERS, "_PATH")):
                _wrap(changes, knob)


def _wrap(changes: Changes, knob: PathKnob) -> None:
    def get(call: Call[object]) -> object:
        typed = os.environ.get(knob.key, "").strip()
        if not typed or call.is_foreign:
            return call()
        if knob.key.endswith(_FOLDERS) and not paths.is_well_formed(typed):
            return knob.transform(places.folder_setting(knob.key))
        return call() if typed.isascii() else knob.transform(typed)

    Seam(knob, PathKnob.get).wrap(changes, get)
