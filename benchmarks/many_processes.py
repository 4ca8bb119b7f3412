"""Processes that start cold together on the same kernels: python dev.py python STACK benchmarks/many_processes.py"""

from common import SIDES, machines

from lab.together import run_together

# The process's own CPU time from the first stage of each compile to its last write. ptxas's is not counted.
BODY = """
    import time
    source, make_ir, rig.tally["cpu"] = rig.triton.compiler.ASTSource, rig.triton.compiler.ASTSource.make_ir, 0
    def start(*args):
        global started
        started = time.process_time()
        return make_ir(*args)
    def end(cache_hit, **_):
        rig.tally["cpu"] += 0 if cache_hit else time.process_time() - started
    source.make_ir, rig.triton.knobs.compilation.listener = start, end
    rig.use_stand_in()
    for number in range({kernels}):
        rig.add[(1,)](*[rig.Tensor()] * 3, 1024, BLOCK_SIZE=2 << number % 8, num_warps=2 << number // 8)
"""

with machines() as new:
    for processes, kernels in ((6, 4), (8, 16)):
        for side, switch in SIDES.items():
            runs = run_together(new(), BODY.format(kernels=kernels), processes, TRITON_WINFIX=switch)
            errors = [run.stderr.splitlines()[-1][:40] for run in runs if run.code]
            print(
                f"{processes} processes, {kernels:2} kernels, {side:8} {sum(run.compiles for run in runs):3} compiles, "
                f"{sum(run.cpu for run in runs):4.1f} s of CPU compiling, {len(errors)} failed {errors[:1]}"
            )
