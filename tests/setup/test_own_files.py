"""`setup` deletes no work of the user's. This is on a fixture of a Windows machine."""

import re
from pathlib import Path

import pytest

from lab import installs
from triton_winfix.diagnosis import installed
from triton_winfix.setup import backup

TORCH = {"torch": "2.8.0+cu128", "wants": "3.4.0", "gpu": 89}
HELPER = "triton/backends/nvidia/driver.c"


def kept_files(said):
    folders = map(Path, re.findall("own work are kept in (.*)", said))
    files = ((path.relative_to(folder), path) for folder in folders for path in folder.rglob("*") if path.is_file())
    return {name.as_posix(): path.read_text() for name, path in files}


def test_an_edit_to_sageattention_outlives_its_upgrade(pc):
    pc.has(**TORCH, triton="3.4.0")
    pc.put("sageattention", "1.0.6")
    installs.replace(pc.site / "sageattention/__init__.py", "num_stages = 2")
    installs.replace(pc.site / "sageattention/mine.py", "the installer leaves this one")
    status, said = pc.set_up("--yes", "--sage")
    assert (status, installed.version("sageattention")[0]) == (0, "2")
    assert kept_files(said) == {"sageattention/__init__.py": "num_stages = 2"}
    assert (pc.site / "sageattention/mine.py").exists()


@pytest.mark.linux
def test_an_edit_outlives_an_installer_that_writes_through_a_link(pc, tmp_path):
    pc.has(**TORCH, triton="3.4.0")
    pc.put("sageattention", "1.0.6")
    (pc.site / "sageattention").symlink_to((pc.site / "sageattention").rename(tmp_path / "mine"))
    installs.replace(tmp_path / "mine/__init__.py", "num_stages = 2")
    assert kept_files(pc.set_up("--yes", "--sage")[1]) == {"sageattention/__init__.py": "num_stages = 2"}


def test_a_reinstall_keeps_all_that_the_record_does_not_describe(pc):
    pc.has(**TORCH, triton="3.4.0")
    installs.remove(pc.site / "triton/backends/nvidia/bin/ptxas.exe")
    own = {"triton/runtime/jit.py": "# edited", "triton/my notes/写.txt": "notes", "triton/runtime/jit.py.bak": ""}
    for name, text in {**own, "triton/__pycache__/a.pyc": "bytecode"}.items():
        installs.replace(pc.site / name, text)
    assert kept_files(pc.set_up("--yes")[1]) == own


def test_a_package_as_it_was_installed_leaves_nothing(pc):
    pc.has(**TORCH, triton="3.3.1")
    assert "are kept" not in pc.set_up("--yes")[1]
    assert list(pc.site.glob("__*")) == []


@pytest.mark.parametrize("trial_fails", [False, True])
def test_a_changed_text_file_is_damage_only_if_the_trial_fails(pc, trial_fails):
    pc.has(**TORCH)
    installs.fake(
        pc.site,
        "triton-windows",
        "3.4.0",
        files=dict.fromkeys((HELPER, "triton/__init__.py", "triton/runtime/jit.py"), ""),
    )
    installs.replace(pc.site / HELPER, "// mine")
    pc.fails["triton"] = lambda: trial_fails and (pc.site / HELPER).exists()
    said = pc.set_up("--yes")[1]
    assert ("Replace triton-windows" in said) is trial_fails
    assert kept_files(said) == ({HELPER: "// mine"} if trial_fails else {})


def test_an_edit_that_was_made_after_a_kill_outlives_the_undoing(pc):
    pc.has(**TORCH, triton="3.3.1")
    backup.make([backup.TRITON], {"torch.compile": 3})
    pc.put("triton-windows", "3.4.0")
    installs.replace(pc.site / "triton/runtime/jit.py", "# edited")
    pc.fails["compile"], pc.index["triton-windows"] = lambda: installed.triton_release() == (3, 4), []
    assert kept_files(pc.set_up("--yes")[1]) == {"triton/runtime/jit.py": "# edited"}
    assert installed.triton_release() == (3, 3)


@pytest.mark.parametrize("names", [b"", b"\0" * 90, b'{"version": 2, "na', b"[]", b'{"version": 2}', b"\xff\xfe", None])
@pytest.mark.parametrize("was_installed", [False, True])
def test_a_backup_with_a_damaged_names_json_is_recovered_from_its_folders(pc, names, was_installed):
    pc.has(**TORCH, triton="3.4.0")
    installs.replace(pc.site / "triton/runtime/jit.py", "# edited")
    before = pc.contents()
    backup.make([backup.TRITON], {})
    for name in backup.folders_of([backup.TRITON]):
        backup.take_out(name)
    if was_installed:
        pc.put("triton-windows", "3.4.0")
    installs.remove(listing := installed.backup_folder() / "names.json")
    if names is not None:
        listing.write_bytes(names)
    status, said = pc.set_up("--yes")
    assert (status, backup.exists()) == (0, False), said
    if was_installed:
        assert kept_files(said)["triton/runtime/jit.py"] == "# edited"
    else:
        assert pc.contents() == before
