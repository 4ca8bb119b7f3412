"""Adds an explanation to an error that Triton or torch has raised."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from .logs import attempting

E = TypeVar("E", bound=BaseException)
P = ParamSpec("P")

_PLAIN = "_triton_winfix_plain"  # in a subclass of ours, the error as it was raised


def diagnosed(error: E, diagnose: Callable[Concatenate[E, P], E], *args: P.args, **kwargs: P.kwargs) -> E:
    """Return `diagnose(error, ...)`, or `error` itself if that fails. The user's error matters more than ours."""
    with attempting("explain an error", Exception):
        return diagnose(error, *args, **kwargs)
    return error


def explained(error: E, explanation: str) -> E:
    """Return `error` with `explanation` at the end of its `str()`, or as it is if it cannot take one.

    The result is an instance of the error's type, and unpickles wherever the error would.
    """
    return diagnosed(error, _with_explanation, explanation)


def rewrite(error: BaseException, change: Callable[[str], str]) -> None:
    """Change the text of `error` in place, for a program that shows that very object. A plain KeyError is left."""
    kind = type(error)
    if kind.__module__ != "builtins" and not _is_made_of_its_args(kind):
        with attempting("change an error's class", TypeError):
            error.__class__ = _SubclassWithText(getattr(kind, _PLAIN, error), change(str(error))).make()
    elif isinstance(error, OSError) and error.strerror:
        error.strerror = change(error.strerror) + ("\nThe file" if error.filename else "")  # whose name follows
    elif isinstance(error, UnicodeDecodeError | UnicodeEncodeError):
        error.reason = change(error.reason)
    elif not isinstance(error, KeyError | SyntaxError):
        error.args = (change(str(error)),)
        if isinstance(error, ImportError):
            error.msg = error.args[0]


def _with_explanation(error: E, explanation: str) -> E:
    if explanation in str(error):
        return error
    addition = f"\n\ntriton_winfix: {explanation}"
    text = f"{error}{addition}"
    if _is_made_of_its_args(type(error)) and error.args == (str(error),):
        error.args = (text,)
        if isinstance(error, ImportError):
            error.msg = text
        return error
    if isinstance(error, OSError) and error.strerror and str(error).endswith(error.strerror):
        error.strerror += addition
        error.args = (error.errno, error.strerror, *error.args[2:])
        return error
    return _copy_with_text(error, text)


def _is_made_of_its_args(kind: type[BaseException]) -> bool:
    """Return whether such an error takes both its text and its pickle from `args`."""
    return any(kind.__str__ is base.__str__ and kind.__reduce__ is base.__reduce__ for base in (Exception, ImportError))


def _copy_with_text(error: E, text: str) -> E:
    """Return a copy whose class is a subclass. OSError, CalledProcessError and their like compose their own text."""
    subclass = _SubclassWithText(getattr(type(error), _PLAIN, error), text).make()
    copy: E = subclass.__new__(subclass, *error.args)
    with attempting("copy an error", Exception):  # some types fill in their fields only here
        copy.__init__(*error.args)  # type: ignore[misc]
    copy.args = error.args
    vars(copy).update(vars(error))
    for field in ("errno", "strerror", "filename", "filename2", "winerror", "name", "path"):
        if getattr(error, field, None) is not None:
            setattr(copy, field, getattr(error, field))
    copy.__cause__, copy.__context__ = error.__cause__, error.__context__
    copy.__suppress_context__ = error.__suppress_context__
    return copy.with_traceback(error.__traceback__)


class _SubclassWithText:
    """Stands for a subclass of an error's type that has a fixed text.

    It pickles as a call of `type` whose arguments name nothing of ours, so it unpickles where we are not installed.
    An error that is pickled again from there is the plain one.
    """

    def __init__(self, plain: BaseException, text: str) -> None:
        self._base = type(plain)
        self._members = {
            "__module__": self._base.__module__,
            "__qualname__": self._base.__qualname__,
            "__str__": text.__str__,
            "__reduce__": plain.__reduce__,
            _PLAIN: plain,
        }

    def make(self) -> Any:
        def reduce(error: BaseException) -> object:
            recipe: Any = self._base.__reduce__(error)
            constructor, *rest = recipe
            return (self if constructor in (type(error), self._base) else constructor, *rest)

        return type(self._base.__name__, (self._base,), {**self._members, "__reduce__": reduce})

    def __call__(self, *args: object) -> object:
        return self.make()(*args)

    def __reduce__(self) -> tuple[object, ...]:
        return type, (self._base.__name__, (self._base,), self._members)
