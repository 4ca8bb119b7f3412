"""`triton_winfix.explain`, as applications call it."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

import triton_winfix
from triton_winfix.diagnosis import error as errors
from triton_winfix.diagnosis.checks.pc import Pc
from triton_winfix.errors import explained

NO_TRITON = "No module named 'triton'"
OFF_LOADED = "Pointer argument (at 0) cannot be accessed from Triton (cpu tensor?)"


def raised(error, file="app.py"):
    try:
        exec(compile("raise error", file, "exec"))
    except BaseException as caught:
        return caught


@pytest.mark.parametrize("given", [ModuleNotFoundError(NO_TRITON), f"ModuleNotFoundError: {NO_TRITON}"])
def test_an_exception_or_a_text_gives_findings_on_any_thread_and_prints_nothing(environment, capfd, given):
    environment.has("2.8.0+cu128", "3.4.0", gpu=89)
    with ThreadPoolExecutor(4) as pool:
        (found,), *others = pool.map(triton_winfix.explain, [given] * 8)
    assert others == [[found]] * 7
    assert isinstance(found, triton_winfix.Finding)
    assert (found.id, found.cause, found.certain) == ("packages.triton", "Triton is not installed.", True)
    assert found.commands[0] in str(found)
    assert pickle.loads(pickle.dumps(found)) == found
    assert capfd.readouterr() == ("", "")


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize("given", [None, 7, b"\xff", "", Unprintable(), KeyboardInterrupt(), KeyError("triton")])
def test_an_unrelated_error_or_another_value_gives_no_finding(environment, given):
    assert triton_winfix.explain(given) == []


def test_a_certain_cause_comes_before_a_possible_one(environment):
    environment.has("2.8.0+cu128", "3.4.0", "3.8.0", gpu=89)
    last = raised(TypeError("new"), "site-packages/triton/compiler/compiler.py")
    last.__cause__ = raised(ValueError(OFF_LOADED))
    found = triton_winfix.explain(last)
    assert [(each.id, each.certain) for each in found] == [("cpu-tensor", True), ("packages.pair", False)]


def test_a_missing_package_counts_as_a_cause_and_not_as_a_mere_context(environment):
    later = KeyError("mode")
    later.__context__ = ModuleNotFoundError(NO_TRITON)
    assert triton_winfix.explain(later) == []
    later.__cause__ = later.__context__
    assert [each.id for each in triton_winfix.explain(later)] == ["packages.triton"]


def test_a_text_starts_no_probe(environment, monkeypatch):
    monkeypatch.setattr(Pc, "patch_when_on", None)
    assert [each.id for each in triton_winfix.explain("RuntimeError: Compiler: cl is not found.")] == ["no-cxx"]


def test_an_error_that_a_patch_has_explained_is_not_called_unknown(environment):
    environment.has("2.8.0+cu128", "3.4.0", "3.4.0", gpu=89)
    error = raised(explained(RuntimeError("It failed."), "Do this."), "site-packages/triton/runtime/cache.py")
    assert triton_winfix.explain(error) == []


@pytest.mark.linux
def test_of_a_group_it_reads_as_many_errors_as_python_prints(environment):
    group = ExceptionGroup("many", [ValueError(OFF_LOADED), *map(ValueError, range(20_000))])  # noqa: F821
    assert len(errors.errors_of(group)) == 16
    assert [each.id for each in triton_winfix.explain(group)] == ["cpu-tensor"]


@pytest.mark.linux
def test_load_ext_explains_a_failed_cell_until_it_is_unloaded(machine):
    def program(fault):
        from IPython import InteractiveShell

        shell = InteractiveShell()
        for cell in ("%load_ext triton_winfix", fault, "1 / 0", "%unload_ext triton_winfix", fault):
            shell.run_cell(cell)

    run = machine.shim(partial(program, f"raise ValueError({OFF_LOADED!r})"), prelude="").ok()
    assert re.findall(r"triton_winfix: [^.]*", run.stderr) == [
        "triton_winfix: A kernel was given a tensor that is not on the GPU"
    ]


@pytest.mark.linux
def test_the_manuals_gradio_handler_shows_the_fix(machine):
    def program(message):
        import asyncio

        import gradio as gr

        def run_model(prompt):
            raise ValueError(message)

        scope = {"run_model": run_model}
        exec(open("example.py").read(), scope)  # noqa: SIM115
        try:
            asyncio.run(scope["app"].process_api(0, ["a cat"]))
        except gr.Error as error:
            print(error.message)

    page = (Path(__file__).parents[2] / "docs/pinning.md").read_text(encoding="utf-8")
    (example,) = (each for each in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "gradio" in each)
    (machine.folder / "example.py").write_text(example)
    run = machine.use("gradio").shim(
        partial(program, OFF_LOADED), prelude="", env={"GRADIO_ANALYTICS_ENABLED": "False"}
    )
    assert "Keep that model on the GPU" in run.ok().stdout
