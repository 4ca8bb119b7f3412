"""On a GPU: how fast the configuration that we choose runs, beside the one that stock chooses.

python benchmarks/choices.py

Stock tunes each pair of kernel and shape twice, and the gap between its two choices is its own spread. A third
process then times all the choices in turns.
"""

import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PAIRS = [
    *(("matmul", *shape) for shape in ((256, 1024, 1024), (512, 1024, 1024), (2048, 1024, 1024), (4096, 4096, 4096))),
    *(("gate", size) for size in (10_000, 300_000, 2**22, 2**24, 2**27)),
    *(("softmax", *shape) for shape in ((64, 256), (8192, 512), (4096, 1024), (4096, 4096), (2048, 8192), (256, 2048))),
    *(("transpose", *shape) for shape in ((256, 256), (1024, 1024), (512, 16384), (16384, 512), (8192, 8192))),
]


def launches():
    import triton_winfix

    # isort: split
    import kernels

    is_patched = any(patch.state == "applied" for patch in triton_winfix.status())
    assert is_patched == (os.environ["TRITON_WINFIX"] == "1")
    return (getattr(kernels, name)(*shape) for name, *shape in PAIRS)


def tune():
    for kernel, grid, arguments in launches():
        kernel.cache.clear()
        kernel[grid](*arguments)
        yield kernel.configs.index(kernel.best_config)


def judge(*choices):
    from triton.testing import do_bench

    for (kernel, grid, arguments), *chosen in zip(launches(), *choices, strict=True):
        times = {index: [] for index in chosen}
        for index in list(times) * (5 if len(times) > 1 else 1):
            launch = functools.partial(kernel.fn[grid], *arguments, **kernel.configs[index].all_kwargs())
            times[index].append(do_bench(launch, 5, 40, return_mode="median"))
        yield [statistics.median(times[index]) for index in chosen]


def main():
    with tempfile.TemporaryDirectory() as cache:

        def run(switch, *request):
            env = {**os.environ, "TRITON_WINFIX": switch, "TRITON_WINFIX_PORTABLE": "1", "TRITON_CACHE_DIR": cache}
            return json.loads(subprocess.check_output([sys.executable, __file__, json.dumps(request)], env=env))

        times = run("0", "judge", *(run(switch, "tune") for switch in "100"))
        print(f"Autotuning results that were steady enough to keep: {len(list(Path(cache).glob('*/*.winfix-tuning')))}")
    ratios, beyond = [], []
    for pair, (ours, *stock) in zip(PAIRS, times, strict=True):
        ratios.append(ours / statistics.mean(stock))
        beyond.append(ours / max(stock))
        print(f"{pair!s:36} ours {1e3 * ours:8.2f} us, stock {1e3 * stock[0]:8.2f} and {1e3 * stock[1]:8.2f}")
    print(f"{len(PAIRS)} pairs. Ours over stock's, on average: {statistics.mean(ratios):.4f}")
    print(f"Ours over the slower of stock's two, at worst: {max(beyond):.4f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        step, *choices = json.loads(sys.argv[1])
        print(json.dumps(list({"tune": tune, "judge": judge}[step](*choices))))
    else:
        main()
