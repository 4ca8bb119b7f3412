import copy
import json
import pickle
import subprocess
import sys

import pytest

from triton_winfix.diagnosis.finding import Finding, Fix, attached_to
from triton_winfix.errors import diagnosed, explained
from triton_winfix.shell import command

ERRORS = [
    RuntimeError("plain"),
    KeyError("key"),
    ImportError("DLL load failed", name="libtriton", path="libtriton.pyd"),
    PermissionError(13, "Access is denied", "cl.exe"),
    OSError(22, "Error loading cudnn.dll"),
    subprocess.CalledProcessError(2, ["cl"], b"output"),
    UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad"),
    json.JSONDecodeError("Expecting value", "{", 1),
]
FINDING = Finding("The cause.", Fix("The fix.", (command("fix", "it"),)))


@pytest.mark.parametrize("original", ERRORS, ids=lambda error: type(error).__name__)
def test_an_explained_error_keeps_its_type_and_fields_and_pickles(original):
    original = copy.copy(original)
    text = str(original)
    error = explained(explained(original, "the fix"), "the fix")
    for each in (error, pickle.loads(pickle.dumps(error)), copy.copy(error), copy.deepcopy(error)):
        assert isinstance(each, type(original))
        assert str(each) == f"{text}\n\ntriton_winfix: the fix"
        for field in ("errno", "filename", "name", "path", "returncode", "cmd", "output", "reason"):
            assert getattr(each, field, None) == getattr(original, field, None)


@pytest.mark.parametrize("original", ERRORS, ids=lambda error: type(error).__name__)
def test_an_explained_error_unpickles_in_a_process_that_lacks_us(original):
    error = FINDING.added_to(explained(copy.copy(original), "more advice"))
    relay = (
        "import pickle, sys; error = pickle.load(sys.stdin.buffer); pickle.dump((str(error), error), sys.stdout.buffer)"
    )
    without_us = [sys.executable, "-I", "-S", "-c"]
    assert subprocess.run([*without_us, "import triton_winfix"], capture_output=True).returncode == 1
    text, relayed = pickle.loads(subprocess.check_output([*without_us, relay], input=pickle.dumps(error)))
    assert text == str(error)
    assert isinstance(relayed, type(original))


@pytest.mark.parametrize("original", ERRORS[:-1], ids=lambda error: type(error).__name__)  # the last pickles no state
def test_its_finding_survives_pickling(original):
    assert attached_to(pickle.loads(pickle.dumps(FINDING.added_to(copy.copy(original))))) == [FINDING]


class WithoutText(Exception):
    def __str__(self):
        raise AttributeError("it was never filled in")


class WithoutSubclasses(KeyError):
    def __init_subclass__(cls):
        raise TypeError("this class is final")


@pytest.mark.parametrize("kind", [WithoutText, WithoutSubclasses])
def test_an_error_that_cannot_take_advice_stays_as_it_is(kind):
    error = kind("key")
    assert explained(error, "the fix") is error


def test_a_diagnosis_that_fails_leaves_the_error():
    error = RuntimeError("the user's")
    assert diagnosed(error, lambda _: 1 / 0) is error
