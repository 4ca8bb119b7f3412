"""Autotunes a kernel in four steps: look up a kept result, compile, time, and keep the new one.

Triton's own code prepares and launches every config, at every start. We only shorten the repetitions.
"""

from __future__ import annotations

from ... import notices
from ...cache import Timing
from ...hooking import is_on
from ...logs import attempting
from . import rounds
from .kept import KeptResult
from .request import AutotuneRequest


def tune(request: AutotuneRequest) -> list[Timing]:
    """Return a timing for each config: the kept ones, or else compile, time and keep them.

    An error of a trial is the program's own, and goes through.
    """
    kept = KeptResult.claim_or_discard(request)
    timings = kept.read() if kept else None
    if timings and _launches_as_before(request, timings):
        return timings

    is_quick = False
    with attempting(f"speed up the autotuning of {request.name}", Exception):
        is_quick = is_on("quick-tuning") and request.has_default_timer
    count = len(request.configs)
    is_kept = bool(kept or getattr(request.tuner, "cache_results", False))
    task = notices.Task(f"Autotuning the kernel {request.name}", total=count, is_kept=is_kept)

    def time(index: int, length: rounds.Length | None) -> Timing:
        timing = request.time(index, length)
        task.done = max(task.done, index + 1)
        return timing

    with notices.announce_if_slow(task), request.compiling_ahead(request.configs):
        result = rounds.in_rounds(count, time) if is_quick else rounds.in_full(count, time)
        if kept:
            kept.write(result, is_quick=is_quick)
    return result.timings


def _launches_as_before(request: AutotuneRequest, kept: list[Timing]) -> bool:
    """Launch each config once, and return whether the same configs fail as when the timings were kept."""
    had_failed = list(map(rounds.has_failed, kept))
    working = [config for config, failed in zip(request.configs, had_failed, strict=True) if not failed]
    with request.compiling_ahead(working):
        return [rounds.has_failed(request.launch_once(index)) for index in range(len(kept))] == had_failed
