"""On a GPU: what the bounds checker costs and catches, with compute-sanitizer beside it if that is on PATH.

python benchmarks/bounds.py
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "bounds"))

import corpus  # noqa: E402
import programs  # noqa: E402
import torch  # noqa: E402

import triton_winfix  # noqa: E402


def workloads():
    n, m, half = 2**29, 8192, {"device": "cuda", "dtype": torch.float16}
    x, y, out = (torch.rand(n, device="cuda") for _ in range(3))
    a, b, q = torch.rand(m, m, **half), torch.rand(m, m, **half), torch.rand(2**16, 64, **half)
    return {
        "add": lambda: corpus.add_kernel[(n // 1024,)](x, y, out, n, 0, 1024),
        "softmax": lambda: corpus.softmax_kernel[(n // 4096,)](x, out, 4096, 4096, 0, 4096, num_warps=8),
        "layer norm": lambda: corpus.layer_norm_kernel[(n // 4096,)](x, y, out, 4096, 0, 4096, num_warps=8),
        "matmul": lambda: corpus.matmul_kernel[(m // 128, m // 128)](a, b, out, m, m, m, 0, 128, 64, num_warps=8),
        "attention": lambda: corpus.attention_kernel[(len(q) // 64,)](q, q, q, out, len(q), 0, 64, 64),
    }


def milliseconds(launch, repeats):
    times = []
    for _ in range(repeats + 1):
        torch.cuda.synchronize()
        started = time.perf_counter()
        launch()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - started))
    return statistics.median(times[1:])


def sanitized(*arguments, **env):
    command = ["compute-sanitizer", "--error-exitcode", "9", "--print-limit", "1", sys.executable, __file__, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **env}, timeout=240)


def faults():
    return {
        "256 elements into a tensor of 10": lambda: corpus.far_kernel[(1,)](corpus.zeros(10), 1),
        "a store far outside": lambda: corpus.far_kernel[(1,)](corpus.zeros(10), 2**30),
        "int32 wrap": lambda: corpus.CASES["int32_overflow"][0](1),
    }


def checked_milliseconds(launch, keep_going):
    with triton_winfix.check_bounds(keep_going) as report:
        checked = milliseconds(launch, 9)
    assert not report.unchecked and not report.faults, report
    return checked


def compare_autotuning():
    """Each process has the same folders, which are empty at first."""
    with tempfile.TemporaryDirectory() as folder:
        seconds = {}
        for run, side in (("stock", "stock"), ("checked", "checked"), ("checked again", "checked")):
            env = {**os.environ, "TRITON_WINFIX": "0", "TRITON_CACHE_DIR": f"{folder}/{side}", "XDG_CACHE_HOME": folder}
            before = len(list(Path(folder).rglob("*.cubin")))
            seconds[run] = float(subprocess.check_output([sys.executable, __file__, "tune", side], env=env))
            compiles = len(list(Path(folder).rglob("*.cubin"))) - before
            ratio = seconds[run] / seconds["stock"]
            print(f"autotuned matmul, {run}: {seconds[run]:.1f} s, {ratio:.2f}x, {compiles} compiles", flush=True)


def autotuning_seconds(side):
    step, started = programs.matmul(), time.perf_counter()
    with triton_winfix.check_bounds() if side == "checked" else contextlib.nullcontext():
        step()
    return time.perf_counter() - started


def main():
    print(torch.cuda.get_device_name())
    compare_autotuning()
    has_sanitizer = shutil.which("compute-sanitizer")
    lines = sanitized("times").stdout.splitlines() if has_sanitizer else []
    theirs = next((json.loads(line) for line in lines if line.startswith("{")), {})
    for name, launch in workloads().items():
        plain = milliseconds(launch, 9)
        checked, going = (checked_milliseconds(launch, keep_going) / plain for keep_going in (False, True))
        sanitizer = f"{theirs[name] / plain:.0f}x" if theirs else "not run"
        print(f"{name:11} {plain:6.2f} ms, checked {checked:.2f}x, keeping going {going:.2f}x, sanitizer {sanitizer}")
    for name, launch in faults().items():
        with triton_winfix.check_bounds(keep_going=True) as report:
            launch()
        print(f"{name}: checker {'caught' if report.faults else 'MISSED'}", end="")
        for label, env in (
            (("", {}), (" without torch's pool", {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"})) if theirs else ()
        ):
            caught = "Invalid __global__" in sanitized(name, **env).stdout
            print(f", compute-sanitizer{label} {'caught' if caught else 'missed'}", end="")
        print(flush=True)


if __name__ == "__main__":
    if not sys.argv[1:]:
        main()
    elif sys.argv[1] == "tune":
        print(autotuning_seconds(sys.argv[2]))
    elif sys.argv[1] == "times":
        print(json.dumps({name: milliseconds(launch, 1) for name, launch in workloads().items()}))
    else:
        faults()[sys.argv[1]]()
        torch.cuda.synchronize()
