"""Has inductor's own code load a graph's module, with only the choice of device mocked.

It prints each kernel's code, and how many were compiled off the main thread in each step.
"""

import contextlib
import hashlib
import json
import sys
import threading

import triton_winfix  # noqa: F401

# isort: split
import rig
import torch
from torch._dynamo import device_interface
from torch._inductor import compile_fx, config  # noqa: F401
from torch._inductor.codecache import PyCodeCache
from torch._inductor.runtime import triton_helpers

KERNEL = """
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice
from torch._inductor.runtime.hints import DeviceProperties

@triton.constexpr_function
def on_the_main_thread():
    import threading
    return int(threading.current_thread() is threading.main_thread())

@triton_heuristics.pointwise(
    size_hints=dict(x=65536),
    filename=__file__,
    triton_meta=dict(
        signature=dict(out_ptr0="*fp32", xnumel="i32", XBLOCK="constexpr"),
        device=DeviceProperties("cuda", 0, multi_processor_count=132, cc=90, major=9, warp_size=32),
        constants=dict(),
        configs=[dict()],
    ),
    inductor_meta=dict(grid_type="Grid1D", kernel_name="triton_", mutated_arg_names=[], autotune_hints=set()),
)
@triton.jit
def triton_(out_ptr0, xnumel, XBLOCK: tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    tl.store(out_ptr0 + xindex, {value}, xindex < xnumel)
"""
on_workers = []


def count(event, arguments):
    if event == "subprocess.Popen" and "gpu-name" in str(arguments[1]):
        on_workers.append(threading.current_thread() is not threading.main_thread())


def load_graph(*values):
    lines = ["from torch._inductor.async_compile import AsyncCompile", "async_compile = AsyncCompile()"]
    for index, value in enumerate(values):
        lines.append(
            f"k{index} = async_compile.triton('triton_', '''{KERNEL.format(value=value)}''', device_str='cuda')"
        )
    module = PyCodeCache.load("\n".join((*lines, "async_compile.wait(globals())")))
    return [getattr(module, f"k{index}") for index in range(len(values))]


def code_of(kernel):
    """Not the binary, which holds the time of its source file."""
    return [hashlib.sha256(each.kernel.asm["ptx"].encode()).hexdigest() for each in kernel.compile_results]


def a_graph():
    return [code_of(kernel) for kernel in load_graph(1, "triton_helpers.maximum(xindex, 2)", "libdevice.exp(3.0)")]


def a_graph_with_the_programs_python():
    return [code_of(kernel) for kernel in load_graph("on_the_main_thread()", "on_the_main_thread() + 1")]


def a_graph_with_a_wrong_kernel():
    try:
        return load_graph(4, "missing")
    except Exception as error:
        return type(error).__name__, str(error)


def main():
    rig.use_stand_in()
    sys.addaudithook(count)
    config.compile_threads, config.use_static_cuda_launcher = 1, False
    triton_helpers.set_driver_to_gpu = lambda: None
    device_interface.DeviceGuard = lambda *_: contextlib.nullcontext()
    device_interface.CudaInterface.synchronize = staticmethod(lambda *_: None)
    device_interface.CudaInterface.current_device = staticmethod(lambda: 0)
    outcomes, counts = {}, {}
    for step in (a_graph, a_graph_with_the_programs_python, a_graph_with_a_wrong_kernel):
        on_workers.clear()
        outcomes[step.__name__], counts[step.__name__] = step(), sum(on_workers)
    print(json.dumps({"torch": torch.__version__, "outcomes": outcomes, "on_workers": counts}))


main()
