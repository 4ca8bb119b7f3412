"""Works out the key of a kept result, from the kernel, its configs, the input's rough size and the machine."""

from __future__ import annotations

import hashlib
import inspect
from pathlib import Path
from typing import Any

from ...diagnosis import driver_files
from ..triton import active
from ..triton.triton_shapes import Autotuner, Config
from .describe import Indescribable, exactly, roughly, source_of
from .request import AutotuneRequest

_OPTIONS_OF_JIT = ("debug", "noinline", "do_not_specialize", "do_not_specialize_on_alignment")


def key_of(request: AutotuneRequest) -> str:
    """Return a key that is the same in every process that does this work. Raise if any part is in doubt."""
    parts = [
        _kernel(request.layers[-1]),
        *(_config(config, request) for config in request.configs),
        _arguments(request),
        _timer(request.timer, request.tuner),
        *active.compiler_identity(),
        exactly(active.gpu_properties()),
        _driver(),
    ]
    return _digest(parts)


def in_process_key_of(request: AutotuneRequest) -> str:
    """Return a digest of the kernel, its configs and the autotuner's own key. Triton tunes each such key once."""
    tuner, arguments = request.tuner, request.arguments
    values = {name: arguments.get(name) for name in _key_names(tuner)}
    types = [str(getattr(each, "dtype", "")) for each in arguments.values()]
    return _digest([exactly((request.layers[-1], values)), *types, *map(str, tuner.configs)])


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()


def _kernel(kernel: Any) -> str:
    """Describe a kernel's source, and the settings that change its code or its timing."""
    defaults = {name: each.default for name, each in kernel.signature.parameters.items()}
    options = [getattr(kernel, name, None) for name in _OPTIONS_OF_JIT]
    return exactly((kernel, defaults, options, active.debug_settings()))


def _config(config: Config, request: AutotuneRequest) -> str:
    override = getattr(config, "ir_override", None)
    fixed = exactly((vars(config), Path(override).read_bytes() if override else None))
    return fixed + _values(request.derived(config), request)


def _arguments(request: AutotuneRequest) -> str:
    arguments = request.arguments
    if arguments.pop("warmup", None):
        raise Indescribable("a warm-up launches nothing, so its timings mean nothing")
    grid = arguments.pop("grid", None)
    return _values(arguments, request) + ("" if callable(grid) else roughly(grid))


def _values(values: dict[str, object], request: AutotuneRequest) -> str:
    """Describe arguments: exactly if they are in the autotuner's key or are compiled in, and else by their size."""
    variables = {each.name for each in request.layers[-1].params if not each.is_constexpr}
    inputs = variables.difference(_key_names(request.tuner))
    return str(sorted((name, (roughly if name in inputs else exactly)(value)) for name, value in values.items()))


def _key_names(tuner: Autotuner) -> list[str]:
    return tuner.keys if "keys" in vars(tuner) else [tuner.arg_names[index] for index in tuner.key_idx]  # 3.1


def _timer(timer: Any, tuner: Autotuner) -> str:
    """Describe which of Triton's timers it is, and the values that it was made with."""
    captured = inspect.getclosurevars(timer).nonlocals
    settings = tuner.num_warmups, tuner.num_reps, tuner.use_cuda_graph
    return source_of(timer) + exactly((captured, timer.__defaults__, timer.__kwdefaults__, settings))


def _driver() -> str:
    libraries = driver_files.identities()
    if not libraries:
        raise Indescribable("this is no driver that we know")
    return exactly(libraries)
