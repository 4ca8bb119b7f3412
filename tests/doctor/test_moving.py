"""What `doctor --fix` moves aside, on a fixture of a machine. test_reports.py has it on real wheels."""

import io
import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace

import pytest

from lab import installs, libraries, stacks
from lab.environment import problem
from triton_winfix import cli
from triton_winfix.diagnosis import dlls, fixes, installed, windows_settings
from triton_winfix.diagnosis.checks import libraries as library_causes
from triton_winfix.diagnosis.checks import probing
from triton_winfix.diagnosis.checks.environment import unset
from triton_winfix.diagnosis.checks.pc import Pc
from triton_winfix.diagnosis.finding import Aside, Finding, Fix
from triton_winfix.doctor import moving

ASIDE = "__moved_aside_1"


@pytest.fixture
def fix(monkeypatch, capsys):
    """Runs `doctor --fix` on a machine that has these findings, and returns its dialogue."""

    def run(*findings, status="fail", options=(), typed="y\n" * 9):
        monkeypatch.setattr(cli.doctor, "examine", lambda *_: [replace(each, status=status) for each in findings])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        arguments = cli.parse(["doctor", "--fix", *options])
        arguments.run(arguments)
        return capsys.readouterr().err

    return run


@pytest.fixture
def stray(environment):
    environment.has(triton="3.3.1")
    installs.replace(environment.site / "triton/backends/intel/compiler.py", "first")
    return environment.site / "triton/backends/intel"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_stray_is_moved_and_never_over_an_earlier_one(stray, fix):
    assert os.path.join(ASIDE, "intel") in fix(problem("packages.litter"))
    assert problem("packages.litter") is None
    installs.replace(stray / "compiler.py", "second")
    fix(problem("packages.litter"), options=["--yes"])
    assert [path.read_text() for path in sorted(stray.parent.glob("__*/intel/compiler.py"))] == ["first", "second"]


@pytest.mark.parametrize(
    ("causes", "unrelated"), [([], True), (["old"], False), (["old"], True), (["old", "older"], False)]
)
@pytest.mark.parametrize("others", [[], ["mine", "mine_too"]])
def test_what_is_not_the_cause_is_put_back(environment, monkeypatch, capsys, causes, unrelated, others):
    def probe():
        errors = [f"{path.stem} fails" for path in paths if path.exists() and path.stem in causes]
        errors += [f"Something else fails in {tempfile.mkdtemp(dir=environment.site)}"] * unrelated
        return probing.Probe(failures={"run": probing.Failure(errors[0], [])} if errors else {})

    def examine(examined, _):
        finding = Finding("They are strays.", Fix.by_moving(Aside(paths=tuple(map(str, paths)))))
        return [finding] * bool(examined.probe("compile").failures)

    environment.has(torch="2.8.0")
    paths = [environment.site / "backends" / f"{name}.py" for name in sorted(causes + others or ["mine"])]
    for path in paths:
        installs.replace(path, "")
    monkeypatch.setattr(probing, "run", lambda names, *_: {names[0]: probe()})
    monkeypatch.setattr(cli.doctor, "examine", examine)
    arguments = cli.parse(["doctor", "--fix", "--yes"])
    arguments.run(arguments)
    assert [path.stem for path in paths if not path.exists()] == causes
    assert capsys.readouterr().err.count("since it is not the cause") == len(paths) - len(causes)
    assert (environment.site / "backends" / ASIDE).exists() is bool(causes)


@pytest.mark.parametrize("how", [{"typed": "\n"}, {"status": "warn", "options": ["--yes"]}], ids=["no", "harmless"])
def test_a_stray_stays_without_consent(stray, fix, how):
    fix(problem("packages.litter"), **how)
    assert stray.is_dir()


def test_the_option_yes_moves_no_package_aside(environment, fix):
    environment.has(triton="3.3.1", triton_xpu="3.3.1")
    assert "--yes leaves it" in fix(problem("packages.triton"), options=["--yes"])
    assert len(installed.tritons()) == 2


def test_two_tritons_are_moved_aside_together_and_the_install_command_is_printed_last(environment, fix):
    environment.has(triton="3.3.1", triton_xpu="3.3.1")
    installs.replace(environment.site / "triton/my notes.txt", "mine")
    before = {name: data for name, data in contents(environment.site).items() if name.startswith("triton")}
    said = fix(problem("packages.triton"), problem("packages.triton"))
    assert contents(environment.site / ASIDE) == before
    assert said.count("Change:") == 1
    assert said.splitlines()[-1].endswith("pip install --upgrade triton-windows")


def test_the_files_of_another_package_stay(environment, fix):
    environment.has(triton="3.3.1", triton_xpu="3.3.1")
    installs.fake(environment.site, "plug-in", "1", files={"triton/backends/plug/compiler.py": ""})
    fix(problem("packages.triton"))
    assert (environment.site / "triton/backends/plug/compiler.py").exists()
    assert (environment.site / "triton/backends" / ASIDE / "nvidia").is_dir()


