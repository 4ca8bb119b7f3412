"""How we speak to the user: log lines, commands to paste, and explanations added to errors."""

from __future__ import annotations

import contextlib
import logging
import shlex
import sys
from typing import Any, TypeVar

from . import settings

E = TypeVar("E", bound=BaseException)

log = logging.getLogger("triton_winfix")
_said: set[str] = set()


def warn_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        log.warning("triton_winfix: %s", message)


def command(*words: str) -> str:
    """A command line that keeps each word whole when pasted into this system's shell."""
    if not settings.WINDOWS:
        return shlex.join(words)
    return " ".join(_quote_for_windows(word, is_program=index == 0) for index, word in enumerate(words))


def python_command(*arguments: str) -> str:
    return command(sys.executable, *arguments)


def our_command(*arguments: str) -> str:
    return python_command("-m", "triton_winfix", *arguments)


def _quote_for_windows(word: str, is_program: bool) -> str:
    if word and all(char.isalnum() or char in "\\/:._-=+~" for char in word):
        return word
    if is_program and word[1:3] == ":\\":
        # PowerShell takes a line that starts with a quote for a string. This form runs there and in cmd.
        return f'{word[:3]}"{word[3:]}"'
    return '"' + word.replace('"', '""') + ("\\" if word.endswith("\\") else "") + '"'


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
    with contextlib.suppress(Exception):  # some types fill in their fields only here
        twin.__init__(*error.args)  # type: ignore[misc]
    twin.args = error.args
    vars(twin).update(vars(error))
    for field in ("errno", "strerror", "filename", "filename2", "winerror", "name", "path"):
        if getattr(error, field, None) is not None:
            setattr(twin, field, getattr(error, field))
    return twin.with_traceback(error.__traceback__)


def _apply_log_level() -> None:
    if not (name := settings.log_level()):
        return
    level = int(name) if name.isdecimal() else logging.getLevelName(name)
    if not isinstance(level, int):
        warn_once(f"{settings.LOG}={name} is ignored: it should be DEBUG, INFO, WARNING or ERROR.")
        return
    log.setLevel(level)
    if not log.hasHandlers():  # logging's handler of last resort shows warnings only
        log.addHandler(logging.StreamHandler())


_apply_log_level()
