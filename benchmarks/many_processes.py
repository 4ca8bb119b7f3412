"""Processes that start cold together on the same kernels: python dev.py python STACK benchmarks/many_processes.py"""

from common import SIDES, machines

from lab.together import run_together

# A process's own CPU time, without its imports or ptxas's.
BODY = """
    import time
    started = time.process_time()
    rig.use_stand_in()
    for number in range({kernels}):
        rig.add[(1,)](*[rig.Tensor()] * 3, 1024, BLOCK_SIZE=2 << number % 8, num_warps=2 << number // 8)
    print(time.process_time() - started)
"""

with machines() as new:
    for processes, kernels in ((6, 4), (8, 16)):
        for side, switch in SIDES.items():
            machine = new()
            machine.shim(env={"TRITON_CACHE_DIR": machine.folder / "earlier"}).ok()  # the environment has run before
            runs = run_together(machine, BODY.format(kernels=kernels), processes, TRITON_WINFIX=switch)
            passed = [run for run in runs if run.code == 0]
            print(
                f"{processes} processes, {kernels:2} kernels, {side:8} {sum(run.compiles for run in runs):3} compiles, "
                f"{sum(float(run.printed[0]) for run in passed):5.1f} s of CPU, {len(runs) - len(passed)} failed"
            )
