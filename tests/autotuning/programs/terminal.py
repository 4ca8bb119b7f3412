"""Imported by a program: makes notices come at once, and lets a step wait until it has been announced.

So nothing depends on the machine's speed.
"""

import io
import threading

from triton_winfix import notices

notices.FIRST_AFTER_SECONDS, notices._GROWTH = 0.01, 1.01
notices._start_afresh()
_said, _heard = [], threading.Condition()


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def write(self, text):
        with _heard:
            _said.append(text)
            _heard.notify_all()


def until_said(words):
    with _heard:
        assert _heard.wait_for(lambda: any(words in line for line in _said), 300), _said
    return next(line for line in _said if words in line)
