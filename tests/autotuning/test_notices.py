"""A long wait says what it is, on a terminal or in ComfyUI's log only."""

import io
import re
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from triton_winfix import notices

KEPT = "The result will be kept for the next start."
PRELUDE = "import triton_winfix\nfrom timed_gpu import *\nimport terminal"


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.spoke = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        self.spoke.set()


@pytest.fixture
def machine(machine):
    machine.module("terminal", (Path(__file__).with_name("programs") / "terminal.py").read_text())
    return machine


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    monkeypatch.setattr(notices, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(notices, "_busy_time", notices._BusyTime())
    monkeypatch.setattr(notices, "is_on", lambda name: True)
    monkeypatch.delitem(sys.modules, "tqdm", raising=False)
    return clock


def test_short_waits_in_a_row_add_up(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    for _ in range(3):
        with notices.announce_if_slow(notices.Task("Early")):
            clock.now += 1.66
    with notices.announce_if_slow(notices.Task("Compiling", total=24, done=7)):
        clock.now += 0.1
        assert sys.stderr.spoke.wait(60)
    assert (
        sys.stderr.getvalue() == f"triton_winfix: Compiling: 7 of 24 done. 5 s so far, with 3 earlier steps. {KEPT}\n"
    )
    assert notices._busy_time._due > 15


def test_a_pause_starts_the_count_again(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    with notices.announce_if_slow(notices.Task("Early")):
        clock.now += 4.99
    clock.now += 60
    with notices.announce_if_slow(notices.Task("Late")):
        assert notices._busy_time._so_far() == 0


def test_tqdm_prints_the_line_above_its_bars(clock, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    lines = []
    tqdm = SimpleNamespace(write=lambda line, file: (lines.append(line), file.flush()))
    monkeypatch.setitem(sys.modules, "tqdm", SimpleNamespace(tqdm=tqdm))
    with notices.announce_if_slow(notices.Task("Early")):
        clock.now += 4.99
    with notices.announce_if_slow(notices.Task("Timing", is_kept=False)):
        clock.now += 0.1
        assert sys.stderr.spoke.wait(60)
    assert lines == ["triton_winfix: Timing. 5 s so far."]
    assert sys.stderr.getvalue() == ""


class ManagersLogger(Terminal):
    """As ComfyUI-Manager 3 wraps a stream."""

    def __init__(self, wrapped):
        super().__init__()
        self.fileno = wrapped.fileno

    def isatty(self):
        return False


@pytest.fixture
def comfyuis_log(tmp_path, monkeypatch):
    """The stream that ComfyUI puts in the place of standard error. Under Comfy Desktop, it is no terminal."""
    with open(tmp_path / "log", "w") as log:
        monkeypatch.setitem(sys.modules, "app.logger", SimpleNamespace(stderr_interceptor=log))
        yield log


def is_watched():
    with notices.announce_if_slow(notices.Task("Compiling")):
        return bool(notices._busy_time._tasks)


def test_a_notice_reaches_comfyuis_log_through_comfyui_managers_stream(clock, comfyuis_log, monkeypatch):
    monkeypatch.setattr(sys, "stderr", ManagersLogger(comfyuis_log))
    with notices.announce_if_slow(notices.Task("Early")):
        clock.now += 4.99
    with notices.announce_if_slow(notices.Task("Compiling")):
        clock.now += 0.1
        assert sys.stderr.spoke.wait(10)
    assert sys.stderr.getvalue().startswith("triton_winfix: Compiling.")


def test_comfyuis_log_is_told_without_a_terminal(clock, comfyuis_log, monkeypatch):
    monkeypatch.setattr(sys, "stderr", comfyuis_log)
    assert is_watched()


def test_a_stream_that_a_node_has_redirected_gets_nothing(clock, comfyuis_log, monkeypatch, tmp_path):
    with open(tmp_path / "other", "w") as file:
        for stream in (file, io.StringIO(), None):
            monkeypatch.setattr(sys, "stderr", stream)
            assert not is_watched()


def test_another_program_with_a_module_app_logger_gets_nothing(clock, comfyuis_log, monkeypatch):
    monkeypatch.setitem(sys.modules, "app.logger", SimpleNamespace())
    monkeypatch.setattr(sys, "stderr", comfyuis_log)
    assert not is_watched()


def test_each_kind_of_wait_is_announced(machine):
    def program():
        import sys

        import rig
        from terminal import Terminal, until_said
        from timed_gpu import MILLISECONDS, gpu, launch, tuned
        from windows_faults import inject

        from triton_winfix.fs import locks

        sys.stderr = Terminal()
        words = ["kernel add."]
        sys.addaudithook(
            lambda event, args: event == "subprocess.Popen" and "gpu-name" in str(args) and until_said(*words)
        )
        rig.launch()
        words = ["Compiling the configs"]
        third = "Autotuning the kernel scale: 2"
        gpu.milliseconds = lambda block: (block == 256 and until_said(third), MILLISECONDS[block])[1]
        launch(tuned())
        inject(locks.Lock, "acquire", lambda _, seconds: (seconds and until_said("Waiting"), locks.Wait(0, True))[1])
        rig.launch(64)
        for words in ("kernel add.", "Compiling the configs", third, "Waiting"):
            print(until_said(words))

    lines = machine.shim(program, prelude=PRELUDE).ok().printed
    assert [re.sub(rf"^triton_winfix: | \d+ s so far.*{KEPT}$", "", line) for line in lines] == [
        "Compiling the kernel add.",
        "Autotuning the kernel scale: 0 of 4 done. Compiling the configs of scale: 0 of 4 done.",
        "Autotuning the kernel scale: 2 of 4 done.",
        "Waiting for another process that is compiling add.",
    ]


def test_a_pipe_gets_nothing(machine):
    assert machine.shim("launch(tuned())", prelude=PRELUDE).launched().stderr == ""
