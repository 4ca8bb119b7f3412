"""Tunes kernels that reach this program's Python in different ways. Prints the threads on which each was compiled."""

import json
import sys
import threading
import types

import triton
import triton.language as tl
from timed_gpu import launch, tuned

import triton_winfix  # noqa: F401

mode = threading.local()
threads = set()


def note_the_thread(event, arguments):
    if event == "subprocess.Popen" and "gpu-name" in str(arguments[1]):
        threads.add(threading.current_thread() is threading.main_thread())


def factor_of_this_thread():
    return getattr(mode, "factor", 1.0)


def builtin_factor(_semantic=None):
    return tl.constexpr(factor_of_this_thread())


def constant():
    return sys.modules[__name__].factor_of_this_thread()


class Settings:
    factor = property(lambda _: factor_of_this_thread())

    def __repr__(self):
        return "Settings"


own_constexpr = triton.constexpr_function(constant)
own_builtin = tl.core.builtin(builtin_factor)
helpers = types.ModuleType("helpers")
helpers.factor = own_constexpr
x_ptr = row = Settings()  # a kernel's own names hide these


@triton.jit
def by_name(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
    tl.store(x_ptr, own_constexpr())


@triton.jit
def by_builtin(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
    tl.store(x_ptr, own_builtin())


@triton.jit
def by_module(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
    tl.store(x_ptr, helpers.factor())


@triton.jit
def by_callee(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
    by_name(x_ptr, n, stride, factor, BLOCK)


@triton.jit
def by_argument(x_ptr, n, stride, factor, BLOCK: tl.constexpr, FUNCTION: tl.constexpr):
    tl.store(x_ptr, FUNCTION())


@triton.jit
def by_property(x_ptr, n, stride, factor, BLOCK: tl.constexpr, SETTINGS: tl.constexpr):
    tl.store(x_ptr, SETTINGS.factor)


@triton.jit(repr=lambda _: f"named_{factor_of_this_thread():.0f}")
def by_repr(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
    tl.store(x_ptr, 7.0)


@triton.jit
def double(row):
    return row * 2


@triton.jit
def tritons_only(x_ptr, n, stride, factor, BLOCK: tl.constexpr, TYPE: tl.constexpr, FUNCTION: tl.constexpr):
    row = tl.softmax(tl.load(x_ptr + tl.arange(0, triton.next_power_of_2(BLOCK)))).to(TYPE)
    tl.store(x_ptr, tl.sum(FUNCTION(double(row))) + 7.0)


sys.addaudithook(note_the_thread)
mode.factor = 7.0
for kernel, constants in (
    *((each, {}) for each in (by_name, by_builtin, by_module, by_callee, by_repr)),
    (by_argument, {"FUNCTION": own_constexpr}),
    (by_property, {"SETTINGS": Settings()}),
    (tritons_only, {"TYPE": tl.float32, "FUNCTION": double}),
):
    threads.clear()
    launch(tuned([64, 128], kernel), **constants)
    is_right = all("7.0" in each.asm["ttir"] for each in kernel.device_caches[0][0].values())
    print(json.dumps([kernel.__name__, {"is_right": is_right, "on_this_thread": sorted(threads)}]))
