import ctypes
import errno
import os
import stat

import pytest

from lab import windows_faults
from lab.machine import compile_c
from triton_winfix.fs import counters, files


@pytest.fixture
def target(tmp_path):
    path = tmp_path / "folder" / "file"
    files.write_atomic(str(path), b"old")
    return path


def names(path):
    return sorted(os.listdir(path.parent))


@pytest.mark.windows
def test_write_read_and_delete_wait_for_a_scanner(target):
    for stock, ours in [
        (lambda: target.write_bytes(b"new"), lambda: files.write_atomic(str(target), b"new") is None),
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
        files.write_atomic(str(target), b"old")
        files.write_atomic(str(target), b"new", acceptable=lambda existing: existing == b"old")
        with pytest.raises(PermissionError, match="still refused"):
            files.write_atomic(str(target), b"new")
    assert (target.read_bytes(), names(target)) == (b"old", ["file"])


@pytest.mark.windows
def test_a_loaded_library_is_moved_aside(tmp_path):
    library = compile_c("__declspec(dllexport) int f(void) { return 1; }", tmp_path / "a" / "helper.pyd", "-shared")
    loaded = ctypes.CDLL(str(library))
    files.write_atomic(str(library), library.read_bytes())
    assert names(library) == ["helper.pyd"]
    files.write_atomic(str(library), b"another build")
    assert (library.read_bytes(), loaded.f()) == (b"another build", 1)


def test_a_folder_in_the_files_place_is_left_as_it_is(target):
    target.unlink()
    (target / "inside").mkdir(parents=True)
    with pytest.raises(OSError) as caught:
        files.write_atomic(str(target), b"new")
    assert "still refused" not in str(caught.value)
    assert (os.listdir(target), names(target)) == (["inside"], ["file"])


def test_a_failed_write_leaves_the_old_file_and_no_temp_file(target, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(OSError, match="full"):
        files.write_atomic(str(target), b"new")
    assert (target.read_bytes(), names(target)) == (b"old", ["file"])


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
