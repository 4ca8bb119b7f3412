"""Which SageAttention setup installs, on a fixture of a Windows machine. test_comfyui.py has it with the real pip."""

import io
import logging
import sys

import pytest

from lab import installs
from triton_winfix.diagnosis import compatibility, installed, readiness, sage
from triton_winfix.diagnosis.installed import Torch
from triton_winfix.hosts import comfyui

TORCH = {"torch": "2.8.0+cu128", "wants": "3.4.0", "triton": "3.4.0", "gpu": 89}
FITTING, OLD = "2.2.0+cu128torch2.8.0.post3", "2.2.0+cu128torch2.7.1.post3"


@pytest.mark.parametrize(
    ("torch", "cuda", "file"),
    [
        ("2.5.0", "12.1", "post3/sageattention-2.2.0%2Bcu124torch2.5.1.post3-cp39-abi3-win_amd64.whl"),
        ("2.8.0", "12.9", "post3/sageattention-2.2.0%2Bcu128torch2.8.0.post3-cp39-abi3-win_amd64.whl"),
        ("2.9.0", "13.0", "post3/sageattention-2.2.0%2Bcu130torch2.9.0.post3-cp39-abi3-win_amd64.whl"),
        ("2.9.1", "13.0", "post6/sageattention-2.2.0%2Bcu130torch2.9.1.post6-cp310-abi3-win_amd64.whl"),
        ("2.30.0", "12.6", "post6/sageattention-2.2.0%2Bcu128torch2.10.0andhigher.post6-cp310-abi3-win_amd64.whl"),
        ("3.0.0", "13.4", "post6/sageattention-2.2.0%2Bcu130torch2.10.0andhigher.post6-cp310-abi3-win_amd64.whl"),
        ("2.4.1", "12.4", None),
        ("2.7.1", "11.8", None),
        ("2.30.0", "14.0", None),
        ("2.10.0", None, None),
    ],
)
def test_each_torch_and_cuda_gets_the_sageattention_wheel_that_is_built_for_it(torch, cuda, file):
    wheel = sage.wheel_for(Torch(torch, cuda))
    assert (wheel and wheel.address) == (file and f"{sage.RELEASES}/download/v2.2.0-windows.{file}")


def test_plain_setup_installs_none_and_the_option_names_its_source(pc):
    pc.has(**TORCH)
    assert pc.planned() == ([], "")
    status, said = pc.set_up("--yes", "--sage")
    assert status == 0
    assert installed.version(sage.NAME) == FITTING
    assert "github.com/woct0rdho/SageAttention" in said
    assert "2.0 times as fast as torch's own attention" in said
    assert pc.planned(sage=True) == ([], "")


@pytest.mark.parametrize(("present", "afterwards"), [(OLD, FITTING), ("1.0.6", "1.0.6"), ("2.1.1", "2.1.1")])
def test_plain_setup_replaces_only_one_that_no_longer_fits(pc, present, afterwards):
    pc.has(**TORCH)
    pc.put(sage.NAME, present)
    assert pc.set_up("--yes")[0] == 0
    assert installed.version(sage.NAME) == afterwards


def test_the_users_own_build_that_no_longer_loads_is_replaced_and_kept(pc):
    pc.has(**TORCH)
    pc.put(sage.NAME, "2.1.1")
    pc.fails["sage"] = lambda: installed.version(sage.NAME) == "2.1.1"
    assert pc.set_up("--yes")[0] == 0
    assert [path.read_text() for path in pc.site.glob("__moved_aside_1/*/sageattention/*.py")] == ["# 2.1.1"]


@pytest.mark.parametrize(
    ("machine", "why"), [({"torch": "2.8.0+cu118"}, "torch 2.8.0+cu118"), ({"gpu": 100}, "sm_100")]
)
def test_where_no_wheel_fits_it_says_why_and_offers_version_1(pc, machine, why):
    pc.has(**TORCH | machine)
    (step,), _ = pc.planned(sage=True)
    assert step.startswith("Install SageAttention 1.0.6, from PyPI")
    assert why in step
    assert sage.RELEASES in step
    assert "KJNodes" in step


@pytest.mark.parametrize(("machine", "why"), [({"gpu": 70}, "cannot run any"), ({"torch": "2.8.0"}, "built for CUDA")])
def test_where_it_cannot_run_nothing_is_installed(pc, machine, why):
    pc.has(**TORCH | machine)
    before = pc.contents()
    status, said = pc.set_up("--yes", "--sage")
    assert status == 1
    assert why in said.splitlines()[-1]
    assert pc.contents() == before


@pytest.mark.parametrize(("answer", "afterwards"), [("y", "1.0.6"), ("", None)])
def test_a_download_that_fails_is_followed_by_a_question(pc, monkeypatch, answer, afterwards):
    pc.has(**TORCH)
    pc.reaches_github = False
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"y\n{answer}\n"))
    assert "could not be downloaded" in pc.set_up("--sage")[1]
    assert installed.version(sage.NAME) == afterwards


def test_one_that_works_is_never_traded_for_version_1(pc):
    pc.has(**TORCH)
    pc.put(sage.NAME, OLD)
    pc.reaches_github, pc.fails = False, {}
    assert pc.set_up("--yes")[0] == 1
    assert installed.version(sage.NAME) == OLD


def test_a_fitting_one_that_fails_is_not_traded_either(pc):
    pc.has(**TORCH)
    pc.put(sage.NAME, FITTING)
    pc.reaches_github, pc.fails["sage"] = False, lambda: installed.version(sage.NAME) == FITTING
    assert pc.set_up("--yes", "--sage")[0] == 1
    assert installed.version(sage.NAME) == FITTING


