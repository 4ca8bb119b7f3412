"""Whole processes that import torch: python dev.py python torch-newest benchmarks/starts.py [ROUNDS]

The GPU is the lab's stand-in, on which a launch takes no time. So an autotuning costs only its Python.
"""

import shutil
import statistics
import sys
import time

from common import machines, taking_turns

PRELUDE = """
    import time
    if os.environ["TRITON_WINFIX"] == "1":
        import triton_winfix
    started = time.perf_counter()
    import torch
    print(time.perf_counter() - started)
    import rig
"""
CASES = {
    "first launch, cold": "rig.launch()",
    "first launch, warm": "rig.launch()",
    "autotuned, next start": "import timed_gpu; timed_gpu.launch(timed_gpu.tuned())",
}
SIDES = {"stock": {"TRITON_WINFIX": "0"}, "patched": {"TRITON_WINFIX": "1"}}
PEER = {"peer": {"TRITON_WINFIX": "0", "TRITON_CACHE_AUTOTUNING": "1"}}


def one_start(machine, case, side, variables):
    """Return the seconds of the whole process, and those from our import to the result, less torch's import."""
    cache = machine.folder / f"{case[:9]} {side}"
    if "cold" in case:
        shutil.rmtree(cache, ignore_errors=True)
    script = machine.script(
        "import time; began = time.perf_counter()", PRELUDE, CASES[case], "print(time.perf_counter() - began)"
    )
    started = time.perf_counter()
    run = machine.finish(machine.spawn(script, env={**variables, "TRITON_CACHE_DIR": cache})).launched()
    torch, to_the_result = map(float, run.printed)
    return time.perf_counter() - started, to_the_result - torch


with machines() as new:
    machine, rounds = new(), int(sys.argv[1]) if sys.argv[1:] else 9
    for case in CASES:
        sides = SIDES | (PEER if "autotuned" in case else {})
        runs = {side: [] for side in sides}
        for side in taking_turns(sides, 1 + rounds):
            runs[side].append(one_start(machine, case, side, sides[side]))
        for index, measure in enumerate(("whole process", "without torch's import")):
            # The first round fills the caches and the memos.
            medians = {side: statistics.median(run[index] for run in each[1:]) for side, each in runs.items()}
            figures = (f"{side} {each:.2f} s ({each / medians['patched']:.2f})" for side, each in medians.items())
            print(f"{case}, {measure}:", ", ".join(figures), flush=True)
