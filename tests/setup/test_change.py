"""A change that fails, gets worse or is killed is undone. This is on a fixture of a Windows machine."""

import contextlib
import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from lab import installs
from triton_winfix.diagnosis import installed
from triton_winfix.setup import backup, change, installing

TORCH = {"torch": "2.8.0+cu128", "wants": "3.4.0", "gpu": 89}
EVERYTHING = [backup.TRITON, backup.NAME_TRITON, backup.SAGE]


class Killed(BaseException):
    pass


def is_new():
    return installed.triton_release() == (3, 4)


def kill_once_installed(pc, monkeypatch):
    """Leave what a kill in the trials of a change leaves."""

    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(change, "_worse_than", die)
        patch.setattr(change, "_put_back", die)
        pc.set_up("--yes")
    assert is_new()


@pytest.mark.parametrize("probe", ["triton", "sage", "compile"])
def test_a_trial_that_passed_passes_afterwards_or_the_change_is_undone(pc, probe):
    pc.has(**TORCH, triton="3.3.1")
    pc.put("sageattention", "1.0.6")
    before, pc.fails[probe] = pc.contents(), is_new
    status, said = pc.set_up("--yes")
    assert status == 1
    assert "The change was undone" in said
    assert "SageAttention works" in said
    assert pc.contents() == before


def test_a_trial_that_failed_before_undoes_nothing(pc):
    pc.has(**TORCH, triton="3.3.1")
    pc.fails["compile"] = lambda: True
    status, said = pc.set_up("--yes")
    assert is_new()
    assert status == 1
    assert "torch.compile does not work." in said


@pytest.mark.parametrize("is_worse", [False, True])
def test_the_next_run_tries_what_a_killed_one_has_installed(pc, monkeypatch, is_worse):
    pc.has(**TORCH, triton="3.3.1")
    before = pc.contents()
    kill_once_installed(pc, monkeypatch)
    pc.fails["compile"] = lambda: is_worse and is_new()
    pc.index["triton-windows"] = []
    pc.set_up("--yes")
    assert (pc.contents() == before) is is_worse
    assert not backup.exists()


@pytest.mark.parametrize("name", ["triton_xpu", "triton"])
def test_a_triton_that_the_user_has_installed_after_a_kill_is_not_undone(pc, monkeypatch, name):
    pc.has(**TORCH, triton="3.3.1")
    kill_once_installed(pc, monkeypatch)
    installs.fake(pc.site, name, "3.4.0+mine")
    pc.fails["compile"] = lambda: True
    pc.set_up("--yes")
    assert installed.version(name) == "3.4.0+mine"
    assert not backup.exists()


def test_the_copy_that_0_2_0_has_left_is_put_back_and_nothing_else_is_touched(pc):
    pc.has(**TORCH, triton="3.4.0")
    pc.put("sageattention", "1.0.6")
    before, names = pc.contents(), ["triton", "triton_windows-3.4.0.dist-info"]
    (copy := installed.backup_folder()).mkdir()
    for name in names:
        (pc.site / name).rename(copy / name)
    (copy / "names.json").write_text(json.dumps({"version": 1, "names": names}))
    assert pc.set_up("--yes")[0] == 0
    assert pc.contents() == before


@pytest.mark.parametrize("old", ["3.8.0", None])
def test_a_restore_that_is_killed_at_any_step_is_finished_by_the_next(pc, monkeypatch, old):
    def dying(function, steps):
        def call(*arguments):
            if not next(steps):
                raise Killed
            return function(*arguments)

        return call

    pc.has(triton=old)
    pc.put("sageattention", "1.0.6")
    before = pc.contents()
    for lasts in itertools.count():
        backup.make(EVERYTHING, {})
        installs.fake(pc.site, "triton-windows", "3.4.0", files={"triton/__init__.py": "new", "~riton/a.py": ""})
        pc.put("sageattention", "2.2.0")
        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            steps = itertools.count(-lasts)
            for name in ("rename", "remove"):
                patch.setattr(os, name, dying(getattr(os, name), steps))
            backup.restore()
            break
        if backup.exists():
            backup.restore()
        backup.remove_remains()
        assert pc.contents() == before
    assert lasts > 5
    assert pc.contents() == before


