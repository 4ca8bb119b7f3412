"""Decides whether a compile would run any Python code of the program's.

Such code can depend on its thread, as torch's modes do, so only a compile without it may move to another thread.
"""

from __future__ import annotations

import ast
import functools
import sys
from collections.abc import Iterable, Iterator
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType
from typing import Any

from ...hooking.wrappers import home_of
from ...logs import attempting
from . import layout

_PACKAGES = ("triton", "triton_winfix")
_MODULES = ("math", "torch._inductor.runtime.triton_helpers", "torch._inductor.runtime.triton_compat")
_DATA = (type(None), bool, int, float, str, bytes)
_COLLECTIONS = (tuple, list, set, frozenset)
_GENERATED = ("namedtuple_", "nanobind", "pybind11")  # the homes of functions that have no module of their own
_COMPILER = ("triton.compiler", "triton.language", "triton.runtime.jit", layout.CACHE)


def runs_no_user_code(source: object) -> bool:
    """Return whether compiling `source`, the argument of `triton.compile`, would call only Triton's own Python."""
    seen, waiting = {}, [source]
    with attempting("compile a kernel on another thread", Exception):
        while waiting:
            value = waiting.pop()
            if id(value) not in seen:
                seen[id(value)] = value  # held, so that no other value gets its id
                waiting.extend(_parts(value))
        return True
    return False


def reads_only_what_its_key_holds(kernel: Any) -> bool:
    """Return whether neither the kernel nor any that it calls reads data from a module of the program's.

    Triton's key holds a global constant, but not one that the source names as `settings.PRECISION`.
    """
    kernels = [kernel]
    for each in kernels:
        scope = {} if _is_trusted(home_of(each.fn)) else each.get_capture_scope()
        for first, *attributes in _names_in(each.src)[0] if scope else ():
            owner, value = _follow(scope.get(first), attributes)
            if isinstance(value, layout.jit_class()):
                kernels += [value] * all(value is not known for known in kernels)
            elif owner and not _is_trusted(owner.__name__):
                return False
    return True


def is_compiler_unchanged() -> bool:
    """Return whether no function of Triton's compiler has been replaced by the program's, or by another tool's."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(_COMPILER)]
    modules += layout.backend_modules("compiler").values()
    members = [member for module in modules for member in list(vars(module).values())]
    classes = [each for each in members if isinstance(each, type) and _is_trusted(each.__module__)]
    members += [member for each in classes for member in vars(each).values()]
    members.append(vars(layout.module("triton"))["compile"])
    homes = {home for member in members for home in _homes_within(member)}
    return all(_is_trusted(home) or _is_pythons(home) for home in homes)


def _parts(value: Any) -> Iterable[object]:
    """Return the other values that a compile can reach through `value`. Raises if its code is not known."""
    kind = type(value)
    if kind in _DATA or any(value is each for each in _DATA):
        return ()
    if kind in _COLLECTIONS:
        return list(value)
    if kind is dict:
        return [*value, *value.values()]
    if kind is ModuleType or kind is BuiltinFunctionType:
        _require_trusted(value.__name__ if kind is ModuleType else value.__module__)
        return ()
    if home := home_of(value):  # a function or a class. `tl.builtin` wraps a function of the program's in Triton's.
        _require_trusted(home)
        return [getattr(value, "__wrapped__", None)]
    _require_trusted(kind.__module__)
    if isinstance(value, layout.jit_class()):
        return _parts_of_kernel(value)
    if hasattr(kind, "get_capture_scope"):  # a `constexpr_function`
        return [value.fn]
    return list(vars(value).values())


def _parts_of_kernel(kernel: Any) -> Iterator[object]:
    """Yield the values that its source names, and functions that it was given, such as `repr`."""
    if _is_trusted(home_of(kernel.fn)):
        return
    yield from (each for name, each in vars(kernel).items() if callable(each) and name not in ("fn", "launch_metadata"))
    scope = kernel.get_capture_scope()
    names, assigned = _names_in(kernel.src)
    for first, *attributes in names:
        value = scope.get(first)
        # Triton looks among the globals until the kernel has assigned the name.
        if first not in assigned or callable(value) or type(value) is ModuleType or _is_trusted(type(value).__module__):
            yield _follow(value, attributes)[1]


def _follow(value: object, attributes: list[str]) -> tuple[ModuleType | None, Any]:
    """Follow `attributes` from `value` as long as they are a module's. Return the last module, and what it holds."""
    owner = None
    while attributes and type(value) is ModuleType:
        owner, value = value, vars(value).get(attributes.pop(0), vars(value).get("__getattr__"))
    return owner, value


@functools.lru_cache(maxsize=64)
def _names_in(source: str) -> tuple[set[tuple[str, ...]], set[str]]:
    """Return the names that a kernel reads, such as `("tl", "load")`, and those of its own variables."""
    nodes = list(ast.walk(ast.parse(source)))
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    outer = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and node not in inner)
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return set(map(_dotted, outer)), assigned | {node.arg for node in nodes if isinstance(node, ast.arg)}


def _dotted(node: ast.expr) -> tuple[str, ...]:
    if isinstance(node, ast.Attribute):
        return *_dotted(node.value), node.attr
    return (node.id if isinstance(node, ast.Name) else "",)


def _homes_within(value: Any, depth: int = 4) -> Iterator[str]:
    """Yield the module that defines a callable, and those of the callables that it wraps."""
    if isinstance(value, property):
        value = value.fget
    if not depth or not (home_of(value) or callable(value)):
        return
    yield home_of(value) or type(value).__module__
    if type(value) is FunctionType:
        inner = [cell.cell_contents for cell in value.__closure__ or () if CellType() != cell]
    elif isinstance(value, functools.partial):
        inner = [value.func]
    else:
        inner = [getattr(value, "__dict__", {}).get("fn")]  # of a kernel, or of a `constexpr_function`
    for each in inner:
        yield from _homes_within(each, depth - 1)


def _is_trusted(module: str | None) -> bool:
    return module in _MODULES or str(module).partition(".")[0] in _PACKAGES


def _require_trusted(module: str | None) -> None:
    if not _is_trusted(module):
        raise LookupError(f"it may run code of the module {module}")


def _is_pythons(module: str) -> bool:
    """Return whether that module belongs to the standard library, and is not `unittest.mock`."""
    is_standard = module.partition(".")[0] in sys.stdlib_module_names or module.startswith(_GENERATED)
    return is_standard and module != "unittest.mock"
