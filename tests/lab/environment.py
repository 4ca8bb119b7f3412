"""The fixture `environment`, for tests of the diagnosis that run in this process."""

import importlib
import sys
from dataclasses import replace

import pytest

from triton_winfix import settings
from triton_winfix.diagnosis import also, driver, log  # noqa: F401  # with the real packages on the path
from triton_winfix.diagnosis.checks.pc import Pc
from triton_winfix.diagnosis.explaining import Diagnosis
from triton_winfix.hooking import Status

from . import installs


def diagnosis(text, is_live=False):
    return Diagnosis([replace(each, is_live=is_live) for each in log.errors_in(text)], tries_patches=not is_live)


def known(text, is_live=False):
    """Return what the table's rows find in a log."""
    found = diagnosis(text, is_live)
    found.other_python = None  # whatever its paths are, it is this Python's
    return list(found.known)


def problem(*ids, error=None):
    return Pc().problem(*ids, error=error)


class Environment:
    """A fixture of a Windows machine: packages that have only their records, and a GPU."""

    def __init__(self, site, monkeypatch):
        self.site, self._monkeypatch = site, monkeypatch

    def has(self, torch=None, wants=None, triton=None, gpu=None, cuda=(13, 0), **others):
        if torch:
            installs.fake_torch(self.site, torch, wants)
        if triton:
            others["triton_windows"] = triton
        for name, version in others.items():
            files = ("__init__.py", "runtime/jit.py", "backends/nvidia/bin/ptxas.exe") if "triton" in name else ()
            installs.fake(self.site, name.replace("_", "-"), version, files={f"triton/{each}": "" for each in files})
        if gpu:
            self._monkeypatch.setattr(driver, "_answers", [driver.Driver(0, cuda, [driver.Gpu("GeForce", gpu)])])


@pytest.fixture
def environment(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    installs.replace(site / "pip" / "__init__.py", "")
    for dependency in (
        "filelock",
        "portalocker",
        "wrapt",
        "charset_normalizer",
        *["pefile"] * (sys.platform == "win32"),
    ):
        importlib.import_module(dependency)  # while its folder is on the path
    monkeypatch.setattr(sys, "path", [str(site), *(each for each in sys.path if "site-packages" not in each)])
    monkeypatch.setattr(sys, "path_importer_cache", {})
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    for name in ("triton", "torch", "pip", "setuptools"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setattr(settings, "WINDOWS", True)
    monkeypatch.setattr("triton_winfix.fs.paths.settings", type("Host", (), {"WINDOWS": sys.platform == "win32"}))
    monkeypatch.setattr(
        "triton_winfix.toolchain.programs.settings", type("Host", (), {"WINDOWS": sys.platform == "win32"})
    )
    monkeypatch.setattr(driver, "_answers", [driver.NONE])
    monkeypatch.setattr(Pc, "patch_when_on", lambda _, name: Status(name, "applied", ""))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.delenv("UV", raising=False)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    return Environment(site, monkeypatch)
