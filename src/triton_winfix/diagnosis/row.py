"""Defines a row of the table of known errors, and finds its texts in an error."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache
from itertools import islice

from .error import Error
from .finding import ASK_THE_MAKERS

ANY = ""  # the text that every exception has
_MOST_LINES = 20  # of one error that one text is looked at in
_REACH = 1000


class Weight(Enum):
    """How much a match of a row's text proves by itself."""

    PROVES = auto()  # its cause is certain
    SUGGESTS = auto()  # its cause is possible, unless the row's checks have looked at the PC and found nothing
    SELECTS = auto()  # nothing. It only selects the checks.


@dataclass(frozen=True, eq=False)
class Row:
    """An error that we know by its text. In `cause` and `fix`, {caller} is the package that called Triton."""

    texts: tuple[str, ...]  # any one of these shows the error. A * stands for any text within a line.
    cause: str  # whole by itself, since it is printed without the rows beside it
    fix: str  # for any PC. For a repaired error, it is what to do without the patch.
    # The first problem that these find on this PC takes the place of the row's fix, and of its cause if it has one.
    checks: tuple[str, ...] = ()
    weight: Weight = Weight.PROVES
    raised_in: tuple[str, ...] = ()  # for texts that other programs print too
    is_distinctive: bool = False  # with no traceback to say where it was raised, the text is enough
    within: dict[str, tuple[str, ...]] = field(default_factory=dict)  # more texts, each with its own `raised_in`
    maker: str | None = None  # of the GPU that it is about: "cuda", "amd" or "xpu"
    beside: tuple[str, ...] = ()  # the log must have one of these texts too
    is_often_caught: bool = False  # so it does not count if the program went on
    is_harmless: bool = False  # so it counts only if the log has no error but that
    repaired_by: str | None = None  # the patch that prevents it
    explained_by: str | None = None  # a patch that turns our advice off, if it is disabled
    frozen_fix: str = ASK_THE_MAKERS  # takes the place of `fix` in a frozen program

    def may_be_in(self, text: str) -> bool:
        """Return False if `text` surely lacks the row's texts. This is much quicker than `lines_in`."""
        return any(_longest_word(each) in text for each in (*self.texts, *self.within))

    def lines_in(self, error: Error) -> Iterator[tuple[int, Error]]:
        """Yield where each line of `error` that has one of the row's texts begins, and the error cut to that line."""
        text = str(error)
        if not self.may_be_in(text) or (self.is_often_caught and error.was_outlived):
            return
        for each in (*self.texts, *self.within):
            for match in islice(_pattern(each).finditer(text), _MOST_LINES if each else 1):
                before = text[max(0, match.start() - _REACH) : match.start()].rpartition("\n")[2]
                after = text[match.end() : match.end() + _REACH].partition("\n")[0]
                line = " ".join(f"{before}{match[0]}{after}".split())
                kind = error.type if line.startswith(error.type) else ""
                cut = replace(error, type=kind, message=line.removeprefix(kind).removeprefix(": "))
                if self._is_in_place(each, error) or (each and self._is_in_place(each, cut)):
                    yield match.start() - len(before), cut

    def _is_in_place(self, text: str, error: Error) -> bool:
        if text in self.within:
            return error.is_raised_in(*self.within[text]) and not (text == ANY and error.can_strike_anywhere)
        return not self.raised_in or error.is_raised_in(*self.raised_in) or (self.is_distinctive and not error.frames)


@cache
def _longest_word(text: str) -> str:
    return max(re.split(r"[\s*]", text), key=len)


@cache
def _pattern(text: str) -> re.Pattern[str]:
    """Return the pattern for one of a row's texts. A console may have broken the line at any space."""
    pattern = r"\s*".join(map(re.escape, text.split())).replace(r"\*", ".{0,3000}?")
    return re.compile(pattern + (r"(?![\w-])" if text[-1:].isalnum() else ""))
