"""The distribution named `triton`, on a fixture of a Windows machine. test_newcomer.py has it with the real pip."""

import sys
from pathlib import Path

import pytest

from lab import installs
from triton_winfix import cli, enabling, settings
from triton_winfix.diagnosis import installed
from triton_winfix.setup import alias

TORCH = {"torch": "2.8.0+cu128", "wants": "3.4.0", "gpu": 89}


@pytest.fixture
def site(pc):
    return pc.site


def add_alias_of_0_2_0(site, version, generator="triton-winfix"):
    wheel = f"Wheel-Version: 1.0\nGenerator: {generator}\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    installs.fake(site, "triton", version, "triton-windows", files={f"triton-{version}.dist-info/WHEEL": wheel})


def disable():
    arguments = cli.parse(["disable"])
    return arguments.run(arguments)


def test_plain_setup_makes_no_alias(pc):
    pc.has(**TORCH, triton="3.4.0.post21")
    assert pc.planned()[0] == []


def test_it_is_made_last_and_says_what_it_changes(pc):
    pc.has(**TORCH)
    (_, last), _ = pc.planned(alias=True)
    assert "torch 2.13 and later" in last
    assert "pip freeze" in last


def test_it_is_made_after_a_right_result(pc):
    pc.has(**TORCH, triton="3.4.0.post21")
    pc.set_up("--yes", "--alias")
    assert installed.alias_version() == "3.4.0"
    assert pc.planned(alias=True)[0] == []


def test_without_a_gpu_it_is_made_once_the_kernel_has_compiled(pc):
    pc.has(**TORCH | {"gpu": None}, triton="3.4.0.post21")
    assert pc.set_up("--yes", "--alias")[0] == 0
    assert installed.alias_version() == "3.4.0"


@pytest.mark.parametrize(("gpu", "probe"), [(None, "triton"), (89, "triton"), (89, "torch")])
def test_no_alias_is_made_if_a_trial_fails(pc, gpu, probe):
    pc.has(**TORCH | {"gpu": gpu}, triton="3.4.0.post21")
    pc.fails[probe] = lambda: True
    assert "has not passed" in pc.set_up("--yes", "--alias")[1]
    assert installed.version("triton") is None


def test_the_alias_is_removed_if_a_trial_fails_with_it(pc):
    pc.has(**TORCH, triton="3.4.0.post21")
    pc.fails["compile"] = installed.alias_version
    assert "undone" in pc.set_up("--yes", "--alias")[1]
    assert installed.version("triton") is None


def test_it_is_not_made_for_another_makers_triton(pc):
    pc.has("2.8.0+xpu", triton_xpu="3.4.0")
    assert "needs triton-windows" in pc.set_up("--yes", "--alias")[1]


def test_off_windows_there_is_nothing_to_add(pc, monkeypatch):
    monkeypatch.setattr(settings, "WINDOWS", False)
    assert pc.planned(alias=True)[0] == []


@pytest.mark.parametrize("old", ["3.3.1", "3.4.0", "3.8.0"])
def test_plain_setup_keeps_one_at_tritons_version(pc, old):
    pc.has(**TORCH, triton="3.4.0.post21")
    add_alias_of_0_2_0(pc.site, old)
    pc.set_up("--yes")
    assert installed.alias_version() == "3.4.0"


@pytest.mark.parametrize(("is_undone", "version"), [(False, "3.4.0"), (True, "3.3.1")])
def test_it_follows_a_triton_that_setup_replaces_or_puts_back(pc, is_undone, version):
    pc.has(**TORCH, triton="3.3.1")
    add_alias_of_0_2_0(pc.site, "3.3.1")
    pc.fails["compile"] = lambda: is_undone and installed.triton_release() == (3, 4)
    pc.set_up("--yes")
    assert installed.alias_version() == version


def test_plain_setup_removes_one_whose_triton_has_gone(pc):
    add_alias_of_0_2_0(pc.site, "3.8.0")
    pc.set_up("--yes")
    assert installed.version("triton") is None


def test_disable_removes_it_and_nothing_else(environment, site):
    environment.has(**TORCH, triton="3.4.0.post21")
    before = sorted(site.rglob("*"))
    add_alias_of_0_2_0(site, "3.4.0")
    assert disable() == 0
    assert sorted(site.rglob("*")) == before


def test_disable_leaves_one_that_someone_else_made(site):
    add_alias_of_0_2_0(site, "3.4.0", generator="setuptools (80.0)")
    disable()
    assert installed.version("triton") == "3.4.0"


def test_disable_leaves_that_of_another_environment(site, monkeypatch, tmp_path):
    add_alias_of_0_2_0(site, "3.4.0")
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    disable()
    assert installed.version("triton") == "3.4.0"


def test_the_repairs_stay_on_while_it_cannot_be_removed(site, monkeypatch):
    add_alias_of_0_2_0(site, "3.4.0")
    (marker := Path(enabling.marker_path())).touch()

    def refuse(*_):
        raise PermissionError("read-only")

    monkeypatch.setattr(alias.os, "rename", refuse)
    assert disable() == 1
    assert marker.exists()
