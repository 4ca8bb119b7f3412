"""The doctor beside importing torch and Triton and compiling one kernel.

python dev.py python torch-newest benchmarks/doctor.py
"""

import statistics
import time

from common import machines

BASELINE = "import torch\nfrom triton_winfix.bench import masked_add\nmasked_add.compile_without_gpu()"

with machines() as new:
    runs = {
        "stock": lambda machine: machine.stock(BASELINE, prelude=""),
        "doctor": lambda machine: machine.command("doctor"),
    }
    times = {name: [] for name in runs}
    for _ in range(4):
        for name, run in runs.items():
            started = time.perf_counter()
            run(new()).ok()
            times[name].append(time.perf_counter() - started)
    stock, doctor = (statistics.median(each[1:]) for each in times.values())  # the first round caches bytecode
    print(f"stock {stock:.1f} s, doctor {doctor:.1f} s, {doctor / stock:.2f}x")
