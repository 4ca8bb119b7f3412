"""The folder of torch.compile's cache, which setup takes out of the temporary folder."""

import errno
import os
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from lab import installs
from triton_winfix.cache import inventory, places
from triton_winfix.diagnosis.checks import caches
from triton_winfix.fs import files
from triton_winfix.patches.inductor import lasting_cache


def print_the_folders():
    import os
    import subprocess
    import sys

    import torch  # noqa: F401

    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", os.environ["LATE"]) if "LATE" in os.environ else None
    ask = "from torch._inductor.runtime.cache_dir_utils import cache_dir; print(cache_dir(), flush=True)"
    if "WITH_A_CHILD" in os.environ:
        subprocess.run([sys.executable, "-s", "-c", ask], check=True)
    exec(ask)


@pytest.mark.windows
def test_the_lasting_cache_yields_to_the_users_folder_survives_a_move_and_ends_with_disable(machine, embedded):
    def folders(prelude="", **env):
        return [Path(line) for line in machine.shim(print_the_folders, prelude=prelude, env=env).ok().printed]

    def choose():
        from triton_winfix.enabling import cache_folder, enable

        enable()
        cache_folder.choose()

    python = embedded("torch-newest")
    (temporary,) = folders("import triton_winfix")
    assert temporary.parent == machine.temp
    machine.shim(choose, prelude="").ok()
    machine.python[0] = str(python.rename(machine.folder / "moved") / "python.exe")
    assert folders(WITH_A_CHILD="1") == [machine.local / "triton_winfix/torch"] * 2
    assert folders(LATE=machine.folder / "mine") == [machine.folder / "mine"]
    assert "Its old cache stays in" in machine.command("disable").ok().stdout
    assert folders("import triton_winfix") == [temporary]


@pytest.fixture
def unchosen(pc, monkeypatch, tmp_path):
    os.remove(places.lasting_marker())
    monkeypatch.delenv("TORCHINDUCTOR_CACHE_DIR", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    pc.has("2.8.0+cu128", "3.4.0", "3.4.0")
    installs.replace(Path(places.temporary_root(), "fxgraph/ab", "f" * 52, "a" * 51), bytes(2 * 10**6))
    return pc


def test_it_is_a_step_of_setup_and_the_cache_commands_cover_both_folders(unchosen):
    check = caches.of_torch_compile(SimpleNamespace(torch=True))
    assert check.status == "warn"
    assert f"2 MB in {places.temporary_root()}. That is a temporary folder" in check.cause
    assert "Keep torch.compile's cache in" in unchosen.set_up("--yes")[1]
    assert unchosen.planned()[0] == []
    assert caches.of_torch_compile(SimpleNamespace(torch=True)).status == "ok"
    roots = [place.path for place in inventory.all_places() if place.kind == "inductor"]
    assert roots == [places.lasting_root(), places.temporary_root()]


def test_setup_offers_no_lasting_cache_if_the_user_has_chosen_a_folder(unchosen, monkeypatch, tmp_path):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "mine"))
    assert unchosen.planned()[0] == []


def test_a_path_that_is_harder_for_tools_is_not_offered(unchosen, monkeypatch, tmp_path):
    for variable in ("LOCALAPPDATA", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "Ana María"))
    assert unchosen.planned()[0] == []


def test_a_large_cache_is_a_warning_with_its_fix(unchosen, monkeypatch):
    monkeypatch.setattr(caches, "_LARGE", 10**6)
    assert "prune" in caches.of_torch_compile(SimpleNamespace(torch=True)).how_to_fix.commands[0].words


@pytest.mark.parametrize("fault", [None, "a full drive", "a quota"])
def test_a_folder_that_is_worse_than_torchs_own_is_not_used(unchosen, monkeypatch, fault):
    def stat(path, **options):
        found = list(real_stat(path, **options))
        found[2] = int(str(path).startswith(tempfile.tempdir))  # each is on a drive of its own
        return os.stat_result(found)

    def disk_usage(path):
        is_full = fault == "a full drive" and not str(path).startswith(tempfile.tempdir)
        return SimpleNamespace(free=10**6 if is_full else 10**11)

    def refuse(*_):
        raise OSError(errno.ENOSPC, "full")

    real_stat, stock = os.stat, Mock(return_value="torch's own", must_run=False)
    monkeypatch.setattr(os, "stat", stat)
    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    if fault == "a quota":
        monkeypatch.setattr(files, "_create", refuse)
    assert lasting_cache._default(stock) == ("torch's own" if fault else places.lasting_root())
    assert os.listdir(places.lasting_root()) == []
