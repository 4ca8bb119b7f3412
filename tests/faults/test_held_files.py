"""Files that another program holds."""

import sys
from functools import partial

import pytest


def scanned():
    import os
    import tempfile

    import rig
    import windows_faults

    tempfile.gettempdir()  # Python's own test of the folder
    windows_faults.scan_every_write([os.environ["TRITON_CACHE_DIR"], os.environ["TEMP"]], seconds=0.4)
    rig.launch()


def refusing(call, code, folder="", suffix="", block=256):
    """Launch while `os.<call>` fails: for a rename, only if its target is in `folder` and ends with `suffix`."""
    import errno
    import os

    import rig
    from windows_faults import inject

    def refuse(path, *rest, **options):
        target = rest[0] if call == "replace" else ""
        if folder in target and target.endswith(suffix):
            print("refusing")
            error = OSError(getattr(errno, code), "refused", path)
            if error.errno == errno.EACCES:
                error.winerror = 5
            raise error
        return inner(path, *rest, **options)

    inner = inject(os, call, refuse)
    rig.launch(block)


@pytest.mark.windows
def test_an_antivirus_that_takes_every_file_is_waited_out(machine):
    machine.stock(scanned, env={"TRITON_CACHE_DIR": machine.folder / "stock"}).failed("PermissionError")
    litter = machine.litter()
    cold, warm = machine.shim(scanned).launched(), machine.shim(scanned).launched()
    assert cold.compiles == 1
    assert cold.stderr == ""
    assert warm.compiles == 0
    assert warm.builds == 0
    assert warm.stderr == ""
    assert machine.litter() == litter
    assert machine.counts().keys() == {"retries", "retry_seconds"}


@pytest.mark.windows
def test_an_antivirus_in_another_process_is_waited_out(machine):
    body = f"windows_faults.scan([r'{machine.cache}', r'{machine.temp}'])"
    antivirus = machine.start(body, prelude="import windows_faults")
    try:
        run = machine.shim("rig.launch(); rig.launch(128)").launched()
    finally:
        antivirus.kill()
    assert run.compiles == 2
    assert run.warnings == []
    assert machine.counts()["retries"] > 0


@pytest.mark.windows
def test_a_helper_that_another_process_has_loaded(machine):
    def program():
        import json
        import os
        import pathlib

        import rig
        from triton.runtime.cache import FileCacheManager

        (helper,) = pathlib.Path(os.environ["TRITON_CACHE_DIR"]).glob("*/cuda_utils*.pyd")
        good = helper.read_bytes()
        for data in (good, good + b"another build"):
            path = FileCacheManager(helper.parent.name).put(data, helper.name)
        print(pathlib.Path(path).read_bytes() == good, len(os.listdir(helper.parent)))
        # Its checksum now says that the loaded file is damaged.
        pathlib.Path(f"{helper}.winfix").write_text(json.dumps({"version": 1, "sha256": {helper.name: "0"}}))
        path = FileCacheManager(helper.parent.name).put(good + b"repaired", helper.name)
        print(pathlib.Path(path).read_bytes().endswith(b"repaired"))
        rig.launch()

    holder = machine.start("rig.launch(); print('loaded', flush=True); input()")
    assert holder.stdout.readline().strip() == b"loaded"
    assert machine.stock(program).printed == ["True 2", "False"]  # the repair is dropped without a word
    machine.cached("*.winfix").unlink()
    assert machine.shim(program).launched().printed == ["True 2", "True"]
    assert "retries" not in machine.counts()
    machine.finish(holder, typed=b"\n").ok()


@pytest.mark.windows
def test_a_dump_that_is_open_in_a_viewer_fails_no_compile(machine):
    def program():
        import pathlib

        import rig

        rig.launch()
        (dump,) = pathlib.Path("dumps").glob("*/add.ptx")
        dump.write_text("edited")
        with dump.open():
            rig.add.device_caches.clear()
            rig.launch()
        print(dump.read_text())

    # The disassembler that a dump needs is not in the wheel.
    prelude = "import triton_winfix, rig\nrig.triton.compiler.compiler.get_sass = repr"
    env = {"TRITON_KERNEL_DUMP": "1", "TRITON_DUMP_DIR": "dumps", "TRITON_ALWAYS_COMPILE": "1"}
    for side in (machine.stock, machine.shim):
        assert side(program, prelude=prelude, env=env).launched().printed == ["edited"]


@pytest.mark.slow
def test_a_refused_rename_with_no_target_never_yields_a_path_to_nothing(machine):
    env = {"TRITON_WINFIX_RETRY_SECONDS": "0.2"}
    body = partial(refusing, "replace", "EACCES", folder=machine.cache, suffix=".cubin")
    # triton-windows ignores the refusal, and then reads the file that is not there.
    machine.stock(body).failed("FileNotFoundError" if sys.platform == "win32" else "refused")
    assert len(machine.shim(body, env=env).launched().warnings) == 1
    everywhere = partial(refusing, "replace", "EACCES", suffix=".cubin", block=64)
    machine.shim(everywhere, env=env).failed("add.cubin was still refused after 0.2 s")
    assert not list(machine.cache.glob("*/tmp.winfix*"))


@pytest.mark.parametrize("code", ["ESTALE", "EBUSY"])
@pytest.mark.slow
def test_failed_clean_up_on_a_network_share_fails_no_compile(machine, code):
    body = partial(refusing, "rmdir", code)
    machine.stock(body).failed("refused")
    assert "refusing" in machine.shim(body, env={"TRITON_WINFIX_RETRY_SECONDS": "0.1"}).launched().printed


def test_a_share_without_locks_fails_no_compile(machine):
    def program():
        import errno

        import filelock
        import rig
        from windows_faults import inject

        def acquire(*args, **kwargs):
            print("refused")
            raise OSError(errno.ENOLCK, "No locks available")

        inject(filelock.FileLock, "_acquire", acquire)
        rig.launch()

    run = machine.shim(program).launched()
    assert run.stderr == ""
    assert set(run.printed) == {"refused"}
