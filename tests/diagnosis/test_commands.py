"""The commands that we print, on a fixture of a machine. None may cost the user the torch that drives their GPU."""

import re
import sys
from types import SimpleNamespace

import pytest
from packaging.version import Version

from lab import installs, visual_studio
from lab.environment import problem
from triton_winfix.diagnosis import builds, compatibility, fixes, installer
from triton_winfix.diagnosis.checks.pc import Pc
from triton_winfix.diagnosis.checks.probing import Probe
from triton_winfix.diagnosis.error import Error

INDEX = "--index-url https://download.pytorch.org/whl"
before_3_14 = pytest.mark.parametrize("python", [(3, 12)], indirect=True)


def lines(fix):
    """Without the interpreter."""
    return [" ".join(each.words).removeprefix(f"{sys.executable} ") for each in getattr(fix, "commands", fix)]


@pytest.mark.parametrize(
    ("torch", "by", "ending"),
    [
        ("2.8.0+cu128", "uv", f"torch==2.8.0+cu128 {INDEX}/cu128"),
        ("2.10.0.dev20251001+cu128", "pip", f"{INDEX}/nightly/cu128"),
        ("2.8.0", "pip\n", "--no-deps torch==2.8.0"),
        ("2.5.1", "conda", None),
        ("2.5.1", "", None),
        ("2.9.0+rocmsdk20251116", "pip", None),
        ("2.9.1+rocm7.1", "pip", None),  # AMD's, for Windows
    ],
)
def test_torch_is_reinstalled_from_where_it_came_or_not_at_all(environment, torch, by, ending):
    installs.fake_torch(environment.site, torch, installer=by)
    assert [line.endswith(ending) for line in lines(fixes.reinstall("torch"))] == ([True] if ending else [])


def test_torchvision_and_torchaudio_follow_torch(environment):
    environment.has("2.7.1", gpu=86, cuda=(12, 6), torchvision="0.22.1", torchaudio="2.7.1+cpu")
    pins = "torch==2.7.1+cu126 torchvision torchaudio<2.8,!=2.7.1+cpu"
    assert lines(fixes.torch_for_gpu()) == [f"-m pip install --upgrade --only-binary :all: {pins} {INDEX}/cu126"]


@before_3_14
@pytest.mark.parametrize(
    ("torch", "gpu", "cuda", "expected"),
    [
        ("2.14.1", 89, (12, 8), "torch==2.14.1+cu126"),
        ("2.14.1", 89, (13, 1), "torch==2.14.1+cu130"),
        ("2.14.1", 61, (13, 0), "torch==2.14.1+cu126"),
        ("2.6.0+cu126", 120, (12, 9), "torch==2.7.1+cu128"),
        ("2.14.1", 120, (12, 9), "nvidia.com/drivers"),
        ("2.11.0+cu128", 70, (13, 0), "torch==2.11.0+cu126"),
        ("2.11.0+cu126", 61, (13, 0), "pytorch.org/get-started"),  # the best that we know of is installed
        ("2.14.1", 150, (14, 2), "pytorch.org/get-started"),
        ("2.14.1", 37, (11, 4), "pytorch.org/get-started"),
        ("2.15.0", 89, (13, 0), "torch==2.15.0+cu132"),
        ("2.15.0", 120, (13, 4), "torch==2.15.0+cu134"),
        ("2.15.0+cu132", 61, (13, 0), "torch==2.14.1+cu126"),
        ("2.30.0", 70, (13, 0), "torch==2.14.1+cu126"),
        ("2.16.0", 89, (13, 0), "pytorch.org/get-started"),
    ],
)
def test_the_build_exists_has_the_gpu_and_runs_on_the_driver(environment, python, torch, gpu, cuda, expected):
    environment.has(torch, gpu=gpu, cuda=cuda)
    assert expected in lines(fixes.torch_for_gpu())[0]


@pytest.mark.parametrize(
    ("wants", "requirement", "words"),
    [("3.9.0", "triton-windows<3.10", "If your package index lacks it"), (None, "triton-windows", "does not say")],
)
def test_a_later_torch_stays_and_gets_the_closest_triton(environment, wants, requirement, words):
    environment.has("2.17.0+cu130", wants, gpu=89, torchaudio="2.11.0")
    fix = problem("packages.triton").how_to_fix
    assert words in fix.advice
    assert lines(fix) == [f"-m pip install --upgrade {requirement}"]


@pytest.mark.parametrize("torch", ["2.15.0+cpu", "2.16.0+cu134"])
def test_a_torch_that_names_no_triton_gets_the_one_of_its_release(environment, torch):
    environment.has(torch)
    assert lines(fixes.fitting_triton()) == ["-m pip install --upgrade triton-windows<3.10"]


