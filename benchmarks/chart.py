"""Prints the medians and the ranges of waits.py's results, and draws them.

python benchmarks/chart.py RESULTS docs/speed.svg
"""

import collections
import json
import statistics
import sys
from pathlib import Path

PROGRAMS = {
    "comfy_int8": "ComfyUI's int8 layer",
    "sdnq_int8": "SDNQ's int8 matmul",
    "sdnq_attention": "SDNQ's attention",
    "torchao_fp8": "torchao's fp8 matmul",
    "delta_rule": "flash-linear-attention",
}
SIDES = {
    "stock": ("Triton alone", "#9aa0a6"),
    "peer": ("TRITON_CACHE_AUTOTUNING=1", "#f9ab00"),
    "patched": ("with triton-winfix", "#1a73e8"),
}
LEFT, WIDTH, BAR = 260, 330, 16


def read(path, measure):
    """Return the seconds of all rounds, by program and start, and then by side."""
    seconds = collections.defaultdict(lambda: collections.defaultdict(list))
    for run in map(json.loads, Path(path).read_text().splitlines()):
        seconds[run["program"], run["start"]][run["side"]].append(run[measure])
    return seconds


def print_table(seconds):
    for (program, start), sides in seconds.items():
        patched = statistics.median(sides["patched"])
        for side, rounds in sides.items():
            median, spread = statistics.median(rounds), f"{min(rounds):.2f} to {max(rounds):.2f} in {len(rounds)}"
            print(f"{program:16}{start:6}{side:26}{median:6.2f} s ({spread}), {median / patched:.2f} of patched")


def draw(seconds):
    parts, top = [], 56
    for program, start in [(program, start) for program in PROGRAMS for start in ("first", "next")]:
        scale = WIDTH / max(map(max, seconds[program, "first"].values()))
        parts.append(f'<text x="10" y="{top + 12}">{PROGRAMS[program]}, {start} start</text>')
        for side in [side for side in SIDES if side in seconds[program, start]]:
            parts += bar(top, scale, seconds[program, start][side], *SIDES[side])
            top += BAR
        top += 8
    return "\n".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{top}">',
            "<style>text { font: 13px sans-serif }</style>",
            f'<rect width="800" height="{top}" fill="#fff"/>',
            '<text x="10" y="22" style="font-weight: bold">Seconds to the first result, on Linux with a GPU</text>',
            '<text x="10" y="40">Each program has its own scale. Shorter is better.</text>',
            *parts,
            "</svg>\n",
        )
    )


def bar(top, scale, rounds, label, colour):
    median = statistics.median(rounds)
    least, most = (LEFT + round(scale * each) for each in (min(rounds), max(rounds)))
    return [
        f'<rect x="{LEFT}" y="{top}" width="{max(1, round(scale * median))}" height="{BAR - 2}" fill="{colour}"/>',
        f'<path d="M{least} {top + 7}H{most}" stroke="#000" stroke-width="2"/>',
        f'<text x="{most + 6}" y="{top + 12}">{median:.{1 if median >= 1 else 2}f} s, {label}</text>',
    ]


if __name__ == "__main__":
    results, picture = sys.argv[1:]
    for measure in ("step", "process"):
        print(f"\nThe {measure}:")
        print_table(read(results, measure))
    Path(picture).write_text(draw(read(results, "step")), newline="\n")
