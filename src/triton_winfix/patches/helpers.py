"""The C helpers that Triton builds and loads: each Python gets one that fits it, and a scanner cannot fail the step."""

from __future__ import annotations

import os
import sysconfig
from dataclasses import dataclass
from typing import Any

from ..cache import entries
from ..fs import files
from ..fs.folders import scratch_folder
from ..messages import explained, log, our_command
from ..patching import NotNeeded
from ..patching.seams import Seams, argument
from ..toolchain import abi
from . import layout


@dataclass
class _Request:
    source: bytes
    rebuild: bool = False  # the cached one did not load
    lenient: bool = False  # no compiler works, so a doubtful helper is better than none
    doubted: bool = False
    passed_over: bool = False


_request: layout.During[_Request] = layout.During()


def apply(seams: Seams) -> None:
    builders = layout.helper_builders()
    if not builders:
        raise NotNeeded("this Triton has no function that builds and loads a helper")
    manager = layout.cache_manager_class()
    seams.wrap(manager, "get_file", _get_file, takes=("filename",))
    seams.wrap(manager, "put", _put, takes=("data", "filename"))
    for owner, name in builders:
        seams.wrap(owner, name, _build_and_load, takes=("src",))
        seams.overlay(owner, "tempfile", TemporaryDirectory=lambda *args, **kwargs: scratch_folder())
        seams.set(owner, "open", files.open_file)


def _build_and_load(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    source = argument(args, kwargs, 0, "src")
    with _request.call(_Request(source if isinstance(source, bytes) else str(source).encode(errors="replace"))) as ask:
        for attempt in range(3):
            try:
                return wrapped(*args, **kwargs)
            except ImportError as error:
                if attempt == 2:
                    cure = f"Triton's helper does not load. To find out why, run: {our_command('doctor')}"
                    raise explained(error, cure) from None
                # The first time, a scanner may have had it, or a clean-up.
                ask.rebuild, ask.lenient = attempt == 1 and not ask.doubted, attempt == 1 and ask.doubted
            except Exception:
                if attempt == 2 or ask.lenient or not ask.doubted:
                    raise
                ask.lenient = True
    return None


def _get_file(wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    name, ask = argument(args, kwargs, 0, "filename"), _request.value
    if not ask or not name.endswith(files.LIBRARY_SUFFIXES):
        return wrapped(*args, **kwargs)
    if not ask.lenient and (ours := wrapped(_own_name(name))):
        ask.passed_over, ask.doubted = True, ask.doubted or manager.has_file(name)
        return None if ask.rebuild else ours
    if not (path := wrapped(name)) or ask.rebuild:
        return None
    try:
        reason = abi.misfit(files.read(path), ask.source)
    except OSError:
        return None
    if not reason and not ask.lenient and not entries.checksum_beside(path):
        reason = abi.doubt(ask.source, name_has_abi=_has_abi(name))
        ask.doubted = bool(reason)
    if reason:
        log.info("triton_winfix: not using %s: %s.", path, reason)
        ask.passed_over = True
        return None
    return path


def _put(wrapped: Any, manager: Any, args: Any, kwargs: Any) -> Any:
    name, ask = argument(args, kwargs, 1, "filename"), _request.value
    if ask and name.endswith(files.LIBRARY_SUFFIXES) and (ask.passed_over or not _has_abi(name)):
        # Stock's file stays, for the Python that it does fit.
        return wrapped(argument(args, kwargs, 0, "data"), _own_name(name), True)
    return wrapped(*args, **kwargs)


def _has_abi(name: str) -> bool:
    return name.endswith(sysconfig.get_config_var("EXT_SUFFIX"))


def _own_name(name: str) -> str:
    suffix: str = sysconfig.get_config_var("EXT_SUFFIX")
    return f"{name.removesuffix(suffix) if _has_abi(name) else os.path.splitext(name)[0]}.winfix{suffix}"
