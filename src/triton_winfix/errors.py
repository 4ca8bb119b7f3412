"""Adding an explanation to an error that Triton or torch has raised."""

from __future__ import annotations

from typing import Any, TypeVar

from .logs import attempting

E = TypeVar("E", bound=BaseException)


def explained(error: E, explanation: str) -> E:
    """`error` with `explanation` at the end of its `str()`. It stays an instance of its type, and it pickles."""
    kind = type(error)
    if explanation in str(error):
        return error
    addition = f"\n\ntriton_winfix: {explanation}"
    text = f"{error}{addition}"
    if kind.__str__ in (BaseException.__str__, ImportError.__str__) and error.args == (str(error),):
        error.args = (text,)
        if isinstance(error, ImportError):
            error.msg = text
        return error
    if isinstance(error, OSError) and error.strerror and str(error).endswith(error.strerror):
        error.strerror += addition
        error.args = (error.errno, error.strerror, *error.args[2:])
        return error

    # OSError, CalledProcessError and their like compose their own text, so it takes a subclass to add to it.
    members = {
        "__module__": kind.__module__,
        "__qualname__": kind.__qualname__,
        "__str__": lambda self: text,
        "__reduce__": lambda self: (explained, (error, explanation)),
    }
    subclass: Any = type(kind.__name__, (kind,), members)
    twin: E = subclass.__new__(subclass, *error.args)
    with attempting("copy an error", Exception):  # some types fill in their fields only here
        twin.__init__(*error.args)  # type: ignore[misc]
    twin.args = error.args
    vars(twin).update(vars(error))
    for field in ("errno", "strerror", "filename", "filename2", "winerror", "name", "path"):
        if getattr(error, field, None) is not None:
            setattr(twin, field, getattr(error, field))
    twin.__cause__, twin.__context__ = error.__cause__, error.__context__
    twin.__suppress_context__ = error.__suppress_context__
    return twin.with_traceback(error.__traceback__)
