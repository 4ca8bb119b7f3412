"""Puts a check before each access, as Triton's code generator or its interpreter comes to it. Needs Triton 3.4."""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import triton
import triton.language as tl
from triton.language.semantic import TritonSemantic

from ..patching.changes import Changes
from ..patching.scope import During
from ..patching.wrappers import intercept
from . import device_code, origins
from .report import Site

Given = dict[str, Any]  # the arguments of a call, by name

_ATOMICS = ("add", "max", "min", "and", "or", "xor", "xchg")
_NOT_THE_KERNEL = (os.path.dirname(triton.__file__) + os.sep, os.path.dirname(os.path.dirname(__file__)) + os.sep)


@dataclass
class Plan:
    """What goes into one checked kernel, and what was learnt on the way."""

    table: int
    slots: dict[str, int]
    sites: list[Site]  # shared by all kernels, since a site is known by its place here
    unchecked: set[str] = field(default_factory=set)
    instrumented: bool = False
    made_a_number: origins.Origin | None = None  # the pointers that were cast to integers
    busy: bool = False  # the check's own accesses are not checked
    # The interpreter works on copies of the arguments. `prepare` is told of them, and fills in their names by id.
    prepare: Callable[[Given], None] | None = None
    names: dict[int, str] = field(default_factory=dict)


plan: During[Plan] = During()


def _planned() -> Plan:
    assert plan.value
    return plan.value


def install(changes: Changes) -> None:
    def wrap(name: str, wrapper: Callable[..., Any]) -> None:
        if hasattr(TritonSemantic, name):
            intercept(changes, TritonSemantic, name, partial(_when_planned, wrapper))

    wrap("load", partial(_masked_access, "load"))
    wrap("store", partial(_masked_access, "store"))
    for operation in _ATOMICS:
        wrap(f"atomic_{operation}", partial(_masked_access, "atomic"))
    wrap("atomic_cas", _compare_and_swap)
    wrap("add", _offset)
    wrap("sub", _offset)
    wrap("cast", _cast)
    wrap("bitcast", _cast)
    wrap("where", partial(_mixture, ("x", "y")))
    wrap("join", partial(_mixture, ("a", "b")))
    wrap("cat", partial(_mixture, ("lhs", "rhs")))
    for name in [name for name in vars(TritonSemantic) if name.startswith("descriptor_")]:
        wrap(name, _descriptor)
    changes.when_imported(
        "triton.compiler.code_generator",
        lambda module: intercept(changes, module.CodeGenerator, "__init__", _generator),
    )
    changes.when_imported("triton.runtime.interpreter", partial(_install_in_interpreter, changes))


def _when_planned(wrapper: Callable[..., Any], wrapped: Any, semantic: Any, args: Any, kwargs: Any) -> Any:
    if not plan.value or plan.value.busy:
        return wrapped(*args, **kwargs)
    return wrapper(wrapped, semantic, inspect.signature(wrapped).bind(*args, **kwargs).arguments)


@contextlib.contextmanager
def _unwatched() -> Iterator[None]:
    _planned().busy, origins.TracedPointer.merging = True, False
    try:
        yield
    finally:
        _planned().busy, origins.TracedPointer.merging = False, True


def _generator(wrapped: Any, generator: Any, args: Any, kwargs: Any) -> None:
    wrapped(*args, **kwargs)
    if plan.value:
        generator.semantic.generator = generator
        if generator.is_kernel:
            types = generator.prototype.arg_types
            types[:] = map(origins.traced_type, types, generator.jit_fn.arg_names)
            plan.value.instrumented = True


