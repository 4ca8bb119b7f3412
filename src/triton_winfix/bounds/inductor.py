"""Inductor launches binaries by itself. It still has each kernel's source, which can be launched the usual way."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ..logs import attempting


def as_jit_launch(tuner: Any, args: Any, kwargs: Any) -> Callable[[], Any] | None:
    """The same launch as `tuner.run(*args, **kwargs)`, or None where this torch is not shaped as we expect."""
    with attempting("launch a kernel of inductor's from its source", Exception):
        kernel = tuner.fn if tuner.fn.fn else tuner._reload_kernel().fn  # a cached one comes without its function
        config = tuner.launchers[0].config if tuner.launchers else tuner.configs[0]
        values, grid = tuner._interpret_args_grid(args, config)
        named = {name: value for name, value in {**config.kwargs, **kwargs}.items() if name in kernel.arg_names}
        named.update(zip([name for name in kernel.arg_names if name not in named], values, strict=True))
        return partial(kernel[grid], **named, **_compile_options(tuner, config))
    return None


def _compile_options(tuner: Any, config: Any) -> dict[str, Any]:
    import triton

    if hasattr(tuner, "_create_compile_options"):
        options = tuner._create_compile_options(config, tuner._create_compile_meta(config))
    else:
        options = {**tuner.triton_meta, "num_warps": config.num_warps, "num_stages": config.num_stages}
    # triton.compile ignores an option that the backend lacks, but a launch refuses it.
    backend = triton.compiler.make_backend(triton.runtime.driver.active.get_current_target())
    known = vars(backend.parse_options({}))
    return {name: value for name, value in options.items() if name in known}
