"""Which Triton setup installs, on a fixture of a Windows machine."""

import sys

import pytest

from lab import installs
from triton_winfix import enabling, settings
from triton_winfix.diagnosis import installed, readiness
from triton_winfix.enabling import CannotChange

TORCH = {"torch": "2.8.0+cu128", "wants": "3.4.0", "gpu": 89}
NEXT_TORCH = {"torch": "2.17.0+cu130", "wants": "3.9.0", "gpu": 89}


@pytest.mark.parametrize(
    ("machine", "step", "note"),
    [
        (TORCH, "Install triton-windows==3.4.*", ""),
        (TORCH | {"triton": "3.4.0.post21"}, "", ""),
        (TORCH | {"triton": "3.3.1"}, "Replace triton-windows 3.3.1 with triton-windows==3.4.*", ""),
        (TORCH | {"triton": "3.8.0"}, "", ""),  # its trials pass
        (TORCH | {"triton": "3.2.0+git1234", "setuptools": "80"}, "Install setuptools", ""),
        (TORCH | {"triton": "3.3.0+git1234"}, "", ""),
        (TORCH | {"torch": "2.8.0"}, "Install triton-windows==3.4.*", "setup --torch"),
        (TORCH | {"torch": "2.8.0+xpu", "gpu": None}, "", "needs Intel's Triton"),
        (TORCH | {"torch": "2.6.0+cu126", "wants": "3.2.0", "gpu": 120}, "", "No Triton fits both"),
        (TORCH | {"torch": "2.3.1+cu121", "wants": "2.3.1"}, "", "No Triton for Windows fits"),
        (NEXT_TORCH, "Install triton-windows 3.9, or the newest before it", ""),
        (NEXT_TORCH | {"wants": None}, "Install the newest triton-windows that the index has", ""),
        (NEXT_TORCH | {"wants": None, "triton": "3.8.0"}, "", ""),
        (TORCH | {"gpu": 75}, "Install triton-windows==3.4.*", ""),  # nothing needs the older one yet
        ({}, "", "torch is not installed"),
    ],
)
def test_the_plan_has_the_right_steps_and_notes_for_each_pc(pc, machine, step, note):
    pc.has(**machine)
    steps, notes = pc.planned()
    assert [each.startswith(step) for each in steps] == [True] * bool(step)
    assert note in notes
    assert bool(note) == bool(notes)


def test_the_repairs_are_turned_on_before_any_install(pc, monkeypatch):
    monkeypatch.setattr(enabling, "works", lambda: False)
    pc.has(**TORCH)
    assert [step.split()[0] for step in pc.planned()[0]] == ["Turn", "Install"]


def test_a_newer_triton_is_replaced_once_a_trial_fails(pc):
    pc.has(**TORCH, triton="3.8.0")
    pc.fails["compile"] = lambda: installed.triton_release() > (3, 4)
    status, said = pc.set_up("--yes")
    assert "The trial of torch.compile fails" in said
    assert installed.tritons() == {"triton-windows": "3.4.0"}
    assert status == 0


def test_a_newer_triton_is_not_blamed_for_a_torch_that_does_not_import(pc):
    pc.has("2.9.1+cu128", "3.5.1", "3.6.0", gpu=89)
    pc.fails["torch"] = lambda: True
    assert pc.planned()[0] == []


def test_the_older_triton_that_a_turing_gpu_needs_stays(pc):
    pc.has(**TORCH | {"gpu": 75}, triton="3.2.0")
    pc.put("setuptools", "80")
    pc.fails["compile"] = lambda: True
    status, said = pc.set_up("--yes")
    assert "nothing for setup to change" in said
    assert "torch.compile is not available, because" in said
    assert status == 0


@pytest.mark.parametrize(("more", "expected"), [([], "3.8.0"), (["3.9.1", "3.10.0"], "3.9.1")])
def test_a_torch_whose_triton_may_have_no_wheel_gets_the_closest(pc, more, expected):
    pc.has(**NEXT_TORCH, triton="3.6.0")
    pc.index["triton-windows"] = [*pc.index["triton-windows"], *more]
    status, said = pc.set_up("--yes")
    assert status == 0
    assert ("Triton 3.9, which Windows does not have yet. The older 3.8 has passed." in said) is (not more)
    assert installed.tritons() == {"triton-windows": expected}
    assert readiness.now()[:2] == (["Triton", "torch.compile"], [])


