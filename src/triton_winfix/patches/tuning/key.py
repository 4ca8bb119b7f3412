"""The key of a kept tuning: all that could change its winner."""

from __future__ import annotations

import hashlib
import inspect
from pathlib import Path
from types import FunctionType

from ...diagnosis import driver_files
from ..triton import active, layout
from ..triton.shapes import Config
from .describe import Indescribable, exactly, roughly, source_of
from .request import Request


def key_of(request: Request) -> str:
    """Raises if any part is in doubt."""
    parts = [
        *map(_layer, request.layers),
        *map(_candidate, request.candidates),
        *_arguments(request),
        _timer(request),
        *active.compiler_identity(),
        exactly(active.card_properties()),
        _driver(),
    ]
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()


def _layer(layer: object) -> str:
    if isinstance(layer, layout.jit_class()):
        return exactly(layer)
    return exactly((type(layer), getattr(layer, "values", None), getattr(layer, "configs", None)))


def _candidate(config: Config) -> str:
    override = getattr(config, "ir_override", None)
    return exactly((vars(config), Path(override).read_bytes() if override else None))


def _arguments(request: Request) -> list[str]:
    tuner, arguments = request.tuner, request.arguments
    keys = tuner.keys if hasattr(tuner, "keys") else [tuner.arg_names[index] for index in tuner.key_idx]  # 3.1
    at_run_time = {each.name for each in request.layers[-1].params if not each.is_constexpr}.difference(keys)
    grid = arguments.pop("grid", None)
    arguments.pop("warmup", None)
    parts = [f"{name}={(roughly if name in at_run_time else exactly)(value)}" for name, value in arguments.items()]
    return [*sorted(parts), "" if callable(grid) else roughly(grid)]


def _timer(request: Request) -> str:
    """Its name and source, and the values that it was made with."""
    timer, tuner = request.timer, request.tuner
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
