"""A cache root that cannot be used."""

import errno
import getpass
import shutil
import subprocess
from functools import partial

import pytest


def unwritable(code, after):
    import errno
    import os

    import rig
    import windows_faults

    windows_faults.refuse_writes(os.environ["TRITON_CACHE_DIR"], getattr(errno, code), after=after)
    rig.launch()
    rig.launch(128)


@pytest.mark.slow
def test_a_root_that_is_a_file(machine):
    machine.cache.write_text("mine")
    machine.stock().failed("NotADirectoryError", "[WinError 3]")
    runs = [machine.shim("rig.launch(); rig.launch(128)").launched() for _ in range(2)]
    assert [(run.compiles, len(run.warnings)) for run in runs] == [(2, 1), (0, 1)]
    assert f"{machine.cache} cannot be written (it is a file). Using {machine.local}" in runs[0].stderr
    assert machine.cache.read_text() == "mine"
    machine.shim(env={"TRITON_WINFIX_STRICT": "1"}).failed("set TRITON_CACHE_DIR")


@pytest.mark.parametrize(("code", "after"), [("EACCES", 0), ("ENOSPC", 9)], ids=["read-only", "fills up"])
@pytest.mark.slow(keep=1)
def test_an_unwritable_cache_serves_its_hits_and_the_rest_goes_to_the_fallback(warm_machine, code, after):
    body = partial(unwritable, code=code, after=after)
    first, second = warm_machine.shim(body).launched(), warm_machine.shim(body).launched()
    assert first.compiles == 1
    assert first.builds == 0
    assert len(first.warnings) == 1
    assert second.compiles == 0
    warm_machine.stock(body).failed(f"[Errno {getattr(errno, code)}]")


@pytest.mark.linux
def test_a_blank_setting_means_the_default(machine):
    machine.stock(env={"TRITON_CACHE_DIR": ""}).failed("Could not create or locate cache dir")
    assert machine.shim(env={"TRITON_CACHE_DIR": ""}).launched().stderr == ""
    assert list(machine.folder.glob("home/.triton/cache/*/add.cubin"))


def test_with_no_fallback_either_the_error_gives_the_fix(machine):
    machine.cache.write_text("")
    shutil.rmtree(machine.local)
    machine.local.write_text("")
    machine.shim().failed("set TRITON_CACHE_DIR to a folder that you can write to")


@pytest.mark.native
def test_a_cache_whose_acl_denies_writing(warm_machine):
    subprocess.run(["icacls", warm_machine.cache, "/deny", f"{getpass.getuser()}:(OI)(CI)(WD,AD)"], check=True)
    try:
        warm_machine.stock("rig.launch(128)").failed("PermissionError")
        assert warm_machine.shim("rig.launch(); rig.launch(128)").launched().compiles == 1
    finally:
        subprocess.run(["icacls", warm_machine.cache, "/remove:d", getpass.getuser()], check=True)


@pytest.mark.linux
def test_a_fallback_that_others_can_write_to_is_refused(machine):
    machine.cache.write_text("")
    (machine.local / "triton_winfix").chmod(0o777)
    machine.shim().failed("cannot be written")
