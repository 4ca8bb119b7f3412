import errno
import pickle
import random

import pytest

from triton_winfix import counters, settings
from triton_winfix.fs.retry import retry


class Clock:
    def __init__(self):
        self.pauses = []

    def monotonic(self):
        return sum(self.pauses)

    def sleep(self, seconds):
        self.pauses.append(max(seconds, 1e-9))


def refusal(winerror=None, code=errno.EACCES):
    error = OSError(code, "refused", "some.cubin")
    if winerror:
        error.winerror = winerror
    return error


def failing(times, error):
    errors = iter([error] * times)

    def operation():
        if error := next(errors, None):
            raise error
        return "done"

    return operation


@pytest.mark.parametrize(
    "error", [refusal(5), refusal(32), refusal(33), refusal(code=errno.ESTALE), refusal(code=errno.EBUSY)]
)
def test_a_passing_refusal_is_waited_out_and_counted(error):
    clock = Clock()
    assert retry(failing(20, error), "some.cubin", clock=clock) == "done"
    assert len(clock.pauses) == 20
    assert counters.totals()["retries"] == 1


def test_a_bare_errno_13_is_waited_out_on_windows_only(monkeypatch):
    monkeypatch.setattr(settings, "WINDOWS", False)
    with pytest.raises(PermissionError):
        retry(failing(1, refusal()), "some.cubin", clock=Clock())
    monkeypatch.undo()
    monkeypatch.setattr(settings, "WINDOWS", True)
    monkeypatch.setattr(counters, "add", lambda **_: None)
    assert retry(failing(1, refusal()), "some.cubin", clock=Clock()) == "done"


def test_pauses_grow_with_jitter_and_leave_the_users_random_sequence_alone():
    clocks, state = [Clock(), Clock()], random.getstate()
    for clock in clocks:
        retry(failing(60, refusal(32)), "some.cubin", clock=clock)
    assert clocks[0].pauses != clocks[1].pauses
    assert clocks[0].pauses[0] <= 0.001
    assert 0.005 <= min(clocks[0].pauses[4:]) <= max(clocks[0].pauses[4:]) <= 0.01
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("error", "hopeless"), [(refusal(code=errno.ENOENT), False), (refusal(112), False), (refusal(5), True)]
)
def test_a_lasting_refusal_fails_fast(error, hopeless):
    clock = Clock()
    with pytest.raises(OSError, match="refused"):
        retry(failing(10**4, error), "some.cubin", hopeless=lambda: hopeless, clock=clock)
    assert clock.monotonic() <= 0.2 * hopeless


def test_a_file_that_vanishes_between_the_refusal_and_the_question_is_tried_again():
    vanished = []

    def operation():
        if not vanished:
            raise refusal(5)
        return "done"

    assert retry(operation, "some.cubin", hopeless=lambda: vanished.append(1) or True, clock=Clock()) == "done"


@pytest.mark.parametrize(("typed", "seconds"), [(None, 10), ('"2,5" ', 2.5), ("30s", 30), ("soon", 10), ("nan", 10)])
def test_a_timeout_names_the_file_the_time_and_the_likely_holders(monkeypatch, typed, seconds):
    if typed:
        monkeypatch.setenv("TRITON_WINFIX_RETRY_SECONDS", typed)
    clock = Clock()
    with pytest.raises(PermissionError) as caught:
        retry(failing(10**4, refusal(32)), "some.cubin", clock=clock)
    assert clock.monotonic() == pytest.approx(seconds)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert f"some.cubin was still refused after {seconds:.1f} s" in str(error)
        assert "antivirus" in str(error)
        assert isinstance(error, PermissionError)
        assert error.errno == errno.EACCES
        assert error.filename == "some.cubin"
