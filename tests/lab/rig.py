"""Copied beside each program that the lab runs: the masked add kernel, on the stand-in driver, with a tally."""

import atexit
import ctypes
import json
import os
import sys
import types

import triton
import triton.language as tl

tally = {"compiles": 0, "builds": 0, "version_queries": 0, "clean_processes": 0, "launches": 0, "programs": []}
driver_library = ctypes.CDLL(os.environ["RIG_DRIVER"])


@triton.jit
def add(x_ptr, y_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK_SIZE + tl.arange(0, BLOCK_SIZE)
    mask = offsets < n
    tl.store(out_ptr + offsets, tl.load(x_ptr + offsets, mask=mask) + tl.load(y_ptr + offsets, mask=mask), mask=mask)


class Tensor:
    """All that Triton asks of a tensor, without the seconds that importing torch takes."""

    def __init__(self, dtype="float32", on_the_gpu=True):
        self.dtype, self._address = dtype, 0x10000 if on_the_gpu else 0x20000

    def data_ptr(self):
        return self._address


def use_stand_in():
    from triton.backends import backends
    from triton.backends.driver import GPUDriver

    def without_torch(self):
        self.get_device_capability = lambda device=0: divmod(int(os.environ.get("RIG_GPU", 90)), 10)
        self.get_current_stream = lambda device=0: 0
        self.get_current_device = lambda: 0

    if GPUDriver.__init__.__name__ == "without_torch":
        return
    if triton.__version__.startswith("3.6."):  # it imports torch at the first launch, for this one name
        sys.modules.setdefault("torch", types.SimpleNamespace(Tensor=Tensor))
    driver = backends["nvidia"].driver
    driver.get_benchmarker = lambda self: lambda call, quantiles=None, **_: (call(), [1.0, 1.0, 1.0])[1]
    original, GPUDriver.__init__ = GPUDriver.__init__, without_torch
    try:
        triton.runtime.driver.set_active(driver())
    except BaseException:
        GPUDriver.__init__ = original
        raise


def launch(block=256, kernel=add):
    use_stand_in()
    return kernel[(triton.cdiv(1024, block),)](Tensor(), Tensor(), Tensor(), 1024, BLOCK_SIZE=block)


def last_launch():
    """The grid and the parameters that the driver was given."""
    room = ctypes.create_string_buffer(128)
    count = driver_library.stand_in_parameter_count()
    parameters = [room[: driver_library.stand_in_parameter(index, room)] for index in range(count)]
    return tuple(map(driver_library.stand_in_grid, range(3))), parameters


def tune():
    use_stand_in()
    configs = [triton.Config({"BLOCK_SIZE": block}) for block in (128, 256)]
    triton.autotune(configs, key=["n"], cache_results=True)(add)[(8,)](Tensor(), Tensor(), Tensor(), 1024)


def _count(event, arguments):
    if event != "subprocess.Popen":
        return
    command = arguments[1] if isinstance(arguments[1], str) else " ".join(map(str, arguments[1]))
    if "clean_process" in command:
        tally["clean_processes"] += 1
        return
    tally["programs"].append(command)
    if "ptxas" in command:
        tally["version_queries" if "--version" in command else "compiles"] += 1
    elif "-shared" in command or "/LD" in command:
        tally["builds"] += 1


@atexit.register
def _report():
    shim = sys.modules.get("triton_winfix")
    tally["launches"] = driver_library.stand_in_launches()
    tally["states"] = {patch.name: patch.state for patch in shim.status()} if shim else {}
    tally["modules"] = sorted({"filelock", "portalocker"} & sys.modules.keys())
    print("TALLY", json.dumps(tally), flush=True)


sys.addaudithook(_count)
