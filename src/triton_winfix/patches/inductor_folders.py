"""Inductor reads its folder settings in a dozen modules, so one that Windows would refuse is corrected in place."""

from __future__ import annotations

import os
from functools import partial

from ..cache import places
from ..fs import paths
from ..patching import NotNeeded
from ..patching.seams import Seams


def apply(seams: Seams) -> None:
    for variable in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"):
        typed = os.environ.get(variable)
        # Windows drops a space at the end of a path, but not once inductor has joined a name to it.
        if typed is not None and (not paths.is_well_formed(typed) or typed.endswith(" ")):
            if meant := places.folder_setting(variable):
                os.environ[variable] = meant
            else:
                del os.environ[variable]
            seams.names.append(variable)
            seams.on_undo(partial(os.environ.__setitem__, variable, typed))
    if not seams.names:
        raise NotNeeded("the folder settings are valid as they stand")
