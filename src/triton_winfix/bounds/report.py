"""What the checker tells the user."""

from __future__ import annotations

import linecache
from dataclasses import dataclass, field
from typing import Any

from .arguments import Argument


@dataclass
class Report:
    """`checked` counts the launches in which every access was checked. `unchecked` says what was not, and why."""

    checked: int = 0
    unchecked: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        rest = ". The rest is listed above as unchecked" if self.unchecked else ""
        return f"Launches that were fully checked and passed: {self.checked}{rest}."


class OutOfBoundsError(RuntimeError):
    """A kernel was about to touch memory outside a tensor's storage. The access did not happen."""

    kernel: str
    file: str
    line: int
    source: str
    access: str  # "load", "store" or "atomic"
    argument: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    offset: int  # in elements, from the argument's first
    valid_range: range
    program_id: tuple[int, int, int]
    masked: bool
    int32_wrapped: bool


@dataclass
class Site:
    """One load, store or atomic in a kernel's source."""

    file: str
    line: int
    access: str
    masked: bool
    slots: tuple[int, ...]  # the arguments that its pointer can have come from
    element_size: int
    int32_offsets: bool


def out_of_bounds(
    kernel: str, site: Site, arguments: list[Argument], address: int, program_id: Any
) -> OutOfBoundsError:
    candidates = [arguments[slot] for slot in site.slots]
    argument = min(candidates, key=lambda each: max(each.start - address, address - each.end))
    size = site.element_size
    offset = (address - argument.address) // size
    valid = range(-((argument.address - argument.start) // size), (argument.end - argument.address) // size)
    # Either undoing the wrap lands in the tensor, or the offset is too far below zero for any slip to explain it.
    wrapped = site.int32_offsets and offset < valid.start and (offset % 2**32 in valid or offset < -(2**30))
    source = linecache.getline(site.file, site.line).strip()

    extent = f"offsets {valid.start} to {valid.stop - 1} ({len(valid)} elements)" if valid else "no elements"
    lines = [
        f"Out-of-bounds {site.access} in kernel {kernel}, program id {tuple(program_id)}",
        f'  File "{site.file}", line {site.line}',
        f"    {source}",
        f"  Element offset {offset} of `{argument.name}`, whose storage has {extent}.",
        *(f"  {each}" for each in candidates),
    ]
    if not site.masked:
        lines.append(f"  This {site.access} has no mask.")
    if wrapped:
        lines.append(
            "  An int32 offset wrapped past 2^31, and a test such as `< n` lets a negative offset through. "
            "Cast before multiplying: `tl.program_id(0).to(tl.int64)`, or `index.to(tl.int64) * stride`."
        )
    error = OutOfBoundsError("\n".join(lines))
    vars(error).update(kernel=kernel, file=site.file, line=site.line, source=source, access=site.access)
    vars(error).update(argument=argument.name, shape=argument.shape, strides=argument.strides, dtype=argument.dtype)
    vars(error).update(offset=offset, valid_range=valid, program_id=tuple(program_id))
    vars(error).update(masked=site.masked, int32_wrapped=wrapped)
    return error


def guilty_launch(kernel: str, grid: object, arguments: list[Argument]) -> str:
    return "\n".join(
        (f"The fault came from this launch of {kernel}, with grid {grid}:", *(f"  {each}" for each in arguments))
    )
