"""The report hides the user's name and employer, and its commands still reach the same files."""

import json
import os
import re

import pytest

from lab import installs
from triton_winfix import settings
from triton_winfix.cli import doctor
from triton_winfix.diagnosis.finding import Finding, Fix
from triton_winfix.doctor.redact import HIDDEN, redact, redact_word
from triton_winfix.fs import paths
from triton_winfix.shell import command

PRIVATE = re.compile("ada|quill|contoso|fabrikam|张三", re.IGNORECASE)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (home := tmp_path / "Users" / "adaqu").mkdir(parents=True)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    for variable in ("USER", "USERNAME", "LOGNAME"):
        monkeypatch.setenv(variable, "Ada Quill")
    monkeypatch.setenv("OneDriveCommercial", str(home / "OneDrive - Contoso & Co"))
    return home


@pytest.mark.parametrize(
    "path",
    [
        r"D:\AI-Ada Quill\python.exe",
        "C:/Users/ADAQUI~1/AppData",
        r"D:\AI-ADA~1\python.exe",
        r"'C:\\Users\\Ada Quill\\x'",
        r"D:\ada_quill",
        r"D:\myadaquillmodels",
        r"D:\Quill, Ada\x",
        r"D:\comfyquills",
        "C:/Users/Ad\ufffd Ada?/x",
        r"D:\AdaModels\MyAda2",
        r"Ada Quill\venv",
        "file:///C:/Users/Ada%20Quill/x.whl",
        r"\\server\home$\adaqu\x",
        r"C:\Temp\torchinductor_Ada_Quill",
        r"C:\Users\adaqu\OneDrive - Contoso & Co\Documents",
        r"C:\Users\adaqu\Contoso & Co\Team - Documents",
        r"E:\OneDrive - Fabrikam, Inc\cache",
        "E:/OneDrive - Fabrikam",
    ],
)
def test_no_path_shows_a_name(path):
    assert not PRIVATE.search(redact(f"The cache is {path}"))


def test_the_text_after_a_onedrive_organisations_name_stays():
    assert redact(r"E:\OneDrive - Contoso & Co is synced.").endswith(" is synced.")


def test_a_chinese_name_needs_no_space_round_it(monkeypatch):
    monkeypatch.setenv("USERNAME", "张三")
    assert not PRIVATE.search(redact(r"D:\我的张三的模型\x"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ada", "The RTX 6000 Ada Generation has code."),
        ("Ana", r"C:\anaconda3\python.exe"),
        ("User", r"C:\Users\Public"),
        ("User", r"C:\x is in the user site."),
        ("a", r"C:\x is not a folder."),
        ("cuda", r"CUDA_HOME is C:\x"),
        ("Ada", r"C:\PROGRA~1\x"),
    ],
)
def test_other_text_stays(monkeypatch, name, text):
    monkeypatch.setenv("USERNAME", name)
    assert redact(text) == text


def arrives(shell, folders):
    """Return the redacted lines that run a Python in each folder, and the path of it that each passes on."""
    pythons = [str(shell.python_in(folder)) for folder in folders]
    lines = shell.lines_for([command(each, str(shell.reporter), each) for each in pythons], redact_word)
    assert not PRIVATE.search("".join(lines))
    return [os.path.samefile(got, meant) for (got,), meant in zip(shell.paste(lines), pythons, strict=True)]


def test_a_redacted_command_reaches_the_same_files(shell, home):
    names = ["AI-Ada Quill", "Ada_Quill&ML,;=^!'$() 绘图", "100%Quill", "adaqu", "Users/Ada Quill.PC"]
    folders = [home / "AI & ML", home / "100%", *(shell.folder / name for name in names)]
    if settings.WINDOWS:
        folders += [home / "OneDrive - Contoso & Co", shell.folder / "OneDrive - Contoso & Co"]
    assert arrives(shell, folders) == [True] * len(folders)


@pytest.mark.windows
def test_an_employer_that_no_variable_holds_gives_way_to_the_short_name(shell, tmp_path_factory):
    """Wine's short names are hashes, which can collide among the many folders whose names begin with `test`."""
    assert arrives(shell, [tmp_path_factory.mktemp("m") / "AI-Ada Quill" / "OneDrive - Fabrikam"]) == [True]


@pytest.mark.windows
def test_a_short_name_gives_way_to_the_long_one(shell, home):
    (folder := home.parent / "Ada Quill's models").mkdir()
    short = paths.short_name(str(folder))
    assert "~" in os.path.basename(short)
    assert arrives(shell, [folder.with_name(os.path.basename(short)) / "venv"]) == [True]


def test_a_command_that_nothing_can_spell_says_what_to_fill_in(tmp_path, capsys):
    fix = Fix.by(command("setx", "X", str(tmp_path / "OneDrive - Fabrikam" / "absent")))
    doctor.show([Finding("A fault.", fix)])
    report = capsys.readouterr().out
    assert not PRIVATE.search(report)
    assert f"First replace {HIDDEN} with" in report


@pytest.mark.slow
@pytest.mark.windows
def test_the_whole_report_of_a_venv_under_such_folders(machine):
    onedrive = machine.folder / "AI-Ada Quill" / "OneDrive - Contoso & Co"
    machine.python = [str(installs.venv("3.8", onedrive / "venv"))]
    machine.env.update(USERNAME="Ada Quill", ONEDRIVECOMMERCIAL=onedrive, CC=onedrive)
    document = machine.command("doctor", "--json").stdout
    assert not PRIVATE.search(document + machine.command("doctor").stdout)
    (remedy,) = (check["remedy"] for check in json.loads(document)["checks"] if check["id"] == "activation")
    assert "Enabled for" in machine.paste([remedy]).stdout
