"""Files that another program holds."""

import sys

import pytest

SCANNED = """
    import os, tempfile, windows_faults
    tempfile.gettempdir()  # Python's own test of the folder
    windows_faults.scan_every_write([os.environ["TRITON_CACHE_DIR"], os.environ["TEMP"]], seconds=0.4)
    rig.launch()
"""
REFUSED = """
    import errno, os
    inner = os.{call}
    def refuse(path, *rest, **options):
        if {condition}:
            print("refusing")
            error = OSError(errno.{code}, "refused", path)
            if error.errno == errno.EACCES:
                error.winerror = 5
            raise error
        return inner(path, *rest, **options)
    os.{call} = refuse
    rig.launch()
"""


@pytest.mark.windows
def test_a_scanner_that_takes_every_file_is_waited_out(machine):
    machine.stock(SCANNED, env={"TRITON_CACHE_DIR": machine.folder / "stock"}).failed("PermissionError")
    litter = machine.litter()
    cold, warm = machine.shim(SCANNED).launched(), machine.shim(SCANNED).launched()
    assert (cold.compiles, cold.stderr, warm.compiles, warm.builds, warm.stderr) == (1, "", 0, 0, "")
    assert (machine.litter(), machine.counts().keys()) == (litter, {"retries", "retry_seconds"})


@pytest.mark.windows
def test_a_scanner_in_another_process_is_waited_out(machine):
    body = f"windows_faults.scan([r'{machine.cache}', r'{machine.temp}'])"
    scanner = machine.start(body, prelude="import windows_faults")
    try:
        run = machine.shim("rig.launch(); rig.launch(128)").launched()
    finally:
        scanner.kill()
    assert (run.compiles, run.warnings) == (2, [])
    assert machine.counts()["retries"] > 0


@pytest.mark.windows
def test_a_helper_that_another_process_has_loaded(machine):
    body = """
        import pathlib, os
        from triton.runtime.cache import FileCacheManager
        (helper,) = pathlib.Path(os.environ["TRITON_CACHE_DIR"]).glob("*/cuda_utils*.pyd")
        good = helper.read_bytes()
        for data in (good, good + b"another build"):
            path = FileCacheManager(helper.parent.name).put(data, helper.name)
        print(open(path, "rb").read() == good, len(os.listdir(helper.parent)))
        # Its checksum now says that the loaded file is damaged.
        pathlib.Path(f"{helper}.winfix").write_text('{"version": 1, "sha256": {"%s": "0"}}' % helper.name)
        path = FileCacheManager(helper.parent.name).put(good + b"repaired", helper.name)
        print(open(path, "rb").read().endswith(b"repaired"))
        rig.launch()
    """
    holder = machine.start("rig.launch(); print('loaded', flush=True); input()")
    assert holder.stdout.readline().strip() == b"loaded"
    assert machine.stock(body).printed == ["True 2", "False"]  # the repair is dropped without a word
    machine.cached("*.winfix").unlink()
    assert machine.shim(body).launched().printed == ["True 2", "True"]
    assert "retries" not in machine.counts()
    machine.finish(holder, typed=b"\n").ok()


@pytest.mark.windows
def test_a_dump_that_is_open_in_a_viewer_fails_no_compile(machine):
    body = """
        import pathlib
        rig.launch()
        (dump,) = pathlib.Path("dumps").glob("*/add.ptx")
        dump.write_text("edited")
        with dump.open():
            rig.add.device_caches.clear()
            rig.launch()
        print(dump.read_text())
    """
    # The disassembler that a dump needs is not in the wheel.
    prelude = "import triton_winfix, rig\nrig.triton.compiler.compiler.get_sass = repr"
    env = {"TRITON_KERNEL_DUMP": "1", "TRITON_DUMP_DIR": "dumps", "TRITON_ALWAYS_COMPILE": "1"}
    for side in (machine.stock, machine.shim):
        assert side(body, prelude=prelude, env=env).launched().printed == ["edited"]


@pytest.mark.slow
def test_a_refused_rename_with_no_target_never_yields_a_path_to_nothing(machine):
    env = {"TRITON_WINFIX_RETRY_SECONDS": "0.2"}
    in_the_cache = "os.environ['TRITON_CACHE_DIR'] in rest[0] and rest[0].endswith('.cubin')"
    body = REFUSED.format(call="replace", code="EACCES", condition=in_the_cache)
    # triton-windows ignores the refusal, and then reads the file that is not there.
    machine.stock(body).failed("FileNotFoundError" if sys.platform == "win32" else "refused")
    assert len(machine.shim(body, env=env).launched().warnings) == 1
    everywhere = REFUSED.format(call="replace", code="EACCES", condition="rest[0].endswith('.cubin')")
    machine.shim(everywhere.replace("launch()", "launch(64)"), env=env).failed(
        "add.cubin was still refused after 0.2 s"
    )
    assert not list(machine.cache.glob("*/tmp.winfix*"))


@pytest.mark.parametrize("code", ["ESTALE", "EBUSY"])
@pytest.mark.slow
def test_failed_clean_up_on_a_network_share_fails_no_compile(machine, code):
    body = REFUSED.format(call="rmdir", code=code, condition="True")
    machine.stock(body).failed("refused")
    assert "refusing" in machine.shim(body, env={"TRITON_WINFIX_RETRY_SECONDS": "0.1"}).launched().printed


def test_a_share_without_locks_fails_no_compile(machine):
    body = """
        import errno, filelock
        def acquire(*args, **kwargs):
            print("refused")
            raise OSError(errno.ENOLCK, "No locks available")
        inject(filelock.FileLock, "_acquire", acquire)
        rig.launch()
    """
    run = machine.shim(body).launched()
    assert (run.stderr, set(run.printed)) == ("", {"refused"})
