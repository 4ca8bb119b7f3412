"""On a GPU: what `torch.compile` gains on a block that reads one CPU scalar, with a C++ compiler and without one."""

import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import taking_turns
from waits import PATCHED, STOCK

SIDES = {"stock with C++": STOCK, "patched without": {**PATCHED, "CXX": "no-compiler"}}


def work():
    import triton_winfix  # noqa: F401

    # isort: split
    import torch
    import triton.testing

    def block(x, sigmas):
        for index, (up, down) in enumerate(weights):
            normed = x * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + 1e-6).to(x.dtype)
            gate, value = (normed @ up).chunk(2, -1)
            x = x + (torch.nn.functional.silu(gate) * value) @ down
            x = x * sigmas.max() if index == 0 else x  # inductor finds this scalar with C++
        return x

    def new(*shape):
        return torch.randn(shape, device="cuda", dtype=torch.half) / 32

    weights, inputs = [(new(1024, 4096), new(2048, 1024)) for _ in range(2)], (new(32768, 1024), torch.ones(9))
    compiled, expected = torch.compile(block, options={"compile_threads": 1}), block(*inputs)
    started = time.perf_counter()
    torch.testing.assert_close(compiled(*inputs), expected, atol=1e-2, rtol=1e-2)
    first = time.perf_counter() - started
    calls = (functools.partial(side, *inputs) for side in (block, compiled))
    eager, fast = (triton.testing.do_bench(call, rep=300, return_mode="median") for call in calls)
    print(json.dumps({"first call, s": first, "eager, ms": eager, "compiled, ms": fast}))


def starts(variables):
    with tempfile.TemporaryDirectory() as home:
        env = {**os.environ, **variables, "TORCHINDUCTOR_CACHE_DIR": f"{home}/torch", "XDG_CACHE_HOME": home}
        for start in ("first", "next", "next, without our memo")[: 3 if "CXX" in variables else 2]:
            if "memo" in start:
                memos = [each for each in Path(home).glob("*/memos/*") if '"value": true' in each.read_text()]
                assert memos, "the graph was not cut"
                list(map(Path.unlink, memos))
            yield start, json.loads(subprocess.check_output([sys.executable, __file__, "--work"], env=env))


def main(rounds):
    figures = {}
    for side in taking_turns(SIDES, rounds):
        for start, run in starts(SIDES[side]):
            print(side, start, run, flush=True)
            for name, value in run.items():
                figures.setdefault(f"{side}, {start}: {name}", []).append(value)
    for name, values in figures.items():
        print(f"{name}: {statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    work() if sys.argv[1:] == ["--work"] else main(int(sys.argv[1]) if sys.argv[1:] else 3)
