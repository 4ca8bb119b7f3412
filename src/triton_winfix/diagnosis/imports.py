"""Why an import of Triton or torch has failed."""

from __future__ import annotations

import re
import sys

from ..dlls import packages
from ..shell import our_command
from ..toolchain import versions


def pair_advice(error: str) -> str | None:
    """For a name that torch has asked of a Triton that it was not made for."""
    if not re.search(r"cannot import name .*triton", error):
        return None
    torch = getattr(sys.modules.get("torch"), "__version__", None) or versions.installed("torch")
    triton = getattr(sys.modules.get("triton"), "__version__", None) or next(iter(versions.tritons().values()), None)
    wanted = versions.triton_for(torch) if torch else None
    if not triton or not wanted or wanted == versions.release(triton):
        return None
    return f"torch {torch} does not pair with Triton {triton}. Run: {versions.install_triton(wanted)}"


def dll_advice(error: str) -> str | None:
    if "DLL" not in error and ".dll" not in error:
        return None
    lines = []
    fault = packages.fault_in("triton" if "libtriton" in error else "torch", error)
    if fault:
        lines.append(fault.text)
    if fault and fault.remedy:
        lines += ["Run:", fault.remedy]
    return "\n".join((*lines, f"For a full check, run: {our_command('doctor')}"))