def test_nothing_is_downloaded_beside_a_triton_that_fails_and_the_node_is_told(pc):
    pc.has(**TORCH)
    pc.fails["triton"] = lambda: True
    assert "it needs a Triton that works" in pc.set_up("--yes", "--sage")[1].splitlines()[-1]
    assert readiness.now().problems == ["Triton did not work when it was last tried."]
    assert not readiness.now().can_setup_help


def test_sageattention_is_installed_even_if_tritons_change_is_undone(pc):
    pc.has(**TORCH | {"triton": "3.3.1"})
    pc.fails["compile"] = lambda: installed.triton_release() == (3, 4)
    assert pc.set_up("--yes", "--sage")[0] == 1
    assert readiness.now()[:2] == (["Triton", "SageAttention", "torch.compile"], [])


def test_a_sageattention_whose_trial_fails_is_removed(pc):
    pc.has(**TORCH)
    before, pc.fails["sage"] = pc.contents(), lambda: True
    assert pc.set_up("--yes", "--sage")[0] == 1
    assert pc.contents() == before


@pytest.fixture
def turing(pc, monkeypatch):
    monkeypatch.setattr(compatibility, "has_triton_for_turing", lambda: True)
    pc.has(**TORCH | {"gpu": 75})
    pc.fails = {
        "sage": lambda: installed.triton_release() > (3, 2),
        "compile": lambda: installed.triton_release() < (3, 4),
    }
    return pc


def test_a_turing_gpu_gets_triton_3_2_for_it_and_is_told_the_cost(turing):
    status, said = turing.set_up("--yes", "--sage")
    assert status == 0
    assert "you will probably lose torch.compile" in said
    assert installed.tritons() == {"triton-windows": "3.2.0"}
    assert installed.version("torch") == "2.8.0+cu128"
    assert readiness.now()[:2] == (["Triton", "SageAttention"], [])
    assert turing.planned(sage=True) == ([], "")


def test_a_turing_gpu_gets_nothing_on_a_python_that_triton_3_2_lacks(turing, monkeypatch):
    monkeypatch.setattr(compatibility, "has_triton_for_turing", lambda: False)
    steps, notes = turing.planned(sage=True)
    assert steps == []
    assert "Python 3.13 or older" in notes


@pytest.mark.parametrize("present", [FITTING, "1.0.6"])
def test_one_that_lacks_only_its_triton_gets_that_and_stays(turing, present):
    turing.put(sage.NAME, present)
    turing.reaches_github = False
    assert turing.set_up("--yes", "--sage")[0] == 0
    assert installed.version(sage.NAME) == present
    assert installed.triton_release() == (3, 2)


def test_a_turing_gpu_does_not_lose_torch_compile_for_nothing(turing):
    turing.put("setuptools", "80")
    before, turing.fails["sage"] = turing.contents(), lambda: True
    assert turing.set_up("--yes", "--sage")[0] == 1
    assert turing.contents() == before


@pytest.mark.parametrize("name", ["sageattention (1).whl", "下载 %2B.zip"])
def test_a_downloaded_wheel_is_taken_under_any_name(pc, tmp_path, name):
    pc.has(**TORCH)
    version = "2.3.0+cu128torch2.8.0.post1"
    path = installs.wheel(tmp_path, sage.NAME, version).rename(tmp_path / name)
    assert pc.set_up("--yes", "--sage", f'"{path}"')[0] == 0
    assert installed.version(sage.NAME) == version


@pytest.mark.parametrize(
    ("name", "version", "tag", "why"),
    [
        (sage.NAME, "2.3.0+cu130torch2.8.0", "py3-none-any", "built for torch 2.8 with CUDA 13"),
        (sage.NAME, "2.3.0+cu128torch2.9.0andhigher", "py3-none-any", "built for torch 2.9 or later"),
        (sage.NAME, "2.1.1", "cp38-cp38-win32", "another system"),
        (sage.NAME, FITTING, "py3-none-any", "another checksum"),
        ("flash_attn", "2.8.0", "py3-none-any", "not SageAttention"),
    ],
)
def test_a_downloaded_wheel_that_does_not_fit_is_refused(pc, tmp_path, name, version, tag, why):
    pc.has(**TORCH)
    status, said = pc.set_up("--yes", "--sage", installs.wheel(tmp_path, name, version, tag))
    assert status == 1
    assert why in said
    assert "The right file is https://" in said
    assert installed.version(sage.NAME) is None


def test_a_file_that_is_missing_or_no_wheel_is_named(pc, tmp_path):
    pc.has(**TORCH)
    assert "cannot be read" in pc.set_up("--sage", path := tmp_path / "page.whl")[1]
    path.write_text("<html>")
    assert f"{path} is not a whole wheel" in pc.set_up("--sage", path)[1]


def test_the_nodes_line_names_its_version_and_a_flash_attn_that_is_broken(pc, caplog):
    pc.has("2.8.0+cu128", "3.4.0", "3.4.0", gpu=89)
    installs.fake(pc.site, "flash_attn", "2.7.4", "torch==2.6.0")
    pc.set_up("--yes", "--sage")
    comfyui.start("install-triton.bat")
    logging.getLogger().handlers.pop()
    (line,) = caplog.messages
    assert "Ready: Triton, SageAttention 2.2.0, torch.compile. flash-attn did not work" in line
    assert line.endswith("-m triton_winfix doctor")


def test_after_a_failed_download_another_setup_can_help(pc):
    pc.has("2.8.0+cu128", "3.4.0", "3.4.0", gpu=89)
    pc.put("sageattention", "2.2.0+cu128torch2.7.1.post3")
    pc.reaches_github, pc.index["sageattention"] = False, []
    pc.set_up("--yes")
    assert readiness.now().problems
    assert readiness.now().can_setup_help
