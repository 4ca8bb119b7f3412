"""Inductor's bundles of Triton kernels are unpacked file by file, atomically, and no folder is ever deleted."""

from __future__ import annotations

import dataclasses
import json
import os
from functools import partial
from typing import Any

from .. import settings
from ..cache import entries, usage
from ..fs import counters, files
from ..messages import log
from ..patching import SeamMoved
from ..patching.seams import Seams, argument
from . import layout


def apply(seams: Seams) -> None:
    bundler = layout.module("torch._inductor.triton_bundler")
    if not hasattr(bundler, "triton_cache_dir") or not hasattr(bundler.TritonBundler, "_REPLACE_BYTES"):
        raise SeamMoved("TritonBundler no longer stores paths as it did")
    seams.wrap(bundler.TritonBundler, "read_and_emit", partial(_read_and_emit, bundler), takes=("bundle",))
    seams.set(bundler, "open", files.open_file)


def _read_and_emit(bundler: Any, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    bundle = argument(args, kwargs, 0, "bundle")
    if not bundler.TritonBundler.is_enabled():
        return wrapped(bundle)
    names = []
    for kernel in bundle if isinstance(bundle, list) else bundle.kernel_artifacts:
        folder = os.path.join(bundler.triton_cache_dir(kernel.device), os.path.basename(kernel.kernel_hash))
        contents = {os.path.basename(file.filename): file.payload for file in kernel.artifacts}
        try:
            names += _unpack(folder, contents, bundler.TritonBundler._REPLACE_BYTES)
        except OSError as error:  # Triton compiles what it does not find
            if settings.strict():
                raise
            log.info("triton_winfix: could not unpack a kernel into %s: %s", folder, error)
    # torch still has the rest of the bundle to load.
    result = wrapped([] if isinstance(bundle, list) else dataclasses.replace(bundle, kernel_artifacts=[]))
    getattr(result, "cached_kernel_names", []).extend(names)
    return result


def _unpack(folder: str, contents: dict[str, bytes], placeholder: bytes) -> list[str]:
    """Returns the names of the kernels that were written."""
    groups = [name for name in contents if name.startswith(entries.GROUP_PREFIX)]
    try:
        if groups and all(entries.read_group(os.path.join(folder, name)) for name in groups):
            usage.note(folder)
            return []
    except entries.Damaged:  # the static launcher would load the cubin unchecked
        counters.add(repairs=1)
    for name in sorted(contents, key=groups.__contains__):
        data = contents[name]
        if name.endswith(".json"):
            data = data.replace(placeholder, json.dumps(folder)[1:-1].encode())
        files.write_atomic(path := os.path.join(folder, name), data, acceptable=partial(entries.is_good_copy, path))
    return [os.path.splitext(name)[0] for name in contents if name.endswith((".cubin", ".hsaco", ".spv", ".zebin"))]
