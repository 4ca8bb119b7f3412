"""Wraps a function of another package, once, and sends its calls to a handler of ours.

No call skips its handler unnoticed. A new argument is passed on if the shape tolerates that. Otherwise the patch is
turned off: when it is applied, if the signature shows the change, or else at the first such call.
"""

from __future__ import annotations

import builtins
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType, MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import wrapt

from ..logs import attempting
from . import SeamMoved, signatures
from .changes import Changes, label
from .signatures import Arguments

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

# Called in wrapt's manner: with the bound original, the instance or None, and the other arguments.
Interceptor = Callable[[Any, Any, tuple[Any, ...], dict[str, Any]], Any]

_CACHED_FUNCTION = type(functools.cache(print))


class Call(Generic[R]):
    """The call that a handler has taken over. Calling this hands it on, with the caller's own arguments."""

    def __init__(
        self,
        function: Callable[..., R],
        args: tuple[object, ...],
        kwargs: dict[str, object],
        home: str,
        new_arguments: dict[str, object],
    ) -> None:
        self.function, self._args, self._kwargs, self._home = function, args, kwargs, home
        self.new_arguments = new_arguments  # those that the handler does not know, and was not given

    def __call__(self) -> R:
        return self.function(*self._args, **self._kwargs)

    def swapping(self, old: T, new: T) -> R:
        """Hand the call on with `new` in the place of the argument `old`."""
        args = [new if each is old else each for each in self._args]
        kwargs = {name: new if each is old else each for name, each in self._kwargs.items()}
        return self.function(*args, **kwargs)

    def adding(self, **options: object) -> R:
        """Hand the call on with these keyword arguments added or replaced."""
        return self.function(*self._args, **{**self._kwargs, **options})

    @property
    def is_foreign(self) -> bool:
        """Whether another tool's wrapper, or a mock, has taken the original's place. It must then be called."""
        return not is_defined_in(self.function, self._home)

    @property
    def must_run(self) -> bool:
        """Whether the original must be called, because another tool has replaced it or it got unknown arguments."""
        return self.is_foreign or bool(self.new_arguments)


class ThreadValue(threading.local, Generic[T]):
    """A value for this thread, or None. It carries state from one handler to another, past code that is not ours.

    Where our own code makes the call, pass an argument instead.
    """

    value: T | None = None

    @contextmanager
    def set_to(self, value: T) -> Iterator[T]:
        """Hold `value` for the length of the block."""
        outer, self.value = self.value, value
        try:
            yield value
        finally:
            self.value = outer


class _UnknownCall(Exception):
    """Tells the wrapper that its handler cannot take this call."""


