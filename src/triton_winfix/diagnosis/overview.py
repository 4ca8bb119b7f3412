"""Notes what a log says as a whole, as it is read: its last errors, the Python that wrote it, and SageAttention."""

from __future__ import annotations

import os
import re
import sys

from .. import settings
from . import tracebacks
from .case import Case

_MOST_ERRORS, _MOST_SITES = 8, 8
_BEFORE_A_DRIVE = r"(?:(?<!\w)|(?<=[-/][IL]))(?=[A-Za-z]:[\\/])"  # a compiler's option may touch it
_START_OF_A_PATH = re.compile(rf"""(?:.*{_BEFORE_A_DRIVE}|.*["'\s(](?=/|\\\\\w|~|\.\.)|(?=/|~|\.\.))([^"']+)""")
_EXECUTABLE = "** Python executable: "  # as ComfyUI-Manager logs it
_SAGE_IN_USE = ("Using sage attention", "attention to use sageattn", "attention_mode: sageattn", "attention mode: sage")


class Overview:
    """What has been seen of a log so far. Its size does not grow with the log."""

    def __init__(self) -> None:
        self.errors: list[Case] = []  # the last few distinct ones that have a traceback, in order
        self.tail = ""
        self.shows_sage = False
        self._executable = ""
        self._sites: dict[str, None] = {}

    def add(self, text: str, start: int, end: int) -> None:
        """Take in `text`, whose part from `start` to `end` is new."""
        self.tail = text[-tracebacks.BEFORE :]
        self.shows_sage = self.shows_sage or ("sage" in text and any(each in text for each in _SAGE_IN_USE))
        if _EXECUTABLE in text:
            self._executable = text.rpartition(_EXECUTABLE)[2].partition("\n")[0].strip()
        for error in tracebacks.last_errors(text, start, end, _MOST_ERRORS):
            self.errors = [*(each for each in self.errors if each != error), error][-_MOST_ERRORS:]
        for position in (text.find("site-packages"), text.rfind("site-packages")):
            if position >= 0 and len(self._sites) < _MOST_SITES:
                before = text[max(0, position - 300) : position].rpartition("\n")[2]
                self._sites.update(dict.fromkeys(_sites_in(f"{before}site-packages")))

    def other_python(self, errors: list[Case]) -> str | None:
        """Return a path that shows that another Python has written the log with these errors, or else None."""
        frames = [frame for error in errors[-1:] for frame in error.frames]
        sites = [site for frame in frames for site in _sites_in(frame)] or list(self._sites)
        if sites:
            return None if any(_is_one_of(site, sys.path) for site in sites) else sites[-1]
        if self._executable:
            return None if _is_one_of(self._executable, [sys.executable]) else self._executable
        of_another_system = r"/\w" if settings.WINDOWS else r"[A-Za-z]:[\\/]"
        return next((frame for frame in frames if re.match(of_another_system, frame)), None)


def _sites_in(text: str) -> list[str]:
    """Return the whole path of the site-packages that `text` names, if it does. A `repr` doubles each backslash."""
    before, folder, _ = text.rpartition("site-packages")
    path = _START_OF_A_PATH.fullmatch(before + folder)
    return [re.sub(r"(?<=.)\\{2,}", r"\\", path[1])] if folder and path else []


def _is_one_of(logged: str, paths: list[str]) -> bool:
    """Return whether `logged` is among `paths`. A log may have lost the letters that are not ASCII."""

    def outline(path: str) -> str:
        return re.sub(r"[^a-z0-9/]", "", path.lower().replace("\\", "/"))

    path = os.path.expanduser(logged)  # Jupyter shortens the home folder
    spellings = [path, os.path.realpath(path)] if os.path.isabs(path) and not path.startswith("\\\\") else [path]
    ours = {outline(spelt) for each in paths if each for spelt in (str(each), os.path.realpath(each))}
    return any(outline(each) in ours for each in spellings)
