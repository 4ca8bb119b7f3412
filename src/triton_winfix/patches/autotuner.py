"""Wraps Triton's autotuner.

It lists its configs with `prune_configs`, and then asks `_bench` for each one's timing. If autotuning is plain,
`patches.autotuning` works out all the timings at the first of those calls. Triton's own code still picks the winner.
Under a timer of the program's, we only compile the configs ahead.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ..cache import AUTOTUNE_SUFFIX, Timing
from ..hooking.changes import Changes
from ..hooking.wrappers import Call, Seam, ThreadValue
from ..logs import could_not
from .stdlib import open_patiently_in
from .triton import layout
from .triton.triton_shapes import Autotuner, Config

if TYPE_CHECKING:
    from .autotuning.request import AutotuneRequest


class _Pending(NamedTuple):
    """The configs that an autotuner has yet to ask about, and their timings once we have them."""

    launch: tuple[int, int]
    configs: deque[Config]
    timings: deque[Timing]

    def is_next(self, tuner: Autotuner, config: Config) -> bool:
        return self.launch == _launch_of(tuner) and bool(self.configs) and self.configs[0] is config


_pending: ThreadValue[_Pending] = ThreadValue()


def wrap_timing(changes: Changes) -> None:
    Seam(layout.autotuner_class(), Autotuner.prune_configs).wrap(changes, _prune_configs)
    Seam(layout.autotuner_class(), Autotuner._bench).wrap(changes, _bench)


def _prune_configs(call: Call[list[Config]], tuner: Autotuner, /, kwargs: dict[str, object]) -> list[Config]:
    """Return Triton's list of configs, and note it for the calls of `_bench` that follow."""
    configs = call()
    is_list = isinstance(configs, list | tuple)
    _pending.value = _Pending(_launch_of(tuner), deque(configs), deque()) if is_list else None
    return configs


def _bench(call: Call[Timing], tuner: Autotuner, /, *args: object, config: Config, **meta: object) -> Timing:
    """Return the timing of one config, which in plain autotuning means that the first call times them all."""
    pending = _pending.value
    if not (pending and pending.is_next(tuner, config)):
        return call()
    if not pending.timings:
        from .autotuning import plain
        from .autotuning.request import AutotuneRequest
        from .autotuning.tune import tune

        _pending.value = None  # our own trials come through here too
        request = AutotuneRequest(tuner, list(pending.configs), args, meta)
        if not plain.is_plain(request):
            is_eligible = plain.is_asked_in_turn() and plain.can_compile_ahead(request)
            return _compiling_ahead(call, request, pending) if is_eligible else call()
        pending.timings.extend(tune(request))
        _pending.value = pending
    pending.configs.popleft()
    return pending.timings.popleft()


def _compiling_ahead(call: Call[Timing], request: AutotuneRequest, pending: _Pending) -> Timing:
    """Let the program time one config. If that one has to be compiled, compile the later ones with it."""
    from .autotuning.plain import can_compile_ahead

    # It is asked again at the compile, when the timer has set its state.
    with request.compiling_ahead(request.configs, only_if=can_compile_ahead) as role:
        timing = call()
    if role.at_first_miss:  # it was in the cache, so the next config gets the same chance
        pending.configs.popleft()
        _pending.value = pending
    return timing


def _launch_of(tuner: Autotuner) -> tuple[int, int]:
    """Return what identifies the tuner's current launch. A reference to its `nargs` would keep the tensors alive."""
    return id(tuner), id(getattr(tuner, "nargs", None))


def wrap_disk_cache(changes: Changes) -> None:
    if layout.has_own_autotune_cache():
        open_patiently_in(changes, layout.autotuner_module())
        Seam(layout.autotuner_class(), Autotuner.check_disk_cache).wrap(changes, _check_disk_cache)


def _check_disk_cache(
    call: Call[object], tuner: Autotuner, /, tuning_key: object, configs: object, bench_fn: Callable[[], None]
) -> object:
    """Have Triton look in its own autotuning cache, and once more if a clean-up takes the file as it reads."""
    try:
        return call()
    except FileNotFoundError as error:
        if not str(error.filename).endswith(AUTOTUNE_SUFFIX):
            raise
        could_not("read an autotune result", error)
    return call()
