"""An import that fails for a DLL, or because torch and Triton do not pair, says so in its error."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

from ..messages import explained, our_command
from ..patching.seams import Seams
from . import layout


def apply(seams: Seams) -> None:
    # torch asks for these names long after `import torch`, when it first compiles.
    compiler = layout.module("triton.compiler.compiler")
    if "__getattr__" not in vars(compiler):
        seams.set(compiler, "__getattr__", partial(_missing_name, compiler))


def explain(error: Exception) -> Exception:
    text = str(error)
    if "triton_winfix:" in text:
        return error
    if isinstance(error, ImportError) and "cannot import name" in text and "triton" in text:
        return _explain_pair(error)
    if not (isinstance(error, ImportError | OSError) and ("DLL" in text or ".dll" in text)):
        return error
    from ..dlls import packages

    doctor = f"For a full check, run: {our_command('doctor')}"
    if fault := packages.fault_in("triton" if "libtriton" in text else "torch", text):
        return explained(error, "\n".join(filter(None, (fault.text, fault.remedy and f"Run:\n{fault.remedy}", doctor))))
    return explained(error, doctor)


def _missing_name(module: Any, name: str) -> Any:
    if name in ("triton_key", "AttrsDescriptor") and "torch" in sys.modules:
        import dis

        # Only `from ... import name` turns into an ImportError. hasattr() must go on getting its AttributeError.
        frame = sys._getframe(1)
        if dis.opname[frame.f_code.co_code[frame.f_lasti]] == "IMPORT_FROM":
            text = f"cannot import name {name!r} from {module.__name__!r} ({module.__file__})"
            raise _explain_pair(ImportError(text, name=module.__name__, path=module.__file__))
    raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")


def _explain_pair(error: Exception) -> Exception:
    from ..toolchain import versions

    torch = getattr(sys.modules.get("torch"), "__version__", None) or versions.installed("torch")
    triton = getattr(sys.modules.get("triton"), "__version__", None) or next(iter(versions.tritons().values()), None)
    if torch and triton and (wanted := versions.triton_for(torch)) and wanted != versions.release(triton):
        return explained(
            error, f"torch {torch} does not pair with Triton {triton}. Run: {versions.install_triton(wanted)}"
        )
    return error
