"""The cache commands on 10,000 and 100,000 entries: python dev.py python linux benchmarks/upkeep.py"""

import os
import time

from common import machines

with machines() as new:
    for count in (10_000, 100_000):
        machine = new()
        for number in range(count):
            os.makedirs(folder := machine.cache / f"{number:064x}")
            for name, text in (("k.amdgcn", "code"), ("__grp__k.json", '{"child_paths": ["k.amdgcn"]}')):
                (folder / name).write_text(text)
                os.utime(folder / name, (number, number))
            os.utime(folder, (number, number))
        for words in (["stats"], ["verify"], ["prune", "--max-size", f"{count * 16}B"], ["clear"]):
            started, process = time.perf_counter(), machine.spawn("-m", "triton_winfix", "cache", *words)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            seconds = time.perf_counter() - started
            print(f"{count:7} entries, {words[0]:7} {seconds:5.1f} s, {usage.ru_maxrss / 1000:4.0f} MB", flush=True)
