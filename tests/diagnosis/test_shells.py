"""The lines that we print, pasted into real shells. Each must reach its program with the words that we meant."""

import ast
import io
import re
import sys
from pathlib import Path

import pytest

import triton_winfix
from triton_winfix import settings
from triton_winfix.diagnosis import builds, dlls, fixes, installer, windows_settings
from triton_winfix.diagnosis.checks import intel, libraries
from triton_winfix.shell import command, instructions, our_command
from triton_winfix.toolchain.loader_errors import APPLICATION_CONTROL

FOLDERS = [
    *(f"AI{character}ML" for character in "&,;=^%!'$() `#@+\u201e\u2019"),
    *("plain", "绘图", "%WINFIX_SET%", "!WINFIX_SET!", "$(1)", "[1]", "{1}", "AI&ML,;=^%!'$() 绘图"),
]
PAGES = (
    fixes.NEW_DRIVER,
    fixes._PYTORCH,
    builds.refused("", APPLICATION_CONTROL).how_to_fix,
    builds.GET_ROCM,
    intel._GET_TOOLKIT,
)


@pytest.fixture(autouse=True)
def variable_that_a_folder_names(monkeypatch):
    monkeypatch.setenv("WINFIX_SET", "expanded")


def test_a_pasted_command_works_whatever_its_folder_is_named(shell):
    pythons = [shell.as_on_windows(shell.python_in(shell.folder / name)) for name in FOLDERS]
    lines = [line for each in pythons for line in shell.lines_for([command(each, str(shell.reporter), each, "end")])]
    assert shell.paste(lines) == [[each, "end"] for each in pythons]


def test_the_arguments_of_each_kind_of_fix(shell, monkeypatch):
    """The reporter takes the place of each program."""
    python, folder = sys.executable, f"C:\\{FOLDERS[-1]}"
    with monkeypatch.context() as patch:
        patch.setattr(installer, "_uv", lambda: "uv")
        patch.setattr(sys, "executable", f"{folder}\\python.exe")
        patch.setattr(builds.msvc_tools, "installer_program", lambda name: None)
        commands = [
            our_command("doctor", "--fix", "--dll", f"{folder}\\a.dll"),
            *installer.install("triton-windows>=3.3.1.post21,<3.4", "triton==3.3.*"),
            *installer.install("torch==2.7.1+cu128", index="https://download.pytorch.org/whl/cu128"),
            *installer.newest("torchaudio<2.8,!=2.7.1+cpu", options=("--only-binary", ":all:")),
            installer.install_wheel("triton-windows==3.3.*", folder),
            *libraries._fix(dlls.Fault(dlls.Kind.NO_EXECUTE, "", f"{folder}\\a.dll")).commands,
            libraries._INSTALL_RUNTIME,
            *builds.install_msvc().commands,
            windows_settings.ENABLE_LONG_PATHS,
        ]
    arguments = [list(each.words[1:]) for each in commands]
    lines = shell.lines_for([command(python, str(shell.reporter), *each) for each in arguments])
    assert shell.paste(lines) == arguments


def test_a_backslash_at_the_end_does_not_swallow_the_next_word(shell):
    lines = shell.lines_for([command(sys.executable, str(shell.reporter), "\\\\server\\my share\\", "end")])
    ((folder, end),) = shell.paste(lines)
    assert folder.removesuffix(".") == "\\\\server\\my share\\"
    assert end == "end"


def test_a_variable_is_set_and_cleared(shell):
    value = f"C:\\{FOLDERS[-1]}\\"
    shell.reporter.write_text("import json, os\nprint(json.dumps([os.getenv('ZE_PATH'), os.getenv('WINFIX_SET')]))")
    if settings.WINDOWS:
        changes = command("set", f"ZE_PATH={value}"), command("set", "WINFIX_SET=")
    else:
        changes = command("export", f"ZE_PATH={value}"), command("unset", "WINFIX_SET")
    lines = shell.lines_for([*changes, command(sys.executable, str(shell.reporter))])
    assert shell.paste(["&".join(map(str.strip, lines))] if shell.name == "cmd" else lines) == [[value, None]]


@pytest.mark.windows
def test_a_batch_file_sets_the_variables_of_the_prompt(shell):
    (folder := shell.folder / "Program Files (x86) ^&").mkdir()
    (folder / "setvars.bat").write_text("@set ZE_PATH=set")
    shell.reporter.write_text("import json, os\nprint(json.dumps(os.getenv('ZE_PATH')))")
    commands = [command("call", str(folder / "setvars.bat")), command(sys.executable, str(shell.reporter))]
    assert shell.paste(["&".join(map(str.strip, shell.lines_for(commands)))]) == ["set"]


@pytest.mark.parametrize(
    ("words", "headings"),
    [
        (("C:\\a\\python.exe", "-m", "pip", "x>=1,<2", "C:\\a b"), ["Run:"]),
        (("C:\\a b\\python.exe", "-m", "pip"), ["Run in Command Prompt:", "Or in PowerShell:"]),
        (("set", "TRITON_PTXAS.EXE_PATH="), ["Run in Command Prompt:", "Or in PowerShell:"]),
        (("call", "C:\\a\\setvars.bat"), ["Run in Command Prompt:"]),
    ],
)
def test_powershell_gets_a_line_of_its_own_only_where_it_differs(monkeypatch, words, headings):
    monkeypatch.setattr(settings, "WINDOWS", True)
    assert instructions([command(*words)], io.StringIO())[::2] == headings


def test_an_address_has_no_quotes_which_would_make_it_a_windows_title(monkeypatch):
    monkeypatch.setattr(settings, "WINDOWS", True)
    addresses = [each.commands[0].words[1] for each in PAGES]
    assert [str(command("start", each)) for each in addresses] == [f"start {each}" for each in addresses]


def test_no_command_in_the_source_has_a_word_that_deletes_or_renames():
    deleting = re.compile(r"rmdir|rd|rm|del|delete|erase|ren|rename|move|mv|remove|uninstall|cmd")
    sources = (path.read_text(encoding="utf-8") for path in Path(triton_winfix.__file__).parent.rglob("*.py"))
    calls = [node for source in sources for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    commands = [call for call in calls if getattr(call.func, "id", "").endswith("command")]
    words = {node.value for call in commands for node in call.args if isinstance(node, ast.Constant)}
    assert "icacls" in words
    assert list(filter(deleting.fullmatch, words)) == []
