"""The time of `import torch, triton`: python dev.py python torch-newest benchmarks/import_torch.py [ROUNDS]"""

import statistics
import sys

from common import SIDES, machines

PROGRAM = """
    import time
    started = time.perf_counter()
    if os.environ["TRITON_WINFIX"] == "1":
        import triton_winfix
    import torch, triton
    print(time.perf_counter() - started)
    assert hasattr(triton.compile, "__wrapped__") == (os.environ["TRITON_WINFIX"] == "1")
"""

with machines() as new:
    machine, times = new(), {side: [] for side in SIDES}
    for index in range(-1, int(sys.argv[1]) if sys.argv[1:] else 15):  # the first round writes the bytecode
        for side in list(SIDES)[:: 1 if index % 2 else -1]:
            run = machine.shim(PROGRAM, prelude="", env={"TRITON_WINFIX": SIDES[side]}).ok()
            assert run.stderr == ""
            times[side] += [float(run.stdout)] * (index >= 0)
    for side, each in times.items():
        print(f"{side:8} {statistics.median(each):.3f} s ({min(each):.3f} to {max(each):.3f})")
    print(f"ratio    {statistics.median(times['patched']) / statistics.median(times['stock']):.3f}")
