"""An illegal memory access is reported late, from an innocent kernel. Say so, and how to find the guilty one."""

from __future__ import annotations

import contextlib
import os
import sys
from functools import partial
from typing import Any

from ..messages import explained, our_command
from ..patching.seams import Seams
from . import layout


def apply(seams: Seams) -> None:
    # Not CompiledKernel._init_handles, which some versions call at every launch.
    def wrap_loader(utils: Any) -> None:
        if "load_binary" in vars(utils):
            seams.wrap(utils, "load_binary", _load_binary)

    def init(wrapped: Any, utils: Any, args: Any, kwargs: Any) -> None:
        wrapped(*args, **kwargs)
        wrap_loader(utils)

    for driver in layout.backend_modules("driver").values():
        for utils_class in filter(None, map(vars(driver).get, ("CudaUtils", "HIPUtils"))):
            seams.wrap(utils_class, "__init__", init)
            if existing := vars(utils_class).get("instance"):
                wrap_loader(existing)
    seams.set(sys, "excepthook", partial(_excepthook, seams, sys.excepthook))


def _load_binary(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    try:
        return wrapped(*args, **kwargs)
    except RuntimeError as error:
        raise (explained(error, _advice()) if _needs_advice(error) else error) from None


def _excepthook(seams: Seams, previous: Any, kind: Any, error: BaseException, traceback: Any) -> None:
    previous(kind, error, traceback)
    with contextlib.suppress(Exception):
        if seams.live and _needs_advice(error):
            print(f"\ntriton_winfix: {_advice()}", file=sys.stderr)


def _needs_advice(error: BaseException) -> bool:
    return "illegal memory access" in str(error) and "triton_winfix:" not in str(error)


def _advice() -> str:
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    if spec and spec.name == "__main__":  # a folder or an archive, such as the .exe that pip makes for a command
        program = [os.path.dirname(spec.origin)]
    else:
        program = ["-m", spec.name.removesuffix(".__main__")] if spec else sys.argv[:1]
    advice = "The GPU reports this error late, so the kernel in the traceback may be innocent. To find the guilty one, "
    if program in ([], [""], ["-c"], ["-"]) or "ipykernel" in sys.modules:
        return advice + "restart, and run the code inside `with triton_winfix.check_bounds():`."
    return advice + f"run: {our_command('run', '--check', *program, *sys.argv[1:])}"
