"""A remembered value is stock's, and goes when any input changes."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

KEYS = """
    import hashlib, json
    from triton.runtime.cache import triton_key
    from triton.runtime.build import platform_key
    from triton.backends.nvidia.compiler import get_ptxas_version
    from triton_winfix.cache import memos
    memos.SETTLING_SECONDS = 0
    hashed = []
    sys.addaudithook(lambda event, arguments: event == "open" and arguments[1] and "libtriton" in str(arguments[0]) and hashed.append(1))
    values = [triton_key(), platform_key(), get_ptxas_version(90)]
    computed = bool(hashed)
    triton_winfix.deactivate()
    from triton.runtime import build, cache
    assert values[:2] == [cache.triton_key(), build.platform_key()]
    print(json.dumps([computed, hashlib.sha256(repr(values).encode()).hexdigest()]))
"""


@pytest.fixture
def triton(machine):
    """A copy of Triton, not links to it: making a link elsewhere would count as a change."""
    source, site = Path(sysconfig.get_path("purelib")), machine.folder / "site"
    skipped = shutil.ignore_patterns("amd", "include", "tcc", "cupti*", "*proton*", "plugins", "instrumentation")
    for folder in (source / "triton", *source.glob("triton*.dist-info")):
        shutil.copytree(folder, site / folder.name, ignore=skipped, copy_function=shutil.copy)
    machine.env.update(PYTHONPATH=site, TRITON_BACKENDS_IN_TREE="1")
    return site / "triton"


def keys(machine, **env):
    run = machine.shim(KEYS, env=env).ok()
    return run.printed[0].startswith("[true"), run.printed[0][-20:], run.version_queries


def swap(path, change):
    """Another file of the same size and modification time, written in place."""
    info = path.stat()
    path.write_bytes(change(path.read_bytes()))
    os.utime(path, ns=(info.st_atime_ns, info.st_mtime_ns))
    assert path.stat().st_size == info.st_size


def test_each_change_of_an_input_drops_the_memo(machine, triton):
    computed, first, queries = keys(machine)
    assert (computed, queries > 0, keys(machine)) == (True, True, (False, first, 0))
    library = next((triton / "_C").glob("libtriton.*[do]"))
    seen = {first}
    for change in (
        lambda: swap(triton / "language" / "random.py", lambda data: data.replace(b"# ", b"#_", 1)),
        lambda: swap(library, lambda data: data.replace(b"Cannot open", b"CANNOT OPEN", 1)),  # as an upgrade can be
        lambda: (triton / "compiler" / "new.py").touch(),
    ):
        change()
        computed, value, _ = keys(machine)
        assert (computed, value in seen) == (True, False)
        seen.add(value)

    shutil.copyfile(library, machine.folder / "copy")
    os.replace(machine.folder / "copy", library)  # a reinstall
    assert keys(machine) == (True, value, 0)
    for ptxas in (triton / "backends/nvidia/bin").glob("ptxas*"):
        swap(ptxas, lambda data: data.replace(b"Copyright (c) 2005", b"Copyright (c) 2006"))
    assert keys(machine)[::2] == (False, queries)


@pytest.mark.slow
def test_an_editable_install_has_no_memo(machine, triton):
    for record in triton.parent.glob("*.dist-info/RECORD"):
        record.write_text("__editable__.triton.pth,,\n")
    assert [keys(machine)[0] for _ in range(2)] == [True, True]


def test_another_machine_or_environment_a_fresh_input_and_a_damaged_memo_all_mean_none(
    tmp_path, private_folder, monkeypatch
):
    import sys
    import time

    from triton_winfix.cache import memos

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
