"""Implements `triton-winfix bench`."""

from __future__ import annotations

import argparse
import importlib.util
from typing import Any

from ..shell import our_command, with_instructions
from . import output
from .help import add_command

_SIDES = {"stock": "Triton alone", "patched": "With triton_winfix"}
_WITH_GPU = {
    "import": "import",
    "cold": "first launch, cold cache",
    "warm": "first launch, warm cache",
    "steady": "steady launch",
    "tuned_cold": "autotuned kernel, cold cache",
    "tuned_warm": "autotuned kernel, next start",
}
_WITHOUT_GPU = {"import": "import", "cold": "compile, cold cache", "warm": "compile, warm cache"}


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "bench",
        "time a small kernel with and without triton_winfix",
        "Without a GPU, it compiles the kernel, and checks its result in Triton's interpreter.",
        example="bench --rounds 9",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    parser.add_argument("--rounds", type=_positive, default=5, help="cold and warm runs of each side (default: 5)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ..bench import measure

    if not importlib.util.find_spec("triton"):
        from ..diagnosis import fixes

        fix = fixes.fitting_triton()
        return _cannot_run(arguments, "\n".join(("Triton is not installed.", *fix.lines())))
    try:
        with output.progress(2 * arguments.rounds + 3) as step:
            document = measure.measure(arguments.rounds, step)
    except measure.WorkerFailed as error:
        return _cannot_run(
            arguments, with_instructions(f"{error}\nThe doctor can find out why.", our_command("doctor"))
        )
    (output.print_json if arguments.json else _show)(document)
    return int("patched" in document["errors"] or False in document["values_right"].values())


def _cannot_run(arguments: argparse.Namespace, reason: str) -> int:
    if arguments.json:
        output.print_json({"schema": 1, "errors": {"patched": reason}})
    output.complain(reason)
    return 1


def _show(document: dict[str, Any]) -> None:
    output.say(f"Triton {document['triton']}, Python {document['python']}, {document['gpu'] or 'no GPU'}")
    output.say(f"Median (least to most) of {document['rounds']} rounds in fresh processes\n")
    rows = []
    for name, label in (_WITH_GPU if document["gpu"] else _WITHOUT_GPU).items():
        row = document["seconds"][name]
        rows.append(
            [label, _cell(row["stock"]), _cell(row["patched"]), f"{row['ratio']:.2f}x" if row["ratio"] else "-"]
        )
    output.print_table(["", *_SIDES.values(), "time with / alone"], rows)
    output.say()
    where = "on the GPU" if document["gpu"] else "in Triton's interpreter"
    for side, right in document["values_right"].items():
        if right is not None:
            output.say(f"{_SIDES[side]}: the result {'equals' if right else 'DIFFERS FROM'} x + y {where}.")
    for side, error in document["errors"].items():
        output.say(f"{_SIDES[side]}, it failed: {error}")
    for note in document["not_measured"]:
        output.say(note)


def _cell(times: dict[str, float] | None) -> str:
    if not times:
        return "failed"
    scale, unit = (1e3, "ms") if times["median"] >= 1e-3 else (1e6, "us")
    median, least, most = (
        f"{times[name] * scale:.{0 if times[name] * scale >= 100 else 1}f}" for name in ("median", "min", "max")
    )
    return f"{median} {unit} ({least} to {most})"


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)
