"""A function that has gained an argument: the call is handed on, or else the patch says that it is turned off."""

import sys
import types

import pytest

from triton_winfix.hooking import REPAIR, Patch, SeamMoved
from triton_winfix.hooking.registry import Registry
from triton_winfix.hooking.signatures import tolerates_new_arguments
from triton_winfix.hooking.wrappers import Seam


class Tolerant:
    @staticmethod
    @tolerates_new_arguments
    def build(name, flags=None): ...


class Exact:
    @staticmethod
    def build(name, flags=None): ...


class Variadic:
    @staticmethod
    def build(*args, config, **meta): ...


def handler(call, name, flags=None):
    return {"handler": (name, flags), "new": call.new_arguments, "must run": call.must_run, "original": call()}


def define(module, parameters):
    exec(f"def build({parameters}): return dict(locals())", vars(module))


@pytest.fixture
def target(monkeypatch):
    monkeypatch.setitem(sys.modules, "target", types.ModuleType("target"))
    return sys.modules["target"]


@pytest.fixture
def apply(monkeypatch):
    """Applies one patch for each function, and returns their registry."""
    monkeypatch.setenv("TRITON_WINFIX_PORTABLE", "1")
    code, registries = types.ModuleType("code_of_patches"), []
    monkeypatch.setitem(sys.modules, code.__name__, code)

    def apply(**patches):
        vars(code).update(patches)
        catalogue = [
            Patch(name, REPAIR, target=None, seams=[f"{code.__name__}:{name}"], upstream=None, portable=True)
            for name in patches
        ]
        registries.append(Registry(catalogue, ()))
        registries[-1].activate()
        return registries[-1]

    yield apply
    for registry in registries:
        registry.deactivate()


def wrapping(target, shapes):
    return lambda changes: Seam(target, shapes.build).wrap(changes, handler)


def wrap_as_another_tool(target):
    inner = target.build
    target.build = lambda *args, **kwargs: inner(*args, **kwargs)


@pytest.mark.parametrize(
    ("parameters", "args", "kwargs"),
    [
        ("name, flags=None, std=None", ("k", "-O"), {"std": "c11"}),
        ("name, flags=None, std=None", ("k", "-O", "c11"), {}),
        ("name, flags, std", (), {"std": "c11", "flags": "-O", "name": "k"}),
        ("name, std, flags=None", ("k", "c11", "-O"), {}),
        ("name, flags=None, *, std", ("k", "-O"), {"std": "c11"}),
    ],
)
def test_a_tolerant_handler_gets_what_it_knows_and_the_function_gets_all(target, apply, parameters, args, kwargs):
    define(target, parameters)
    registry = apply(patch=wrapping(target, Tolerant))
    result = target.build(*args, **kwargs)
    assert result["handler"] == ("k", "-O")
    assert result["original"] == {"name": "k", "flags": "-O", "std": "c11"}
    assert result["new"] == {"std": "c11"}
    assert result["must run"]
    assert registry.status_of("patch").state == "applied"


def test_a_new_argument_is_not_taken_for_the_one_whose_place_it_has(target, apply):
    define(target, "name, std=None, flags=None")
    apply(patch=wrapping(target, Tolerant))
    assert target.build("k", "c11")["handler"] == ("k", None)


@pytest.mark.parametrize(
    ("shapes", "parameters", "new"),
    [
        (Exact, "name, flags=None, std=None", "std"),
        (Exact, "name, flags=None, **more", "**more"),
        (Variadic, "*args, config, warmup=None, **meta", "warmup"),
    ],
)
def test_any_other_patch_stands_down_as_it_is_applied(target, apply, shapes, parameters, new):
    define(target, parameters)
    status = apply(patch=wrapping(target, shapes)).status_of("patch")
    assert status.state == "failed"
    assert status.reason == f"target.build has a parameter that we do not know: {new}"


def test_under_another_tools_wrapper_it_stands_down_at_the_call_with_all_that_share_the_wrapper(target, apply):
    define(target, "name, flags=None, std=None")
    wrap_as_another_tool(target)
    registry = apply(first=wrapping(target, Exact), second=wrapping(target, Exact))
    assert "handler" in target.build("k")
    assert target.build("k", std="c11") == {"name": "k", "flags": None, "std": "c11"}
    assert [each.state for each in registry.status()] == ["failed", "failed"]
    assert registry.status_of("second").reason == "target.build was given an argument that we do not know: std"
    assert "handler" not in target.build("k")


def test_strict_mode_raises_at_each_such_call(target, apply, monkeypatch):
    monkeypatch.setenv("TRITON_WINFIX_STRICT", "1")
    define(target, "name, flags=None, std=None")
    wrap_as_another_tool(target)
    apply(patch=wrapping(target, Exact))
    for _ in range(2):
        with pytest.raises(SeamMoved, match="we do not know: std"):
            target.build("k", std="c11")


def test_a_call_without_an_argument_that_the_handler_needs_makes_even_a_tolerant_patch_stand_down(target, apply):
    define(target, "name='k', flags=None")
    registry = apply(patch=wrapping(target, Tolerant))
    assert target.build() == {"name": "k", "flags": None}
    assert registry.status_of("patch").state == "failed"


@pytest.mark.parametrize("shapes", [Tolerant, Exact])
def test_a_callers_mistake_gets_pythons_error_and_the_patch_stays(target, apply, shapes):
    define(target, "name, flags=None")
    registry = apply(patch=wrapping(target, shapes))
    with pytest.raises(TypeError, match="unexpected keyword argument 'misspelt'"):
        target.build("k", misspelt=1)
    assert registry.status_of("patch").state == "applied"


def test_a_module_that_is_imported_later_and_does_not_fit_stops_its_patch_alone(target, apply, tmp_path, monkeypatch):
    def with_a_late_part(changes):
        wrapping(target, Exact)(changes)
        changes.when_imported("late_target", lambda module: wrapping(module, Exact)(changes))

    (tmp_path / "late_target.py").write_text("def build(name, flags=None, std=None): pass")
    monkeypatch.syspath_prepend(tmp_path)
    define(target, "name, flags=None")
    registry = apply(first=with_a_late_part, second=wrapping(target, Exact))
    __import__("late_target")
    del sys.modules["late_target"]
    assert [each.state for each in registry.status()] == ["failed", "applied"]
    assert "handler" in target.build("k")