def test_an_installer_that_succeeds_somewhere_else_is_noticed(pc, monkeypatch):
    pc.has(**TORCH, triton="3.3.1")
    before = pc.contents()
    monkeypatch.setattr(installing, "run", lambda command: None)
    assert "PIP_TARGET" in pc.set_up("--yes")[1]
    assert pc.contents() == before


def test_a_disk_that_is_too_full_for_the_copy_changes_nothing(pc, monkeypatch):
    def fills_up(source, target, **_):
        raise OSError(errno.ENOSPC, "full")

    pc.has(**TORCH, triton="3.3.1")
    before = sorted(pc.site.rglob("*"))
    monkeypatch.setattr(shutil, "copy2", fills_up)
    assert "setup has stopped. A disk is full." in pc.set_up("--yes")[1]
    assert sorted(pc.site.rglob("*")) == before


@pytest.fixture
def held_in_the_copy(pc, monkeypatch):
    """An antivirus keeps one file of the copy open. Windows then renames no folder above it, though Wine would."""
    held = installed.backup_folder() / "triton" / "__init__.py"

    def refusing(function):
        def call(path, *rest):
            if held.exists() and held.is_relative_to(Path(str(path).removeprefix("\\\\?\\"))):
                raise OSError(errno.EBUSY, "held")
            return function(path, *rest)

        return call

    monkeypatch.setenv("TRITON_WINFIX_RETRY_SECONDS", "0")
    with monkeypatch.context() as patch:
        for name in ("rename", "remove"):
            patch.setattr(os, name, refusing(getattr(os, name)))
        yield patch


@pytest.mark.parametrize("old", ["3.3.1", "3.3.1+mine"])
def test_a_file_that_is_held_in_the_copy_neither_stops_an_install_nor_spoils_its_end(pc, held_in_the_copy, old):
    pc.has(**TORCH, triton=old)
    pc.fails["triton"] = lambda: old.endswith("mine") and not is_new()
    status, said = pc.set_up("--yes")
    assert (status, is_new()) == (0, True), said
    assert installed.backup_folder().is_dir()
    assert not backup.exists()
    held_in_the_copy.undo()
    assert "nothing for setup to change" in pc.set_up("--yes")[1]
    assert not installed.backup_folder().exists()


def test_a_file_that_stays_held_is_not_taken_for_a_lack_of_rights(pc, monkeypatch):
    def refuse(source, *_, **__):
        raise PermissionError(errno.EACCES, "Permission denied", source)

    pc.has(**TORCH, triton="3.3.1")
    monkeypatch.setenv("TRITON_WINFIX_RETRY_SECONDS", "0")
    monkeypatch.setattr(shutil, "copy2", refuse)
    said = pc.set_up("--yes")[1]
    assert "The likely holders are" in said
    assert "You cannot write" not in said


def test_a_held_file_of_an_earlier_copy_never_gets_into_the_next(pc, held_in_the_copy):
    pc.has(**TORCH, triton="3.3.1")
    pc.set_up("--yes")
    pc.put("triton-windows", "3.2.0")
    assert "holds a file in" in pc.set_up("--yes")[1]
    assert installed.triton_release() == (3, 2)


def test_setup_recovers_from_a_kill_at_the_end_of_restoring_the_users_own_build(pc, monkeypatch):
    def die():
        raise Killed

    pc.has(**TORCH, triton="3.4.0+mine")
    before = pc.contents()
    backup.make(EVERYTHING, {}, is_kept=True)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(backup, "_discard", die)
        backup.restore()
    assert pc.set_up("--yes")[0] == 0
    assert pc.contents() == before
