"""Reads the errors in a log's text: its tracebacks, its lines that name an exception, and the text between them."""

from __future__ import annotations

import re
from dataclasses import replace

from . import log_text
from .error import Error

_KINDS = "Error|Exception|Interrupt|Missing|Resources|Failed|Failure|Unsupported|Exceeded"
_TOKENS = re.compile(
    rf"""
      File\s*"(?P<frame>[^"]{{1,400}})",\s*line\s*\d
    | (?:File|\u2502)\ (?P<ipython_or_rich>[^"\n\u2502]{{1,400}}?\.py):\d
    | ^(?P<pytest>[^\s"]{{1,400}}\.py):\d+:\ (?:in\b|$)
    | ^(?P<pytests_last>[^\s"]{{1,400}}\.py):\d+:\ \w+$
    | (?P<cell>Cell\ In\s?\[\d+\]),\ line
    | (?P<traceback>Traceback\ \(most)
    | (?P<new_work>got\ prompt|Starting\ server)
    | (?P<end>Prompt\ executed|^\#\#\ (?!Stack)|^FAILED\ \S+::.*)
    | Exception\ Type:\W*(?P<dialog>[\w.]+)\s*\n.*Exception\ Message:\**
    | (?P<crash>Fatal\ Python\ error|Windows\ fatal\ exception):
    | (?P<report>(?=!!!\ Exception|Exception\ Message|Error\ running|backend='inductor'))(?:!!!\ )?\w+
    | (?<![\w.'"])(?<!except\ )(?<!raise\ )(?<!\ as\ )  # not in a line of source, or quoted
      (?!RemoteException|NativeCommandError)  # PowerShell's own names for a program's standard error
      (?P<type>[\w.]+(?:{_KINDS})|^(?:\w+\.)+[A-Z]\w+)(?::|$)
    """,
    re.VERBOSE | re.MULTILINE,
)
_MESSAGE = re.compile(r".*(?:(?<=raised:)\s*\n.*)?")  # dynamo quotes the real error on the next line
_MORE_OF_A_MESSAGE = re.compile(r"(?:\n.+){0,2}")
_MOST_LINES_OF_SOURCE = 20


def errors_in(text: str) -> list[Error]:
    """Return the log's errors and the text between them. Of an error that repeats, only the last is returned."""
    text, reader, position = log_text.cleaned(text), _Reader(), 0
    while token := _TOKENS.search(text, position):
        kind, gap, position = str(token.lastgroup), text[position : token.start()], token.end()
        is_frame = kind in ("frame", "ipython_or_rich", "pytest", "cell")
        if not (reader.frames and (is_frame or kind == "type") and gap.count("\n") <= _MOST_LINES_OF_SOURCE):
            reader.end_traceback(gap)
        if is_frame:
            reader.frames.append(token[kind].replace("\n", ""))
        elif kind == "pytests_last":
            reader.add_last_frame(token[kind])
        elif kind == "new_work":
            reader.note_that_it_went_on()
        elif kind not in ("traceback", "end"):
            message, position = _message_at(text, token.start() if kind == "report" else token.end())
            reader.add_error(kind, token[kind], message)
    reader.end_traceback(text[position:])
    return [each for each in dict.fromkeys(reader.errors[::-1]) if each != Error()][::-1]


def _message_at(text: str, start: int) -> tuple[str, int]:
    """Return the message that begins at `start`, and where it ends."""
    end = next(_MESSAGE.finditer(text, start)).end()
    more = next(_MORE_OF_A_MESSAGE.finditer(text, end)).end()
    token = _TOKENS.search(text, end, more)
    end = max(end, text.rfind("\n", end, token.start())) if token else more
    return text[start:end].strip(), end


class _Reader:
    """The errors so far, and the frames of a traceback that has not ended."""

    def __init__(self) -> None:
        self.errors: list[Error] = []
        self.frames: list[str] = []
        self._notices: list[int] = []  # those without a traceback, after which the program has done nothing yet
        self._above: tuple[int, str] | None = None  # the last error, and the kind of its token
        self._is_in_its_handler = False
        self._report: int | None = None  # ComfyUI prints an error's message by itself, and then with its traceback

    def add_error(self, kind: str, name: str, message: str) -> None:
        frames, self.frames = tuple(self.frames), []
        if self._above and self._is_in_its_handler:
            self._notices.append(self._above[0])
        if frames and self._report is not None and message.partition("\n")[0] in self.errors[self._report].message:
            self.errors[self._report], self._report = Error(), None
        # A user may paste the last lines of several errors, and each of those counts.
        self.note_that_it_went_on(but_not_past_errors=kind == "type" and not frames)
        self._above, self._is_in_its_handler = (len(self.errors), kind), False
        if kind == "type" and not frames:
            self._notices.append(len(self.errors))
        elif message.startswith("!!! "):
            self._report = len(self.errors)
        self.errors.append(Error(name, message, frames))

    def add_last_frame(self, path: str) -> None:
        if self._above:
            error = self.errors[self._above[0]]
            self.errors[self._above[0]] = replace(error, frames=(*error.frames, path))

    def end_traceback(self, text: str) -> None:
        """End the open traceback at `text`. In a crash and in ComfyUI's dialog, the frames follow the error."""
        if self.frames and self._above and self._above[1] in ("crash", "dialog"):
            index, kind = self._above
            frames = self.frames[::-1] if kind == "crash" else self.frames
            self.errors[index], self._above = replace(self.errors[index], frames=tuple(frames)), None
        self.frames = []
        self._is_in_its_handler |= "During handling of" in text
        if text.strip():
            self._notices.append(len(self.errors))
            self.errors.append(Error(message=text.strip()))

    def note_that_it_went_on(self, *, but_not_past_errors: bool = False) -> None:
        for index in self._notices:
            if not (but_not_past_errors and self.errors[index].type):
                self.errors[index] = replace(self.errors[index], was_outlived=True)
        self._notices = []
