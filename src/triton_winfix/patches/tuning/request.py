"""One tuning that Triton's autotuner has asked for, and all that we do to the autotuner to serve it."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...cache.tunings import Timing
from ...hooking.wrappers import is_defined_in
from ..triton import customs, layout
from ..triton.shapes import Autotuner, Config
from .race import Length

_TESTING = "triton.testing"


@dataclass
class Request:
    tuner: Autotuner
    candidates: list[Config]
    args: tuple[object, ...]
    options: dict[str, object]

    @property
    def name(self) -> str:
        return str(self.tuner.base_fn.__name__)

    @property
    def arguments(self) -> dict[str, object]:
        return {**(self.tuner.nargs or {}), **self.options}

    @functools.cached_property
    def layers(self) -> list[Any]:
        """What lies beneath the autotuner, such as its heuristics, down to the kernel."""
        layers = [self.tuner.fn]
        while not isinstance(layers[-1], layout.jit_class()):
            layers.append(layers[-1].fn)
        return layers

    # Timing

    @property
    def timer(self) -> Callable[..., Timing]:
        if hasattr(self.tuner, "do_bench"):
            return self.tuner.do_bench
        # Triton 3.1 has no choice of timer, but only of its settings.
        timer: Callable[..., Timing] = vars(layout.autotuner_module())["do_bench"]
        return timer

    @property
    def has_default_timer(self) -> bool:
        is_tritons = self.timer is vars(sys.modules[_TESTING])["do_bench"] and is_defined_in(self.timer, _TESTING)
        lengths = self.tuner.num_warmups, self.tuner.num_reps
        return is_tritons and lengths in ((None, None), (25, 100)) and not self.tuner.use_cuda_graph

    def time(self, index: int, length: Length | None) -> Timing:
        """A real trial, by Triton's own code, with its hooks."""
        tuner = self.tuner
        if length:
            # A copy, since another thread may be using the real one. `copy.copy` trips over a subclass's __getattr__.
            tuner = object.__new__(type(tuner))
            timer = functools.partial(self.timer, warmup=length.warmup, rep=length.rep)
            vars(tuner).update(vars(self.tuner), do_bench=timer, num_warmups=length.warmup, num_reps=length.rep)
        return tuner._bench(*self.args, config=self.candidates[index], **self.options)

    # Compiling

    def compiles(self) -> list[Callable[[], object]]:
        """One for each candidate that can be compiled with no hook of the program's running first, or too early."""
        if customs.watches_launches(self.layers):
            return []
        return [functools.partial(self._compile, each) for each in self.candidates if not self._needs_hooks(each)]

    def load(self, index: int) -> None:
        """Compile that candidate, and put it on the card, as its launch would."""
        config = self.candidates[index]
        if self._needs_hooks(config):
            arguments = {**self.arguments, **config.all_kwargs()}
            self.tuner.pre_hook(arguments, reset_only=True)
            if config.pre_hook:
                config.pre_hook(arguments)
        kernel = self._compile(config)
        if hasattr(kernel, "result"):  # the program is in AsyncCompileMode
            kernel = kernel.result()
        if kernel is not None:  # a hook of the program's can decline the compile
            kernel._init_handles()

    def _compile(self, config: Config) -> Any:
        return self.tuner.fn.run(*self.args, **{**self.options, "warmup": True}, **config.all_kwargs())

    def _needs_hooks(self, config: Config) -> bool:
        """Whether a hook may change what is compiled. That is how a tensor descriptor gets its block's shape."""
        has_hook = config.pre_hook or getattr(self.tuner, "user_defined_pre_hook", False)
        return bool(has_hook) and any(map(_holds_a_descriptor, self.arguments.values()))


def _holds_a_descriptor(value: object) -> bool:
    return any(map(_holds_a_descriptor, value)) if isinstance(value, tuple) else hasattr(value, "block_shape")
