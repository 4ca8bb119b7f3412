"""Which candidates of a tuning are timed, and for how long. It imports no Triton."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ...cache.tunings import Timing


class Length(NamedTuple):
    """The milliseconds that Triton's `do_bench` spends. In full, they are 25 and 100."""

    warmup: float
    rep: float


# Times the candidate with that index. Without a length, it does so in full.
Timer = Callable[[int, Length | None], Timing]

HEAT, SEMIFINAL = Length(0.5, 2), Length(2, 15)
# How much slower than the leader a candidate may be, and still go on to the next round.
_INTO_SEMIFINAL, _INTO_FINAL = 1.15, 1.02
_MOST_FINALISTS = 3
# However short the length, `do_bench` launches eight times. So a heat saves nothing on a kernel as slow as this.
_SLOW_MILLISECONDS = 10
_AGREEMENT = 0.1


class Outcome(NamedTuple):
    timings: list[Timing]
    # A timing of the winner, to be compared with another of the same length. A card runs slower in a longer one.
    sample: Timing
    length: Length | None

    def is_repeatable(self, time: Timer) -> bool:
        """Time the winner again. On a card that something else is using, the two do not agree."""
        first = median(self.sample)
        if not math.isfinite(first):
            return False
        return abs(median(time(winner(self.timings), self.length)) - first) <= _AGREEMENT * abs(first)


def in_full(count: int, time: Timer) -> Outcome:
    timings = [time(index, None) for index in range(count)]
    return Outcome(timings, timings[winner(timings)], None)


def in_rounds(count: int, time: Timer) -> Outcome:
    """Two brief heats for all, a longer round for those that are close, and the full time for a near tie."""
    timings = [time(0, HEAT)]
    if _SLOW_MILLISECONDS < median(timings[0]) < math.inf:
        return in_full(count, time)
    timings += [time(index, HEAT) for index in range(1, count)]
    # Backwards, since a card that was idle is slow at first. The better heat counts, since noise only ever adds time.
    for index in reversed(range(count)):
        if median(timings[index]) <= _SLOW_MILLISECONDS:
            timings[index] = min(timings[index], time(index, HEAT), key=median)

    field = _close_to_the_leader(timings, list(range(count)), _INTO_SEMIFINAL)
    for index in field:
        timings[index] = time(index, SEMIFINAL)
    samples = list(timings)

    field = _close_to_the_leader(timings, field, _INTO_FINAL)[:_MOST_FINALISTS]
    if len(field) > 1:
        for index in field:
            timings[index] = time(index, None)
    best = min(field, key=lambda index: median(timings[index]), default=0)
    timings = [timing if index in field else _behind(timing, timings[best]) for index, timing in enumerate(timings)]
    return Outcome(timings, samples[winner(timings)], SEMIFINAL)


def winner(timings: list[Timing]) -> int:
    """The one that Triton will choose."""
    return timings.index(min(timings))


def median(timing: Timing) -> float:
    return timing[0] if isinstance(timing, list | tuple) else timing


def _close_to_the_leader(timings: list[Timing], field: list[int], margin: float) -> list[int]:
    """The fastest first. One that failed is never close."""
    ranked = sorted((median(timings[index]), index) for index in field if median(timings[index]) < math.inf)
    return [index for milliseconds, index in ranked if milliseconds <= margin * ranked[0][0]]


def _behind(timing: Timing, best: Timing) -> Timing:
    """A card slows as it heats up, so a loser's early timing can be lower than the winner's last."""
    if median(timing) > median(best):
        return timing
    return [each * _INTO_FINAL for each in best] if isinstance(best, list) else best * _INTO_FINAL
