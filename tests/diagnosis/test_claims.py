"""`explain` says that we repair an error only if the patch applies on this machine, and can help there."""

import shutil
from types import SimpleNamespace

import pytest

from lab import installs
from lab.environment import known
from triton_winfix.diagnosis import driver
from triton_winfix.diagnosis.checks.pc import Pc
from triton_winfix.diagnosis.table import REPAIRED
from triton_winfix.hooking import Status
from triton_winfix.toolchain import compilers, headers, msvc_tools, ptxas_fallback

CLAIM = "triton_winfix repairs this"
NO_HEADERS = "main.c:5: error: include file 'Python.h' not found"


def log(line, *files):
    frames = "".join(f'  File "C:/Lib/site-packages/{file}", line 9, in f\n    f()\n' for file in files)
    return f"Traceback (most recent call last):\n{frames}{line}\n"


def answer(text):
    return "\n".join(map(str, known(text)))


@pytest.fixture(autouse=True)
def able(environment, monkeypatch):
    """A machine on which nothing keeps any patch from its repair."""
    environment.has(gpu=86)
    monkeypatch.setattr(compilers, "installed", lambda backend: [compilers.CCompiler("tcc.exe")])
    monkeypatch.setattr(headers, "usable", lambda: ["include"])
    monkeypatch.setattr(msvc_tools, "installations", lambda: [msvc_tools.Tools("MSVC")])
    monkeypatch.setattr(msvc_tools, "sdk", lambda: msvc_tools.Sdk("Kits", "10"))
    monkeypatch.setattr(ptxas_fallback, "alternatives", lambda: [ptxas_fallback.Ptxas("ptxas.exe", "12.8")])
    monkeypatch.setattr(ptxas_fallback, "serves", lambda *_: True)


@pytest.mark.parametrize("state", ["failed", "not-needed", "waiting"])
@pytest.mark.parametrize("row", REPAIRED.values(), ids=REPAIRED)
def test_no_repair_is_promised_by_a_patch_that_does_not_apply(monkeypatch, row, state):
    text = log(f"OSError: {row.texts[0].replace('*', '120a')}", *row.raised_in[-1:] or ["triton/runtime/build.py"])
    text = text.replace('/", line', '/module.py", line')
    assert CLAIM in answer(text)
    monkeypatch.setattr(Pc, "patch_when_on", lambda _, name: Status(name, state, "the reason"))
    monkeypatch.setenv("TRITON_WINFIX_DISABLE", row.repaired_by)
    assert answer(text) == f"{row.cause}\nOur patch {row.repaired_by} does not apply here: the reason. {row.fix}"


def having(owner, name, value):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, lambda *_, **__: value)


LIMITS = {
    "headers": (log(NO_HEADERS), having(headers, "usable", []), "ours do not serve"),
    "no compiler": (
        log("RuntimeError: Failed to find C compiler"),
        having(compilers, "installed", []),
        "no C compiler",
    ),
    "no driver": (
        log("ImportError: DLL load failed while importing cuda_utils: not found", "triton/runtime/build.py"),
        having(driver, "ask", driver.NONE),
        "driver is missing",
    ),
    "old driver": (
        log("RuntimeError: Triton Error [CUDA]: device kernel image is invalid", "triton/compiler/compiler.py"),
        having(driver, "ask", driver.Driver(0, (11, 4), [])),
        "driver is too old",
    ),
    "full disk": (
        log("OSError: [Errno 28] No space left on device", "triton/runtime/cache.py"),
        having(shutil, "disk_usage", SimpleNamespace(free=0)),
        "is full",
    ),
    "no MSVC": (
        log("CppCompileError: Cannot open include file: 'omp.h'", "torch/_inductor/cpp_builder.py"),
        having(msvc_tools, "installations", []),
        "winget install",
    ),
    "old ptxas": (
        log("LLVM ERROR: PTX version 8.4 does not support target 'sm_120a'."),
        having(ptxas_fallback, "serves", False),
        "too old as well",
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_no_repair_is_promised_by_a_patch_that_cannot_help_on_this_machine(monkeypatch, name):
    text, spoil, reason = LIMITS[name]
    assert CLAIM in answer(text)
    spoil(monkeypatch)
    assert CLAIM not in answer(text)
    assert reason in answer(text)


def test_no_repair_is_promised_for_an_early_wheel_without_cudas_tools(environment):
    environment.has(triton="3.2.0.post10")
    assert "--upgrade" in answer("UserWarning: Failed to find CUDA.")
    installs.replace(environment.site / "triton/backends/nvidia/include/cuda.h", "")
    assert CLAIM in answer("UserWarning: Failed to find CUDA.")


def test_no_repair_is_promised_for_intels_compiler():
    said = answer(log("OSError: [WinError 5]", "triton/backends/intel/driver.py", "triton/runtime/build.py"))
    assert "Intel's Triton needs MSVC" in said
    assert CLAIM not in said


@pytest.mark.parametrize(
    "text",
    [
        f"!!! Exception !!! Command failed\n\ntriton_winfix: No compiler could build main.c.\n    {NO_HEADERS}\n",
        "RuntimeError: Failed to find C compiler\n\ntriton_winfix: No compiler could build main.c.\n",
        log(f"CalledProcessError: failed\n{NO_HEADERS}", "triton_winfix/patches/triton/helper.py"),
    ],
)
def test_no_repair_is_promised_if_the_log_shows_that_we_were_on(text):
    assert CLAIM not in answer(text)


def test_with_the_off_switch_set_the_fix_is_to_unset_it(monkeypatch):
    monkeypatch.setenv("TRITON_WINFIX", "0")
    assert answer(log(NO_HEADERS)).endswith("the variable TRITON_WINFIX turns it off. Unset that.")
