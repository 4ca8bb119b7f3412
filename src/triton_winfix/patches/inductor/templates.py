"""Reads inductor's templates as UTF-8 if the system's code page cannot decode them. torch uses that up to 2.13."""

from __future__ import annotations

import sys
from pathlib import Path

from ...hooking import NotNeeded
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam
from ...logs import could_not
from .inductor_shapes import UtilsModule


def apply(changes: Changes) -> None:
    utils = sys.modules["torch._inductor.utils"]
    if not hasattr(utils, "load_template"):
        raise NotNeeded("this torch keeps its templates in its Python source")
    Seam(utils, UtilsModule.load_template).wrap(changes, _load_template)


def _load_template(call: Call[str], name: str, template_dir: Path) -> str:
    try:
        return call()
    except UnicodeDecodeError as error:
        could_not(f"read the template {name} in the code page", error)
    return Path(template_dir, f"{name}.py.jinja").read_text("utf-8")
