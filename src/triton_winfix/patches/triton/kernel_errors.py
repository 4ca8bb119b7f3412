"""Adds the cause and the fix to the error of a kernel that does not compile, or does not load onto the GPU."""

from __future__ import annotations

import functools

from ...errors import diagnosed
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam
from ...logs import attempting, warn_once
from . import layout
from .triton_shapes import DriverUtils, NewDriverUtils

_BLACKWELL = 100


def explain(error: Exception) -> Exception:
    """Return `error`, with the cause and the fix in its text if we know them."""
    return diagnosed(error, _with_findings)


def _with_findings(error: Exception) -> Exception:
    from ...diagnosis import explaining

    return explaining.with_findings(error)


def warn_of_a_newer_gpu(target: object) -> None:
    """Warn if this Triton does not know the GPU. LLVM may then end the process, which leaves no error to explain."""
    capability = getattr(target, "arch", None)
    if isinstance(capability, int) and capability >= _BLACKWELL and layout.predates_blackwell():
        _warn(capability)


@functools.cache
def _warn(capability: int) -> None:
    with attempting("say that the GPU needs a newer Triton", Exception):
        from ...diagnosis import driver, installed
        from ...diagnosis.checks import gpu

        finding = gpu.not_in_triton(driver.Gpu("GPU", capability), installed.triton_release())
        if finding:
            warn_once(str(finding))


def wrap_loaders(changes: Changes) -> None:
    """Wrap each backend's `load_binary`. An illegal memory access is reported late, often as the next kernel loads."""

    # Not CompiledKernel._init_handles, which some versions call at every launch.
    def wrap_loader(utils: object) -> None:
        if callable(vars(utils).get("load_binary")):
            Seam(utils, DriverUtils.load_binary).wrap(changes, _load_binary)

    def new_utils(call: Call[None], utils: NewDriverUtils, /) -> None:
        call()
        wrap_loader(utils)

    for utils_class in layout.utils_classes():
        Seam(utils_class, NewDriverUtils.__init__).wrap(changes, new_utils)
        if vars(utils_class).get("instance"):
            wrap_loader(vars(utils_class)["instance"])


def _load_binary(call: Call[object], *args: object) -> object:
    try:
        return call()
    except RuntimeError as error:
        if "illegal memory access" not in str(error):
            raise
        raise explain(error) from None
