"""Holds the state of the kernel to which this thread is adding checks.

The state is thread-local because Triton's code generator, or its interpreter, stands between our wrappers.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...hooking.wrappers import ThreadValue
from ..faults import Site
from ..options import Options
from ..source import SourceLine

if TYPE_CHECKING:
    from ..device_table import Table

Given = dict[str, Any]  # the arguments of a call, by name


@dataclass
class Instrumentation:
    """The state of adding checks to one kernel. Only the thread that builds that kernel may use it."""

    kernel: SourceLine
    options: Options
    slots: dict[str, int]  # where the table has each argument's storage
    sites: list[Site] = field(default_factory=list)  # a site is known by its place in this list
    unchecked: set[str] = field(default_factory=set)
    is_busy: bool = False  # the check's own code is not checked
    made_a_number: Any = None  # the origin of the pointers that were cast to integers

    # For the code generator
    was_used: bool = False
    is_in_an_operator: bool = False  # of the kernel's source, such as `==`
    callers: list[Any] = field(default_factory=list)  # the generator of each function that is making a call

    # For the interpreter, which works on copies of the arguments. `prepare` is told of them, and names them by id.
    table: Table | None = None
    prepare: Callable[[Given], None] | None = None
    names: dict[int, str] = field(default_factory=dict)

    @property
    def may_be_joining(self) -> bool:
        """Return whether the code generator may be comparing the types of values that meet after a branch or a loop."""
        return not (self.table or self.is_busy or self.is_in_an_operator)


current: ThreadValue[Instrumentation] = ThreadValue()


def current_state() -> Instrumentation:
    assert current.value
    return current.value


@contextlib.contextmanager
def without_checks() -> Iterator[None]:
    """Leave the operations in the body without checks. They are the checker's own, or are checked already."""
    state = current_state()
    was_busy, state.is_busy = state.is_busy, True
    try:
        yield
    finally:
        state.is_busy = was_busy
