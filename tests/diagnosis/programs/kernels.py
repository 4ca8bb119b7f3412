"""Kernels that fail on some GPUs, or with some versions of Triton."""

import rig
import triton
import triton.language as tl


@triton.jit
def load_fp8(x, out):
    tl.store(out, tl.load(x.to(tl.pointer_type(tl.float8e4nv))).to(tl.float32))


@triton.jit
def total(x, out):
    tl.store(out, tl.sum(tl.load(x + tl.arange(0, 256))))


@triton.jit
def dot(x, out):
    rows, inner, columns = tl.arange(0, 128), tl.arange(0, 128), tl.arange(0, 256)
    a, b = tl.load(x + rows[:, None] * 128 + inner), tl.load(x + inner[:, None] * 256 + columns)
    tl.store(out + rows[:, None] * 256 + columns, tl.dot(a, b))


def run(kernel, dtype="float32"):
    rig.use_stand_in()
    kernel[(1,)](rig.Tensor(dtype), rig.Tensor(), num_warps=8)
