"""Turns a saved log into plain text: without colours, prefixes that name a file, and a console's line breaks."""

from __future__ import annotations

import math
import re
from typing import IO

from ..text import code_pages

LIMIT = 20 * 10**6  # in bytes

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# As in `W1230 05:56:47.285 27 torch/_dynamo/utils.py:1345] [0/0] ` and `ERROR 12-30 10:00:00 [core.py:708] `.
_END_OF_A_PREFIX = re.compile(r"\.py:\d+(?:(\])|[):]?(?= \S))(?: [-|:](?= ))? ?(?:\[\d+/\d+\w*\] )?")
_OF_A_LOGGER = re.compile(r"\d\d:\d\d|\b(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b")
_LONGEST_PREFIX = 160
_WIDTHS, _USUAL_WIDTHS = range(60, 300), (79, 80, 119, 120)
_NEW_RECORD = re.compile(r"\s|$|Traceback \(|!!! |[\w.]+(?:Error|Exception)\b|\S{0,12}[ \[]?\d[\d/ -]*[ T]\d\d:\d\d")


def read(log: IO[bytes]) -> tuple[str, bool]:
    """Return the log's text, and whether that is whole. Of a log beyond `LIMIT`, it is the head and the tail."""
    import charset_normalizer

    head, tail, size = log.read(LIMIT // 2), b"", 0
    while block := log.read(LIMIT // 2):
        size += len(block)
        tail = (tail + block)[-LIMIT // 2 :]
    data = head + tail[(size - len(tail)) % 2 :]  # an odd cut would spoil UTF-16
    # Given every encoding to choose from, it garbles short errors. Latin-1 fits any bytes.
    encodings = ["utf_8", "utf_16", *code_pages(), "latin_1"]
    return str(charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=math.inf).best()), size == len(
        tail
    )


def cleaned(text: str) -> str:
    # PowerShell's `>>` adds UTF-16 to a file of any encoding. Without its NULs, an error's words are still there.
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    return _without_prefixes(_rejoined(_COLOUR.sub("", text)))


def _rejoined(text: str) -> str:
    """Return `text` with the lines joined that a console has broken, as PowerShell does even in a file."""
    lines = text.split("\n")
    width = max(map(len, lines))
    if width not in _WIDTHS or not _is_wrapped(text, lines, width):
        return text
    parts = []
    for line, following in zip(lines, lines[1:], strict=False):
        is_full = len(line) + len(following.partition(" ")[0]) >= width
        is_cut_at_a_space = len(line) == width and re.match(r" \S", following)
        if is_cut_at_a_space or (is_full and not _NEW_RECORD.match(following)):
            parts.append(line if len(line) == width or line.endswith((" ", "-")) else f"{line} ")
        else:
            parts.append(f"{line}\n")
    return "".join(parts) + lines[-1]


def _is_wrapped(text: str, lines: list[str], width: int) -> bool:
    """Return whether a console seems to have broken the longest lines at its width."""
    is_nearly_usual = any(0 <= usual - width < 20 for usual in _USUAL_WIDTHS)
    if (
        (is_nearly_usual and text.count(" \n") > 1)
        or width in _USUAL_WIDTHS
        or "+ CategoryInfo" in text
        or re.search(r'File(?: "[^"\n]*| ?)\n', text)
    ):
        return True
    return len({line[-20:] for line in lines if len(line) == width}) > 2 and bool(re.search(r"\S\n[a-z]", text))


def _without_prefixes(text: str) -> str:
    """Return `text` without the loggers' prefixes that would pass for the frames of a traceback."""
    parts, done = [], 0
    for end in _END_OF_A_PREFIX.finditer(text):
        earliest = max(0, end.start() - _LONGEST_PREFIX)
        start = text.rfind("\n", earliest, end.start()) + 1 or earliest
        prefix = text[start : end.start()]
        is_a_loggers = (end[1] or _OF_A_LOGGER.search(prefix)) and "Error" not in prefix and "File " not in prefix
        if start >= done and len(prefix) < _LONGEST_PREFIX and is_a_loggers:
            parts.append(text[done:start])
            done = end.end()
    return "".join(parts) + text[done:]
