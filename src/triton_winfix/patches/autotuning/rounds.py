"""Decides which configs of an autotuner are timed, and for how long. It imports no Triton."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ...cache import Timing


class Length(NamedTuple):
    """The milliseconds that Triton's `do_bench` spends, and the fewest samples that it takes."""

    warmup: float
    rep: float
    samples: int


# Times the config with that index. Without a length, it does so in full.
Timer = Callable[[int, Length | None], Timing]

BRIEF, LONGER, FULL = Length(0.5, 2, 10), Length(2, 15, 20), Length(25, 100, 1)
# How much slower than the leader a config may be, and still go on to the next round.
_INTO_LONGER, _INTO_FULL = 1.15, 1.01
_HOPELESS = 10  # no burst of other work explains a brief timing that is this many times slower
_MOST_IN_FULL = 2
# A brief timing launches 17 times, and most configs get two. So they save nothing on a kernel as slow as this.
_SLOW_MILLISECONDS = 3
_AGREEMENT = 0.1


class Measured(NamedTuple):
    """A timing for each config, and what is needed to check that the winner's can be repeated."""

    timings: list[Timing]
    # A timing of the winner, to be compared with another of the same length. A GPU runs slower in a longer one.
    sample: Timing
    length: Length | None
    was_quiet: bool = True

    def is_repeatable(self, time: Timer) -> bool:
        """Return whether the winner, timed again, agrees. It does not on a GPU that something else is using."""
        if not (self.was_quiet and math.isfinite(median(self.sample))):
            return False
        return _agree(self.sample, time(winner(self.timings), self.length))


def in_full(count: int, time: Timer) -> Measured:
    """Time each of `count` configs once, for as long as Triton would."""
    timings = [time(index, None) for index in range(count)]
    return Measured(timings, timings[winner(timings)], None)


def in_rounds(count: int, time: Timer) -> Measured:
    """Time `count` configs in rounds, and once more if other work or a GPU that was waking up disturbed that."""
    result = _time_in_rounds(count, time)
    return result if result.was_quiet else _time_in_rounds(count, time)


def _time_in_rounds(count: int, time: Timer) -> Measured:
    """Time all configs briefly, those that are close for longer, and a near tie in full."""
    brief: list[Timing] = []
    for index in range(count):
        brief.append(time(index, None if brief and _is_too_slow_for_rounds(min(brief)) else BRIEF))
    if _is_too_slow_for_rounds(min(brief)):  # then only the first that ran was timed briefly
        first = next(index for index in range(count) if _is_too_slow_for_rounds(brief[index]))
        brief[first] = time(first, None)
        return Measured(brief, min(brief), None)

    longer = {index: time(index, LONGER) for index in _close(dict(enumerate(brief)), _INTO_LONGER)}
    # The others get a second brief timing only now, so that one burst of other work cannot spoil both.
    best_brief = dict(enumerate(brief))
    for index, first_timing in enumerate(brief):
        if index not in longer and median(first_timing) <= _HOPELESS * median(min(brief)):
            best_brief[index] = min(first_timing, time(index, BRIEF))
    for index in _close(best_brief, _INTO_LONGER):
        if index not in longer:
            longer[index] = time(index, LONGER)
    if not longer:
        return Measured(brief, brief[0], BRIEF)

    full = {index: longer[index] for index in _close(longer, _INTO_FULL)[:_MOST_IN_FULL]}
    if len(full) > 1:
        full = {index: time(index, None) for index in full}
    latest = best_brief | longer
    timings = [full.get(index) or _behind(latest[index], min(full.values())) for index in range(count)]
    best = winner(timings)
    # Noise only ever adds time. So the GPU was disturbed if any has since run much faster than the winner first did.
    was_quiet = _agree(min(longer[best], *best_brief.values()), brief[best])
    return Measured(timings, longer[best], LONGER, was_quiet)


def winner(timings: list[Timing]) -> int:
    """Return the index of the config that Triton will choose."""
    return timings.index(min(timings))


def median(timing: Timing) -> float:
    return timing[0] if isinstance(timing, list | tuple) else timing


def has_failed(timing: Timing) -> bool:
    return median(timing) == math.inf


def _is_too_slow_for_rounds(timing: Timing) -> bool:
    """Return whether one launch takes so long that brief timings save nothing."""
    return _SLOW_MILLISECONDS < median(timing) < math.inf


def _agree(first: Timing, second: Timing) -> bool:
    return abs(median(second) - median(first)) <= _AGREEMENT * abs(median(first))


def _close(timings: dict[int, Timing], margin: float) -> list[int]:
    """Return the configs that are close to the leader, the fastest first. One that failed is never close."""
    ranked = sorted((median(timing), index) for index, timing in timings.items() if median(timing) < math.inf)
    return [index for milliseconds, index in ranked if milliseconds <= margin * ranked[0][0]]


def _behind(timing: Timing, best: Timing) -> Timing:
    """Return a loser's timing, raised above the winner's if it is not. The GPU may have slowed down in between."""
    if median(timing) > median(best):
        return timing
    return [each * _INTO_FULL for each in best] if isinstance(best, list) else best * _INTO_FULL
