"""The machinery, on a made-up target."""

import copy
import importlib
import importlib.util
import pickle
import sys
import threading

import pytest

from triton_winfix.hooking import REPAIR, SPEED, Patch, Status
from triton_winfix.hooking.registry import Registry

SHAPES = """
from triton_winfix.hooking.wrappers import Seam
import sys
def greet(name): ...
"""
SOURCES = {
    "target": "def greet(name): return f'hello {name}'",
    "copier": "from target import greet",
    "program": "from target import greet",
    "shout": SHAPES
    + """
def shout(call, name):
    return call().upper()
def apply(changes):
    Seam(sys.modules["target"], greet).wrap(changes, shout)
""",
    "half": SHAPES
    + """
def apply(changes):
    def greet(name): ...
    Seam(sys.modules["target"], greet).wrap(changes, lambda *_: "half applied")
    def greet(renamed_parameter): ...
    Seam(sys.modules["target"], greet).wrap(changes, lambda *_: None)
""",
}


def patch(name, seam, purpose=REPAIR, **options):
    return Patch(name, purpose, target="target", seams=[seam], upstream=None, portable=True, **options)


def new_registry(*patches):
    return Registry(patches, packages=("target", "copier"))


@pytest.fixture
def registry(tmp_path, monkeypatch):
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("TRITON_WINFIX_PORTABLE", "1")
    registry = new_registry(*(patch(name, f"{name}:apply") for name in ("half", "shout")))
    yield registry
    registry.deactivate()
    for name in SOURCES:
        sys.modules.pop(name, None)


def states(registry):
    return [each.state for each in registry.status()]


@pytest.mark.parametrize(
    "order",
    ["activate import", "import activate", "activate activate import activate", "import activate deactivate activate"],
)
def test_in_any_order_of_imports_a_patch_applies_once_and_can_be_undone(registry, order):
    finders = list(sys.meta_path)
    for step in order.split():
        importlib.import_module("copier") if step == "import" else getattr(registry, step)()
    target, copier = sys.modules["target"], sys.modules["copier"]
    assert target.greet("x") == copier.greet("x") == "HELLO X"
    original = target.greet.__wrapped__
    assert not hasattr(original, "__wrapped__")
    assert "Reporting" not in repr((target.__loader__, target.__spec__))
    registry.deactivate()
    assert target.greet is copier.greet is original
    assert states(registry) == ["disabled", "disabled"]
    assert sys.meta_path == finders


def test_a_patch_that_does_not_fit_stands_down_whole_and_alone(registry):
    registry.activate()
    assert states(registry) == ["waiting", "waiting"]
    assert importlib.util.find_spec("target").loader.get_source("target") == SOURCES["target"]
    assert importlib.import_module("target").greet("x") == "HELLO X"
    assert states(registry) == ["failed", "applied"]
    assert registry.status()[0].reason == "target.greet no longer takes (renamed_parameter)"


def test_strict_mode_raises_instead(registry, monkeypatch):
    monkeypatch.setenv("TRITON_WINFIX_STRICT", "yes")
    registry.activate()
    with pytest.raises(Exception, match="no longer takes"):
        importlib.import_module("target")


@pytest.mark.parametrize("off", ["0", "false", "No", "OFF ", '"0"'])
def test_the_off_switch_wins_over_activate(registry, monkeypatch, off):
    monkeypatch.setenv("TRITON_WINFIX", off)
    registry.activate()
    assert importlib.import_module("target").greet("x") == "hello x"
    assert states(registry) == ["disabled", "disabled"]


def test_patches_are_disabled_by_name_and_an_unknown_name_is_logged(registry, monkeypatch, caplog):
    monkeypatch.setenv("TRITON_WINFIX_DISABLE", "Shout, whisper")
    registry.activate()
    assert states(registry) == ["waiting", "disabled"]
    assert "'whisper'" in caplog.text


def test_speed_turns_off_the_patches_that_only_save_time(registry, monkeypatch, caplog):
    monkeypatch.setenv("TRITON_WINFIX_DISABLE", "Speed")
    both = new_registry(patch("mend", "shout:apply"), patch("hurry", "shout:apply", SPEED))
    both.activate()
    assert states(both) == ["waiting", "disabled"]
    assert caplog.text == ""
    both.deactivate()


