"""Commands for the user to paste."""

from __future__ import annotations

import shlex
import sys

from . import settings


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