@pytest.mark.parametrize("wants", ["2.3.1", None])
def test_a_torch_from_before_triton_windows_moves_up(environment, wants):
    environment.has("2.3.1+cu121", wants, gpu=89)
    assert lines(fixes.fitting_triton()) == [
        f"-m pip install torch==2.14.1+cu130 {INDEX}/cu130",
        "-m pip install triton-windows==3.8.*",
    ]


@pytest.mark.parametrize("gpu", [None, 61, 70, 75, 89, 120, 150])
@pytest.mark.parametrize("torch", ["2.3.1+cu121", "2.6.0+cu126", "2.9.0", "2.14.1+cu130", "2.16.0+cu130"])
def test_torch_moves_down_only_for_a_gpu_that_it_has_dropped_and_never_to_a_cpu_build(environment, torch, gpu):
    environment.has(torch, gpu=gpu, torchvision="0.1")
    makers = (fixes.fitting_triton, fixes.triton_for_turing, fixes.triton_for_blackwell, fixes.torch_for_gpu)
    pins = re.findall(r"\btorch==(\S+)", " ".join(line for make in makers for line in lines(make())))
    is_dropped = gpu in (61, 70) and torch.startswith("2.16")
    assert pins or not is_dropped
    for pin in pins:
        assert Version(pin) != Version(torch)
        assert (Version(pin).release < Version(torch).release) == is_dropped
        assert "+cu" in pin


def test_the_triton_for_an_unknown_torch_is_read_from_torchs_metadata(environment):
    environment.has("2.20.0", "4.1.0", "4.1.0.post40")
    assert compatibility.triton_for_torch() == (4, 1)
    assert problem("packages.pair") is None


@before_3_14
@pytest.mark.parametrize("sm", [70, 75])
def test_an_old_gpu_gets_triton_3_2_beside_its_torch_after_an_error(environment, python, sm):
    environment.has("2.11.0+cu128", "3.6.0", "3.6.0", gpu=sm, torchvision="0.26.0")
    fix = problem("gpu.capability", error=Error()).how_to_fix
    assert lines(fix) == ["-m pip install triton-windows==3.2.* setuptools"]
    assert "torch.compile may stop working" in fix.advice


@before_3_14
def test_triton_3_2_costs_torch_2_6_nothing(environment, python):
    environment.has("2.6.0+cu126", "3.2.0", "3.4.0", gpu=75)
    assert fixes.triton_for_turing().advice == ""


@pytest.mark.parametrize("python", [(3, 14)], indirect=True)
def test_python_3_14_has_no_triton_for_turing(environment, python):
    environment.has("2.11.0+cu128", "3.6.0", "3.6.0", gpu=75)
    assert lines(fixes.triton_for_turing()) == []
    assert "Python 3.13 or older" in fixes.triton_for_turing().advice


@pytest.mark.parametrize(
    ("torch", "ending"), [("2.11.0+cu128", "triton-windows==3.6.*"), (None, "--upgrade triton-windows")]
)
def test_a_turing_gpu_that_merely_lacks_triton_gets_the_usual_one(environment, torch, ending):
    environment.has(torch, gpu=75)
    assert lines(problem("packages.triton").how_to_fix) == [f"-m pip install {ending}"]


@pytest.mark.parametrize(("sm", "is_told"), [(70, True), (75, True), (86, False)])
def test_the_way_back_to_torchs_own_triton_says_what_an_old_gpu_loses(environment, sm, is_told):
    environment.has("2.11.0+cu128", "3.6.0", "3.2.0.post21", gpu=sm)
    fix = problem("packages.pair", error=Error()).how_to_fix
    assert lines(fix) == ["-m pip install triton-windows==3.6.*"]
    assert ("3.2 or older" in fix.advice) is is_told


def test_a_repair_keeps_the_triton_that_a_turing_gpu_needs(environment):
    environment.has("2.11.0+cu128", "3.6.0", gpu=75)
    installs.fake(environment.site, "triton", "3.2.0")
    assert "triton-windows==3.2.*" in lines(fixes.reinstall("triton").aside.then)[0]
    assert "triton-windows==3.2.*" in lines(fixes.triton_outside_user_site())[0]


