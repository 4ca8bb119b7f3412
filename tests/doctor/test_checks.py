import os
import subprocess
import types

import pytest

from triton_winfix import doctor
from triton_winfix.doctor import activation, caches, gpu, imports, machine, record, redact, toolchain


def test_a_check_that_crashes_becomes_a_finding():
    (check,) = doctor.examine(machine.Machine(), lambda _: None, {"broken": lambda _: [1 / 0]})
    assert (check.id, check.status, "ZeroDivisionError" in check.evidence[0]) == ("broken.crashed", "warn", True)


@pytest.mark.slow
def test_a_probe_that_hangs_is_ended_and_the_step_that_hung_is_blamed(tmp_path, monkeypatch):
    source = "import time\n__version__ = version = '2'\nclass cuda: is_available = lambda: time.sleep(600)"
    (tmp_path / "torch.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(machine, "TIME_LIMIT", 8)
    probe = machine.Machine().probe("torch")
    assert (list(probe.facts), probe.errors["launch"].startswith("It did not finish")) == (["import"], True)


@pytest.mark.parametrize(
    "error",
    ["ImportError: cannot import name 'TypeIs' from 'old' (old.py)", "ModuleNotFoundError: No module named 'old.part'"],
)
def test_a_bad_dependency_is_blamed_on_no_dll_and_needs_no_reinstall(monkeypatch, error):
    monkeypatch.setattr(imports.packages, "fault_in", lambda *_: pytest.fail("no DLL is involved"))
    check = imports._failure("triton", error)
    assert ("old, which it needs" in check.summary, "--no-deps" in check.remedy) == (True, False)


def test_a_second_card_or_a_hidden_one_is_no_failure(monkeypatch):
    def statuses(*capabilities):
        cards = [{"name": "card", "capability": each} for each in capabilities]
        known, driver = machine.Machine("cuda"), {"status": 0, "cuda": [13, 0], "cards": cards}
        known._probes = {"driver": machine.Probe({"driver": driver}), "triton": machine.Probe()}
        return [check.status for check in gpu.check(known)]

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert (statuses(89, 61), statuses(61, 89), statuses()) == (["ok", "ok", "warn"], ["ok", "fail"], ["fail"])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert statuses() == ["warn"]


def test_the_switch_counts_as_enabled(monkeypatch):
    monkeypatch.setenv("TRITON_WINFIX_PORTABLE", "1")
    checks = [record.repaired("some", "A fault.", [])]
    assert activation.with_advice(checks)[-1].id == "activation"
    monkeypatch.setenv("TRITON_WINFIX", "1")
    assert activation.with_advice(checks) == checks


@pytest.mark.windows
def test_a_variable_is_unset_where_it_is_set():
    name = f"WINFIX_TEST_{os.getpid()}"
    assert toolchain._unset(name) == f"set {name}="
    subprocess.run(["reg", "add", r"HKCU\Environment", "/v", name, "/d", "x", "/f"], check=True, capture_output=True)
    subprocess.run(toolchain._unset(name).splitlines()[1], check=True, capture_output=True)
    assert toolchain._unset(name) == f"set {name}="


def test_a_redacted_path_is_the_same_path_to_the_shell(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "johns"))
    for variable in ("USER", "USERNAME", "LOGNAME"):
        monkeypatch.setenv(variable, "Smith")
    path = str(tmp_path / "other" / "johns" / "Smith")
    assert "johns" not in (redacted := redact.redact(path)) and "Smith" not in redacted
    assert subprocess.check_output(f"echo {redacted}", shell=True, text=True).strip() == path


@pytest.mark.parametrize(
    ("sm", "triton", "status", "text"),
    [
        (61, (3, 2), "fail", "too old"),
        (75, (3, 8), "fail", "3.2 or older"),
        (75, (3, 2), "warn", "bfloat16"),
        (120, (3, 2), "fail", "3.3 or newer"),
        (86, (3, 8), "ok", "sm_86"),
    ],
)
def test_the_card_against_the_triton_version(sm, triton, status, text):
    check = gpu.capability("card", sm, triton)
    assert (check.status, text in check.summary) == (status, True)


@pytest.mark.parametrize(("driver", "status"), [([11, 8], "fail"), ([12, 0], "ok")])
def test_the_driver_against_the_cuda_version(driver, status):
    known = machine.Machine()
    known._probes = {
        "driver": machine.Probe({"driver": {"cuda": driver, "cards": [{"name": "card", "capability": 86}]}}),
        "triton": machine.Probe({"compile": {"ptxas": ["ptxas", "12.8"]}}),
    }
    assert next(gpu.check(known)).status == status


def test_a_cache_that_is_unwritable_synced_or_short_of_space(tmp_path, monkeypatch):
    def warnings(root):
        monkeypatch.setenv("TRITON_CACHE_DIR", str(root))
        monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
        return {check.id for check in caches.check(None) if check.status == "warn"} - {"cache.path-length"}

    (tmp_path / "file").touch()
    assert warnings(tmp_path / "new") == set()
    assert warnings(tmp_path / "file" / "cache") == {"cache.writable"}
    assert warnings(tmp_path / "OneDrive - Work" / "cache") == {"cache.location"}
    monkeypatch.setattr(caches.shutil, "disk_usage", lambda _: types.SimpleNamespace(free=10**6))
    assert warnings(tmp_path) == {"cache.space"}
