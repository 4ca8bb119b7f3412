"""The docs' examples run, and their lists match the code."""

import re
from pathlib import Path

import pytest

import triton_winfix
from lab import installs
from triton_winfix import cli, logs, settings

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
ALL = "\n".join(PAGES.values())
CODE = "\n".join(ALL.split("```")[1::2])
# The one for Gradio runs in diagnosis/test_function.py.
EXAMPLES = re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", ALL, re.DOTALL)


def on_the_cpu(code):
    return code.replace('device="cuda")', 'device="cpu")')


@pytest.mark.windows
@pytest.mark.parametrize("example", [each for each in EXAMPLES if "gradio" not in each[0]], ids=lambda _: "python")
def test_an_example_prints_what_is_shown_and_leaves_the_shim_on(machine, example):
    code, shown = example
    is_on = "import triton\nprint(any(patch.state == 'applied' for patch in triton_winfix.status()))"
    (path := machine.folder / "example.py").write_text(on_the_cpu(code) + is_on)
    if "torch" in code:
        machine.use("torch-newest").env["TRITON_INTERPRET"] = "1"
    run = machine.finish(machine.spawn(path)).ok()
    assert run.stdout.replace(str(path), path.name) == f"{shown}True\n"


@pytest.mark.windows
def test_the_readmes_program_fails_as_shown_and_launches_with_the_import(machine, embedded):
    error, program = re.search(r"```text\n(.*?)```.*?```python\n(.*?)```", ALL, re.DOTALL).groups()
    installs.add(embedded("torch-newest") / "Lib/site-packages", "3.8", "triton-windows")
    first_line, rest = on_the_cpu(program).split("\n", 1)
    on_the_test_driver = "import rig\nrig.use_stand_in()"
    said = machine.shim(rest, prelude=on_the_test_driver).failed("Python.h").stderr
    for line in error.splitlines():
        assert re.search(".*".join(map(re.escape, line.split("..."))), said), said
    assert machine.shim(rest, prelude=f"{first_line}\n{on_the_test_driver}").ok().launches == 1


@pytest.mark.parametrize("line", re.findall(r"(?:^triton-winfix|-m triton_winfix) (?!@|is on)(.*)", CODE, re.MULTILINE))
def test_a_command_is_understood(line):
    assert callable(cli.parse(line.split()).run)


def test_every_patch_and_setting_is_listed():
    assert [patch.name for patch in triton_winfix.status() if f"| `{patch.name}`" not in ALL] == []
    variables = [
        value for value in (*vars(settings).values(), logs.LEVEL_SETTING) if str(value).startswith("TRITON_WINFIX")
    ]
    assert settings.SWITCH in variables
    assert [name for name in variables if f"| `{name}` |" not in ALL] == []


def test_every_link_leads_somewhere():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\w\]\((?!https:)([^)#]+)", text)]
    assert (ROOT / "README.md", "LICENSE") in links
    assert [link for page, link in links if not (page.parent / link).exists()] == []
