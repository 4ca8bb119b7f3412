"""Finds the table's errors in a log, or in an error that has just been raised. Both are read as a traceback's text."""

from __future__ import annotations

import ctypes
import functools
import re
import sys
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from ..logs import attempting
from .case import Case
from .finding import Finding, attached_to
from .known_error import KnownError
from .table import KNOWN_ERRORS

E = TypeVar("E", bound=BaseException)

_BEFORE, _AFTER = 2**15, 2**11  # how far from its mark an error's traceback, and its own text, can reach
_MOST_CASES = 20  # of one known error, each of which may read the installed files
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FRAME = re.compile(r'File\s+(?:"([^"]{1,400})",\s+line\s+\d|([^"\n]{1,400}?\.py):\d)')  # Python's, and IPython's
_ERROR_LINE = re.compile(r"(?:Error|Exception|Warning|Missing|Resources|Failed)\s*:")
_TRACEBACK = "Traceback (most"


class Recognised(NamedTuple):
    line: str  # of the error, where it first stands
    finding: Finding


def in_text(pieces: Iterable[str], *, is_live: bool = False) -> list[Recognised]:
    """Each distinct known error once, in the order of the text. Memory does not grow with the text."""
    seen: set[object] = set()
    counts: Counter[KnownError] = Counter()
    found: dict[Finding, str] = {}
    for known, case in _cases(pieces, is_live):
        key = known, case.details, case.caller() if known.work_out else None
        if key in seen or counts[known] == _MOST_CASES:
            continue
        seen.add(key)
        counts[known] += 1
        with attempting(f"explain {case.line}", Exception):
            finding = known.finding(case)
            if finding:
                found.setdefault(finding, case.line)
    return [Recognised(line, finding) for finding, line in found.items()]


def for_error(error: BaseException) -> list[Finding]:
    """The findings that a patch has attached to `error` or to its causes, or else the table's."""
    chain = chain_of(error)
    attached = [finding for each in chain for finding in attached_to(each)]
    if attached:
        return list(dict.fromkeys(attached))
    return [each.finding for each in in_text(map(_as_text, reversed(chain)), is_live=True)]


def with_findings(error: E) -> E:
    """`error`, with the cause and the cure in its text if we know them."""
    for finding in for_error(error):
        if finding.cause not in str(error):
            error = finding.added_to(error)
    return error


def chain_of(error: BaseException) -> list[BaseException]:
    """The errors that Python prints for `error`, the last first."""
    chain = [error]
    for each in chain:
        earlier = each.__cause__ if each.__suppress_context__ else each.__context__
        members = getattr(each, "exceptions", ()) if "BaseExceptionGroup" in repr(type(each).__mro__) else ()
        chain += [other for other in (earlier, *members) if other is not None and id(other) not in map(id, chain)]
    return chain


def _as_text(error: BaseException) -> str:
    """Its traceback with no source lines. It begins with the callers of the frame that has caught the error."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if frames and frames[0].f_back:
        frames = [*reversed([frame for frame, _ in traceback.walk_stack(frames[0].f_back)]), *frames]
    lines = [f'File "{frame.f_code.co_filename}", line 1\n\n' for frame in frames]
    return f"{_TRACEBACK}\n{''.join(lines)}{''.join(traceback.format_exception_only(type(error), error))}"


def _cases(pieces: Iterable[str], is_live: bool) -> Iterator[tuple[KnownError, Case]]:
    for text, start, end in _windows(pieces):
        hits = [
            (match, known)
            for known in KNOWN_ERRORS
            for word, pattern in _patterns(known)
            if word in text
            for match in pattern.finditer(text, start)
            if match.start() < end
        ]
        for match, known in sorted(hits, key=lambda hit: hit[0].start()):
            case = _case(text, match, is_live, needs_own_frames=bool(known.raised_in))
            if case and (not known.raised_in or case.is_raised_in(*known.raised_in)):
                yield known, case


def _windows(pieces: Iterable[str]) -> Iterator[tuple[str, int, int]]:
    """Texts that overlap, each with the part in which a mark must begin to be its own."""
    text, start = "", 0
    for piece in pieces:
        text += _COLOUR.sub("", piece)
        end = len(text) - _AFTER
        if end > start:
            yield text, start, end
            text = text[max(0, end - _BEFORE) :]
            start = len(text) - _AFTER
    yield text, start, len(text)


def _case(text: str, match: re.Match[str], is_live: bool, *, needs_own_frames: bool) -> Case | None:
    """None if the mark stands in a line of source code, which a traceback shows too."""
    earliest = max(0, match.start() - _BEFORE)
    line_start = max(text.rfind("\n", earliest, match.start()) + 1, match.start() - _AFTER)
    line = text[line_start : match.end()] + text[match.end() : match.end() + 300].partition("\n")[0]
    begin = text.rfind(_TRACEBACK, earliest, line_start)
    frames = list(_FRAME.finditer(text, max(begin, earliest), line_start)) if begin >= 0 else _near(text, line_start)
    since_last_frame = text[frames[-1].end() : line_start] if frames else ""
    if since_last_frame.count("\n") == 1 and not _ERROR_LINE.search(line):
        return None
    is_anothers = since_last_frame.count("\n") > 40 or (needs_own_frames and _ERROR_LINE.search(since_last_frame))
    paths = () if is_anothers else tuple((frame[1] or frame[2]).replace("\n", "") for frame in frames)
    return Case(tuple(map(_unwrapped, match.groups())), _unwrapped(line), paths, is_live)


def _near(text: str, position: int) -> list[re.Match[str]]:
    """The frames of a traceback whose first line was not pasted."""
    return list(_FRAME.finditer(text, max(0, position - _AFTER), position))


def _unwrapped(text: str) -> str:
    return " ".join(text.split())


@functools.cache
def _patterns(known: KnownError) -> list[tuple[str, re.Pattern[str]]]:
    """Each mark's longest word, which is quick to look for, and its pattern. A line may break at any space."""
    patterns = []
    for mark in (*known.marks, *_texts_of_windows_errors(known.marks)):
        pattern = r"\s+".join(map(re.escape, mark.split())).replace(r"\*", r"(.{0,400}?)")
        whole_word = r"(?![\w-])" if mark[-1].isascii() and mark[-1].isalnum() else ""
        patterns.append((max(re.split(r"[\s*]", mark), key=len), re.compile(pattern + whole_word)))
    return patterns


def _texts_of_windows_errors(marks: tuple[str, ...]) -> Iterator[str]:
    """An ImportError has no number, but only Windows' text for it, in this machine's language."""
    for mark in marks:
        number = re.fullmatch(r"DLL load failed with error code (\d+)", mark)
        if number and sys.platform == "win32":
            text = ctypes.FormatError(int(number[1]))
            if not text.startswith("<"):  # <no description>
                yield re.split(r"%\d|[.\u3002]", text)[0].strip() or mark