def test_a_record_leads_nowhere_outside_its_folder(environment, fix, tmp_path):
    environment.has(triton="3.3.1")
    installs.fake(environment.site, "triton-xpu", "3.3.1", files={"../mine/a": "", str(tmp_path / "mine/b"): ""})
    fix(problem("packages.triton"))
    assert sorted(os.listdir(tmp_path / "mine")) == ["a", "b"]
    assert installed.tritons() == {}


def test_a_package_without_a_record_stays_with_the_others(environment, fix):
    environment.has(triton="3.3.1", triton_xpu="3.3.1")
    (environment.site / "triton_xpu-3.3.1.dist-info/RECORD").unlink()
    assert "triton-xpu has no RECORD" in fix(problem("packages.triton"))
    assert len(installed.tritons()) == 2


def test_if_one_folder_cannot_be_moved_none_is(environment, fix, monkeypatch):
    def rename(old, new):
        if old.endswith("triton_xpu-3.3.1.dist-info"):
            raise OSError("refused")
        real(old, new)

    environment.has(triton="3.3.1", triton_xpu="3.3.1")
    before, real = contents(environment.site), os.rename
    monkeypatch.setattr(moving.os, "rename", rename)
    assert "It failed: refused" in fix(problem("packages.triton"))
    assert contents(environment.site) == before


def test_condas_torch_goes_with_condas_record_of_it(environment, fix, tmp_path):
    installs.fake_torch(environment.site, "2.5.1", installer="conda")
    environment.has(gpu=86)
    for name in ("pytorch-2.5.1-cpu_0.json", "pytorch-lightning-2.5.1-py_0.json"):
        installs.replace(tmp_path / "conda-meta" / name, "{}")
    fix(Finding("It has no CUDA.", fixes.torch_for_gpu()))
    assert installed.torch() is None
    assert os.listdir(tmp_path / "conda-meta" / ASIDE) == ["pytorch-2.5.1-cpu_0.json"]


def test_a_probes_finding_still_says_what_to_move(environment):
    environment.has(triton="3.3.1", triton_xpu="3.3.1")
    finding = problem("packages.triton")
    assert Finding.from_data(asdict(finding)) == finding


@pytest.mark.windows
@pytest.mark.parametrize(("system", "is_moved"), [(None, False), ((14, 29), False), ((14, 42), True)])
def test_a_runtime_is_moved_only_if_windows_has_a_good_one(tmp_path, monkeypatch, system, is_moved):
    runtime = (stacks.folder("3.8") / "msvcp140.dll").read_bytes()
    installs.replace(old := tmp_path / "msvcp140.dll", libraries.with_version(runtime, 14, 29))
    monkeypatch.setattr(dlls.search, "system_folder", lambda: str(tmp_path / "system"))
    if system:
        installs.replace(tmp_path / "system/msvcp140.dll", libraries.with_version(runtime, *system))
    fix = library_causes.finding(Pc(), dlls.Fault(dlls.Kind.OLD_RUNTIME, "", str(old), "importer.dll")).how_to_fix
    assert bool(fix.aside) == is_moved
    assert ("winget" in fix.commands[0].words) != is_moved


def test_a_runtime_that_a_package_lists_is_not_moved(environment):
    installs.fake(environment.site, "some", "1", files={"some/msvcp140.dll": ""})
    fault = dlls.Fault(dlls.Kind.OLD_RUNTIME, "", str(environment.site / "some/msvcp140.dll"), "importer.dll")
    fix = library_causes._fix(fault)
    assert fix.aside is None
    assert "belongs to the package some" in fix.advice


@pytest.fixture
def stored_variable(monkeypatch):
    """Sets CC for good in a registry key of this test, and returns the key."""
    key = rf"HKCU\Software\winfix-test-{os.getpid()}"
    monkeypatch.setattr(windows_settings, "_ENVIRONMENTS", (key,))
    subprocess.run(["reg", "add", key, "/v", "CC", "/t", "REG_EXPAND_SZ", "/d", r"%OS%\cc", "/f"], check=True)
    monkeypatch.setenv("CC", rf"{os.environ['OS']}\cc")
    yield key
    subprocess.run(["reg", "delete", key, "/f"], check=True)


@pytest.mark.windows
def test_a_stored_variable_keeps_its_value_under_another_name(stored_variable, fix):
    said = fix(Finding("CC is wrong.", unset("CC")))
    assert "Renamed the variable CC to MOVED_ASIDE_1_CC" in said
    assert "    set CC=\n" in said
    assert windows_settings._value(stored_variable, "MOVED_ASIDE_1_CC") == r"%OS%\cc"
    assert windows_settings._value(stored_variable, "CC") is None


@pytest.mark.windows
def test_a_stored_variable_with_another_value_is_not_the_fault(stored_variable, monkeypatch):
    monkeypatch.setenv("CC", "typed in this window")
    assert unset("CC").aside is None
