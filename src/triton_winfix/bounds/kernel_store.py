"""Stores checked kernels for the next run, in a cache of their own in our private folder.

Each is an entry like Triton's own. Its metadata has one more field, with the sites and with what is unchecked. Its key
includes the checker's source, so no other release ever reads it.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from triton.runtime.cache import FileCacheManager

from ..cache import entries, places
from ..fs.folders import private_folder
from ..hooking.changes import Changes
from ..hooking.wrappers import intercept
from .faults import Site
from .instrument.state import current, current_state
from .source import SourceLine

_FIELD = "triton_winfix_checks"


def install(changes: Changes) -> None:
    intercept(changes, sys.modules["triton.compiler.compiler"], "get_cache_manager", _cache_manager)


def notes_of(binary: Any) -> tuple[list[Site], list[str]]:
    """Return the checked accesses of a binary, and the report's lines about those that it leaves unchecked."""
    notes = getattr(binary.metadata, _FIELD, None)
    if not notes:
        raise RuntimeError("it was compiled out of the checker's sight")
    sites = [
        Site(SourceLine(*place), tuple(SourceLine(*call) for call in calls), access, masked, tuple(slots), *rest)
        for place, calls, access, masked, slots, *rest in notes["sites"]
    ]
    return sites, notes["unchecked"]


def _cache_manager(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    state = current.value
    if not state:
        return wrapped(*args, **kwargs)
    # Triton's key knows a kernel's text and the line of its first decorator, but the sites name files and later lines.
    identity = args, kwargs, state.kernel.past_decorators(), state.options, state.slots, sys.prefix, _checkers_digest()
    private_folder()
    # A key that is an absolute path takes the place of the cache's root.
    manager = FileCacheManager(
        os.path.join(places.checked_root(), hashlib.sha256(ascii(identity).encode()).hexdigest())
    )
    manager.put = functools.partial(_put_with_notes, manager.put)
    return manager


def _put_with_notes(put: Any, data: Any, filename: str, binary: bool = True) -> Any:
    state = current_state()
    if filename.endswith(".json") and not entries.is_group(filename) and state.was_used:
        notes = {"sites": state.sites, "unchecked": sorted(state.unchecked)}
        data = json.dumps({**json.loads(data), _FIELD: notes})
    return put(data, filename, binary)


@functools.cache
def _checkers_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