@pytest.mark.parametrize(("name", "other"), [("triton", "3.4.0"), ("triton_windows", None)])
def test_a_triton_from_no_index_is_replaced_only_if_its_kernel_fails_and_a_copy_stays(pc, name, other):
    pc.has(**TORCH, triton=other)
    installs.fake(pc.site, name, "3.3.0+mine", files={"triton/__init__.py": "mine", "triton/runtime/jit.py": ""})
    pc.fails["compile"] = lambda: True
    assert pc.planned()[0] == []
    pc.fails = {"triton": lambda: (pc.site / "triton/__init__.py").read_text() == "mine"}
    status, said = pc.set_up("--yes")
    assert status == 0
    assert installed.tritons() == {"triton-windows": "3.4.0"}
    (copy,) = pc.site.glob("__moved_aside_1/*/triton/__init__.py")
    assert copy.read_text() == "mine"
    assert str(copy.parents[1]) in said


def test_the_users_own_triton_comes_back_if_another_fails_too(pc):
    pc.has(**TORCH, triton="3.4.0+mine")
    before, pc.fails["triton"] = pc.contents(), lambda: True
    pc.set_up("--yes")
    assert pc.contents() == before


def test_intels_triton_is_never_replaced(pc):
    pc.has(**TORCH, triton="3.4.0", triton_xpu="3.4.0")
    pc.fails["triton"] = lambda: True
    steps, notes = pc.planned()
    assert steps == []
    assert "Intel's or AMD's" in notes


def test_the_plan_names_what_a_package_will_no_longer_get(pc):
    pc.has(**TORCH, triton="3.3.1")
    installs.fake(pc.site, "old-node", "1", "triton-windows<3.4")
    installs.fake(pc.site, "easy-node", "1", "triton-windows>=3", "triton-windows<3.4; extra == 'old'")
    (step,), _ = pc.planned()
    assert "old-node requires triton-windows<3.4, which it will no longer get." in step
    assert "easy-node" not in step


def test_a_damaged_triton_gets_its_own_version(pc):
    pc.has(**TORCH, triton="3.4.0")
    installs.remove(lost := pc.site / "triton/backends/nvidia/bin/ptxas.exe")
    assert "with triton-windows==3.4.0." in pc.set_up("--yes")[1]
    assert lost.exists()


def test_off_windows_it_installs_nothing(pc, monkeypatch):
    pc.has(**TORCH)
    monkeypatch.setattr(settings, "WINDOWS", False)
    assert pc.planned(sage=True) == ([], "setup does not install SageAttention. setup installs it only on Windows.")


def test_a_uv_project_is_told_its_lines(pc, monkeypatch, tmp_path):
    pc.has(**TORCH)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    for name in ("uv.lock", "pyproject.toml"):
        (tmp_path / name).touch()
    with pytest.raises(CannotChange, match="uv project"):
        pc.planned(alias=True)
    assert "triton-windows==3.4.*; sys_platform == 'win32'" in pc.planned()[1]


def test_a_throw_away_environment_is_refused(pc, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "uv/cache/archive-v0/Xy12"))
    with pytest.raises(CannotChange, match="for triton-winfix alone"):
        pc.planned()


def test_a_torch_a_cuda_and_a_gpu_newer_than_any_we_know(pc):
    pc.has("3.1.0+cu142", "4.2.0", gpu=150, cuda=(14, 2))
    pc.index["triton-windows"] = ["3.8.0", "4.2.0", "4.3.0"]
    status, said = pc.set_up("--yes", "--sage")
    assert status == 0
    assert installed.tritons() == {"triton-windows": "4.2.0"}
    assert installed.version("sageattention") == "1.0.6"
    assert "We know of no wheel of SageAttention 2 for torch 3.1.0+cu142." in said
    assert "torch==" not in said
    assert said.count("No problem found.") == 1
