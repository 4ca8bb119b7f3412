"""Reads the text round a place in a log: the line, and the traceback that it belongs to."""

from __future__ import annotations

import re
from typing import NamedTuple

from .case import Case, package_of

HEADER = "Traceback (most"
BEFORE, AFTER = 2**15, 2**11  # how far from its mark an error's traceback, and its own text, can reach

_LONGEST_REST_OF_LINE = 300
_LONGEST_MESSAGE = 40  # in lines
_FRAME = re.compile(
    r'File\s*"([^"]{1,400})",\s*line\s*\d'  # Python's
    r'|(?:File |\u2502 |^)([^"\n\u2502]{1,400}?\.py):\d',  # IPython's, rich's and pytest's
    re.MULTILINE,
)
_ERROR_LINE = re.compile(r"(?:Error|Exception|Warning|Missing|Resources|Failed)\s*:")
NAME_OF_AN_ERROR = re.compile(
    r"(?<![\w.])(?<!except )(?<!raise )(?<! as )"  # in a line of source
    r"(?!RemoteException|NativeCommandError)"  # PowerShell's own names for a program's standard error
    r"[\w.]*(?:Error|Exception|Interrupt|Missing|Resources|Failed|Failure|Unsupported|Exceeded)(?::|$)",
    re.MULTILINE,
)
_CRASHES = ("Fatal Python error:", "Windows fatal exception:")  # their frames follow, the innermost first
_NUMBERED_LINE = re.compile(r"[\s\u2502\u2771>-]*\d+ ")


class Surroundings(NamedTuple):
    """A line of a log, and the traceback above it."""

    line: str
    frames: tuple[str, ...]  # the files of the traceback just above, the innermost last
    # Whether `line` is that traceback's error. If not, it is more of that error's message, or something else.
    is_its_error: bool


def around(text: str, start: int, end: int) -> Surroundings | None:
    """Return the line and the traceback in which `text[start:end]` stands.

    Return None if it stands in a line of source code, which tracebacks show too.
    """
    line_start = text.rfind("\n", max(0, start - AFTER), start) + 1 or max(0, start - AFTER)
    line = text[line_start:end] + text[end : end + _LONGEST_REST_OF_LINE].partition("\n")[0]
    frames = list(_FRAME.finditer(text, start_of_traceback(text, line_start), line_start))
    between = text[frames[-1].end() : line_start] if frames else ""
    if not frames or between.count("\n") > _LONGEST_MESSAGE:
        return Surroundings(line, (), is_its_error=False)
    has_ended = bool(_ERROR_LINE.search(between))
    if not has_ended and _is_source(line, follows_its_frame=between.count("\n") == 1):
        return None
    return Surroundings(line, _files_between(text, frames[0].start(), line_start), is_its_error=not has_ended)


def frames_of(line: re.Match[str]) -> tuple[str, ...]:
    """Return the files of this line's traceback, which ComfyUI's dialog has below it and all others above."""
    if "Exception Message" in line[0]:
        stack = line.string[line.end() :].partition("## Stack Trace")[2].partition("\n## ")[0]
        return _files_between(stack, 0, len(stack))
    found = around(line.string, *line.span())
    return found.frames if found and found.is_its_error else ()


def last_errors(text: str, start: int, end: int, count: int) -> list[Case]:
    """Return the last `count` errors with a traceback that end between `start` and `end`, in order."""
    errors: dict[int, Case] = {}
    header = limit = len(text)
    for _ in range(count + 1):
        limit, header = header, text.rfind(HEADER, 0, header)
        name = NAME_OF_AN_ERROR.search(text, header, min(limit, header + BEFORE)) if header >= 0 else None
        if name and start <= name.start() < end:
            errors[name.start()] = _error_at(text, name.start(), _files_between(text, header, name.start()), limit)
        if header < start:
            break
    for position in (text.rfind(crash, start, end) for crash in _CRASHES):
        if position >= 0:
            files = _files_between(text, position, position + AFTER)
            errors[position] = _error_at(text, position, files[::-1], len(text))
    return [errors[position] for position in sorted(errors)]


def _error_at(text: str, position: int, frames: tuple[str, ...], limit: int) -> Case:
    """Return the error that begins at `position`. A first line that ends in a colon leaves its message to the next."""
    first, second, third, *_ = [*text[position : min(limit, position + AFTER)].split("\n", 3), "", ""]
    line = unwrapped(f"{first} {second}" if first.rstrip().endswith(":") else first)
    return Case(line=line, frames=frames, shows_us=shows_us(text, position, frames), next_lines=second + third)


def unwrapped(text: str) -> str:
    """Return `text` on one line, with single spaces."""
    return " ".join(text.split())


def _files_between(text: str, start: int, end: int) -> tuple[str, ...]:
    return tuple((frame[1] or frame[2]).replace("\n", "") for frame in _FRAME.finditer(text, start, end))


def start_of_traceback(text: str, position: int) -> int:
    """Return where the traceback above `position` begins, or a little way back if its first line was not pasted."""
    header = text.rfind(HEADER, max(0, position - BEFORE), position)
    return header if header >= 0 else max(0, position - AFTER)


def shows_us(text: str, position: int, frames: tuple[str, ...]) -> bool:
    """Return whether the error at `position` has a frame of ours, or a message of ours with no traceback between."""
    if "triton_winfix" in map(package_of, frames):
        return True
    after = text[position : position + AFTER].partition(HEADER)[0]
    return "triton_winfix: " in text[start_of_traceback(text, position) : position] + after


def _is_source(line: str, *, follows_its_frame: bool) -> bool:
    return not _ERROR_LINE.search(line) and (follows_its_frame or bool(_NUMBERED_LINE.match(line)))
