"""Times stock and patched Triton in turn, each in fresh processes with a cache of its own."""

from __future__ import annotations

import os
import platform
import statistics
from collections.abc import Callable
from typing import Any

from .. import settings
from ..fs.folders import ScratchFolder
from ..toolchain import running

SIDES = ("stock", "patched")
MEASURES = ("import", "cold", "warm", "steady", "tuned_cold", "tuned_warm")
_WORKER = os.path.join(os.path.dirname(__file__), "worker.py")


class WorkerFailed(Exception):
    """A measuring process has ended without a result."""


def measure(rounds: int, step: Callable[[str], None]) -> dict[str, Any]:
    """Run the benchmark, and return its JSON document. `step` is called before each of the 2 * rounds + 3 steps."""
    samples: dict[str, dict[str, list[float]]] = {side: {name: [] for name in MEASURES} for side in SIDES}
    right: dict[str, bool | None] = dict.fromkeys(SIDES)
    errors: dict[str, str] = {}
    step("looking for a GPU")
    machine = _work("patched", "look")
    mode = "launch" if machine["gpu"] else "compile"
    # Round 0 is not counted: it fills the bytecode and disk caches. The sides take turns to go first.
    for index in range(rounds + 1):
        for side in SIDES[:: 1 if index % 2 else -1]:
            step(f"{side}, round {index} of {rounds}" if index else f"{side}, warming up")
            if side in errors:
                continue
            try:
                with ScratchFolder() as cache:
                    runs = [_work(side, mode, TRITON_CACHE_DIR=cache) for _ in range(2 if index else 1)]
                if not index and not machine["gpu"] and machine["numpy"]:
                    runs.append(_work(side, "interpret", TRITON_INTERPRET="1"))
            except WorkerFailed as error:
                errors[side] = str(error)
                continue
            if verdicts := [run["right"] for run in runs if "right" in run]:
                right[side] = all(verdicts) and right[side] is not False
            if index:
                samples[side]["cold"].append(runs[0]["first"])
                samples[side]["warm"].append(runs[1]["first"])
                samples[side]["import"] += [run["import"] for run in runs]
            if index and machine["gpu"]:
                samples[side]["steady"] += [run["steady"] for run in runs]
                samples[side]["tuned_cold"].append(runs[0]["tuned"])
                samples[side]["tuned_warm"].append(runs[1]["tuned"])
    return {
        "schema": 1,
        "system": platform.platform(),
        "python": platform.python_version(),
        "triton": machine["triton"],
        "gpu": machine["gpu"],
        "rounds": rounds,
        "seconds": {name: _compare({side: samples[side][name] for side in SIDES}) for name in MEASURES},
        "values_right": right,
        "errors": errors,
        "not_measured": _not_measured(machine),
    }


def _work(side: str, mode: str, **variables: str) -> dict[str, Any]:
    """Run worker.py in a fresh process, and return what it has measured."""
    dropped = ("PYTHONDONTWRITEBYTECODE", "TRITON_INTERPRET", "TRITON_ALWAYS_COMPILE", "TRITON_CACHE_AUTOTUNING")
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    env.update(variables, **{settings.SWITCH: "0" if side == "stock" else "", settings.PORTABLE: "1"})
    done = running.run([*running.this_python(), _WORKER, mode], env=env, timeout=600)
    if done.code or not done.answers:
        raise WorkerFailed(running.last_error(done.output) or f"exit status {done.code}")
    return dict(done.answers[-1])


def _compare(samples: dict[str, list[float]]) -> dict[str, Any]:
    row: dict[str, Any] = {
        side: {"median": statistics.median(values), "min": min(values), "max": max(values)} if values else None
        for side, values in samples.items()
    }
    return {**row, "ratio": row["patched"]["median"] / row["stock"]["median"] if all(row.values()) else None}


def _not_measured(machine: dict[str, Any]) -> list[str]:
    if machine["gpu"]:
        return []
    notes = ["No GPU that torch can use: the kernel was compiled for sm_90 and not launched, so no launch was timed."]
    return notes if machine["numpy"] else [*notes, "Triton's interpreter needs numpy, so the values were not checked."]
