"""The structure checks, on files that stock Triton really wrote."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triton_winfix.cache import structure

KINDS = ["add.cubin", "add.json", "cuda_utils.*"]


@pytest.fixture(params=KINDS)
def real(request, stock_cache):
    (path,) = stock_cache.glob(f"*/{request.param}")
    return path.name, path.read_bytes()


def test_stocks_files_are_intact(real):
    assert structure.is_intact(*real)


@pytest.mark.parametrize("tenths", range(10))
def test_truncation_and_zero_fill_are_caught(real, tenths):
    name, data = real
    kept = data[: len(data) * tenths // 10]
    assert not structure.is_intact(name, kept)
    assert not structure.is_intact(name, kept.ljust(len(data), b"\0"))


@given(st.data())
def test_a_mangled_file_is_judged_without_an_error_and_is_damaged_once_it_is_cut(real, data):
    name, content = real
    content = bytearray(content)
    for _ in range(data.draw(st.integers(1, 8))):
        at = data.draw(st.integers(0, 600) | st.integers(len(content) - 600, len(content) - 1))
        content[at : at + 4] = data.draw(st.binary(min_size=4, max_size=4))
    structure.is_intact(name, bytes(content))  # the mangled bytes may be harmless, so either answer is right
    assert not structure.is_intact(name, bytes(content[:60]))