@pytest.mark.parametrize(
    ("torch", "sm", "architectures", "lacks_code"),
    [
        ("2.9.1+cu128", 70, [], False),
        ("2.11.0+cu128", 70, ["sm_75", "sm_80"], True),
        ("2.9.1+cu130", 70, [], True),
        ("2.9.1+cu126", 120, [], True),
        ("2.9.1+cu126", 120, ["sm_90", "compute_90"], False),
    ],
)
def test_torch_is_said_to_lack_a_gpus_code_only_by_its_arch_list_or_its_cuda_version(
    environment, torch, sm, architectures, lacks_code
):
    environment.has(torch, gpu=sm)
    pc = Pc(runs_probes=True)
    pc.probes["torch"] = Probe({"import": {"architectures": architectures}})
    assert bool(pc.problem("gpu.architectures")) is lacks_code


@pytest.mark.parametrize(
    ("platform", "python", "torch", "ending"),
    [
        ("win-arm64", (3, 12), "2.14.1", "triton-windows==3.8.*"),
        ("win-arm64", (3, 12), "2.13.0", "get-started/locally/"),
        ("win-arm64", (3, 10), None, "Python.Python.3.12"),
        ("win32", (3, 12), None, "Python.Python.3.12"),
    ],
    indirect=["python"],
)
def test_no_install_is_printed_that_has_no_wheel_for_this_cpu(
    environment, monkeypatch, platform, python, torch, ending
):
    monkeypatch.setattr(compatibility, "sysconfig", SimpleNamespace(get_platform=lambda: platform))
    environment.has(torch, gpu=121)
    (line,) = lines(problem("packages.triton").how_to_fix)
    assert ending in line
    assert Pc().findings("python")[0].status == ("ok" if torch else "fail")


def test_a_cuda_torch_without_a_tag_is_not_taken_for_pypis(environment):
    environment.has("2.8.0", torchvision="0.22.1+cpu")
    installs.replace(environment.site / "torch/version.py", "cuda = '12.8'")
    assert lines(fixes.reinstall("torch")) == []
    assert fixes.companion("torchvision") == ()


def test_intels_torch_keeps_intels_triton(environment):
    environment.has("2.8.0+xpu", pytorch_triton_xpu="3.4.0")
    assert lines(fixes.fitting_triton().aside.then)[-1].endswith(f"install torch==2.8.0+xpu {INDEX}/xpu")
    assert lines(fixes.reinstall("pytorch-triton-xpu"))[0].endswith(f"pytorch-triton-xpu==3.4.0 {INDEX}/xpu")


def test_an_upgrade_pins_the_torch_that_the_package_requires(environment):
    environment.has("2.7.1+cu128")
    installs.fake(environment.site, "bitsandbytes", "0.45.0", "torch")
    assert lines(installer.upgrade("bitsandbytes", at_least="1")) == [
        "-m pip install bitsandbytes>=1 torch==2.7.1+cu128"
    ]


def test_conda_changes_what_conda_installed(environment, tmp_path, monkeypatch):
    monkeypatch.delenv("CONDA_EXE", raising=False)
    (tmp_path / "conda-meta").mkdir()
    installs.fake(environment.site, "setuptools", "65.5.0", installer="conda")
    assert lines(installer.upgrade("setuptools", at_least="66")) == [
        f"conda.exe install --prefix {tmp_path} setuptools>=66"
    ]


@pytest.mark.windows
def test_build_tools_without_cpp_are_modified(tmp_path, monkeypatch):
    for variable in ("ProgramFiles", "ProgramFiles(x86)"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert lines(builds.install_msvc())[0].startswith("winget install")
    visual_studio.install_without_cpp(tmp_path, tmp_path / "Build Tools")
    (line,) = lines(builds.install_msvc())
    assert (
        f"setup.exe modify --installPath {tmp_path / 'Build Tools'} --add Microsoft.VisualStudio.Workload.VCTools"
        in line
    )


def test_condas_torch_is_moved_aside_before_pip_installs_another(environment):
    installs.fake_torch(environment.site, "2.5.1", installer="conda")
    environment.has(gpu=86)
    fix = fixes.torch_for_gpu()
    assert lines(fix) == ["-m triton_winfix doctor --fix"]
    assert fix.aside.distributions == ("torch",)
    assert lines(fix.aside.then) == [f"-m pip install torch==2.5.1+cu124 {INDEX}/cu124"]


def test_condas_torch_stays_when_it_is_only_pinned(environment):
    installs.fake_torch(environment.site, "2.5.1", installer="conda")
    installs.fake(environment.site, "bitsandbytes", "0.45.0", "torch")
    assert lines(installer.upgrade("bitsandbytes", at_least="1")) == ["-m pip install bitsandbytes>=1 torch==2.5.1"]


def test_a_backend_that_a_plug_in_has_installed_is_no_stray(environment):
    environment.has(triton="3.4.0")
    installs.fake(environment.site, "plug-in", "1", files={"triton/backends/plug/compiler.py": ""})
    assert problem("packages.litter") is None
