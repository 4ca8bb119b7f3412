"""Many processes and threads on shared keys, under an antivirus and `cache prune`, while some are killed."""

import json
import random
import time
from functools import partial


def _work(operations, first_seed):
    import json
    import random
    import struct
    import sys
    import threading

    import triton
    from triton.backends.compiler import GPUTarget
    from triton.runtime.cache import get_cache_manager

    tally = {"operations": 0, "torn": 0, "failed": 0}
    # The smallest ELF file that is whole: a header, an empty section and a table of names.
    binary = struct.pack("<5s27xQQ8xH2xHH64x4xIQ8xQQ24x", b"\x7fELF\x02", 0, 64, 0, 2, 1, 3, 0, 0, 4)

    @triton.jit
    def k(x):
        pass

    def content(key):
        return f"{key:064x}" * 512

    def add_stages(backend, stages, options, *_):  # the cache is real, and the compile costs almost nothing
        stages["ttir"] = lambda module, metadata: ""
        stages["amdgcn"] = lambda module, metadata: metadata.update(name="k", shared=0) or content(options.num_stages)
        stages["hsaco"] = lambda text, metadata: binary

    triton.backends.backends["amd"].compiler.add_stages = add_stages
    source, target = triton.compiler.ASTSource(k, {"x": "i32"}), GPUTarget("hip", "gfx1100", 32)

    def operate(choose):
        key = choose.randrange(8)
        kernel = triton.compile(source, target, {"num_stages": key})
        if choose.random() < 0.25:  # as a process does that has missed at the same time
            manager, metadata = get_cache_manager(kernel.hash), json.dumps(kernel.metadata._asdict(), default=vars)
            contents = {"k.amdgcn": content(key), "k.hsaco": binary, "k.json": metadata}
            manager.put_group("k.json", {name: manager.put(data, name) for name, data in contents.items()})
        return (kernel.metadata.num_stages, kernel.asm["hsaco"], kernel.asm["amdgcn"]) == (key, binary, content(key))

    def work(seed):
        choose = random.Random(seed)
        for _ in range(operations):
            try:
                outcome = None if operate(choose) else "torn"
            except Exception as error:
                outcome = "failed"
                print(repr(error), file=sys.stderr)
            with lock:
                tally["operations"] += 1
                if outcome:
                    tally[outcome] += 1

    lock = threading.Lock()
    threads = [threading.Thread(target=work, args=(first_seed * 4 + each,)) for each in range(4)]
    print("ready", flush=True)
    input()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(json.dumps(tally))


def _keep_pruning():
    """Prune far more harshly than the command, which spares whatever was used in the last two hours."""
    import time

    from windows_faults import inject

    from triton_winfix.cache import upkeep

    inject(upkeep, "SPARED_SECONDS", 0.5)
    while True:
        upkeep.prune(upkeep.Removal(), lambda _: None, max_size=100_000, older_than=None)
        time.sleep(0.3)


def _sweep():
    from windows_faults import inject

    from triton_winfix.cache import upkeep

    inject(upkeep, "SPARED_SECONDS", -1)
    upkeep.prune(upkeep.Removal(), lambda _: None, max_size=0, older_than=None)


def stress(machine, sides, *, operations, kills, seed=0):
    """`sides` has "1" for each patched process that must survive and "0" for each stock one. Returns totals by side."""
    everyone = [*sides, *sides[:kills]]
    started = [
        machine.start(
            partial(_work, operations=operations if index < len(sides) else 10**9, first_seed=seed + index),
            prelude="import triton_winfix, triton",
            env={"TRITON_WINFIX": side},
        )
        for index, side in enumerate(everyone)
    ]
    disturbers = [machine.start(_keep_pruning, prelude="")]
    if machine.env.get("SYSTEMROOT"):
        scan = f"windows_faults.scan([r'{machine.cache}'], seconds=0.05, pause=0.1, again=True)"
        disturbers.append(machine.start(scan, prelude="import windows_faults"))
    totals = {side: {"operations": 0, "torn": 0, "failed": 0, "errors": set()} for side in sides}
    try:
        for process in started:
            assert process.stdout.readline().strip() == b"ready", process.stderr.read()
        for process in started:
            process.stdin.write(b"\n")
            process.stdin.flush()
        choose = random.Random(seed)
        for victim in started[len(sides) :]:
            time.sleep(choose.uniform(0.2, 1.5))
            victim.kill()
        for side, process in zip(sides, started, strict=False):
            run = machine.finish(process, timeout=900).ok()
            totals[side]["errors"] |= {line[:160] for line in run.stderr.splitlines()[:2]}
            for name, count in json.loads(run.printed[-1]).items():
                totals[side][name] += count
    finally:
        for process in (*started, *disturbers):
            process.kill()
            process.wait()
    machine.shim(_sweep, prelude="").ok()
    return totals, [path for path in machine.cache.rglob("*") if path.is_file()]
