"""On a GPU: the time to a program's first result, with empty caches and at the next start, and where it goes.

taskset -c 0-7 python benchmarks/waits.py [PROGRAM ...] [--chart docs/speed.svg]

The programs need flash-linear-attention, timm and transformers.
"""

import argparse
import collections
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

PROGRAMS = {
    "matmul": "An autotuned matmul",
    "delta_rule": "flash-linear-attention",
    "max_autotune": "torch.compile, max-autotune",
    "convnext": "torch.compile, ConvNeXt",
    "llama": "torch.compile, Llama",
}
SIDES = {"stock": "0", "patched": "1"}
# The main thread is doing the first of these whose file and function are on its stack.
ACTIVITIES = {
    "compiling on our threads": ("side_by_side.py", "_run"),
    "compiling on torch's threads": ("select_algorithm.py", "wait_on_futures"),
    "building C helpers": ("build.py", "_build"),
    "compiling one by one": ("compiler.py", "compile"),
    "timing": ("testing.py", "do_bench"),
    "timing for inductor": ("benchmarking.py", "benchmark_gpu"),
}


def watch(profile, done):
    last = time.perf_counter()
    while not done.wait(0.02):
        frame, stack = sys._current_frames()[threading.main_thread().ident], set()
        while frame:
            stack.add((os.path.basename(frame.f_code.co_filename), frame.f_code.co_name))
            frame = frame.f_back
        activity = next((name for name, place in ACTIVITIES.items() if place in stack), "other")
        profile[activity] += time.perf_counter() - last
        last = time.perf_counter()


def work(name):
    import triton_winfix

    # isort: split
    import programs
    import torch

    step, profile, done = getattr(programs, name)(), collections.Counter(), threading.Event()
    torch.cuda.synchronize()
    threading.Thread(target=watch, args=(profile, done), daemon=True).start()
    started = time.perf_counter()
    step()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - started
    done.set()
    states = {patch.state for patch in triton_winfix.status()}
    assert states == {"disabled"} if os.environ["TRITON_WINFIX"] == "0" else "failed" not in states
    print(json.dumps([seconds, {activity: round(spent, 1) for activity, spent in profile.most_common()}]))


def measure(name, side):
    with tempfile.TemporaryDirectory() as caches:
        env = {**os.environ, "TRITON_WINFIX": SIDES[side], "TRITON_WINFIX_PORTABLE": "1"}
        env.update(TRITON_CACHE_DIR=f"{caches}/triton", TORCHINDUCTOR_CACHE_DIR=f"{caches}/inductor")
        for start in ("cold", "next"):
            run = subprocess.run([sys.executable, __file__, "--work", name], env=env, capture_output=True, text=True)
            if run.returncode:
                sys.exit(run.stderr)
            seconds, profile = json.loads(run.stdout.splitlines()[-1])
            print(f"{name:13} {side:8} {start} {seconds:6.2f} s  {profile}", flush=True)
            yield seconds


def chart(results):
    rows = [
        (f"{PROGRAMS[name]}, {start}", stock[index], patched[index])
        for name, (stock, patched) in results.items()
        for index, start in enumerate(("first start", "next start"))
    ]
    height, scale = 40 + 40 * len(rows), 330 / max(seconds for _, *both in rows for seconds in both)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{height}">',
        "<style>text { font: 13px sans-serif }</style>",
        f'<rect width="800" height="{height}" fill="#fff"/>',
        '<text x="10" y="22" font-weight="bold">Seconds to the first result, on Linux with a GPU and 8 cores</text>',
    ]
    for row, (label, *both) in enumerate(rows):
        parts.append(f'<text x="10" y="{56 + 40 * row}">{label}</text>')
        for line, (who, colour) in enumerate((("Triton alone", "#9aa0a6"), ("with triton-winfix", "#1a73e8"))):
            top, width = 36 + 40 * row + 16 * line, max(1, round(scale * both[line]))
            parts.append(f'<rect x="290" y="{top}" width="{width}" height="14" fill="{colour}"/>')
            parts.append(f'<text x="{296 + width}" y="{top + 12}">{both[line]:.1f} s, {who}</text>')
    return "\n".join((*parts, "</svg>\n"))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("programs", nargs="*", default=list(PROGRAMS))
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    results = {name: [list(measure(name, side)) for side in SIDES] for name in options.programs}
    for name, (stock, patched) in results.items():
        print(f"{name}: {stock[0] / patched[0]:.2f}x faster cold, {stock[1] / patched[1]:.2f}x at the next start")
    if options.chart:
        options.chart.write_text(chart(results), newline="\n")


if __name__ == "__main__":
    sys.exit(work(sys.argv[2]) if sys.argv[1:2] == ["--work"] else main())
