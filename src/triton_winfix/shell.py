"""Writes commands for the user to paste into Command Prompt, PowerShell or bash."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TextIO

from . import settings
from .fs import paths

# What `variable` puts into a word. No path or argument has a null character of its own.
_VARIABLE = re.compile(r"\0(\w+)(?::(\d+):(\d+))?\0")
_PLAIN_PROGRAM = re.compile(r"[\w\\:.~-]+")  # Command Prompt ends a program's name at = and /
_PLAIN_ARGUMENT = re.compile(r"[\w\\:.~/=+?-]+")
# Quotes do not stop Command Prompt from expanding %OS%. Here the second sign starts an empty part of a variable.
_PERCENT_FOR_CMD = "%%cd:~,%"


@dataclass(frozen=True)
class Command:
    """A program and its arguments. Its `str()` is the line for Command Prompt, or off Windows for bash.

    The program `set` sets a variable of the shell's, and `call` runs a batch file that sets some.
    """

    words: tuple[str, ...]

    def __str__(self) -> str:
        if not settings.WINDOWS:
            return " ".join(map(_word_for_bash, self.words))
        if self.words[0] == "call":  # at a prompt that word is not needed, and it would double each ^
            return str(Command(self.words[1:]))
        return " ".join(self._quoted(_string_for_cmd))

    def for_powershell(self) -> str | None:
        """Return the line for PowerShell, or None for a batch file, which cannot set PowerShell's variables."""
        program, *arguments = self.words
        if program == "call":
            return None
        if program == "set":
            name, _, value = arguments[0].partition("=")
            target = f"$env:{name}" if name.isidentifier() else f"${{env:{name}}}"
            return f"{target} = {_string_for_powershell(value) if value else '$null'}"
        line = " ".join(self._quoted(_string_for_powershell))
        return f"& {line}" if line.startswith('"') else line

    def _quoted(self, quote: Callable[[str], str]) -> list[str]:
        """Return the words, with quotes where needed. A program takes a backslash before a quote for an escape."""
        is_set = self.words[0] == "set"
        words = [f"{each}." if each.endswith("\\") and not is_set else each for each in self.words]
        patterns = (_PLAIN_PROGRAM, *[_PLAIN_ARGUMENT] * (len(self.words) - 1))
        return [word if plain.fullmatch(word) else quote(word) for plain, word in zip(patterns, words, strict=True)]


def command(*words: str) -> Command:
    return Command(words)


def python_command(*arguments: str) -> Command:
    return command(sys.executable, *arguments)


def our_command(*arguments: str) -> Command:
    """Return the command that runs `triton-winfix` with this Python.

    It keeps the -s of ComfyUI's portable build, without which Python can import other packages.
    """
    return python_command(*["-s"] * bool(sys.flags.no_user_site), "-m", "triton_winfix", *arguments)


def open_page(address: str) -> Command:
    return command("start" if settings.WINDOWS else "xdg-open", address)


def variable(name: str, start: int = 0, length: int | None = None) -> str:
    """Return text for a command's word that the shell replaces with an environment variable, or with a part of one."""
    return f"\0{name}\0" if length is None else f"\0{name}:{start}:{length}\0"


def show_variables(text: str) -> str:
    """Return `text`, which is no command, with each `variable` as the system's shell spells it."""
    return _spell(text, str, _variable_for_cmd if settings.WINDOWS else _variable_for_bash)


def instructions(
    commands: Sequence[Command], stream: TextIO | None = None, hide: Callable[[str], str] = str
) -> list[str]:
    """Return the lines that ask the user to run `commands`. They will go to `stream`. `hide` respells each word."""
    if not commands:
        return []
    spelt = [Command(tuple(_spelt_for(stream or sys.stderr, word, hide) for word in each.words)) for each in commands]
    lines = [f"    {each}" for each in spelt]
    for_powershell = [f"    {line}" for line in map(Command.for_powershell, spelt) if line]
    if not settings.WINDOWS or lines == for_powershell:
        return ["Run:", *lines]
    if len(for_powershell) < len(lines):
        return ["Run in Command Prompt:", *lines]
    return ["Run in Command Prompt:", *lines, "Or in PowerShell:", *for_powershell]


def with_instructions(text: str, *commands: Command) -> str:
    """Return `text`, followed by the lines that ask the user to run `commands`."""
    return "\n".join((text, *instructions(commands)))


def can_write(stream: TextIO | None, text: str) -> bool:
    """Return whether `stream` can spell `text`. A console takes any text, but a pipe only that of one code page."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "ignore") == text.encode(encoding, "replace")


def _spelt_for(stream: TextIO | None, word: str, hide: Callable[[str], str]) -> str:
    """Return `word` with names hidden, and as a short path if `stream` cannot spell it otherwise."""
    hidden = hide(word)
    return hidden if can_write(stream, hidden) else hide(paths.narrow(word) or word)


def _spell(word: str, escape: Callable[[str], str], spell_variable: Callable[[str, str, str], str]) -> str:
    """Return `word` with its variables in the shell's syntax, and the text between them escaped."""
    text, end = "", 0
    for found in _VARIABLE.finditer(word):
        text += escape(word[end : found.start()]) + spell_variable(*found.groups(""))
        end = found.end()
    return text + escape(word[end:])


def _string_for_cmd(word: str) -> str:
    text = _spell(word, lambda part: part.replace("%", _PERCENT_FOR_CMD), _variable_for_cmd)
    return f'"{text}"'


def _variable_for_cmd(name: str, start: str, length: str) -> str:
    return f"%{name}:~{start},{length}%" if length else f"%{name}%"


def _string_for_powershell(word: str) -> str:
    text = _spell(word, lambda part: re.sub('[`$"\u201c\u201d\u201e]', r"`\g<0>", part), _variable_for_powershell)
    return f'"{text}"'


def _variable_for_powershell(name: str, start: str, length: str) -> str:
    return f"$($env:{name}.Substring({start},{length}))" if length else f"${{env:{name}}}"


def _word_for_bash(word: str) -> str:
    return _spell(word, lambda part: part and shlex.quote(part), lambda *each: f'"{_variable_for_bash(*each)}"') or "''"


def _variable_for_bash(name: str, start: str, length: str) -> str:
    return f"${{{name}:{start}:{length}}}" if length else f"${{{name}}}"
