import ctypes
import errno
import os
import stat

import pytest

from lab import windows_faults
from lab.machine import compile_c
from triton_winfix import counters
from triton_winfix.cache.overwrite import overwrite
from triton_winfix.fs import files, folders, refusals
from triton_winfix.fs.refusals import Right


@pytest.fixture
def target(tmp_path):
    path = tmp_path / "folder" / "file"
    path.parent.mkdir()
    files.write_atomic(str(path), b"old")
    return path


def names(path):
    return sorted(os.listdir(path.parent))


@pytest.mark.windows
def test_write_read_and_delete_wait_for_an_antivirus(target):
    for stock, ours in [
        (lambda: target.write_bytes(b"new"), lambda: files.write_atomic(str(target), b"new")),
        (target.read_bytes, lambda: files.read(str(target)) == b"new"),
        (target.unlink, lambda: files.remove(str(target))),
    ]:
        with windows_faults.held(target), pytest.raises(PermissionError):
            stock()
        assert windows_faults.hold(target, 0.4)
        assert ours()
    assert names(target) == []
    assert counters.totals()["retries"] == 3


@pytest.mark.windows
def test_a_refused_replace_succeeds_only_onto_good_data(target, monkeypatch):
    monkeypatch.setenv("TRITON_WINFIX_RETRY_SECONDS", "0.05")
    with target.open("rb"):
        overwrite(str(target), b"old")
        assert files.write_atomic(str(target), b"new", give_up=lambda: True) is False
        with pytest.raises(PermissionError, match="still refused"):
            overwrite(str(target), b"new")
    assert target.read_bytes() == b"old"
    assert names(target) == ["file"]


@pytest.mark.windows
def test_a_loaded_library_is_moved_aside(tmp_path):
    library = compile_c("__declspec(dllexport) int f(void) { return 1; }", tmp_path / "a" / "helper.pyd", "-shared")
    loaded = ctypes.CDLL(str(library))
    overwrite(str(library), library.read_bytes())
    assert names(library) == ["helper.pyd"]
    overwrite(str(library), b"another build")
    assert library.read_bytes() == b"another build"
    assert loaded.f() == 1


def test_write_atomic_makes_no_folder(tmp_path):
    with pytest.raises(FileNotFoundError):
        files.write_atomic(str(tmp_path / "misspelt" / "file"), b"new")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.windows
def test_a_held_file_is_told_from_a_missing_one_under_a_name_in_any_script(tmp_path):
    (path := tmp_path / "缓存").touch()
    assert refusals.try_to_open(str(path), Right.WRITE) == (0, 0)
    with windows_faults.held(path):
        assert refusals.try_to_open(str(path), Right.WRITE) == (32, 0xC0000043)
        assert not refusals.never_opens(str(path), Right.WRITE)
    assert refusals.never_opens(f"{path}2", Right.WRITE)


@pytest.mark.windows
@pytest.mark.parametrize(("status", "lasts"), [(0xC0000056, False), (0xC0000022, True)], ids=["pending", "denied"])
def test_fixture_a_pending_delete_is_no_lasting_refusal(target, monkeypatch, status, lasts):
    """Windows gives error 5 for both. Wine gives it for neither."""
    monkeypatch.setattr(refusals, "try_to_open", lambda path, right: (5, status))
    assert refusals.never_opens(str(target), Right.READ) == refusals.never_goes(str(target)) == lasts


@pytest.mark.native
def test_a_pending_delete_is_no_lasting_refusal(target):
    import _winapi

    handle = _winapi.CreateFile(str(target), Right.DELETE, 7, 0, _winapi.OPEN_EXISTING, 0, 0)
    file_disposition_info, delete = 4, ctypes.c_bool(True)
    kernel32 = ctypes.WinDLL("kernel32")
    assert kernel32.SetFileInformationByHandle(ctypes.c_void_p(handle), file_disposition_info, ctypes.byref(delete), 1)
    try:
        assert refusals.try_to_open(str(target), Right.READ) == (5, refusals.STATUS_DELETE_PENDING)
    finally:
        _winapi.CloseHandle(handle)


def test_a_folder_in_the_files_place_is_left_as_it_is(target):
    target.unlink()
    (target / "inside").mkdir(parents=True)
    with pytest.raises(OSError) as caught:
        files.write_atomic(str(target), b"new")
    assert "still refused" not in str(caught.value)
    assert os.listdir(target) == ["inside"]
    assert names(target) == ["file"]


def test_a_failed_write_leaves_the_old_file_and_no_temp_file(target, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(OSError, match="full"):
        files.write_atomic(str(target), b"new")
    assert target.read_bytes() == b"old"
    assert names(target) == ["file"]


@pytest.mark.native
def test_a_read_only_target_fails_without_a_wait(target):
    target.chmod(stat.S_IREAD)
    with pytest.raises(PermissionError) as caught:
        files.write_atomic(str(target), b"new")
    assert "still refused" not in str(caught.value)


def test_a_read_only_target_fails_without_a_wait_when_injected(target, monkeypatch):
    def denied(*_):
        error = PermissionError(errno.EACCES, "Access is denied")
        error.winerror = 5
        raise error

    monkeypatch.setattr(os, "replace", denied)
    monkeypatch.setattr(os, "access", lambda path, mode: path != str(target))
    with pytest.raises(PermissionError) as caught:
        files.write_atomic(str(target), b"new")
    assert "still refused" not in str(caught.value)
    assert names(target) == ["file"]


def test_a_file_over_the_limit_is_not_read(target):
    target.write_bytes(data := os.urandom(2**18))
    assert files.read(str(target), limit=2**18) == data
    with pytest.raises(OSError, match="larger than 100000 bytes"):
        files.read(str(target), limit=100_000)


@pytest.mark.windows
def test_a_file_that_is_held_for_a_moment_is_not_in_use(tmp_path, monkeypatch):
    (path := tmp_path / "module.pyd").touch()
    assert windows_faults.hold(path, seconds=0.3)
    assert not refusals.is_in_use(str(path))
    monkeypatch.setenv("TRITON_WINFIX_RETRY_SECONDS", "0.1")
    with windows_faults.held(path):
        assert refusals.is_in_use(str(path))


@pytest.mark.windows
def test_the_private_folder_is_named_by_where_the_stores_python_really_puts_it(private_folder, tmp_path, monkeypatch):
    """Wine has no such Python. Its redirection shows only in `realpath`."""
    real, resolve = tmp_path / "Packages" / "LocalCache" / "triton_winfix", os.path.realpath
    monkeypatch.setattr(os.path, "realpath", lambda path: str(real) if path == str(private_folder) else resolve(path))
    assert folders.private_folder("scratch") == folders.private_path("scratch") == str(real / "scratch")
