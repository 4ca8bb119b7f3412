import ctypes
import inspect
import json
import os
import shutil
import sys
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

from lab import installs, stacks
from lab.environment import environment  # noqa: F401
from lab.machine import Machine, build_stand_in
from lab.pc import pc  # noqa: F401
from lab.shells import shell  # noqa: F401
from triton_winfix.diagnosis import compatibility

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def _under_wine():
    return stacks.WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


def pytest_configure():
    """Where a DLL is cut or a program crashes, Windows would wait at a dialog. Child processes inherit this mode."""
    if stacks.WINDOWS:
        fail_critical_errors, no_crash_box, no_open_file_box = 0x1, 0x2, 0x8000
        ctypes.WinDLL("kernel32").SetErrorMode(fail_critical_errors | no_crash_box | no_open_file_box)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(config, items):
    """Tests for another kind of machine are deselected, so that a skip always means something is amiss."""
    for item in items:
        if "driver" not in item.fixturenames and not item.get_closest_marker("slow"):
            item.add_marker("quick")
        if "embedded" in item.fixturenames or "machine.use(" in inspect.getsource(item.function):
            item.add_marker("brings_its_python")
    here = {
        "windows": stacks.WINDOWS,
        "linux": sys.platform == "linux",
        "native": stacks.WINDOWS and not _under_wine(),
        "gpu": bool(shutil.which("nvidia-smi")) and "gpu" in config.option.markexpr,
    }
    elsewhere = [item for item in items if not all(here.get(mark.name, True) for mark in item.iter_markers())]
    if stacks.WINDOWS and not os.environ.get(stacks.EVERYTHING):
        elsewhere += _slow([item for item in items if item not in elsewhere])
    config.hook.pytest_deselected(items=elsewhere)
    items[:] = [item for item in items if item not in elsewhere]


def _slow(items):
    """The cases that wait for --all. A test keeps one, unless it says `keep=0` or CI runs it on Linux."""
    seen = Counter()
    for item in items:
        seen[item.function] += 1
        runs_on_linux = _under_wine() and not item.get_closest_marker("windows")
        mark = item.get_closest_marker("slow")
        if mark and seen[item.function] > mark.kwargs.get("keep", 0 if runs_on_linux else 1):
            yield item


@pytest.fixture(autouse=True)
def private_folder(tmp_path, monkeypatch):
    """No test touches the real user's counters, or depends on their settings."""
    for variable in ("LOCALAPPDATA", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "local"))
    for variable in [name for name in os.environ if name.startswith("TRITON") or name in ("CC", "CXX")]:
        monkeypatch.delenv(variable)
    return tmp_path / "local" / "triton_winfix"


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    return build_stand_in(tmp_path_factory.mktemp("driver"))


@pytest.fixture(scope="session")
def ready_memos(tmp_path_factory, driver):
    machine = Machine(tmp_path_factory.mktemp("m"), driver)
    machine.shim().launched()
    return machine.memos


@pytest.fixture
def new_machine(tmp_path_factory, driver):
    """One on which the shim has never run."""
    return Machine(tmp_path_factory.mktemp("m"), driver)


@pytest.fixture
def machine(new_machine, ready_memos):
    """It has its memos, which each test would otherwise wait for."""
    new_machine.memos.parent.mkdir(parents=True, mode=0o700)
    shutil.copytree(ready_memos, new_machine.memos)
    return new_machine


@pytest.fixture
def python(request, monkeypatch):
    """Makes the table of releases answer for the Python whose version is the parameter."""
    monkeypatch.setattr(compatibility, "sys", type("Python", (), {"version_info": request.param}))


@pytest.fixture
def embedded(machine):
    """Gives `machine` an embedded Python, made from the named stack, and returns its folder."""

    def install(stack="3.8", name="python_embeded", **options):
        folder = installs.embedded(stack, machine.folder / name, **options)
        machine.python = [str(folder / "python.exe"), "-s"]
        return folder

    return install


@pytest.fixture(scope="session")
def stock_cache(tmp_path_factory, driver):
    """A cache that stock Triton has filled with the masked add kernel and its helper."""
    machine = Machine(tmp_path_factory.mktemp("m"), driver)
    machine.stock().launched()
    return machine.cache


@pytest.fixture
def warm_machine(machine, stock_cache):
    shutil.copytree(stock_cache, machine.cache)
    group = machine.cached("__grp__add.json")
    old, new = (json.dumps(str(folder))[1:-1] for folder in (stock_cache, machine.cache))
    group.write_text(group.read_text().replace(old, new))
    return machine
