import types

import pytest

from triton_winfix import doctor
from triton_winfix.doctor import caches, gpu, machine


def test_a_check_that_crashes_becomes_a_finding():
    (check,) = doctor.examine(machine.Machine(), lambda _: None, {"broken": lambda _: [1 / 0]})
    assert (check.id, check.status, "ZeroDivisionError" in check.evidence[0]) == ("broken.crashed", "warn", True)


def test_a_probe_that_hangs_is_ended(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("import time\ntime.sleep(600)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(machine, "TIME_LIMIT", 2)
    assert "did not finish" in machine.Machine().probe("torch").errors["import"]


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