class Seam(Generic[P, R]):
    """A function that we wrap. It is the attribute of `owner` that has the name and the signature of `shape`."""

    def __init__(self, owner: object, shape: Callable[P, R]) -> None:
        self._owner, self._shape, self._name = owner, shape, shape.__name__
        self._home, self._label = _module_of(owner), label(owner, self._name)

    def wrap(self, changes: Changes, handler: Callable[Concatenate[Call[R], P], R]) -> None:
        """Send each call to `handler`. Several patches may ask for this, and then share the one wrapper."""
        original = inspect.getattr_static(self._owner, self._name, None)
        if self._is_original(original) and not signatures.begins_like(original, self._shape):
            raise SeamMoved(f"{self._label} no longer takes ({', '.join(signatures.required(self._shape))})")
        if not signatures.is_tolerant(self._shape):
            self.refuse_new_parameters()
        if isinstance(original, _Wrapper) and original.is_live_for(handler):
            original.share_with(changes)
            changes.names.append(self._label)
            return
        is_in_order = not self._is_original(original) or signatures.is_in_order(original, self._shape)
        intercept(changes, self._owner, self._name, self._interceptor(handler, is_in_order=is_in_order), handler)

    def refuse_new_parameters(self) -> None:
        """Raise `SeamMoved` if the function has a parameter that the shape lacks."""
        original = inspect.getattr_static(self._owner, self._name, None)
        if self._is_original(original) and (new := signatures.new_parameters(original, self._shape)):
            raise SeamMoved(f"{self._label} has a parameter that we do not know: {', '.join(new)}")

    def wrap_for(self, changes: Changes, module: object, handler: Callable[Concatenate[Call[R], P], R]) -> None:
        """Like `wrap`, but only for the calls that `module` makes. The owner is a module of the standard library."""
        library = self._home
        interceptor = self._interceptor(handler, is_in_order=True)
        if self._owner is builtins:
            if self._name not in vars(module):
                changes.set(module, self._name, _late_builtin(self._name))
            intercept(changes, module, self._name, interceptor, handler)
            return
        overlay = vars(module).get(library)
        if overlay is self._owner:
            changes.set(module, library, _Overlay(overlay))
        elif type(overlay) is not _Overlay:
            raise SeamMoved(f"{label(module, library)} is not that module of the standard library")
        wrap = functools.partial(_Wrapper, interceptor=interceptor, changes=changes)
        _Overlay.add(vars(module)[library], self._name, wrap)
        changes.names.append(f"{label(module, library)}.{self._name}")

    def _is_original(self, function: object) -> bool:
        """Return whether `function` is defined in the owner's module. Another tool's wrapper may have any signature."""
        return is_defined_in(function, self._home)

    def _interceptor(self, handler: Callable[..., R], *, is_in_order: bool) -> Interceptor:
        """Return a function that fits each call to the shape, and gives it to `handler` as a `Call`."""
        shape: Callable[..., object] = self._shape
        is_method = "self" in inspect.signature(shape).parameters

        def fits(args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
            with attempting(f"fit a call of {self._name} to its shape", TypeError):
                shape(*[None] * is_method, *args, **kwargs)
                return True
            return False

        def interceptor(function: Any, instance: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            if is_in_order and fits(args, kwargs):
                known: Arguments | None = Arguments(args, kwargs, {})
            elif self._is_original(function) and not signatures.accepts(function, args, kwargs):
                return function(*args, **kwargs)  # the caller's mistake, for which Python raises its own error
            else:
                known = signatures.split(function if self._is_original(function) else shape, shape, args, kwargs)
            if not known or not fits(known.args, known.kwargs):
                raise _UnknownCall(f"{self._label} was called without an argument that we need")
            if known.new and not signatures.is_tolerant(shape):
                raise _UnknownCall(f"{self._label} was given an argument that we do not know: {', '.join(known.new)}")
            call = Call(function, args, kwargs, self._home, known.new)
            return handler(call, *[instance] * is_method, *known.args, **known.kwargs)

        return interceptor


def intercept(changes: Changes, owner: object, name: str, interceptor: Interceptor, handler: object = None) -> None:
    """Wrap the function `name` of `owner`, whatever its signature."""
    original = inspect.getattr_static(owner, name, None)
    if isinstance(original, staticmethod | classmethod):
        changes.set(owner, name, type(original)(_Wrapper(original.__func__, interceptor, changes, handler)))
    elif not callable(original):
        raise SeamMoved(f"{label(owner, name)} is gone")
    elif isinstance(owner, type):
        changes.set(owner, name, _Wrapper(original, interceptor, changes, handler, is_method=True))
    else:
        original = getattr(owner, name)  # bound, if this is the method of one object
        wrapper = _Wrapper(original, interceptor, changes, handler)
        changes.set(owner, name, wrapper)
        if inspect.ismodule(owner):
            changes.replace_copies(name, original, wrapper)


def is_defined_in(function: object, module: str) -> bool:
    """Return whether `function` is that module's own, wrapped at most by us."""
    return home_of(function) == module


def home_of(function: Any) -> str | None:
    """Return the module that defines a function or a class. It goes by the globals, which no wrapper can copy."""
    if type(function) in (MethodType, staticmethod, classmethod):
        function = function.__func__
    while type(function) is _Wrapper:
        function = function.__wrapped__
    if type(function) is _CACHED_FUNCTION:
        function = function.__wrapped__
    if type(function) is FunctionType:
        return str(function.__globals__.get("__name__"))
    return function.__module__ if issubclass(type(function), type) else None


class _Wrapper(wrapt.FunctionWrapper):  # type: ignore[type-arg]  # only its stubs are generic
    """A wrapper that binds, pickles and copies as a plain function does. Once undone, it only calls the original."""

    def __init__(
        self, original: Any, interceptor: Interceptor, changes: Changes, handler: object = None, is_method: bool = False
    ) -> None:
        def dispatch(_wrapped: object, _instance: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            function, instance = original, None
            if is_method:
                if not args or args[0] is None:
                    return original(*args, **kwargs)
                instance, args = args[0], args[1:]
                function = _bound(original, instance)
            if any(each.live for each in patches):
                try:
                    return interceptor(function, instance, args, kwargs)
                except _UnknownCall as unknown:
                    reason = str(unknown)
                except ImportError as error:
                    # Handlers import some of our modules late, and by then pip may have removed or replaced them.
                    if str(error.name).partition(".")[0] != __name__.partition(".")[0]:
                        raise
                    reason = str(error)
                for each in patches:
                    each.stand_down(SeamMoved(reason))
            return function(*args, **kwargs)

        patches = [changes]  # all that count on this wrapper
        super().__init__(original, dispatch)
        self._self_patches, self._self_handler = patches, handler

    def is_live_for(self, handler: object) -> bool:
        return self._self_handler is handler and any(each.live for each in self._self_patches)

    def share_with(self, changes: Changes) -> None:
        self._self_patches.append(changes)

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce_ex__(self, protocol: Any) -> Any:
        import pkgutil

        return pkgutil.resolve_name, (f"{self.__module__}:{self.__qualname__}",)

    def __copy__(self) -> _Wrapper:
        return self

    def __deepcopy__(self, memo: object) -> _Wrapper:
        return self


class _Overlay:
    """Stands in for a module of the standard library. What is set on it, as by a mock, is set on that module."""

    def __init__(self, library: object) -> None:
        vars(self).update(_library=library, _wraps={})

    def add(self, name: str, wrap: Callable[[object], object]) -> None:
        self._wraps[name] = wrap

    def __getattr__(self, name: str) -> Any:
        member = getattr(vars(self)["_library"], name)
        return self._wraps[name](member) if name in self._wraps else member

    def __dir__(self) -> list[str]:
        return dir(self._library)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._library, name, value.__wrapped__ if isinstance(value, _Wrapper) else value)

    def __delattr__(self, name: str) -> None:
        delattr(self._library, name)


def _late_builtin(name: str) -> Callable[..., object]:
    """Return a function that looks the built-in up at each call, as Python does, so that a mock of it is heeded."""
    return lambda *args, **kwargs: getattr(builtins, name)(*args, **kwargs)


def _bound(function: Any, instance: object) -> Any:
    """Return what `instance.function` would be. Another tool's wrapper may depend on being bound."""
    bind = getattr(type(function), "__get__", None)
    return bind(function, instance, type(instance)) if bind else function


def _module_of(owner: object) -> str:
    return str(vars(owner).get("__name__") or owner.__module__)
