"""Whatever CC holds."""

import ctypes
import shutil

import pytest

from lab import stacks
from lab.machine import CANNOT_START, compile_c, tinycc
from triton_winfix.toolchain import loading

BUILD = "rig.use_stand_in()"
GOOD = str(tinycc()) if stacks.WINDOWS else shutil.which("gcc")
REMOVED = r"C:\Program Files\Microsoft Visual Studio\2019\Community\VC\Tools\MSVC\14.29.30133\bin\Hostx64\x64\cl.exe"


@pytest.fixture
def mine(machine):
    """A compiler of the user's own, which is not the one that the shim would find by itself."""
    folder = machine.folder / "my tools"
    if stacks.WINDOWS:
        return shutil.copytree(tinycc().parent, folder) / "tcc.exe"
    folder.mkdir()
    (folder / "gcc").symlink_to(GOOD)
    return folder / "gcc"


@pytest.mark.parametrize(
    "typed",
    [
        "{folder}",
        "{path};",
        "{missing};{path}",
        '"{path}"',
        '"{path}" -DMINE=1',
        pytest.param("{path}{path}", marks=pytest.mark.windows),
    ],
)
@pytest.mark.slow(keep=2)
def test_the_compiler_that_was_meant_is_used(machine, mine, typed):
    env = {"CC": typed.format(path=mine, folder=mine.parent, missing=mine.with_name("gone"))}
    machine.stock(env=env).failed(CANNOT_START)
    run = machine.shim(env=env).launched()
    (warning,) = run.warnings
    assert f"CC is {env['CC']}, which" in warning
    assert f"Using {mine}" in warning
    assert any(str(mine) in command and ("-DMINE=1" in command) == ("-D" in typed) for command in run.programs[1:])
    assert run.printed == []
    assert run.stderr.strip() == warning
    assert machine.litter() == []


@pytest.mark.parametrize(
    ("typed", "warnings"), [("{temp}", 1), (" ", 0), (REMOVED, 1)], ids=["folder", "blank", "removed"]
)
@pytest.mark.slow(keep=1)
def test_if_cc_names_no_compiler_another_is_used(machine, typed, warnings):
    env = {"CC": typed.format(temp=machine.temp)}
    machine.stock(env=env).failed(CANNOT_START)
    run = machine.shim("import os\nrig.launch()\nprint(os.environ['CC'])", env=env).launched()
    assert len(run.warnings) == warnings
    assert run.printed == [env["CC"]]
    assert machine.stock(env=env).launched().builds == 0  # stock hits what we built


def test_a_working_choice_is_left_alone(machine, mine):
    stock = machine.stock(BUILD, env={"CC": mine, "TRITON_CACHE_DIR": machine.folder / "stock"}).ok()
    run = machine.shim(BUILD, env={"CC": mine}).ok()
    options = [[word for word in each.programs[-1].split() if "temp" not in word] for each in (stock, run)]
    assert options[0] == options[1]
    assert run.builds == 1
    assert run.stderr == ""


@pytest.mark.parametrize(
    ("behaviour", "error"),
    [
        ("return 3;", "returned non-zero exit status 3"),
        ("return 0;", "FileNotFoundError: [Errno 2]"),
        ('for (; strcmp(*argv, "-o"); argv++); fputs("junk", fopen(argv[1], "w")); return 0;', "ImportError"),
    ],
    ids=["fails", "writes nothing", "writes what does not load"],
)
@pytest.mark.slow(keep=1)
def test_a_compiler_counts_only_if_its_module_loads(machine, behaviour, error):
    source = f"#include <stdio.h>\n#include <string.h>\nint main(int argc, char **argv) {{ {behaviour} }}"
    env = {"CC": compile_c(source, machine.folder / "broken" / "gcc.exe")}
    machine.stock(env={**env, "TRITON_CACHE_DIR": machine.folder / "stock"}).failed(error)
    (warning,) = machine.shim(env=env).launched().warnings
    assert "which fails" in warning
    strict = {**env, "TRITON_CACHE_DIR": machine.folder / "strict", "TRITON_WINFIX_STRICT": "1"}
    machine.shim(env=strict).failed("triton_winfix: ")


