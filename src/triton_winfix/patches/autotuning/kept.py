"""Looks up and stores one kept autotuning result. Whatever goes wrong here, the kernel is simply tuned."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass

from ... import settings
from ...cache import Timing, autotune_results, edits, entries
from ...fs import files
from ...hooking import is_on
from ...logs import attempting, log
from ..triton import active, user_changes
from ..triton.triton_shapes import Manager
from . import rounds
from .key import in_process_key_of, key_of
from .request import AutotuneRequest

_asked_before: dict[str, Callable[[], str | None]] = {}  # by Triton's key, the lookup of what we kept for it


@dataclass
class KeptResult:
    """The place of one autotuning result in Triton's cache."""

    request: AutotuneRequest
    manager: Manager
    name: str

    @staticmethod
    def claim_or_discard(request: AutotuneRequest) -> KeptResult | None:
        """Return where to keep the result, or None. If this process has tuned that key before, remove the kept result.

        A program that tunes one key twice is measuring. Nothing is kept for that key, so each of its starts is timed.
        None means that nothing is to be kept.
        """
        uses_tritons_own = getattr(request.tuner, "cache_results", False)
        if (
            not is_on("kept-tunings")
            or not settings.keeps_autotune_results()
            or uses_tritons_own
            or user_changes.ignores_cache()
        ):
            return None
        with attempting(f"keep the autotuning result of {request.name}", Exception):
            kept = KeptResult(
                request, active.cache_manager(key_of(request)), request.name[:100] + autotune_results.SUFFIX
            )
            key = in_process_key_of(request)
            if key not in _asked_before:
                _asked_before[key] = functools.partial(kept.manager.get_file, kept.name)
                return kept
            for path in filter(None, (_asked_before[key](), kept.manager.get_file(kept.name))):
                files.remove(path, budget=0)
        return None

    def read(self) -> list[Timing] | None:
        """Return the kept timings. Damaged ones are removed."""
        with attempting(f"read the autotuning result of {self.request.name}", Exception):
            path = self.manager.get_file(self.name)
            return self._read_or_drop(path) if path else None
        return None

    def _read_or_drop(self, path: str) -> list[Timing] | None:
        try:
            result = autotune_results.read(path)
        except entries.Damaged as error:
            edits.count_repair(f"The kept autotuning result of {self.request.name} is dropped: {error}")
            files.remove(path, budget=0)
            return None
        if not result or result.has_expired or len(result.timings) != len(self.request.configs):
            return None
        if result.is_quick and not is_on("quick-tuning"):
            return None
        entries.note_use(os.path.dirname(path))
        return result.timings

    def write(self, result: rounds.Measured, *, is_quick: bool) -> None:
        """Store the timings if the winner's can be repeated, and remove some results that have expired."""
        with attempting(f"keep the autotuning result of {self.request.name}", Exception):
            if result.is_repeatable(self.request.time):
                self.manager.put(autotune_results.encode(result.timings, is_quick=is_quick), self.name)
            else:
                log.info(
                    "triton_winfix: the autotuning result of %s is not kept, since its timings vary.", self.request.name
                )
            autotune_results.remove_expired(os.path.dirname(self.manager.cache_dir))
