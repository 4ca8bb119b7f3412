"""The docs' examples run, and their lists match the code."""

import re
from pathlib import Path

import pytest

import triton_winfix
from triton_winfix import cli, logs, settings

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
ALL = "\n".join(PAGES.values())
CODE = "\n".join(ALL.split("```")[1::2])
# The one for Gradio runs in diagnosis/test_function.py.
EXAMPLES = re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", ALL, re.DOTALL)


@pytest.mark.windows
@pytest.mark.parametrize("example", [each for each in EXAMPLES if "gradio" not in each[0]], ids=lambda _: "python")
def test_an_example_prints_what_is_shown_and_leaves_the_shim_on(machine, example):
    code, shown = example
    is_on = "import triton\nprint(any(patch.state == 'applied' for patch in triton_winfix.status()))"
    (path := machine.folder / "example.py").write_text(code + is_on)
    if "torch" in code:
        machine.use("torch-newest").env["TRITON_INTERPRET"] = "1"
    run = machine.finish(machine.spawn(path)).ok()
    assert run.stdout.replace(str(path), path.name) == f"{shown}True\n"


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
