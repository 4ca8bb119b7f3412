"""Places in the user's source, and their text."""

from __future__ import annotations

import ast
import functools
import linecache
import os
import sys
import sysconfig
import textwrap
import traceback
from types import FrameType, TracebackType
from typing import NamedTuple

from ..logs import attempting

_MACHINERY = ("triton", "triton_winfix", "wrapt")


class Place(NamedTuple):
    file: str
    line: int
    function: str

    def shown(self) -> str:
        """As a traceback shows it, but with the whole statement."""
        text = textwrap.indent(statement_at(self.file, self.line), "    ")
        return f'  File "{self.file}", line {self.line}, in {self.function}\n{text}'.rstrip()

    def past_decorators(self) -> Place:
        """Python takes a function's first decorator for its first line."""
        lines = enumerate(linecache.getlines(self.file)[self.line - 1 :], self.line)
        return self._replace(line=next((line for line, text in lines if text.lstrip().startswith("def ")), self.line))


def statement_at(file: str, line: int) -> str:
    """Of a statement with a body, only the lines before that."""
    lines, first, last = linecache.getlines(file), line, line
    for start, end in _spans("".join(lines)):
        if start <= line <= end:
            first, last = start, end
    return textwrap.dedent("".join(lines[first - 1 : last])).rstrip()


@functools.lru_cache(maxsize=16)
def _spans(text: str) -> list[tuple[int, int]]:
    spans = []
    with attempting("parse a kernel's file", SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.stmt):
                body = getattr(node, "body", None)
                spans.append((node.lineno, body[0].lineno - 1 if body else node.end_lineno or node.lineno))
    return spans


def launching_lines() -> tuple[Place, ...]:
    """The line that launched the kernel. If that is a library's, first the user's own line that led there."""
    places = [place for place in _stack(sys._getframe()) if not is_machinery(place.file)]
    launch = next((place for place in places if not _is_in(place.file, ("torch",))), None)
    own = next((place for place in places if not _is_a_librarys(place.file)), None)
    return tuple(dict.fromkeys(filter(None, (own, launch))))


def kernel_stack(frame: FrameType) -> list[Place]:
    """The lines of an interpreted kernel that lead to `frame`, the outermost first."""
    places = []
    for each, line in traceback.walk_stack(frame):
        if type(each.f_locals.get("self")).__name__ == "GridExecutor":
            break
        places.append(Place(each.f_code.co_filename, line, each.f_code.co_name))
    return [place for place in reversed(places) if not is_machinery(place.file)]


def without_machinery(first: TracebackType | None) -> TracebackType | None:
    entries = []
    while first:
        entries.append(first)
        first = first.tb_next
    for entry in reversed(entries):
        if not is_machinery(entry.tb_frame.f_code.co_filename):
            first = TracebackType(first, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return first


def is_machinery(file: str) -> bool:
    return _is_in(file, _MACHINERY)


def _stack(frame: FrameType) -> list[Place]:
    """The innermost first, without the standard library."""
    places = (Place(each.f_code.co_filename, line, each.f_code.co_name) for each, line in traceback.walk_stack(frame))
    return [place for place in places if not _is_standard(place.file)]


def _is_in(file: str, packages: tuple[str, ...]) -> bool:
    homes = (getattr(sys.modules.get(name), "__file__", None) for name in packages)
    return file.startswith(tuple(os.path.join(os.path.dirname(home), "") for home in homes if home))


def _is_a_librarys(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file or "torchinductor" in file


def _is_standard(file: str) -> bool:
    is_in_the_library = file.startswith(os.path.join(sysconfig.get_path("stdlib"), "")) and not _is_a_librarys(file)
    return is_in_the_library or file.startswith("<frozen ")
