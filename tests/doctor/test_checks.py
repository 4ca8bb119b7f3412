import types

import pytest

from triton_winfix import doctor
from triton_winfix.diagnosis import checks, driver, installed, windows_settings
from triton_winfix.diagnosis.checks import caches, catalogue, probing
from triton_winfix.diagnosis.checks.pc import Pc
from triton_winfix.diagnosis.checks.probing import Probe
from triton_winfix.diagnosis.finding import Finding, warning


def found(prefix, pc=None):
    pc = pc or Pc(runs_probes=True)
    return [each for check in checks.in_order() if check.id.startswith(prefix) for each in pc.findings(check.id)]


@pytest.fixture
def check(monkeypatch):
    """The decorator, for a check that goes again after the test."""
    monkeypatch.setitem(catalogue.CHECKS, "new", None)
    return catalogue.check("new")


def test_a_new_check_needs_only_its_decorator_and_runs_once(check):
    calls = []

    @check
    def new(pc):
        calls.append(pc)
        return warning("Something is amiss.")

    pc = Pc()
    assert (
        doctor.examine(pc, ["new"], print)
        == [pc.problem("new")]
        == [Finding("Something is amiss.", status="warn", id="new")]
    )
    assert calls == [pc]


def test_a_check_that_crashes_becomes_a_finding(check):
    check(lambda pc: 1 / 0)
    (crash,) = doctor.examine(Pc(), ["new"], print)
    assert (crash.id, crash.status) == ("new.crashed", "warn")
    assert "ZeroDivisionError" in crash.evidence[0]


