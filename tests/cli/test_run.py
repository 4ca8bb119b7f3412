"""`triton-winfix run` beside `python` itself."""

import pytest

from lab import installs
from lab.programs import source


def print_facts():
    import atexit
    import pickle
    import sys

    class Mine:
        pass

    print(__name__, sys.argv, sys.path[:2], __file__, __package__, getattr(__spec__, "name", None))
    atexit.register(lambda: print(len(pickle.dumps(Mine())) > 0))


def both(machine, *words):
    python = machine.finish(machine.spawn(*words))
    return python, machine.command("run", *words)


@pytest.mark.parametrize(
    "words", [["app/__main__.py", "--help", "--", "-m", "a b"], ["-m", "app", "--check"], ["-mapp"], ["app", "x"]]
)
def test_the_program_sees_what_it_would_under_python(machine, words):
    installs.replace(machine.folder / "app" / "__main__.py", source(print_facts))
    python, ours = both(machine, *words)
    assert ours.ok().stdout == python.ok().stdout


@pytest.mark.parametrize(
    "ending",
    ["raise SystemExit(7)", "raise SystemExit('why')", "1 / 0", "def (", "import signal; signal.raise_signal(2)"],
)
def test_it_ends_as_it_would_under_python(machine, ending):
    (machine.folder / "app.py").write_text(ending)
    python, ours = both(machine, "app.py")
    assert ours.code == python.code
    assert ours.stderr.splitlines()[-1:] == python.stderr.splitlines()[-1:]
    assert ours.stderr == python.stderr or "signal" in ending


def test_the_program_is_patched(machine):
    machine.command("run", machine.script("import rig\nrig.launch()"), env={"CC": machine.temp}).launched()


@pytest.mark.parametrize("words", [[], ["-m"], ["missing.py"], ["--nonsense", "app.py"]])
def test_misuse_gets_a_clear_error(machine, words):
    assert machine.command("run", *words).code == 2
