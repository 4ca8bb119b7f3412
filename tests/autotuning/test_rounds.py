"""Which configs are timed, and for how long."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from triton_winfix.patches.autotuning import rounds

speeds = st.lists(st.floats(0.002, 40) | st.just(math.inf), min_size=1, max_size=30)


def timer(milliseconds, calls=None, factor=lambda index, length, call: 1):
    calls = [] if calls is None else calls

    def time(index, length):
        calls.append((index, length))
        return [milliseconds[index] * factor(index, length, len(calls))] * 3

    return time


@given(speeds)
def test_on_a_quiet_gpu_the_winner_is_stocks(milliseconds):
    time = timer(milliseconds)
    result = rounds.in_rounds(len(milliseconds), time)
    assert rounds.winner(result.timings) == milliseconds.index(min(milliseconds))
    assert result.is_repeatable(time) == (min(milliseconds) < math.inf)


@given(speeds, st.floats(1, 3))
def test_a_gpu_that_slows_in_longer_runs_does_not_make_a_loser_win(milliseconds, slowdown):
    time = timer(milliseconds, factor=lambda _, length, __: 1 if length == rounds.BRIEF else slowdown)
    result = rounds.in_rounds(len(milliseconds), time)
    assert math.isclose(milliseconds[rounds.winner(result.timings)], min(milliseconds))


def test_only_a_near_tie_is_timed_in_full():
    calls = []
    rounds.in_rounds(5, timer([2.0, 1.0, 1.005, 1.1, math.inf], calls))
    timed = {length: [index for index, used in calls if used == length] for length in (rounds.LONGER, None)}
    assert timed == {rounds.LONGER: [1, 2, 3], None: [1, 2]}


def test_a_hiccup_in_one_brief_timing_does_not_put_the_best_out():
    time = timer([1.3, 1.0, 1.4], factor=lambda index, length, call: 5 if call == 2 else 1)
    assert rounds.winner(rounds.in_rounds(3, time).timings) == 1


@given(st.permutations([0.1, 0.113, 0.13, 0.2]), st.integers(0, 80), st.integers(5, 80))
@settings(max_examples=600)
def test_a_wrong_winner_is_not_kept_after_a_burst_of_other_work(milliseconds, start, duration):
    clock = 0

    def time(index, length):
        nonlocal clock
        spent = 1 + sum((length or rounds.FULL)[:2])
        clock += spent
        return [milliseconds[index] * (2 if start <= clock - spent / 2 < start + duration else 1)] * 3

    result = rounds.in_rounds(4, time)
    is_right = milliseconds[rounds.winner(result.timings)] == 0.1
    # A load that outlasts all the autotuning cannot be told from a slower GPU.
    assert is_right or not result.is_repeatable(time) or start + duration > clock - 18


def test_a_slow_kernel_costs_one_brief_timing_more_than_on_stock():
    calls = []
    rounds.in_rounds(3, timer([50, 40, 60], calls))
    assert calls == [(0, rounds.BRIEF), (1, None), (2, None), (0, None)]


def test_a_slow_first_config_costs_one_full_timing():
    calls = []
    rounds.in_rounds(4, timer([50, 1, 2, 3], calls))
    assert [index for index, length in calls if length is None] == [1]


def test_the_winner_must_agree_with_itself_within_a_tenth():
    result = rounds.in_full(2, timer([2.0, 1.0]))
    verdicts = [result.is_repeatable(timer([2.0, again])) for again in (0.89, 0.91, 1.09, 1.11, math.nan)]
    assert verdicts == [False, True, True, False, False]
