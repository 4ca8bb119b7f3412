"""Autotuners of every make behave as on stock. The GPU's clock is a fixture: see lab/timed_gpu.py."""

import json
import random
from pathlib import Path

import pytest

from lab import stacks

pytestmark = pytest.mark.slow

PROGRAM = (Path(__file__).with_name("programs") / "autotuners.py").read_text()
PLAIN = ["reset", "restore", "pruning", "model", "heuristic", "strict grid", "wrapping"]
NOT_PLAIN = ["pre_hook", "post_hook", "config hook", "timer", "partial timer", "impatient", "checking"]
NOT_PLAIN += ["timer with a state", "restoring"]
SIZES = (1024, 992)  # one kept autotuning result serves both, though only the smallest block divides the second


def recipes(seed):
    """Each feature alone, and then mixtures, half of which are plain."""
    choose = random.Random(seed)
    features = [[], *([each] for each in PLAIN + NOT_PLAIN)]
    for extras in [0, 1, 0, 2] * 15:
        features.append(choose.sample(PLAIN, choose.randint(1, 4)) + choose.sample(NOT_PLAIN, extras))
    # Triton's own restore needs its own pre_hook.
    features = [[each for each in some if each != "restore" or "pre_hook" not in some] for some in features]
    return [(some, choose.sample([16, 32, 64, 128, 256], 5)) for some in features]


def two_starts(start, made, cache):
    env = {"RECIPES": json.dumps(made), "TRITON_CACHE_DIR": cache}
    runs = (start(PROGRAM, prelude="", env={**env, "SIZE": size}).ok() for size in SIZES)
    return [list(map(json.loads, run.printed)) for run in runs]


@pytest.mark.parametrize("stack", stacks.triton_versions(since="3.2") if stacks.WINDOWS else ["linux", "linux-3.6"])
def test_results_and_buffers_are_stocks_over_two_starts(machine, stack):
    made = recipes(seed=19)
    stock = two_starts(machine.use(stack).stock, made, machine.folder / "stock")
    patched = two_starts(machine.shim, made, machine.cache)
    for start in range(2):
        for (features, _), theirs, ours in zip(made, stock[start], patched[start], strict=True):
            if set(features) & set(NOT_PLAIN):
                assert ours == theirs, features
                continue
            assert ours["winner"] == theirs["winner"], features
            assert ours["calls"] == theirs["calls"], features
            assert set(ours["launched"]) == set(theirs["launched"]), features
            if {"reset", "restore"} & set(features):  # any other buffer counts the trials, on stock too
                assert ours["buffer"] == theirs["buffer"], features

    served = [features for (features, _), ours in zip(made, patched[1], strict=True) if len(ours["launched"]) <= 6]
    assert all(features in served for features in ([], ["reset"], ["restore"], ["model"], ["wrapping"]))
