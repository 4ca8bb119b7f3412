"""Times and compiles the configs that Triton's autotuner has asked about for one launch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ...cache import Timing
from ..triton import active, layout, parallel_compile
from ..triton.compiling import Role, role
from ..triton.triton_shapes import Autotuner, Config
from .rounds import FULL, Length

_LONGEST_NAME = 150  # of a kernel, in the names of its files


@dataclass
class AutotuneRequest:
    """An autotuner, the configs that it wants timed, and the arguments of the launch."""

    tuner: Autotuner
    configs: list[Config]
    args: tuple[object, ...]
    options: dict[str, object]
    _one_sample: float = 0.0  # the milliseconds that a sample last took, with the clearing of the GPU's cache

    @property
    def name(self) -> str:
        return str(self.tuner.base_fn.__name__)

    @property
    def arguments(self) -> dict[str, object]:
        return {**(self.tuner.nargs or {}), **self.options}

    @functools.cached_property
    def layers(self) -> list[Any]:
        """The heuristics and other wrappers beneath the autotuner, and last the kernel."""
        layers = [self.tuner.fn]
        while not isinstance(layers[-1], layout.jit_class()):
            layers.append(layers[-1].fn)
        return layers

    def derived(self, config: Config) -> dict[str, object]:
        """Return the arguments that the heuristics work out for this config."""
        derived: dict[str, object] = {}
        for layer in self.layers[:-1]:
            for name, heuristic in layer.values.items():
                derived[name] = heuristic({**self.arguments, **config.all_kwargs(), **derived})
        return derived

    # Timing

    @property
    def home_of_timers(self) -> ModuleType:
        """The module in which the autotuner looks up Triton's timers. Triton 3.1 has its own copies of them."""
        autotuner = layout.autotuner_module()
        return autotuner if "do_bench_cudagraph" in vars(autotuner) else layout.module(layout.TESTING)

    @property
    def timer(self) -> Any:
        return getattr(self.tuner, "do_bench", self.home_of_timers.do_bench)  # Triton 3.1 has no choice of timer

    @property
    def has_default_timer(self) -> bool:
        has_full_length = (self.tuner.num_warmups, self.tuner.num_reps) in ((None, None), (FULL.warmup, FULL.rep))
        return (
            getattr(self.tuner, "do_bench", None) is self.home_of_timers.do_bench
            and has_full_length
            and not self.tuner.use_cuda_graph
        )

    def time(self, index: int, length: Length | None) -> Timing:
        """Time one config with Triton's own code. Without a `length`, the autotuner's own applies."""
        timer = functools.partial(self._time_briefly, length) if length else None
        return self._bench(_StandIn(self.tuner, do_bench=timer) if timer else self.tuner, index)

    def _time_briefly(self, length: Length, launch: Callable[[], object], quantiles: Sequence[float]) -> Timing:
        """Like `do_bench` with that length, except that it goes on until it has enough samples, on any GPU."""
        samples: list[float] = []
        left = FULL.rep
        while len(samples) < length.samples and left > 0:
            rep = min(max(length.rep, (length.samples + 1 - len(samples)) * self._one_sample), left)
            more = self.timer(launch, warmup=length.warmup, rep=rep, return_mode="all")
            samples = sorted(samples + more)
            left -= rep
            self._one_sample = max(rep / len(more), min(more))  # `do_bench` takes one, however short `rep` is
        return [samples[round(each * (len(samples) - 1))] for each in quantiles]

    def launch_once(self, index: int) -> Timing:
        """Have Triton's own code prepare and launch one config. The timing only says whether that has failed."""
        once = _StandIn(self.tuner, do_bench=_call_once, num_warmups=0, num_reps=0, use_cuda_graph=False)
        return self._bench(once, index)

    def _bench(self, tuner: Any, index: int) -> Timing:
        return type(self.tuner)._bench(tuner, *self.args, config=self.configs[index], **self.options)

    # Compiling

    @contextmanager
    def compiling_ahead(
        self, configs: Sequence[Config], only_if: Callable[[AutotuneRequest], bool] = bool
    ) -> Iterator[Role]:
        """While this lasts, the kernel's first compile that misses the cache compiles all `configs` side by side.

        So they compile in the state that the program has set for that one.
        """

        def compile_all(name: str) -> None:
            if not only_if(self):
                return
            launch = functools.partial(self.tuner.fn.run, *self.args, **{**self.options, "warmup": True})
            callers = (functools.partial(launch, **each.all_kwargs()) for each in configs)
            parallel_compile.compile_ahead(f"Compiling the configs of {name}", callers, meanwhile=active.build_launcher)

        name = str(getattr(self.layers[-1], "__name__", ""))[:_LONGEST_NAME]
        with role.set_to(Role(at_first_miss=compile_all, kernel=name)) as waiting:
            yield waiting


class _StandIn:
    """Stands in for an autotuner, with another timer. Another thread may be using the real one.

    Triton 3.1 has no `do_bench`, and reads `num_warmups` and `num_reps`.
    """

    def __init__(self, tuner: Autotuner, **changes: object) -> None:
        vars(self).update(changes, _tuner=tuner)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tuner, name)


def _call_once(launch: Callable[[], object], quantiles: Sequence[float]) -> Timing:
    launch()
    return [0.0] * len(quantiles)
