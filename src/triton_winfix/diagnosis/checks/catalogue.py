"""Defines a check, and the decorator that adds one to the list."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from ..finding import Finding

# It takes a `Pc`. If it can use the details of an error, it has a parameter `error` too.
# A finding with an empty cause only gives the fix for this PC. The row that has asked for it gives the cause.
Function = Callable[..., Finding | Iterable[Finding] | None]
F = TypeVar("F", bound=Function)


class Check(NamedTuple):
    """One entry of the list. A finding that has no id of its own gets the check's."""

    id: str
    function: Function
    maker: str | None  # of the GPU that it is about: "cuda", "amd" or "xpu"
    unless: str | None  # a check whose failure makes this one pointless
    is_quick: bool  # it reads only metadata and files
    reads_the_pc: bool  # one that does not is right for another PC's log too
    takes_an_error: bool
    needs_an_error: bool


CHECKS: dict[str, Check] = {}


def check(
    id: str, *, maker: str | None = None, unless: str | None = None, is_quick: bool = True, reads_the_pc: bool = True
) -> Callable[[F], F]:
    """Return the decorator that adds a function to the list of checks."""

    def add(function: F) -> F:
        error = inspect.signature(function).parameters.get("error")
        needs_an_error = error is not None and error.default is error.empty
        CHECKS[id] = Check(id, function, maker, unless, is_quick, reads_the_pc, error is not None, needs_an_error)
        return function

    return add
