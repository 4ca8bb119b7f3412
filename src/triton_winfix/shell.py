"""Commands for the user to paste, in Command Prompt, in PowerShell or in sh."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TextIO

from . import settings
from .fs import paths


@dataclass(frozen=True)
class Command:
    """Its `str()` is the line for Command Prompt, or off Windows for sh. Each word stays whole."""

    words: tuple[str, ...]

    def __str__(self) -> str:
        if not settings.WINDOWS:
            return shlex.join(self.words)
        return " ".join(_quote_for_cmd(word, is_program=index == 0) for index, word in enumerate(self.words))

    def for_powershell(self) -> str:
        """Most lines serve both shells. Those with a variable, or with what PowerShell takes for one, do not."""
        program, *arguments = self.words
        if program == "set":
            name, _, value = arguments[0].partition("=")
            variable = f"$env:{name}" if name.isidentifier() else f"${{env:{name}}}"
            return f"{variable} = {_string_for_powershell(value) if value else '$null'}"
        if program == "call":  # a batch file can change only a Command Prompt's variables, so this opens one
            return command("cmd", "/k", *arguments).for_powershell()
        if not re.search(r"[%$`]", str(self)):
            return str(self)
        return "& " + " ".join(word if _is_plain(word) else _string_for_powershell(word) for word in self.words)


def command(*words: str) -> Command:
    return Command(words)


def python_command(*arguments: str) -> Command:
    return command(sys.executable, *arguments)


def our_command(*arguments: str) -> Command:
    """ComfyUI's portable build runs with -s, without which Python can import other packages."""
    return python_command(*["-s"] * bool(sys.flags.no_user_site), "-m", "triton_winfix", *arguments)


def open_page(address: str) -> Command:
    return command("start" if settings.WINDOWS else "xdg-open", address)


def instructions(
    commands: Sequence[Command], stream: TextIO | None = None, hide: Callable[[str], str] = str
) -> list[str]:
    """The lines that ask the user to run `commands`. They will go to `stream`, and `hide` may put in variables."""
    if getattr(sys, "frozen", False):  # `sys.executable` is the program itself
        commands = [each for each in commands if sys.executable not in each.words]
    if not commands:
        return []
    spelt = [Command(tuple(_spelt_for(stream or sys.stderr, word, hide) for word in each.words)) for each in commands]
    lines = [hide(str(each)) for each in spelt]
    for_powershell = [Command(tuple(map(hide, each.words))).for_powershell() for each in spelt]
    if not settings.WINDOWS or lines == for_powershell:
        return ["Run:", *(f"    {line}" for line in lines)]
    return [
        "Run in Command Prompt:",
        *(f"    {line}" for line in lines),
        "Or in PowerShell:",
        *(f"    {line}" for line in for_powershell),
    ]


def can_write(stream: TextIO | None, text: str) -> bool:
    """A console takes any text, but a pipe only that of one code page."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "ignore") == text.encode(encoding, "replace")


def _spelt_for(stream: TextIO | None, word: str, hide: Callable[[str], str]) -> str:
    """A path that `stream` cannot take gives way to its short name, if it has one."""
    if can_write(stream, hide(word)):
        return word
    return paths.narrow(word) or word


def _is_plain(word: str) -> bool:
    return bool(word) and all(char.isalnum() or char in "\\/:._-=+~?" for char in word)


def _quote_for_cmd(word: str, is_program: bool) -> str:
    if _is_plain(word):
        return word
    if is_program and word[1:3] == ":\\":
        # PowerShell takes a line that starts with a quote for a string. This form runs there and in cmd.
        return f'{word[:3]}"{word[3:]}"'
    return '"' + word.replace('"', '""') + ("\\" if word.endswith("\\") else "") + '"'


def _string_for_powershell(word: str) -> str:
    """`word` in quotes, with Command Prompt's variables, such as %NAME% and %NAME:~-5%, as PowerShell spells them."""
    text = re.sub('[`$"\u201c\u201d]', r"`\g<0>", word)
    text = re.sub(r"%(\w+):~-(\d+)%", r"$(-join $env:\1[-\2..-1])", text)
    return '"' + re.sub(r"%(\w+)%", r"${env:\1}", text) + '"'
