"""Makes an autotuner run each config once under the checker, and time none. It then uses the first that ran."""

from __future__ import annotations

import sys
from typing import Any

from ..hooking.changes import Changes
from ..hooking.wrappers import intercept
from ..logs import attempting
from ..patches.autotuning import plain
from ..patches.autotuning.describe import is_tensor
from ..patches.autotuning.request import AutotuneRequest
from ..patches.triton import known_code, layout, parallel_compile, user_changes
from .arguments import JitCall, describe
from .launches import Launches


def install(changes: Changes, triton: Any, launches: Launches) -> None:
    tuners: set[int] = set()

    def try_once(launch: Any, *args: object, **options: object) -> list[float] | float:
        with launches.is_trial.set_to(True):
            launch()
        return [1.0, 1.0, 1.0] if "quantiles" in options else 1.0  # of equals, Triton chooses the first

    def run(wrapped: Any, tuner: Any, args: Any, kwargs: Any) -> Any:
        if id(tuner) not in tuners:  # what is chosen here is forgotten afterwards
            tuners.add(id(tuner))
            changes.set(tuner, "cache", dict(tuner.cache))
            changes.set(tuner, "cache_results", False)
            changes.set(tuner, "do_bench", try_once)
        return wrapped(*args, **kwargs)

    def prune_configs(wrapped: Any, tuner: Any, args: Any, kwargs: Any) -> Any:
        configs = wrapped(*args, **kwargs)
        with attempting("build the checked configs side by side", Exception):
            request = AutotuneRequest(tuner, configs, tuple(tuner.nargs.values()), *args, **kwargs)
            if request.options.get("warmup") is False:  # `Autotuner.warmup` prunes too, but launches nothing
                _build_ahead(launches, request)
        return configs

    intercept(changes, triton.runtime.Autotuner, "run", run)
    intercept(changes, triton.runtime.Autotuner, "prune_configs", prune_configs)
    module = sys.modules[layout.AUTOTUNER]
    for name in {"do_bench", "do_bench_cudagraph"} & vars(module).keys():  # Triton 3.1 has no timer to replace
        changes.set(module, name, try_once)


def _build_ahead(launches: Launches, request: AutotuneRequest) -> None:
    """Compile the checked kernel for each config on threads, if no code of the program's takes part."""
    kernels = launches.kernels
    if not kernels or not layout.is_safe_on_threads() or user_changes.must_compile_in_order():
        return
    if not plain.has_only_tritons_steps(request):
        return
    calls = [_launch_with(config, request) for config in request.configs]
    calls = [call for call in calls if not kernels.why_not_checkable(call) and _runs_only_known_code(call)]
    compiles = [kernels.compile_function(call, describe(call.values), launches.scopes.options) for call in calls]
    parallel_compile.run(f"Compiling the configs of {request.name}, with checks", compiles)


def _launch_with(config: Any, request: AutotuneRequest) -> JitCall:
    """Return the launch that will reach the kernel when the autotuner tries `config`."""
    keywords = {**request.options, **config.all_kwargs(), **request.derived(config)}
    return JitCall(request.layers[-1], request.args, keywords)


def _runs_only_known_code(call: JitCall) -> bool:
    values = [value for value in call.values.values() if not is_tensor(value)]
    return known_code.runs_no_user_code([call.kernel, *values])
