"""A long wait says what it is, on a terminal only."""

import io
import re
import sys
import threading
from types import SimpleNamespace

import pytest

from triton_winfix import notices

KEPT = "The result will be kept for the next start."
# The steps of a program wait until they have been announced, so that nothing depends on the machine's speed.
PRELUDE = """
    import triton_winfix, rig, io, threading
    from timed_card import *
    from triton_winfix import notices
    from triton_winfix.fs import locks
    notices.FIRST_AFTER_SECONDS, notices._GROWTH = 0.01, 1.01
    notices._start_afresh()
    said, heard = [], threading.Condition()
    class Terminal(io.StringIO):
        def isatty(self): return True
        def write(self, text):
            with heard:
                said.append(text), heard.notify_all()
    def until_said(words):
        with heard:
            assert heard.wait_for(lambda: any(words in line for line in said), 300), said
        return next(line for line in said if words in line)
"""


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.spoke = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        self.spoke.set()


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(notices, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(notices, "_wait", notices._Wait())
    monkeypatch.setattr(notices, "is_on", True)
    monkeypatch.delitem(sys.modules, "tqdm", raising=False)
    return clock


def test_short_waits_in_a_row_add_up(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    for _ in range(3):
        with notices.during(notices.Task("Early")):
            clock.now += 1.66
    with notices.during(notices.Task("Compiling", total=24, done=7)):
        clock.now += 0.1
        assert sys.stderr.spoke.wait(60)
    assert (
        sys.stderr.getvalue() == f"triton_winfix: Compiling: 7 of 24 done. 5 s so far, with 3 earlier steps. {KEPT}\n"
    )
    assert notices._wait._due > 15


def test_a_pause_starts_the_count_again(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    with notices.during(notices.Task("Early")):
        clock.now += 4.99
    clock.now += 60
    with notices.during(notices.Task("Late")):
        assert notices._wait._so_far() == 0


def test_tqdm_prints_the_line_above_its_bars(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    lines = []
    tqdm = SimpleNamespace(write=lambda line, file: (lines.append(line), file.flush()))
    monkeypatch.setitem(sys.modules, "tqdm", SimpleNamespace(tqdm=tqdm))
    with notices.during(notices.Task("Early")):
        clock.now += 4.99
    with notices.during(notices.Task("Timing", is_kept=False)):
        clock.now += 0.1
        assert sys.stderr.spoke.wait(60)
    assert (lines, sys.stderr.getvalue()) == (["triton_winfix: Timing. 5 s so far."], "")


def test_each_kind_of_wait_is_announced(machine):
    body = """
        sys.stderr = Terminal()
        words = ["kernel add."]
        sys.addaudithook(lambda event, args: event == "subprocess.Popen" and "gpu-name" in str(args) and until_said(*words))
        rig.launch()
        words = ["Compiling the variants"]
        third = "Timing the variants of the kernel scale: 2"
        card.milliseconds = lambda block: (block == 256 and until_said(third), MILLISECONDS[block])[1]
        launch(tuned())
        inject(locks.Lock, "acquire", lambda _, seconds: (seconds and until_said("Waiting"), locks.Wait(0, True))[1])
        rig.launch(64)
        for words in ("kernel add.", "Compiling the variants", third, "Waiting"):
            print(until_said(words))
    """
    lines = machine.shim(body, prelude=PRELUDE).ok().printed
    assert [re.sub(rf"^triton_winfix: | \d+ s so far.*{KEPT}$", "", line) for line in lines] == [
        "Compiling the kernel add.",
        "Compiling the variants of the kernel scale: 0 of 4 done.",
        "Timing the variants of the kernel scale: 2 of 4 done.",
        "Waiting for another process that is compiling add.",
    ]


def test_a_pipe_gets_nothing(machine):
    assert machine.shim("launch(tuned())", prelude=PRELUDE).launched().stderr == ""
