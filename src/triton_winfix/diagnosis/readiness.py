"""Says what is ready and what no longer fits, for the line that ComfyUI logs at every start."""

from __future__ import annotations

import os
from importlib.util import find_spec

from . import tried
from .tried import COMPILE, SAGE, TRITON, Readiness

_NEEDED_BY_THE_REPAIRS = ("filelock", "packaging", "portalocker", "wrapt")


def now() -> Readiness:
    """Return what the last trials found, or if a package has changed since, what the checks of the packages find."""
    missing = [name for name in _NEEDED_BY_THE_REPAIRS if not find_spec(name)]
    if missing:
        return Readiness([], [f"It needs {' and '.join(missing)}, which this Python no longer has."], True)
    has_triton = getattr(find_spec("triton"), "origin", None)
    if has_triton and (note := tried.as_tried()):
        return note
    from .checks.pc import Pc

    pc = Pc()
    if problem := pc.problem("packages.torch", "packages.triton"):
        return Readiness([], [problem.cause], problem.how_to_fix.is_done_by_setup)
    if not has_triton:
        return Readiness([], ["Triton is not installed."], True)
    parts = {SAGE: pc.findings("packages.sageattention"), COMPILE: pc.findings("packages.pair")}
    problems = [each.cause for found in parts.values() for each in found if each.is_problem]
    if not problems and os.path.exists(tried.note_path()):  # versions cannot show every misfit
        return Readiness([], ["torch, Triton or an attention package has changed since they were last tried."], True)
    ready = [TRITON, *(name for name, found in parts.items() if found and found[0].status == "ok")]
    return Readiness(ready, problems, can_setup_help=bool(problems))
