"""A remembered value is stock's, and goes when any input changes."""

import json
import os
import shutil
import sys
import sysconfig
import time
from pathlib import Path

import pytest

from triton_winfix.cache import memos


def print_keys():
    import hashlib
    import json
    import sys

    from triton.backends.nvidia.compiler import get_ptxas_version
    from triton.runtime.cache import triton_key

    opened = []
    sys.addaudithook(lambda event, arguments: event == "open" and arguments[1] and opened.append(str(arguments[0])))
    digest = hashlib.sha256(repr([triton_key(), get_ptxas_version(90)]).encode()).hexdigest()
    print(json.dumps([any("libtriton" in path for path in opened), digest]))


@pytest.fixture
def machine(new_machine):
    return new_machine


@pytest.fixture
def triton(machine):
    """A copy of Triton, not links to it: making a link elsewhere would count as a change."""
    source, site = Path(sysconfig.get_path("purelib")), machine.folder / "site"
    skipped = shutil.ignore_patterns("amd", "include", "tcc", "cupti*", "*proton*", "plugins", "instrumentation")
    for folder in (source / "triton", *source.glob("triton*.dist-info")):
        shutil.copytree(folder, site / folder.name, ignore=skipped, copy_function=shutil.copy)
    machine.env.update(PYTHONPATH=site, TRITON_BACKENDS_IN_TREE="1")
    return site / "triton"


def keys(machine, side="shim"):
    """Who computed anything, and a digest of the values."""
    run = getattr(machine, side)(print_keys).ok()
    hashed, digest = json.loads(run.printed[-1])
    return "the program" if hashed else "a clean process" if run.clean_processes else "nobody", digest


def settle():
    time.sleep(memos.SETTLING_SECONDS + 0.1)


def swap(path, change):
    """Another file of the same size and modification time, written in place."""
    info = path.stat()
    path.write_bytes(change(path.read_bytes()))
    os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))
    assert path.stat().st_size == info.st_size


def test_each_change_of_an_input_drops_the_memo(machine, triton):
    settle()
    first = keys(machine, "stock")[1]
    assert [keys(machine) for _ in range(2)] == [("a clean process", first), ("nobody", first)]
    library = next((triton / "_C").glob("libtriton.*[do]"))
    seen = {first}
    for change in (
        lambda: swap(triton / "language" / "random.py", lambda data: data.replace(b"# ", b"#_", 1)),
        lambda: swap(library, lambda data: data.replace(b"Cannot open", b"CANNOT OPEN", 1)),  # as an upgrade can be
        lambda: (triton / "compiler" / "new.py").touch(),
        lambda: [swap(ptxas, lambda data: data.replace(b"(c) 2005", b"(c) 2006")) for ptxas in triton.rglob("ptxas*")],
    ):
        change()
        settle()
        who, value = keys(machine)
        assert (who, value in seen) == ("a clean process", False)
        seen.add(value)

    shutil.copyfile(library, machine.folder / "copy")
    os.replace(machine.folder / "copy", library)  # a reinstall
    settle()
    assert keys(machine) == ("a clean process", value)
    assert keys(machine, "stock")[1] == value


@pytest.mark.slow
def test_an_editable_install_has_no_memo_and_is_not_asked_about_again(machine, triton):
    for record in triton.parent.glob("*.dist-info/RECORD"):
        record.write_text("__editable__.triton.pth,,\n")
    settle()
    assert [keys(machine)[0] for _ in range(2)] == ["the program"] * 2
    assert machine.shim(print_keys).ok().clean_processes == 0


@pytest.mark.parametrize("change", ["sys.frozen = True", "sys.executable = os.path.abspath('blender.exe')"])
@pytest.mark.slow(keep=1)
def test_no_memo_is_stored_if_sys_executable_is_no_python(machine, change):
    assert machine.shim(f"{change}\nrig.launch()").launched().clean_processes == 0
    assert list(machine.local.glob("triton_winfix/memos/*")) == []


@pytest.mark.slow
def test_the_memos_of_0_1_0_are_ignored_and_clear_removes_all(machine):
    def salt_the_key():
        import hashlib

        import rig

        inner = hashlib.sha256
        hashlib.sha256 = lambda data=b"": inner(data + b"salt" * (b"def " in data))
        rig.triton.runtime.cache.triton_key()

    right = keys(machine, "stock")[1]
    machine.released(salt_the_key).ok()
    assert keys(machine, "released")[1] != right
    assert keys(machine) == ("a clean process", right)
    machine.command("cache", "clear").ok()
    assert list(machine.local.glob("triton_winfix/memos/*")) == []


def test_a_memo_that_leads_to_a_failure_is_dropped_and_the_compile_is_tried_again(machine):
    def spoil():
        import glob
        import time

        import triton

        from triton_winfix.cache import memos

        programs = glob.glob(triton.__path__[0] + "/backends/nvidia/bin/ptxas*")
        assert programs
        for ptxas in programs:
            assert memos.remember(memos.name_of_version(ptxas), "Not a ptxas", time.time(), [ptxas])

    machine.shim(spoil).ok()
    machine.env["TRITON_WINFIX_DISABLE"] = "ptxas"  # or that would stand in
    assert machine.shim().launched().stderr == ""
    assert machine.stock().launched().compiles == 0


def test_ctrl_c_in_the_first_run_does_not_keep_the_next_from_making_them(machine):
    def program():
        import sys

        import triton

        def interrupt(event, arguments):
            if event == "subprocess.Popen" and "clean_process" in str(arguments[1]):
                raise KeyboardInterrupt

        sys.addaudithook(interrupt)
        triton.runtime.cache.triton_key()

    machine.shim(program).failed("KeyboardInterrupt")
    assert keys(machine)[0] == "a clean process"


def test_no_memo_is_used_from_another_machine_or_environment_of_a_fresh_input_or_if_damaged(
    tmp_path, private_folder, monkeypatch
):
    (source := tmp_path / "input").touch()
    memos.remember("name", "value", time.time(), [str(source)])
    assert memos.recall("name") is None
    memos.remember("name", "value", time.time() + 60, [str(source)])
    assert memos.recall("name") == "value"
    with monkeypatch.context() as other:
        other.setattr(sys, "executable", "another")
        assert memos.recall("name") is None
    with monkeypatch.context() as other:
        other.setenv("COMPUTERNAME", "another")
        other.setattr(os, "uname", lambda: type("Name", (), {"nodename": "another"}), raising=False)
        assert memos.recall("name") is None
    (memo,) = private_folder.glob("memos/*")
    memo.write_bytes(memo.read_bytes().replace(b'"value", ', b'"other", '))
    assert memos.recall("name") is None
