"""`setup --torch`, on a fixture of a Windows machine. test_comfyui.py has it with the real pip."""

import shutil
import sys
from types import SimpleNamespace

import pytest

from lab import installs
from triton_winfix.diagnosis import driver, installed, readiness
from triton_winfix.setup import backup, change, installing, torch_choice

FILES = {"torch/version.py": "cuda = None", "torch/__init__.py": "", "functorch/a.py": "", "torchgen/b.py": ""}


@pytest.fixture(autouse=True)
def cpu_torch(pc, monkeypatch, tmp_path):
    monkeypatch.setattr(torch_choice, "ROOM", 1)
    monkeypatch.setattr(backup.sysconfig, "get_path", lambda name: str(tmp_path / "Scripts"))
    pc.has(triton="3.4.0", gpu=89)
    installs.fake(pc.site, "torch", "2.8.0", "triton==3.4.0", files={**FILES, "../Scripts/torchrun.exe": "old"})


def test_without_the_flag_it_stays_and_the_flag_is_named_once(pc):
    before = pc.contents()
    _, said = pc.set_up("--yes")
    assert pc.contents() == before
    assert said.count("is a CPU-only build") == 1
    assert "setup --torch" in said
    assert readiness.now().problems
    assert readiness.now().can_setup_help


@pytest.mark.parametrize(("cuda", "build"), [((13, 0), "cu128"), ((12, 6), "cu126")])
def test_it_gets_the_same_version_and_only_the_companions_that_are_there(pc, cuda, build):
    pc.has(gpu=89, cuda=cuda)
    pc.put("torchvision", "0.22.0")
    status, said = pc.set_up("--yes", "--torch", "--sage")
    assert status == 0, said
    assert "about 3 GB" in said
    assert [*map(installed.version, ("torch", "torchvision", "torchaudio"))] == [
        f"2.8.0+{build}",
        f"0.23.0+{build}",
        None,
    ]
    assert readiness.now()[:2] == (["Triton", "SageAttention", "torch.compile"], [])


def test_it_asks_first(pc, monkeypatch):
    before = pc.contents()
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(readline=lambda: "\n"))
    assert "Go ahead?" in pc.set_up("--torch")[1]
    assert "Replace the CPU-only torch" in pc.set_up("--torch", "--dry-run", "--yes")[1]
    assert pc.contents() == before


@pytest.mark.parametrize("is_killed", [False, True])
def test_all_comes_back_unless_an_operation_runs_on_the_gpu(pc, monkeypatch, tmp_path, is_killed):
    pc.put("torchaudio", "2.8.0")
    before, pc.fails["operation"] = pc.contents(), lambda: installed.torch().cuda
    with monkeypatch.context() as patch:
        if is_killed:
            patch.setattr(change, "_put_back", lambda: None)
        status, said = pc.set_up("--yes", "--torch")
    assert (pc.contents() != before) is is_killed
    assert is_killed or not readiness.now().can_setup_help
    assert "--torch" not in said
    pc.set_up("--yes")
    assert status == 1
    assert "The change was undone" in said
    assert pc.contents() == before
    assert (tmp_path / "Scripts/torchrun.exe").read_text() == "old"


@pytest.fixture
def killed_after(pc, monkeypatch):
    """Leaves what a setup leaves that is killed when the installer has done `work`."""

    def run(work):
        def install(command):
            work(command)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(installing, "run", install)
            patch.setattr(change, "_put_back", lambda: None)
            with pytest.raises(KeyboardInterrupt):
                pc.set_up("--yes", "--torch")

    return run


@pytest.mark.parametrize("moment", ["while pip unpacks", "between two packages"])
def test_a_kill_half_way_is_undone_whole(pc, killed_after, moment):
    def half_way(command):
        if moment == "between two packages":
            pc.install(command)
            return [shutil.rmtree(each) for each in pc.site.glob("torchvision*")]
        for name in ("torch", "torch-2.8.0.dist-info", "functorch", "torchgen"):
            (pc.site / name).rename(pc.site / f"~{name[1:]}")
        return installs.replace(pc.site / "functorch/half.py", "")

    pc.put("torchvision", "0.23.0")
    before = pc.contents()
    killed_after(half_way)
    pc.set_up("--yes")
    assert {name: data for name, data in pc.contents().items() if "moved_aside" not in name} == before


def test_a_torch_that_the_user_has_installed_after_a_kill_stays(pc, killed_after):
    killed_after(lambda command: None)
    shutil.rmtree(pc.site / "torch-2.8.0.dist-info")
    pc.has("2.9.1", "3.4.0")
    pc.set_up("--yes")
    assert installed.version("torch") == "2.9.1"
    assert not backup.exists()


def test_it_takes_a_build_that_has_the_companions_too(pc):
    pc.put("torchvision", "0.23.0")
    pc.cuda_builds.remove("0.23.0+cu128")
    pc.set_up("--yes", "--torch")
    assert installed.version("torch") == "2.8.0+cu126"


def test_the_users_sageattention_is_judged_by_the_new_torch(pc, tmp_path):
    wheel = installs.wheel(tmp_path / "node", "sageattention", "2.3.0+cu128torch2.8.0")
    installs.wheel(tmp_path / "node", "sageattention", "2.3.0+cu128torch2.7.1")
    assert str(wheel) in pc.set_up("--yes", "--torch", "--sage", wheel.parent)[1]


OBSTACLES = {
    "No NVIDIA GPU": lambda pc, patch: patch.setattr(driver, "_answers", [driver.NONE]),
    "conda": lambda pc, _: installs.replace(pc.site / "torch-2.8.0.dist-info/INSTALLER", "conda"),
    "torch-directml": lambda pc, _: pc.put("torch-directml", "0.2.5"),
    "uv project": lambda pc, patch: patch.setattr(installed, "uv_project", lambda: pc.site / "torch/version.py"),
    "GB of free space": lambda _, patch: patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0)),
    "Can you reach": lambda pc, _: pc.cuda_builds.clear(),
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_where_it_must_not_it_says_why_and_changes_nothing(pc, monkeypatch, reason):
    OBSTACLES[reason](pc, monkeypatch)
    before = pc.contents()
    status, said = pc.set_up("--yes", "--torch")
    assert status == 1
    assert reason in said.partition("setup does not change torch.")[2]
    assert pc.contents() == before


@pytest.mark.parametrize(("python", "closest"), [((3, 12), "2.7.1"), ((3, 14), "2.9.1")], indirect=["python"])
def test_a_version_without_a_fitting_build_is_told_which_has_one_and_no_double_click(pc, python, closest):
    shutil.rmtree(pc.site / "torch-2.8.0.dist-info")
    pc.has("2.6.0", "3.2.0", gpu=120)
    assert f"torch {closest} has one" in pc.set_up("--yes", "--torch")[1]
    assert installed.version("torch") == "2.6.0"
    assert not readiness.now().can_setup_help


def test_a_cuda_build_stays(pc):
    shutil.rmtree(pc.site / "torch-2.8.0.dist-info")
    pc.has("2.8.0+cu126", "3.4.0")
    assert pc.set_up("--yes", "--torch")[0] == 0
    assert installed.version("torch") == "2.8.0+cu126"
