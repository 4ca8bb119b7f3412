"""The machinery, on a made-up target."""

import copy
import importlib
import importlib.util
import pickle
import sys
import threading

import pytest

from triton_winfix.patching import Patch
from triton_winfix.patching.registry import Registry

SOURCES = {
    "target": "def greet(name): return f'hello {name}'",
    "copier": "from target import greet as renamed",
    "shout": """
def apply(seams):
    import target
    seams.wrap(target, "greet", lambda wrapped, _, args, kwargs: wrapped(*args, **kwargs).upper(), takes=("name",))
""",
    "half": """
def apply(seams):
    import target
    seams.wrap(target, "greet", lambda *_: "half applied")
    seams.wrap(target, "greet", lambda *_: None, takes=("renamed_parameter",))
""",
}


@pytest.fixture
def registry(tmp_path, monkeypatch):
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("TRITON_WINFIX_PORTABLE", "1")
    registry = Registry(tuple(Patch(name, "target", name, portable=True) for name in ("half", "shout")))
    yield registry
    registry.deactivate()
    for name in SOURCES:
        sys.modules.pop(name, None)


def states(registry):
    return [patch.state for patch in registry.status()]


@pytest.mark.parametrize(
    "order",
    ["activate import", "import activate", "activate activate import activate", "import activate deactivate activate"],
)
def test_every_order_patches_once_and_is_undone(registry, order):
    finders = list(sys.meta_path)
    for step in order.split():
        importlib.import_module("copier") if step == "import" else getattr(registry, step)()
    target, copier = sys.modules["target"], sys.modules["copier"]
    assert target.greet("x") == copier.renamed("x") == "HELLO X"
    original = target.greet.__wrapped__
    assert not hasattr(original, "__wrapped__")
    assert "Reporting" not in repr((target.__loader__, target.__spec__))
    registry.deactivate()
    assert target.greet is copier.renamed is original
    assert (states(registry), sys.meta_path) == (["disabled", "disabled"], finders)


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


def test_another_tools_wrapper_outlives_ours(registry):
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

    needy = Registry((Patch("shout", "target", "shout", portable=True, needs="not_installed"),))
    needy.activate()
    assert (states(needy), target.greet("you")) == (["not-needed"], "hello you")
    needy.deactivate()
