"""Compares a function, or one call of it, with the shape that its handler was written for.

A *shape* is an empty function with the name and the signature of the one to be wrapped. mypy holds the handler to it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, NamedTuple, TypeVar

from ..logs import attempting

F = TypeVar("F", bound=Callable[..., object])
Shape = Callable[..., object]

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_STARS: dict[object, str] = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}
_tolerant: set[object] = set()


def tolerates_new_arguments(shape: F) -> F:
    """Mark a shape whose handler stays right when the function gains an argument, which the call hands on.

    Such a handler must not do the call's work itself where `call.must_run`.
    """
    _tolerant.add(shape)
    return shape


def is_tolerant(shape: Shape) -> bool:
    return shape in _tolerant


def required(shape: Shape) -> list[str]:
    """Return the names of the positional parameters that have no default."""
    return [each.name for each in _positional(shape) if each.default is each.empty]


def begins_like(function: Any, shape: Shape) -> bool:
    """Return whether `function` begins with the parameters that `shape` requires."""
    if any(each.kind is each.VAR_POSITIONAL for each in _parameters(function)):
        return True
    count, found = len(required(shape)), _parameters(function)
    return len(found) >= count and all(map(_is_same, _positional(shape)[:count], found))


def is_in_order(function: Any, shape: Shape) -> bool:
    """Return whether each position that both have means the same in `function` as in `shape`."""
    return all(map(_is_same, _positional(shape), _positional(function)))


def new_parameters(function: Any, shape: Shape) -> list[str]:
    """Return the parameters that `function` has and `shape` lacks. A `**options` of the shape stands for no name."""
    known = {_STARS.get(each.kind, each.name) for each in _parameters(shape)}
    pairs = zip(_positional(shape), _positional(function), strict=False)
    known |= {found.name for expected, found in pairs if _is_same(expected, found)}
    new = [each for each in _parameters(function) if _STARS.get(each.kind, each.name) not in known]
    return [_STARS.get(each.kind, "") + each.name for each in new]


def accepts(function: Any, args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
    with attempting("fit a call to its function", TypeError):
        inspect.signature(function).bind(*args, **kwargs)
        return True
    return False


class Arguments(NamedTuple):
    """The arguments of one call. The handler gets `args` and `kwargs`, and does not know the `new` ones."""

    args: tuple[object, ...]
    kwargs: dict[str, object]
    new: dict[str, object]


def split(function: Any, shape: Shape, args: tuple[object, ...], kwargs: dict[str, object]) -> Arguments | None:
    """Sort a call's arguments into those that `shape` knows and new ones. Return None if a required one is absent."""
    names = [each.name for each in _positional(function)]
    names += [each.name for each in _positional(shape)[len(names) :]]
    names += [f"number {index + 1}" for index in range(len(names), len(args))]
    new = {**dict(zip(names, args, strict=False)), **kwargs}
    first = tuple(new.pop(name) for name in names[: len(required(shape))] if name in new)
    by_name = [each.name for each in _parameters(shape) if each.kind not in _STARS]
    known = {name: new.pop(name) for name in by_name if name in new}
    return Arguments(first, known, new) if len(first) == len(required(shape)) else None


def _is_same(expected: Parameter, found: Parameter) -> bool:
    """Return whether two parameters at one position agree. A shape's positional-only one may have any name."""
    return expected.kind is expected.POSITIONAL_ONLY or expected.name == found.name


def _parameters(function: Any) -> list[Parameter]:
    signature = inspect.signature(getattr(function, "__func__", function))
    return [each for each in signature.parameters.values() if each.name != "self"]


def _positional(function: Any) -> list[Parameter]:
    return [each for each in _parameters(function) if each.kind in _POSITIONAL]
