"""Copied beside each program that the lab runs: a GPU with a clock, on which Triton's real `do_bench` works.

The stand-in driver runs nothing, so a launch takes the milliseconds that the test has set for its block size.
"""

import statistics
import sys
import threading
from types import SimpleNamespace

import rig
import triton
import triton.language as tl

MILLISECONDS = {64: 1.6, 128: 1.0, 256: 1.3, 512: 2.0}
gpu = SimpleNamespace(clock=0.0, milliseconds=MILLISECONDS.get, launched=[])
_next_launch = threading.local()


class Event:
    def __init__(self, enable_timing):
        self.at = None

    def record(self):
        self.at = gpu.clock

    def elapsed_time(self, end):
        return round(end.at - self.at, 6) or 1.0  # a real GPU is never as fast as that


class Tensor(rig.Tensor):
    def __init__(self, *shape, dtype="float32"):
        super().__init__(dtype)
        self.shape, self.value = shape or (1024,), 7

    def zero_(self):
        self.value = 0

    def clone(self):
        return self.value

    def copy_(self, value):
        self.value = value


class Times(list):
    tolist = list.copy


@triton.jit
def scale(x_ptr, n, stride, factor, BLOCK: tl.constexpr, MODE: tl.constexpr = 0, EXTRA: tl.constexpr = None):
    tl.static_assert(BLOCK != 32, "this block does not compile")
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x_ptr + offsets * stride, tl.load(x_ptr + offsets, mask=offsets < n) * factor, mask=offsets < n)


def tuned(blocks=MILLISECONDS, kernel=scale, key=(), config=lambda block: triton.Config({"BLOCK": block}), **options):
    """A new autotuner, which knows as little as one in a new process."""
    getattr(sys.modules.get("triton_winfix.patches.autotuning.kept"), "_asked_before", {}).clear()
    return triton.autotune([config(block) for block in blocks], key=list(key), **options)(kernel)


def launch(tuner, x=None, n=1024, stride=2, factor=0.5, check=None, **more):
    """Returns the block size that was chosen, and the number of trial launches. The grid calls `check`."""
    x = x or Tensor()

    def grid(meta):
        if check:
            check(meta)
        _next_launch.block, _next_launch.tensor = meta["BLOCK"], x
        return (1,)

    gpu.launched.clear()
    tuner[grid](x, n, stride, factor, **more)
    return gpu.launched[-1], len(gpu.launched) - 1


def _with_clock(launcher):
    def run(*arguments):
        if (block := vars(_next_launch).pop("block", None)) is not None:
            gpu.clock += gpu.milliseconds(block)
            gpu.launched.append(block)
            _next_launch.tensor.value += 1
        return launcher(*arguments)

    return run


def _plug_in():
    interface = SimpleNamespace(Event=Event, synchronize=lambda: None)
    memory = SimpleNamespace(zero_=lambda: None)
    if triton.__version__.startswith(("3.1.", "3.2.")):  # their timer is written in torch
        sys.modules["torch"] = SimpleNamespace(
            _dynamo=SimpleNamespace(device_interface=SimpleNamespace(get_interface_for_device=lambda _: interface)),
            empty=lambda *_, **__: memory,
            tensor=lambda values, dtype: Times(values),
            quantile=lambda times, _: SimpleNamespace(tolist=lambda: [statistics.median(times)] * 3),
            int=int,
            float=float,
        )
    rig.use_stand_in()
    driver = triton.backends.backends["nvidia"].driver
    driver.get_benchmarker = lambda self: triton.testing.do_bench
    driver.get_device_interface = lambda self: interface
    driver.get_empty_cache_for_benchmark = lambda self: memory
    make_launcher = triton.runtime.driver.active.launcher_cls
    triton.runtime.driver.active.launcher_cls = lambda *arguments: _with_clock(make_launcher(*arguments))


_plug_in()
