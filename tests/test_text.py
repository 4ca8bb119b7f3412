"""A tool's output is read in the codec that this tool writes."""

import os
import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import stacks, wine
from triton_winfix import text
from triton_winfix.toolchain import running

WESTERN, RUSSIAN = text.CodePages("cp850", "cp850", "cp1252"), text.CodePages("cp866", "cp866", "cp1251")
MESSAGES = ["Datei kann nicht geöffnet werden", "erreur irrécupérable", "déjà défini", "No se encontró el símbolo"]


@pytest.mark.parametrize(
    ("command", "pages", "message", "codec"),
    [
        *((["cl", "main.c"], WESTERN, message, "cp850") for message in MESSAGES),
        (["sccache", r"C:\VC\bin\CL.EXE"], RUSSIAN, "Не удается открыть файл", "cp866"),
        (["link.exe"], text.CodePages("cp65001", "cp936", "cp936"), "无法打开文件", "utf-8"),
        ([r"C:\LLVM\bin\clang-cl.exe"], WESTERN, "Ana María", "utf-8"),
        (["vswhere.exe", "-utf8"], RUSSIAN, "Средства сборки", "utf-8"),
        (["tcc.exe"], WESTERN, "Ana María", "cp1252"),
        (["gcc", "lib"], RUSSIAN, "Иван", "cp1251"),
        (["ptxas.exe"], WESTERN, "José", "cp1252"),
    ],
)
def test_each_tool_has_its_codec(monkeypatch, command, pages, message, codec):
    monkeypatch.setattr(text, "code_pages", lambda: pages)
    assert text.decode(f"{message}\r\n".encode(codec), command) == f"{message}\n"


@pytest.mark.parametrize("setting", ["", "utf-8", "cp850:replace"])
def test_another_python_is_read_as_it_writes(monkeypatch, setting):
    monkeypatch.setenv("PYTHONIOENCODING", setting)
    assert running.run([*running.this_python(), "-c", r"print('Jos\xe9')"]).output == "José\n"


def test_a_code_page_that_python_lacks_leaves_the_ascii(monkeypatch):
    monkeypatch.setattr(text, "code_pages", lambda: text.CodePages("cp99999", "cp437", "cp1252"))
    assert text.decode(b"C1083 \xe9", ["cl"]) == "C1083 \ufffd"


@given(st.binary(), st.sampled_from(["cl", "clang", "gcc", sys.executable]))
def test_bytes_that_do_not_decode_never_hide_the_message_after_them(output, program):
    assert text.decode(b"cc: " + output + b" \n error C1083", [program]).endswith("error C1083")


@pytest.mark.linux
@pytest.mark.slow
def test_the_code_pages_of_a_german_windows(tmp_path, capfd, monkeypatch):
    """Wine takes its code pages from the name of the host's locale, so the host starts this one."""
    shutil.copytree("/usr/lib/locale/C.utf8", tmp_path / "de_DE.UTF-8")
    monkeypatch.setitem(wine.SETTINGS, "LC_ALL", "de_DE.UTF-8")
    program = r"from triton_winfix import text; print(ascii(text.decode(b'ge\x94ffnet', ['cl'])), *text.code_pages())"
    assert wine.run([stacks.python("3.8"), "-c", program], {**os.environ, "LOCPATH": str(tmp_path)}) == 0
    assert capfd.readouterr().out.split() == [ascii("geöffnet"), "cp850", "cp850", "cp1252"]