@pytest.mark.slow
def test_a_probe_that_hangs_is_ended_and_the_step_that_hung_is_blamed(tmp_path, monkeypatch):
    source = "import time\n__version__ = version = '2'\nclass cuda: is_available = lambda: time.sleep(600)"
    (tmp_path / "torch.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(probing, "TIME_LIMIT", 8)
    probe = probing.run(["torch"], None)["torch"]
    assert list(probe.facts) == ["import"]
    assert probe.failures["launch"].has_hung


@pytest.mark.parametrize(("sees_a_gpu", "imports"), [("False", 1), ("1 / 0", 2)], ids=["passes", "fails"])
def test_the_probes_share_one_import_of_torch_until_one_fails(tmp_path, monkeypatch, sees_a_gpu, imports):
    source = f"__version__ = version = '2'\nclass cuda: is_available = lambda: {sees_a_gpu}\n"
    (tmp_path / "torch.py").write_text(f"{source}print('imported', file=open(__file__ + '.log', 'a'), flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    pc = Pc(runs_probes=True)
    for name in ("torch", "compile") * 2:
        assert "import" in pc.probe(name).facts
    assert (tmp_path / "torch.py.log").read_text().split() == ["imported"] * imports


@pytest.fixture
def with_gpus(monkeypatch):
    def make(*capabilities, cuda=(13, 0), **probes):
        answer = driver.Driver(0, cuda, [driver.Gpu("gpu", each) for each in capabilities])
        monkeypatch.setattr(driver, "_answers", [answer])
        pc = Pc(runs_probes=True, backend="cuda")
        pc.probes = {"triton": Probe(), **probes}
        return pc

    return make


def test_a_patch_that_stands_down_never_sends_the_user_to_an_index(with_gpus):
    facts = {"import": {"version": "4.0", "failed_patches": {"ptxas": "gone"}}}
    assert with_gpus(triton=Probe(facts)).problem("patches").how_to_fix.commands == ()


@pytest.mark.windows
@pytest.mark.parametrize(("state", "status"), [(None, "ok"), (0, "ok"), (1, "warn"), (2, "ok")])
def test_fixture_smart_app_control(monkeypatch, state, status):
    monkeypatch.setattr(windows_settings, "_value", lambda path, name: state)
    assert [each.status for each in found("security")] == [status]


def test_a_second_gpu_or_a_hidden_one_is_no_failure(monkeypatch, with_gpus):
    def statuses(*capabilities):
        return [each.status for each in found("gpu.", with_gpus(*capabilities))]

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert statuses(89, 61) == ["ok", "ok", "warn"]
    assert statuses(61, 89) == ["ok", "fail"]
    assert statuses() == ["fail"]
    assert found("gpu.", with_gpus(89, 61))[-1].id == "gpu.other-cards"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert statuses() == ["warn"]


def test_fixture_zluda_gets_no_check_of_nvidias(monkeypatch):
    monkeypatch.setattr(driver, "_answers", [driver.Driver(0, (12, 0), [driver.Gpu("AMD Radeon [ZLUDA]", 61)])])
    assert found("gpu.", Pc()) == []


def test_the_switch_counts_as_enabled(monkeypatch, with_gpus):
    monkeypatch.setenv("TRITON_WINFIX_PORTABLE", "1")
    facts = {"compile": {"ptxas": ["ptxas", "12.8"], "warnings": ["It fails."]}}
    assert with_gpus(triton=Probe(facts)).findings("activation")[0].status == "warn"
    monkeypatch.setenv("TRITON_WINFIX", "1")
    assert with_gpus(triton=Probe(facts)).findings("activation")[0].status == "ok"


@pytest.mark.parametrize(
    ("sm", "triton", "status", "text"),
    [
        (61, "3.2", "fail", "too old"),
        (75, "3.8", "ok", "3.2 or older"),
        (75, "3.2", "ok", "bfloat16"),
        (120, "3.2", "fail", "3.3 or newer"),
        (86, "3.8", "ok", "sm_86"),
    ],
)
def test_the_gpu_against_the_triton_version(monkeypatch, with_gpus, sm, triton, status, text):
    monkeypatch.setattr(installed, "tritons", lambda: {"triton-windows": triton})
    (capability,) = with_gpus(sm).findings("gpu.capability")
    assert capability.status == status
    assert text in capability.cause


@pytest.mark.parametrize(("cuda", "status"), [((11, 8), "fail"), ((12, 0), "ok")])
def test_the_driver_against_the_cuda_version(with_gpus, cuda, status):
    pc = with_gpus(86, cuda=cuda, triton=Probe({"compile": {"ptxas": ["ptxas", "12.8"]}}))
    assert pc.findings("gpu.driver")[0].status == status


def test_a_cache_that_is_unwritable_synced_or_short_of_space(tmp_path, monkeypatch):
    def warnings(root):
        monkeypatch.setenv("TRITON_CACHE_DIR", str(root))
        monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
        return {each.id for each in found("cache.") if each.status == "warn"} - {"cache.path-length"}

    (tmp_path / "file").touch()
    assert warnings(tmp_path / "new") == set()
    assert warnings(tmp_path / "file" / "cache") == {"cache.writable"}
    assert warnings(tmp_path / "OneDrive - Work" / "cache") == {"cache.location"}
    monkeypatch.setattr(caches.shutil, "disk_usage", lambda _: types.SimpleNamespace(free=10**6))
    assert warnings(tmp_path) == {"cache.space"}


@pytest.mark.windows
def test_quotes_round_the_caches_path_are_a_fault_that_is_repaired(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", f'"{tmp_path}"')
    (setting,) = found("cache.setting")
    assert setting.is_repaired
    assert setting.evidence[-1] == f"Cache in use: {tmp_path}"


def test_a_setting_that_triton_ignores_is_named(tmp_path, monkeypatch, with_gpus):
    monkeypatch.setenv("CUDA_PATH", str(tmp_path / "removed"))
    (ignored,) = with_gpus(triton=Probe({"compile": {"ptxas": ["ptxas", "12.8"]}})).findings("toolchain.settings")
    assert f"CUDA_PATH is {tmp_path / 'removed'}, which is not a folder." in ignored.evidence


def test_turning_off_only_the_speed_ups_is_no_problem(monkeypatch):
    monkeypatch.setenv("TRITON_WINFIX_DISABLE", "speed")
    assert found("settings") == []
