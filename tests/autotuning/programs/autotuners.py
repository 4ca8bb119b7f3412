"""Builds and launches the autotuners that RECIPES describes, on an input of SIZE elements. Prints what each one did."""

import functools
import json
import os
from types import SimpleNamespace

import triton
from timed_gpu import MILLISECONDS, Tensor, gpu, launch, scale

import triton_winfix  # noqa: F401

SIZE = int(os.environ["SIZE"])
gpu.milliseconds = {**MILLISECONDS, 16: 2.5}.get
calls = []


def reject_a_misfit(arguments):
    if SIZE % arguments["BLOCK"]:
        raise triton.OutOfResources(arguments["BLOCK"], SIZE, "block")


def config_hook(arguments):
    calls.append(arguments["BLOCK"])
    reject_a_misfit(arguments)


def pre_hook(arguments, reset_only=False):
    calls.append(reset_only)
    if reset_only:
        arguments["x_ptr"].value = len(calls)


def timer(call, quantiles):
    call()
    return [abs(SIZE % 100 - gpu.launched[-1])] * 3


def timer_with_a_state(call, quantiles):
    """Each config gets another precision."""
    language = getattr(triton, "knobs", SimpleNamespace(language=SimpleNamespace())).language
    language.fp32_default = ("ieee", "tf32")[len(gpu.launched) % 2]
    try:
        return timer(call, quantiles)
    finally:
        language.fp32_default = None


class Restoring(triton.runtime.Autotuner):
    """Gives itself the hooks for `restore_value`, as flash-linear-attention's does."""

    def __init__(self, *args, **options):
        super().__init__(*args, **{**options, "restore_value": ["x_ptr"]})
        if "pre_hook" not in options:
            self.pre_hook = lambda arguments, reset_only=False: calls.append(arguments["x_ptr"].value)
        if "post_hook" not in options:
            self.post_hook = lambda arguments, exception: arguments["x_ptr"].copy_(7)


class Wrapping(triton.runtime.Autotuner):
    def run(self, *args, **options):
        calls.append("run")
        return super().run(*args, **options)


class Impatient(triton.runtime.Autotuner):
    """Takes the first config that is fast enough, and never asks for the others."""

    def run(self, *args, **options):
        self.nargs = dict(zip(self.arg_names, args, strict=False))
        for config in self.prune_configs(options):
            if self._bench(*args, config=config, **options)[0] < 2:
                break
        return self.fn.run(*args, **options, **config.all_kwargs())


class Checking(triton.runtime.Autotuner):
    def _bench(self, *args, config, **options):
        timing = super()._bench(*args, config=config, **options)
        return [float("inf")] * 3 if SIZE % config.kwargs["BLOCK"] else timing


OPTIONS = {
    "reset": {"reset_to_zero": ["x_ptr"]},
    "restore": {"restore_value": ["x_ptr"]},
    "pre_hook": {"pre_hook": pre_hook},
    "post_hook": {"post_hook": lambda _, exception: calls.append(type(exception).__name__)},
    "timer": {"do_bench": timer},
    "timer with a state": {"do_bench": timer_with_a_state},
    "partial timer": {"do_bench": functools.partial(triton.testing.do_bench, rep=5)},
    "pruning": {"prune_configs_by": {"early_config_prune": lambda configs, _, **__: configs[SIZE % 3 :]}},
    "model": {"prune_configs_by": {"perf_model": lambda BLOCK, **_: BLOCK, "top_k": 3}},
}
CLASSES = {"wrapping": Wrapping, "impatient": Impatient, "checking": Checking, "restoring": Restoring}


def build(features, blocks):
    options, kind = {"reset_to_zero": None, "restore_value": None}, triton.runtime.Autotuner
    for feature in features:
        options |= OPTIONS.get(feature, {})
        kind = CLASSES.get(feature, kind)
    configs = [triton.Config({"BLOCK": block}) for block in blocks]
    if "config hook" in features:
        for config in configs[1:]:
            config.pre_hook = config_hook
    kernel = triton.heuristics({"MODE": lambda args: args["n"] // 1024})(scale) if "heuristic" in features else scale
    return kind(kernel, scale.arg_names, configs, ["stride"], **options)


for index, (features, blocks) in enumerate(json.loads(os.environ["RECIPES"])):
    x = Tensor()
    calls.clear()
    check = reject_a_misfit if "strict grid" in features else None
    try:
        winner = launch(build(features, blocks), x, n=SIZE, stride=16 * index + 3, check=check)[0]
    except triton.TritonError as error:
        winner = type(error).__name__
    print(json.dumps({"winner": winner, "buffer": x.value, "calls": calls, "launched": gpu.launched}))
