"""The text that stands for a value in the key of an autotuning result."""

import dataclasses
import enum
import functools
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triton_winfix.patches.autotuning.describe import Indescribable, exactly, roughly

Mode = enum.Enum("Mode", "FAST EXACT")


class Plain:
    def __init__(self, size):
        self.size = size


@dataclasses.dataclass(slots=True, repr=False)
class Slotted:
    size: int


def first(): ...
def second(): ...


def values():
    simple = [None, True, 1, 1.0, "1", b"1", (1,), [1], {1}, {1: 2}, {1: 3}, Mode.FAST, Mode.EXACT, int, first, second]
    return [*simple, Plain(1), Plain(2), Slotted(1), Slotted(2), *(functools.partial(first, n) for n in (1, 2)), len]


def test_equal_values_agree_and_others_differ():
    texts = [exactly(value) for value in values()]
    assert texts == [exactly(value) for value in values()]
    assert len(set(texts)) == len(texts)
    assert " at 0x" not in "".join(texts)


@given(st.integers(-(2**70), 2**70))
def test_an_integer_is_rounded_up_to_a_power_of_two(number):
    rounded = int(roughly(number))
    assert rounded == number == 0 or (rounded.bit_count() == 1 and 1 <= rounded / number <= 2 and rounded != 2 * number)


def test_a_value_whose_text_differs_between_processes_is_refused():
    loop = []
    loop.append(loop)
    for value in (object(), threading.Lock(), loop, eval("lambda: 1")):
        with pytest.raises(Indescribable):
            exactly(value)
