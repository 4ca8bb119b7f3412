"""Two threads tune at once, and the first to begin is the first to end. Prints whether the warning filters survive."""

import sys
import threading
import warnings

import triton
import triton.language as tl
from timed_gpu import launch, tuned

import triton_winfix  # noqa: F401

second_has_begun, first_has_begun, first_has_ended = (threading.Event() for _ in range(3))
compiled_on = []


@triton.jit
def long(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
    row = tl.load(x_ptr + tl.arange(0, BLOCK))
    for step in tl.static_range(30):
        row = tl.exp(row * factor + step)
    tl.store(x_ptr + tl.arange(0, BLOCK), row)


def hold_ptxas(event, arguments):
    if event == "subprocess.Popen" and "gpu-name" in str(arguments[1]):
        compiled_on.append(threading.current_thread().name)
        if "--fmad=false" in str(arguments[1]):
            second_has_begun.set()
            first_has_ended.wait()
        else:
            first_has_begun.set()
            second_has_begun.wait()


def second():
    first_has_begun.wait()
    launch(tuned([256, 512], long), enable_fp_fusion=False)


sys.addaudithook(hold_ptxas)
sys.setswitchinterval(1e-4)
before = list(warnings.filters)
thread = threading.Thread(target=second)
thread.start()
launch(tuned([64, 128], long))
first_has_ended.set()
thread.join()
print(warnings.filters == before)
print(sum(name.startswith("triton_winfix") for name in compiled_on))
