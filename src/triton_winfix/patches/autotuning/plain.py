"""Decides whether an autotuner's run is plain, which means that we know all of its code. Any other is timed by Triton.

Heuristics, pruning and grid functions are the program's, but we take them to be pure.
"""

from __future__ import annotations

import traceback
from collections.abc import Sequence

from ...hooking import is_on
from ...hooking.wrappers import home_of, is_defined_in
from ...logs import attempting
from ..triton import known_code, layout, user_changes
from ..triton.layout import AUTOTUNER, TESTING
from ..triton.triton_shapes import Autotuner
from .request import AutotuneRequest


def is_plain(request: AutotuneRequest) -> bool:
    """Return whether autotuning runs only Triton's code, with no hook, timer or subclass of the program's."""
    with attempting("examine an autotuner", Exception):
        return _is_asked_by_triton() and has_only_tritons_steps(request) and _has_tritons_timer(request)
    return False


def is_asked_in_turn() -> bool:
    """Return whether Triton will ask for every config, and we may compile on threads."""
    with attempting("examine an autotuner", Exception):
        return is_on("parallel-compile") and _is_asked_by_triton()
    return False


def can_compile_ahead(request: AutotuneRequest) -> bool:
    """Return whether the program's code takes part only as a timer, or in a subclass's own hooks for `restore_value`.

    A timer may change a setting for each config. Triton's key sees that through the environment.
    """
    with attempting("examine an autotuner", Exception):
        return (
            vars(layout.knobs())["propagate_env"]
            and has_only_tritons_steps(request, hooks_from=_homes_of_known_hooks(request.tuner))
            and known_code.reads_only_what_its_key_holds(request.layers[-1])
        )
    return False


def _homes_of_known_hooks(tuner: Autotuner) -> list[str]:
    """Return the modules whose hooks only restore tensors: Triton's, and a subclass's unless hooks were passed."""
    restores = tuner.restore_value or tuner.reset_to_zero
    has_passed_hooks = tuner.user_defined_pre_hook or tuner.user_defined_post_hook
    return [each.__module__ for each in type(tuner).__mro__] if restores and not has_passed_hooks else [AUTOTUNER]


def has_only_tritons_steps(request: AutotuneRequest, hooks_from: Sequence[str] = (AUTOTUNER,)) -> bool:
    """Return whether Triton's own code chooses and launches each config, with hooks only from those modules."""
    tuner, (*heuristics, kernel) = request.tuner, request.layers
    steps = [tuner.prune_configs, tuner._bench]
    steps += [config.all_kwargs for config in request.configs]
    steps += [layer.run for layer in heuristics]
    return (
        all(is_defined_in(step, AUTOTUNER) for step in steps)
        and all(home_of(hook) in hooks_from for hook in (tuner.pre_hook, tuner.post_hook))
        and all(config.pre_hook is None for config in request.configs)
        and all(type(layer).__name__ == "Heuristics" for layer in heuristics)
        and is_defined_in(kernel.run, layout.jit_class().__module__)
        and not kernel.pre_run_hooks
        and not user_changes.has_hooks()
    )


def _is_asked_by_triton() -> bool:
    """Return whether the caller is Triton's own `run`, which times every config. A subclass's `run` may skip some."""
    callers = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(None))
    return next(name for name in callers if name.partition(".")[0] not in ("triton_winfix", "wrapt")) == AUTOTUNER


def _has_tritons_timer(request: AutotuneRequest) -> bool:
    # The autotuner's own timers, for `warmup`, `rep` and `use_cuda_graph`, call one of these two.
    timers = [request.timer, *(vars(request.home_of_timers)[name] for name in ("do_bench", "do_bench_cudagraph"))]
    return all(home_of(timer) in (TESTING, AUTOTUNER) for timer in timers)
