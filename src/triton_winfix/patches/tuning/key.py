"""The key of a kept tuning: all that could change its winner."""

from __future__ import annotations

import functools
import hashlib
import inspect
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

from ...diagnosis import driver_files
from ..triton import active
from ..triton.shapes import Autotuner, Config
from .describe import Indescribable, exactly, roughly, source_of
from .request import Request

_OPTIONS_OF_JIT = ("debug", "noinline", "do_not_specialize", "do_not_specialize_on_alignment")


def key_of(request: Request) -> str:
    """Raises if any part is in doubt."""
    *heuristics, kernel = request.layers
    parts = [
        _kernel(kernel),
        *(_candidate(config, heuristics, request) for config in request.candidates),
        _arguments(request),
        _timer(request.timer, request.tuner),
        *active.compiler_identity(),
        exactly(active.card_properties()),
        _driver(),
    ]
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()


def _kernel(kernel: Any) -> str:
    """Its source, and the settings that change its code or its timing."""
    defaults = {name: each.default for name, each in kernel.signature.parameters.items()}
    options = [getattr(kernel, name, None) for name in _OPTIONS_OF_JIT]
    return exactly((kernel, defaults, options, active.debug_settings()))


def _candidate(config: Config, heuristics: list[Any], request: Request) -> str:
    override = getattr(config, "ir_override", None)
    values, derived = {**request.arguments, **config.all_kwargs()}, {}
    for layer in heuristics:
        if type(layer).__name__ != "Heuristics":
            raise Indescribable(f"a {type(layer).__name__} lies between the autotuner and its kernel")
        for name, heuristic in layer.values.items():
            values[name] = derived[name] = heuristic(dict(values))
    return exactly((vars(config), Path(override).read_bytes() if override else None)) + _values(derived, request)


def _arguments(request: Request) -> str:
    arguments = request.arguments
    if arguments.pop("warmup", None):
        raise Indescribable("a warm-up launches nothing, so its timings mean nothing")
    grid = arguments.pop("grid", None)
    return _values(arguments, request) + ("" if callable(grid) else roughly(grid))


def _values(values: dict[str, object], request: Request) -> str:
    """The autotuner's key, and what is compiled in, must be the same. The rest must be of like size."""
    tuner = request.tuner
    keys = tuner.keys if "keys" in vars(tuner) else [tuner.arg_names[index] for index in tuner.key_idx]  # 3.1
    inputs = {each.name for each in request.layers[-1].params if not each.is_constexpr}.difference(keys)
    return str(sorted((name, (roughly if name in inputs else exactly)(value)) for name, value in values.items()))


def _timer(timer: object, tuner: Autotuner) -> str:
    """Its name and source, and the values that it was made with."""
    if isinstance(timer, functools.partial):
        return _timer(timer.func, tuner) + exactly((timer.args, timer.keywords))
    if isinstance(timer, MethodType):
        return _timer(timer.__func__, tuner) + exactly(timer.__self__)
    if not isinstance(timer, FunctionType):
        raise Indescribable(f"the timer {timer!r} has no source")
    captured = {name: value for name, value in inspect.getclosurevars(timer).nonlocals.items() if value is not tuner}
    settings = tuner.num_warmups, tuner.num_reps, tuner.use_cuda_graph
    return source_of(timer) + exactly((captured, timer.__defaults__, timer.__kwdefaults__, settings))


def _driver() -> str:
    libraries = driver_files.identities()
    if not libraries:
        raise Indescribable("this is no driver that we know")
    return exactly(libraries)
