"""The changes that a patch can make, each of which can be undone."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

from . import SeamMoved
from .import_hook import ImportHook
from .wrapt_core import FunctionWrapper

# Called as wrapper(wrapped, instance, args, kwargs), in wrapt's manner.
Wrapper = Callable[[Any, Any, tuple[Any, ...], dict[str, Any]], Any]

_ABSENT = object()


class Seams:
    """The changes of one patch."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.swaps: list[tuple[object, object]] = []
        self.live = True
        self._undo: list[Callable[[], None]] = []

    def wrap(self, owner: Any, name: str, wrapper: Wrapper, *, takes: tuple[str, ...] = ()) -> Any:
        """Wrap a function of a module or a class, whose parameters must begin with `takes`. Returns the wrapper."""
        original = inspect.getattr_static(owner, name, None)
        if not callable(original):
            raise SeamMoved(f"{_label(owner, name)} is gone")
        if takes and not _fits(original, takes):
            raise SeamMoved(f"{_label(owner, name)} no longer takes ({', '.join(takes)})")
        if not isinstance(owner, type) and name not in vars(owner):
            original = getattr(owner, name)  # a method, wrapped on one instance
        # Copies that undo() cannot reach, as under another tool's wrapper, turn into the original.
        replacement = _Wrapped(original, wrapper, enabled=lambda: self.live)
        self.set(owner, name, replacement)
        if inspect.ismodule(owner):
            self.swaps.append((original, replacement))
        return replacement

    def overlay(self, module: Any, name: str, **members: object) -> None:
        """Change members of the module `name` for `module` alone: its `subprocess.run`, say, and nobody else's."""
        if name not in vars(module):
            raise SeamMoved(f"{module.__name__} no longer imports {name}")
        self.set(module, name, _Overlay(vars(module)[name], members))

    def set(self, owner: Any, name: str, value: object) -> None:
        previous = vars(owner).get(name, _ABSENT)
        setattr(owner, name, value)
        self.names.append(_label(owner, name))

        def restore() -> None:
            if vars(owner).get(name) is not value:
                return  # someone has built on ours, and keeps their change
            if previous is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, previous)

        self.on_undo(restore)

    def when_imported(self, name: str, change: Callable[[Any], None]) -> None:
        """For a second module that the patch needs, which may be imported before its target or long after."""

        def guarded(_: str) -> None:
            hook.remove()
            with contextlib.suppress(Exception):  # the user's import must go on
                change(sys.modules[name])

        if name in sys.modules:
            change(sys.modules[name])
        else:
            hook = ImportHook({name}, guarded)
            hook.install()
            self.on_undo(hook.remove)

    def on_undo(self, action: Callable[[], None]) -> None:
        self._undo.append(action)

    def undo(self) -> list[tuple[object, object]]:
        """Returns the swaps that restore the copies of what was wrapped."""
        self.live = False
        while self._undo:
            self._undo.pop()()
        return [(replacement, original) for original, replacement in reversed(self.swaps)]


def argument(args: tuple[Any, ...], kwargs: dict[str, Any], position: int, name: str, default: Any = None) -> Any:
    return args[position] if position < len(args) else kwargs.get(name, default)


class _Wrapped(FunctionWrapper):  # type: ignore[misc]
    """Pickles and copies as the function does: by name. Kernels hold `triton.compile`, and are sent to workers."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        import pkgutil

        return pkgutil.resolve_name, (f"{self.__module__}:{self.__qualname__}",)

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: Any) -> Any:
        return self


class _Overlay:
    def __init__(self, base: object, members: dict[str, object]) -> None:
        vars(self).update(members, _base=base)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_base"], name)


def _fits(function: Any, takes: tuple[str, ...]) -> bool:
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    if any(p.kind is p.VAR_POSITIONAL for p in parameters):
        return True  # another tool's plain wrapper, which hides the signature
    return tuple(p.name for p in parameters[: len(takes)]) == takes


def _label(owner: Any, name: str) -> str:
    return f"{getattr(owner, '__name__', type(owner).__name__)}.{name}"
