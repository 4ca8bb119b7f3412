"""SageAttention and the other attention packages, on a fixture of a machine."""

import pytest

from lab import installs, libraries
from lab.environment import known
from triton_winfix import settings
from triton_winfix.diagnosis.checks.pc import Pc
from triton_winfix.diagnosis.error import Error

PC = {"torch": "2.8.0+cu128", "wants": "3.4.0", "triton": "3.4.0.post21", "gpu": 89}
SETUP = "setup --sage"
FLAG = "To use the `--use-sage-attention` feature, the `sageattention` package must be installed first."
WANTS_2 = "ModuleNotFoundError: No module named 'sageattention.quant'"
HIDDEN = "Error running sage attention: SM89 kernel is not available. Make sure you GPUs with compute capability 8.9."


def install(environment, name, version, *requires, files=()):
    installs.fake(environment.site, name, version, *requires, files={f"{name}/__init__.py": "", **dict(files)})


def answer(text):
    (found,) = known(text)
    return str(found)


def problems(package):
    """Return what the checks find after an unknown error in `package`."""
    error = Error("TypeError", "new", (f"site-packages/{package}/a.py",))
    ids = (f"absent.{package}", f"packages.{package}", "gpu.attention", "gpu.capability")
    return list(filter(None, [Pc().problem(*ids, error=error)]))


def test_comfyuis_flag_without_the_package(environment):
    environment.has(**PC)
    assert SETUP in answer(FLAG)


@pytest.mark.parametrize(
    ("text", "machine", "reason"),
    [
        (FLAG, {"gpu": 70}, "no int8 tensor cores"),
        (FLAG, {"torch": "2.8.0"}, "built for CUDA"),
        (WANTS_2, {"torch": "2.8.0+cu118"}, "no wheel of version 2"),
        (WANTS_2, {"gpu": 100}, "no wheel of version 2"),
        ("Error running sage attention: Unsupported CUDA architecture: sm103, using", {}, "no wheel that has one"),
        ("Error running sage attention: PassManager::run failed, using", {"gpu": 70}, "Run without SageAttention"),
    ],
)
def test_setup_is_not_advised_where_it_cannot_help(environment, text, machine, reason):
    environment.has(**PC | machine)
    assert reason in answer(text)
    assert SETUP not in answer(text)


def test_setup_is_not_advised_off_windows(environment, monkeypatch):
    environment.has(**PC)
    monkeypatch.setattr(settings, "WINDOWS", False)
    assert SETUP not in answer(FLAG)


def test_version_2_is_not_called_version_1(environment):
    environment.has(**PC)
    install(environment, "sageattention", "2.2.0+cu128torch2.8.0.post3")
    assert known(WANTS_2, is_live=True) == []


@pytest.mark.parametrize(
    ("version", "gpu", "reason"),
    [
        ("2.2.0+cu128torch2.7.1.post3", 89, "built for torch 2.7"),
        ("2.2.0", 89, "built without its extension _qattn_sm89"),
        ("2.2.0", 86, "Choose another mode"),
        ("2.2.0+cu128torch2.8.0.post3", 89, "import torch, sageattention._qattn_sm89"),
    ],
)
def test_a_kernel_that_is_not_available_gets_the_real_reason(environment, version, gpu, reason):
    environment.has(**PC | {"gpu": gpu})
    install(environment, "sageattention", version)
    assert reason in answer(HIDDEN)


@pytest.fixture
def extension(tmp_path, needs):
    """It must come before `environment`, which hides the compiler."""
    return libraries.library(tmp_path / "built.pyd", "PyInit__qattn_sm89", {needs: "f"}).read_bytes()


@pytest.mark.windows
@pytest.mark.parametrize(
    ("needs", "reason"),
    [("cudart64_11.dll", "built for another torch or another CUDA"), ("gone.dll", "gone.dll, which")],
)
def test_a_kernel_that_is_not_available_because_of_a_dll(extension, environment, reason):
    environment.has(**PC)
    install(environment, "sageattention", "2.2.0", files={"sageattention/_qattn_sm89.pyd": extension})
    assert reason in answer(HIDDEN)


@pytest.mark.parametrize(
    ("package", "version", "requires", "gpu", "problem"),
    [
        ("sageattention", None, (), 89, "SageAttention is not installed"),
        ("sageattention", "1.0.6", (), 70, "no int8 tensor cores"),
        ("sageattention", "1.0.6", (), 75, "Triton 3.2 or older"),
        ("sageattention", "2.2.0+cu130torch2.9.1.post6", (), 89, "built for torch 2.9"),
        ("flash_attn", None, (), 89, "flash-attn is not installed"),
        ("flash_attn", "2.8.3", ("torch",), 75, "sm_80 or newer"),
        ("xformers", "0.0.29.post3", ("torch==2.6.0",), 89, "built for torch==2.6.0"),
    ],
)
def test_the_quick_checks_find_a_problem(environment, package, version, requires, gpu, problem):
    environment.has(**PC | {"gpu": gpu})
    if version:
        install(environment, package, version, *requires)
    (found,) = problems(package)
    assert problem in found.cause


@pytest.mark.parametrize("package", ["sageattention", "flash_attn", "xformers"])
def test_the_quick_checks_pass_a_package_that_fits(environment, package):
    environment.has(**PC)
    install(environment, package, "2.2.0", "torch==2.8.0")
    assert problems(package) == []