@pytest.mark.slow
def test_the_warning_says_why_the_compiler_that_was_meant_is_not_used(machine, mine):
    (warning,) = machine.shim(env={"CC": f'"{mine}" -lno_such_library'}).launched().warnings
    assert "Read as it was meant, it fails: it ended with status 1" in warning


@pytest.mark.windows
def test_half_a_developer_environment_is_ignored(machine):
    env = {"VCINSTALLDIR": machine.temp}
    machine.stock(env=env).failed("TypeError")
    (warning,) = machine.shim(env=env).launched().warnings
    assert "VCToolsVersion is not set" in warning


def test_when_all_fail_one_error_lists_each_with_its_output_and_the_fix(machine, mine):
    def program():
        import pickle
        import subprocess

        from triton.runtime.build import compile_module_from_src

        try:
            compile_module_from_src("#error this source is wrong", "wrong")
        except subprocess.CalledProcessError as error:
            print(pickle.loads(pickle.dumps(error)))

    text = machine.shim(program, env={"CC": mine}).ok().stdout
    assert f"- {mine} (Triton's choice): it ended with status 1" in text
    assert f"- {GOOD}: it ended with status 1\n    command: {GOOD}" in text
    assert text.count("this source is wrong") >= 2
    assert "The cause is unknown" in text
    assert "pip install" not in text


@pytest.mark.windows
def test_no_program_is_taken_from_the_current_directory(machine):
    for name in ("cl.exe", "gcc.exe", "clang.exe"):
        compile_c("int main(void) { return 1; }", machine.folder / name)
    body = "import triton\ntriton.runtime.build.compile_module_from_src('#error', 'wrong')"
    run = machine.shim(body, env={"PATH": f".;;{machine.env['PATH']}"}).failed("No compiler could build")
    builds = [command for command in run.programs if "-shared" in command or "/LD" in command]
    assert builds
    assert all("tcc.exe" in command for command in builds)


@pytest.mark.parametrize("version", ["3.1", "3.8"] if stacks.WINDOWS else ["linux"])
@pytest.mark.slow(keep=1)
def test_without_a_graphics_driver_nothing_is_built_in_vain(machine, version):
    def program():
        import atexit
        import sys

        from triton.backends import backends

        builds = []

        def note(event, arguments):
            if event == "subprocess.Popen" and "-shared" in arguments[1]:
                builds.append(arguments[1])

        sys.addaudithook(note)
        atexit.register(lambda: print(len(builds)))
        backends["nvidia"].driver()

    machine.use(version).env["LD_LIBRARY_PATH"] = None
    options = {"prelude": "import triton_winfix"}
    stock = [machine.stock(program, **options, env={"TRITON_CACHE_DIR": machine.folder / "stock"}) for _ in range(2)]
    ours = [machine.shim(program, **options).failed("comes with the graphics driver") for _ in range(2)]
    assert [run.printed for run in ours] == [run.failed("ImportError").printed for run in stock]


@pytest.mark.windows
def test_a_library_that_windows_refuses_opens_no_dialog(tmp_path, monkeypatch):
    """Wine shows no dialog, so this watches the mode that keeps Windows from showing one."""
    modes, mode = [], ctypes.WinDLL("kernel32").GetThreadErrorMode
    (cut := tmp_path / "cut.dll").write_bytes(b"MZ")
    monkeypatch.setattr(ctypes, "CDLL", lambda path, load=ctypes.CDLL: modes.append(mode()) or load(path))
    before = mode()
    assert isinstance(loading.load_failure(str(cut)), OSError)
    assert modes == [1]
    assert mode() == before


@pytest.mark.linux
@pytest.mark.parametrize("quote", ["", '"'], ids=["Triton runs it", "we run it"])
def test_a_server_that_the_compiler_leaves_running_is_not_waited_for(machine, quote):
    compiler, stop = machine.folder / "sccache", machine.folder / "stop"
    server = f"(for _ in $(seq 600); do test -e {stop} && break; sleep 0.1; done; touch {stop}) &"
    compiler.write_text(f'#!/bin/sh\n{server}\nexec {GOOD} "$@"\n')
    compiler.chmod(0o755)
    body = f"rig.launch()\nprint(os.path.exists('{stop}'))\nopen('{stop}', 'w').close()"
    assert machine.shim(body, env={"CC": f"{quote}{compiler}{quote}"}).launched().printed == ["False"]
