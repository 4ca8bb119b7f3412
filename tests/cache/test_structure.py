"""The structure checks, on files that stock Triton really wrote."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triton_winfix.cache import structure

KINDS = ["add.source", "add.ttir", "add.ttgir", "add.llir", "add.ptx", "add.cubin", "add.json", "cuda_utils.*"]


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
def test_no_mangled_file_raises(real, data):
    name, content = real
    content = bytearray(content)
    for _ in range(data.draw(st.integers(1, 8))):
        at = data.draw(st.integers(0, 600) | st.integers(len(content) - 600, len(content) - 1))
        content[at : at + 4] = data.draw(st.binary(min_size=4, max_size=4))
    assert structure.is_intact(name, bytes(content)) in (True, False)


def test_what_a_kernel_prints_and_where_its_file_lies_are_no_damage(machine):
    body = """
        import triton, triton.language as tl
        @triton.jit
        def add(x, y, out, n, BLOCK_SIZE: tl.constexpr):
            tl.device_print('row { "!999 #loc999', tl.load(x))
        rig.launch(kernel=add)
    """
    machine.scripts = machine.folder / "a{b"
    machine.stock(body).launched()
    assert [
        path.name for path in machine.cache.glob("*/add.*") if not structure.is_intact(path.name, path.read_bytes())
    ] == []
