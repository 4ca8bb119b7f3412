"""What the start-up hook adds to `python -c pass`: python dev.py python STACK benchmarks/start_hook.py STACK"""

import random
import statistics
import sys
import time

from common import machines

from lab import installs

with machines() as new:
    machine = new()
    pythons = {
        name: installs.venv(sys.argv[1], machine.folder / name) for name in ("without", "empty", "dormant", "enabled")
    }
    next((machine.folder / "without").rglob("triton_winfix.pth")).unlink()
    installs.replace(next((machine.folder / "empty").rglob("triton_winfix.pth")), "")  # what any .pth file costs
    machine.python = [str(pythons["enabled"])]
    machine.command("enable").ok()
    times = {name: [] for name in pythons}
    for _ in range(150):
        for name, python in random.sample(list(pythons.items()), len(pythons)):  # a fixed order favours some
            machine.python, started = [str(python)], time.perf_counter()
            machine.finish(machine.spawn("-c", "pass")).ok()
            times[name].append(time.perf_counter() - started)
    for name, each in times.items():
        median = statistics.median(each)
        print(f"{name:8} {1e3 * median:6.1f} ms {median / statistics.median(times['without']):.3f}x")