def _install_in_interpreter(changes: Changes, interpreter: Any) -> None:
    def to_tensor(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
        result = wrapped(*args, **kwargs)
        if plan.value and (name := plan.value.names.get(id(args[0]))) and origins.is_plain_pointer(result):
            return origins.with_origin(result, origins.Origin(name))
        return result

    def to_host(wrapped: Any, executor: Any, args: Any, kwargs: Any) -> Any:
        host_args, host_kwargs = wrapped(*args, **kwargs)
        if plan.value and plan.value.prepare:
            plan.value.prepare({**dict(zip(executor.arg_names, host_args, strict=False)), **host_kwargs})
        return host_args, host_kwargs

    intercept(changes, interpreter, "_implicit_cvt", to_tensor)
    intercept(changes, interpreter.GridExecutor, "_init_args_hst", to_host)


def _offset(wrapped: Any, semantic: Any, given: Given) -> Any:
    for pointer, offset in ((given["input"], given["other"]), (given["other"], given["input"])):
        if (
            origins.is_plain_pointer(pointer)
            and isinstance(offset, tl.tensor)
            and offset.dtype.primitive_bitwidth == 32
        ):
            origins.origin_of(pointer.dtype).note_int32_offset()
    return wrapped(**given)


def _cast(wrapped: Any, semantic: Any, given: Given) -> Any:
    with _unwatched():
        result = wrapped(**given)
    origin = origins.origin_of(given["input"].dtype)
    if origins.is_plain_pointer(result):
        # A pointer made from a number can point anywhere, whichever argument's dtype it borrowed.
        return origins.with_origin(result, origin)
    if origins.is_plain_pointer(given["input"]) and None not in origin.names:
        # The difference of two such numbers leads from one argument into the other.
        first = _planned().made_a_number = _planned().made_a_number or origin
        first.merge(origin)
    return result


def _mixture(operands: tuple[str, str], wrapped: Any, semantic: Any, given: Given) -> Any:
    with _unwatched():
        result = wrapped(**given)
    if not origins.is_plain_pointer(result):
        return result
    either = origins.Origin(None)
    either.names.clear()
    for choice in (origins.origin_of(given[name].dtype) for name in operands):
        either.names.update(choice.names)
        if choice.has_int32_offsets:
            either.note_int32_offset()
    return origins.with_origin(result, either)


def _descriptor(wrapped: Any, semantic: Any, given: Given) -> Any:
    _skip(semantic, "a tensor descriptor")
    return wrapped(**given)


def _masked_access(access: str, wrapped: Any, semantic: Any, given: Given) -> Any:
    with _unwatched():
        mask = given.get("mask")
        if (allowed := _check(semantic, access, given["ptr"], mask)) is not None:
            given["mask"] = allowed if mask is None else semantic.and_(mask, allowed)
            if access == "load" and mask is None and not given["ptr"].dtype.element_ty.is_ptr():
                given["other"] = semantic.to_tensor(0.0 if given["ptr"].dtype.element_ty.is_floating() else 0)
        return wrapped(**given)


def _compare_and_swap(wrapped: Any, semantic: Any, given: Given) -> Any:
    """It takes no mask. A refused one goes to a spare word, and seems to succeed so that no spin lock hangs."""
    with _unwatched():
        pointer = given["ptr"]
        if (allowed := _check(semantic, "atomic", pointer, None)) is None:
            return wrapped(**given)
        spare = semantic.full([], _planned().table + 8 * device_code.SPARE, tl.int64)
        address = semantic.where(allowed, semantic.cast(pointer, tl.int64), spare)
        result = wrapped(**{**given, "ptr": semantic.cast(address, pointer.dtype)})
        return semantic.where(allowed, result, given["cmp"])


def _check(semantic: Any, access: str, pointer: tl.tensor, mask: tl.tensor | None) -> tl.tensor | None:
    """Emits the check. Returns its verdict, or None for an access that cannot be judged."""
    if not origins.is_plain_pointer(pointer):
        _skip(semantic, "a block pointer")
        return None
    origin = origins.origin_of(pointer.dtype)
    if not origin.names <= _planned().slots.keys():
        _skip(semantic, "a pointer that does not come from a tensor argument")
        return None
    size = max(pointer.dtype.element_ty.primitive_bitwidth // 8, 1) if not pointer.dtype.element_ty.is_ptr() else 8
    slots = tuple(sorted(slot for name, slot in _planned().slots.items() if name in origin.names))
    site = Site(*_place(semantic), access, mask is not None, slots, size, origin.has_int32_offsets)
    if site not in _planned().sites:
        _planned().sites.append(site)

    table, address = semantic.full([], _planned().table, tl.int64), semantic.cast(pointer, tl.int64)
    fine = None
    if mask is not None:
        address, mask = semantic.broadcast_impl_value(address, mask)
        fine = semantic.not_(mask)
    for slot in slots:
        inside = _call(semantic, device_code.is_inside, address, table, device_code.RANGES + 2 * slot, size)
        fine = inside if fine is None else semantic.or_(fine, inside)
    return _call(semantic, device_code.permit, address, fine, table, _planned().sites.index(site))


def _call(semantic: Any, function: Any, *values: Any) -> tl.tensor:
    if generator := getattr(semantic, "generator", None):
        return generator.call_JitFunction(
            function, [each if isinstance(each, tl.tensor) else tl.constexpr(each) for each in values], {}
        )
    return function.rewrite()(*values)


def _skip(semantic: Any, what: str) -> None:
    _planned().unchecked.add("{} at {}:{}".format(what, *_place(semantic)))


def _place(semantic: Any) -> tuple[str, int]:
    if generator := getattr(semantic, "generator", None):
        return generator.file_name, generator.begin_line + generator.cur_node.lineno
    frame: Any = sys._getframe()
    while frame.f_code.co_filename.startswith(_NOT_THE_KERNEL) or "wrapt" in frame.f_globals["__name__"]:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno
