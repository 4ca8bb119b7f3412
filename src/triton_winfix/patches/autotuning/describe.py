"""Describes a value in text that is the same in every process. If it cannot, it raises, and nothing is kept."""

from __future__ import annotations

import enum
import functools
import inspect
import numbers
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

_DEEPEST = 12


class Indescribable(Exception):
    pass


def exactly(value: object) -> str:
    """Return text for a key, with the exact numbers of `value`. A tensor's shape is still rounded."""
    return _describe(value, repr, _DEEPEST)


def roughly(value: object) -> str:
    """Return text for a key, with the integers of `value` rounded up to a power of two, and its floats left out."""
    return _describe(value, _rounded, _DEEPEST)


def source_of(function: Any) -> str:
    return f"{function.__module__}.{function.__qualname__}: {_source(function.__code__)}"


def is_tensor(value: object) -> bool:
    return hasattr(value, "data_ptr")


def _describe(value: Any, number: Callable[[Any], str], depth: int) -> str:
    def parts(values: Any) -> list[str]:
        return [_describe(each, number, depth - 1) for each in values]

    kind = type(value)
    if not depth:
        raise Indescribable(f"a {kind.__qualname__} is nested too deeply")
    if value is None or isinstance(value, bool | str | bytes | enum.Enum | type):
        return repr(value)
    if isinstance(value, numbers.Number):
        return number(value)
    if isinstance(value, ModuleType):
        return value.__name__
    if is_tensor(value):
        shape = getattr(value, "shape", None) or getattr(getattr(value, "base", None), "shape", ())
        return f"tensor of {value.dtype}, {[_rounded(size) for size in shape]}"
    if isinstance(value, tuple | list):
        return f"{kind.__name__}({', '.join(parts(value))})"
    if isinstance(value, set | frozenset | Mapping):
        return f"{{{', '.join(sorted(parts(value.items() if isinstance(value, Mapping) else value)))}}}"
    if isinstance(getattr(value, "cache_key", None), str):  # a kernel
        return str(value.cache_key)
    if isinstance(value, FunctionType):
        return source_of(value)
    if isinstance(value, MethodType):
        return source_of(value.__func__)
    if isinstance(value, functools.partial):
        return f"partial({', '.join(parts((value.func, value.args, value.keywords)))})"
    if kind.__name__ == "constexpr":
        return _describe(value.value, repr, depth - 1)
    return f"{kind.__module__}.{kind.__qualname__}({', '.join(parts([_state_of(value)]))})"


def _state_of(value: object) -> object:
    """Return an object's attributes, or its `repr` if it has none. A `repr` may hold an address or omit something."""
    slots = inspect.getmembers(type(value), inspect.ismemberdescriptor)
    state = {name: getattr(value, name, None) for name, _ in slots} | getattr(value, "__dict__", {})
    if state or hasattr(value, "__dict__"):
        return state
    if " at 0x" in repr(value):
        raise Indescribable(f"a {type(value).__qualname__} has nothing but its address")
    return repr(value)


def _rounded(number: Any) -> str:
    if not isinstance(number, numbers.Integral):
        return type(number).__name__
    size = abs(int(number))
    return f"{'-' * (number < 0)}{1 << (size - 1).bit_length() if size else 0}"


@functools.lru_cache(maxsize=256)
def _source(code: Any) -> str:
    try:
        return inspect.getsource(code)
    except OSError as error:
        raise Indescribable(f"{code.co_name} has no source") from error
