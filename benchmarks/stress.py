"""16 processes of 4 threads on 8 keys, under an antivirus, prune and kills.

python dev.py python STACK benchmarks/stress.py

The tests in tests/faults/test_interrupted_writes.py add a kill and a full disk at every step of a write.
"""

import sys

from common import machines

from lab.stress import stress

held = True
with machines() as new:
    for name, sides in (("stock", "0" * 16), ("patched", "1" * 16), ("mixed", "01" * 8)):
        totals, left = stress(new(), sides, operations=313, kills=4)
        for side, total in totals.items():
            counts = ", ".join(f"{total[each]} {each}" for each in ("operations", "torn", "failed"))
            print(f"{name:8} {'patched' if side == '1' else 'stock':8} {counts}; {len(left)} files left", flush=True)
            if side == "1" and (total["torn"] or total["failed"] or left):
                held = False
                print(*total["errors"], *left, sep="\n")
sys.exit(not held)