def test_another_tools_wrapper_outlives_ours(registry, monkeypatch):
    monkeypatch.setenv("TRITON_WINFIX_DISABLE", "half")
    registry.activate()
    target = importlib.import_module("target")
    ours = target.greet
    target.greet = lambda name: ours(name) + "!"
    registry.deactivate()
    assert target.greet("x") == "hello x!"
    registry.activate()
    assert target.greet("x") == "HELLO X!"


def test_a_wrapped_function_pickles_and_copies(registry):
    registry.activate()
    greet = importlib.import_module("target").greet
    assert pickle.loads(pickle.dumps(greet)) is copy.deepcopy(greet) is greet


def test_threads_that_activate_deactivate_and_import_at_once(registry):
    barrier = threading.Barrier(6)

    def work():
        barrier.wait()
        for _ in range(10):
            registry.deactivate()
            registry.activate()
            importlib.import_module("target")

    threads = [threading.Thread(target=work) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert states(registry) == ["failed", "applied"]
    assert not hasattr(sys.modules["target"].greet.__wrapped__, "__wrapped__")


def test_without_the_package_that_it_needs_a_patch_changes_nothing(registry):
    import target

    needy = new_registry(patch("shout", "shout:apply", package="not_installed"))
    needy.activate()
    assert states(needy) == ["not-needed"]
    assert target.greet("you") == "hello you"
    needy.deactivate()


def test_the_programs_own_copy_of_a_function_is_left_alone(registry):
    program = importlib.import_module("program")
    registry.activate()
    assert program.greet("x") == "hello x"
    assert sys.modules["target"].greet("x") == "HELLO X"


@pytest.mark.parametrize(("off", "reason"), [("", ""), ("first", "; without first, it is quieter")])
def test_two_patches_share_one_wrapper_and_each_says_what_it_loses_without_the_other(
    registry, monkeypatch, off, reason
):
    import target

    monkeypatch.setenv("TRITON_WINFIX_DISABLE", off)
    first = patch("first", "shout:apply")
    both = new_registry(first, patch("second", "shout:apply", without={"first": "it is quieter"}))
    both.activate()
    assert both.status()[1] == Status("second", "applied", f"changed target.greet{reason}")
    assert not hasattr(target.greet.__wrapped__, "__wrapped__")
    both.deactivate()


def test_a_patch_that_fails_is_logged_with_its_traceback(registry, caplog):
    caplog.set_level("INFO", "triton_winfix")
    registry.activate()
    importlib.import_module("target")
    assert "the patch half is turned off" in caplog.text
    assert "Traceback" in caplog.text


def test_a_patch_whose_code_needs_a_module_that_another_thread_is_importing(machine):
    """That module imports a target, as inductor does, and so its thread needs the registry's lock."""
    sources = {
        "first": "",
        "second": "",
        "slow": "import __main__\n__main__.begun.set()\n__main__.loading.wait()\nimport second",
        "code_of_first": "import __main__\n__main__.loading.set()\nimport slow\napply = id",
        "code_of_second": "apply = id",
    }
    for name, source in sources.items():
        machine.module(name, source)

    def body():
        import faulthandler
        import threading

        import first  # noqa: F401

        from triton_winfix.hooking import REPAIR, Patch
        from triton_winfix.hooking.registry import Registry

        faulthandler.dump_traceback_later(60, exit=True)
        begun, loading = threading.Event(), threading.Event()  # noqa: F841
        thread = threading.Thread(target=__import__, args=("slow",))
        thread.start()
        begun.wait()
        patches = [
            Patch(name, REPAIR, target=name, seams=[f"code_of_{name}:apply"], upstream=None, portable=True)
            for name in ("first", "second")
        ]
        registry = Registry(patches, ())
        registry.activate()
        thread.join()
        print(*(patch.state for patch in registry.status()))

    assert machine.shim(body, prelude="").ok().printed == ["applied applied"]
