# Triton gives a kernel's annotations a meaning of its own, so kernels have no others.
# mypy: disable-error-code="no-untyped-def,untyped-decorator,misc"
"""The check that goes before each access, written in Triton, and the table that it shares with the host.

The table is of int64: the faulting site's number plus one, the address, three program ids, a word that a refused
compare-and-swap goes to, and from RANGES the start and the end of each argument's storage.
"""

import triton
import triton.language as tl

SPARE, RANGES, MOST_ARGUMENTS = 5, 8, 1024


@triton.jit
def is_inside(address, table, RANGE: tl.constexpr, SIZE: tl.constexpr):
    bounds = table.to(tl.pointer_type(tl.int64)) + RANGE
    return (address >= tl.load(bounds)) & (address <= tl.load(bounds + 1) - SIZE)


@triton.jit
def permit(address, fine, table, SITE: tl.constexpr):
    """One verdict for the whole block. A verdict for each lane would cost the access its vector width."""
    NONE: tl.constexpr = 0x7FFFFFFFFFFFFFFF
    lowest = tl.where(fine, NONE, address)
    for _ in tl.static_range(len(address.shape)):
        lowest = tl.min(lowest, 0)
    if lowest != NONE:
        record = table.to(tl.pointer_type(tl.int64))
        # On the word's low half: Triton 3.4 writes bad PTX for a 64-bit compare-and-swap.
        if tl.atomic_cas(table.to(tl.pointer_type(tl.int32)), 0, SITE + 1) == 0:
            tl.store(record + 1, lowest)
            tl.store(record + 2, tl.program_id(0))
            tl.store(record + 3, tl.program_id(1))
            tl.store(record + 4, tl.program_id(2))
    return lowest == NONE
