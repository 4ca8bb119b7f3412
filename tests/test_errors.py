import pickle
import subprocess
import sys

import pytest

from triton_winfix.errors import explained
from triton_winfix.shell import command

ERRORS = [
    RuntimeError("plain"),
    KeyError("key"),
    ImportError("DLL load failed", name="libtriton", path="libtriton.pyd"),
    PermissionError(13, "Access is denied", "cl.exe"),
    OSError(22, "Error loading cudnn.dll"),
    subprocess.CalledProcessError(2, ["cl"], b"output"),
    UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad"),
]


@pytest.mark.parametrize("original", ERRORS, ids=lambda error: type(error).__name__)
def test_an_explained_error_keeps_its_type_and_fields_and_pickles(original):
    text = str(original)
    error = explained(explained(original, "the cure"), "the cure")
    for each in (error, pickle.loads(pickle.dumps(error))):
        assert isinstance(each, type(original))
        assert str(each) == f"{text}\n\ntriton_winfix: the cure"
        for field in ("errno", "filename", "name", "path", "returncode", "cmd", "output", "reason"):
            assert getattr(each, field, None) == getattr(original, field, None)


def test_a_command_keeps_each_word_whole_in_the_shell():
    words = ["a b", "x&y", "(z)", "triton<3.3", "C:\\with space\\"]
    line = command(sys.executable, "-c", "import sys; print(sys.argv[1:])", *words)
    assert subprocess.run(str(line), shell=True, capture_output=True, text=True).stdout.strip() == repr(words)
