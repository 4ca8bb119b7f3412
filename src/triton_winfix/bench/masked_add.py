# Triton gives a kernel's annotations a meaning of its own, so kernels have no others.
# mypy: disable-error-code="no-untyped-def,untyped-decorator,misc"
"""Defines the kernel that the benchmark times and the doctor tries. Importing this imports Triton."""

import inspect
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from ..logs import could_not

BLOCK_SIZE = 256
SIZES = (1024, 1000)  # the second is no multiple of the block, so the mask matters


@triton.jit
def add(x_ptr, y_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    x = tl.load(x_ptr + offsets, mask=mask)
    y = tl.load(y_ptr + offsets, mask=mask)
    tl.store(out_ptr + offsets, x + y, mask=mask)


@triton.jit
def add_at_addresses(x, y, out, n, BLOCK_SIZE: tl.constexpr):
    floats: tl.constexpr = tl.pointer_type(tl.float32)
    add(x.to(tl.int64).to(floats), y.to(tl.int64).to(floats), out.to(tl.int64).to(floats), n, BLOCK_SIZE)


def launch(x: Any, y: Any, out: Any) -> None:
    add[(triton.cdiv(x.numel(), BLOCK_SIZE),)](x, y, out, x.numel(), BLOCK_SIZE=BLOCK_SIZE)


def launch_autotuned(x: Any, y: Any, out: Any) -> None:
    """Launch the kernel through a new autotuner, which has twelve configs to choose from."""
    blocks, warps = (128, 256, 512, 1024), (1, 2, 4)
    configs = [triton.Config({"BLOCK_SIZE": block}, num_warps=count) for block in blocks for count in warps]
    tuned = triton.autotune(configs, key=["n"])(add)
    tuned[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK_SIZE"]),)](x, y, out, x.numel())


def gives_right_values(device: str) -> bool:
    """Return whether the kernel computes x + y on torch's `device`."""
    import torch

    return _adds(lambda size: torch.rand(size, device=device), launch)


def gives_right_values_in_interpreter() -> bool:
    """Return whether the kernel computes x + y in Triton's interpreter. This needs numpy, but no torch."""
    import numpy

    def launch_on_arrays(*arrays: Any) -> None:
        size, addresses = arrays[0].size, (array.ctypes.data for array in arrays)
        add_at_addresses[(triton.cdiv(size, BLOCK_SIZE),)](*addresses, size, BLOCK_SIZE=BLOCK_SIZE)

    return _adds(lambda size: numpy.random.default_rng().random(size, numpy.float32), launch_on_arrays)


def _adds(random: Callable[[int], Any], launch: Callable[[Any, Any, Any], None]) -> bool:
    """Return whether `launch` adds two random vectors, and writes nothing beyond their end."""
    for size in SIZES:
        x, y, out = random(size), random(size), random(size + BLOCK_SIZE)
        out[:] = -1
        launch(x, y, out)
        if not ((out[:size] == x + y).all() and (out[size:] == -1).all()):
            return False
    return True


def compile_without_gpu() -> None:
    from triton.backends.compiler import GPUTarget

    signature = {"x_ptr": "*fp32", "y_ptr": "*fp32", "out_ptr": "*fp32", "n": "i32"}
    if "constexprs" in inspect.signature(triton.compiler.ASTSource).parameters:
        signature["BLOCK_SIZE"] = "constexpr"
    source = triton.compiler.ASTSource(add, signature, {"BLOCK_SIZE": BLOCK_SIZE})
    triton.compile(source, target=GPUTarget("cuda", 90, 32))


def gpu() -> tuple[str, str] | None:
    """Return torch's name for the kind of GPU that it can use, and the GPU's name. None if there is no such GPU."""
    try:
        import torch
    except ImportError as error:
        could_not("import torch", error)
        return None
    for device in ("cuda", "xpu"):
        if hasattr(torch, device) and getattr(torch, device).is_available():
            return device, getattr(torch, device).get_device_name()
    return None
