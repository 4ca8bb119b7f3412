"""Each known error, from its text, on a fixture of a machine. test_reports.py makes the commonest happen for real."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from lab import installs
from lab.environment import diagnosis, known
from triton_winfix.diagnosis.checks.catalogue import CHECKS
from triton_winfix.diagnosis.finding import ASK_THE_MAKERS, Fix
from triton_winfix.diagnosis.table import ROWS, SUSPECTS
from triton_winfix.hooking import REGISTRY, Status
from triton_winfix.shell import our_command

OLD = {"torch": "2.7.1+cu126", "wants": "3.3.1", "triton": "3.3.1.post19"}
CPU = {"torch": "2.7.1", "wants": "3.3.1"}
V1 = OLD | {"sageattention": "1.0.6"}
SAGE = "triton_winfix setup --sage"
ENABLE = "triton_winfix enable"

# The error's line, the file that raised it, what the machine has, and a part of the answer.
CASES = [
    ("UserWarning: A matching Triton is not available", "xformers/a.py", CPU, "Nothing is needed"),
    ("ModuleNotFoundError: No module named 'triton'", "../../backends/triton.py", CPU, "triton-windows==3.3.*"),
    (
        "AssertionError: Torch not compiled with CUDA enabled",
        "torch/cuda/__init__.py",
        {"torch": "2.8.0+xpu"},
        "Keep torch",
    ),
    ("AssertionError: Torch not compiled with CUDA enabled", "torch/cuda/__init__.py", CPU, "no NVIDIA GPU"),
    (
        "AttributeError: Cannot set attribute 'src' directly.",
        "xformers/a.py",
        OLD | {"torch": "2.6.0+cu126", "wants": "3.2.0", "xformers": "0.0.29.post3"},
        "triton-windows==3.2.*",
    ),
    (
        "RuntimeError: CUDA error: no kernel image is available",
        "sageattention/core.py",
        OLD | {"gpu": 86},
        "Either torch 2.7.1+cu126 or a compiled extension",
    ),
    ("OSError: could not get source code", "triton/runtime/jit.py", {}, "main.py is not there"),
    ("AssertionError: pass_fds not supported on Windows.", None, {}, "COMPILE_THREADS"),
    (
        "ImportError: DLL load failed while importing cuda_utils: An Application Control policy has blocked this file.",
        "triton/runtime/build.py",
        {},
        "Smart App Control",
    ),
    ("ModuleNotFoundError: No module named 'triton'", "app/main.py", CPU, "triton-windows==3.3.*"),
    (
        "torch._inductor.exc.TritonMissing: Cannot find a working triton installation. Either",
        "torch/_inductor/scheduler.py",
        CPU,
        "==3.3.*",
    ),
    ("AttributeError: module 'triton' has no attribute 'jit'", "app/main.py", CPU, "Triton is not installed"),
    (
        "ImportError: cannot import name 'triton_key' from 'triton.compiler.compiler' (x)",
        "torch/_inductor/codecache.py",
        OLD | {"triton": "3.8.0"},
        "==3.3.*",
    ),
    (
        "AttributeError: module 'triton.language' has no attribute 'new'",
        "torch/_inductor/utils.py",
        OLD | {"triton": "3.1.0"},
        "do not pair",
    ),
    (
        "RuntimeError: 2 active drivers ([a, b]). There should only be one.",
        "triton/runtime/driver.py",
        OLD | {"triton_xpu": "3.3.1"},
        "move aside the package triton-windows and the package triton-xpu",
    ),
    (
        "importlib.metadata.PackageNotFoundError: No package metadata was found for triton",
        "unsloth/utils.py",
        OLD,
        "triton_winfix setup --alias",
    ),
    ("ERROR: No matching distribution found for triton", None, {}, "triton_winfix setup --alias"),
    ("ModuleNotFoundError: No module named 'setuptools'", "triton/runtime/build.py", OLD, "install setuptools"),
    (
        "AttributeError: module 'pkgutil' has no attribute 'ImpImporter'. Did you mean",
        "triton/runtime/build.py",
        {"setuptools": "65.5.0"},
        '"setuptools>=66.1"',
    ),
    (
        "ModuleNotFoundError: No module named 'triton.ops'",
        "bitsandbytes/triton/int8.py",
        OLD | {"bitsandbytes": "0.45.0"},
        '"bitsandbytes>=0.45.1"',
    ),
    (
        "AttributeError: Cannot set attribute 'src' directly. Use",
        "xformers/triton/vararg_kernel.py",
        OLD | {"xformers": "0.0.29.post3"},
        "torch==2.7.1+cu126 xformers --index-url",
    ),
    (
        "RuntimeError: Cannot find ptxas.exe",
        "triton/knobs.py",
        OLD | {"lost": "ptxas.exe"},
        "--force-reinstall --no-deps triton-windows==3.3.1.post19",
    ),
    (
        "OSError: [WinError 4551] Eine Richtlinie hat diese Datei blockiert. "
        'Error loading "C:\\torch\\lib\\shm.dll" or one',
        "torch/__init__.py",
        {},
        "refuses to run C:\\torch\\lib\\shm.dll",
    ),
    (
        'OSError: [WinError 1455] 页面文件太小。 Error loading "C:\\torch\\lib\\cufft64_11.dll" or one',
        "torch/__init__.py",
        {},
        "paging file is too small",
    ),
    (
        "ImportError: DLL load failed while importing libtriton: not found.",
        "triton/knobs.py",
        OLD | {"lost": "ptxas.exe"},
        "--force-reinstall",
    ),
    ("    xFormers wasn't build with CUDA support", None, {}, "Keep torch"),
    ("CUDA error (D:/xformers/third_party/flash-attention/hopper/a.h:9): invalid argument", None, {}, "--disable-xf"),
    ("WARNING[XFORMERS]: xFormers can't load C++/CUDA extensions. xFormers was built for:", None, {}, "Keep torch"),
    (
        "RuntimeError: 0 active drivers ([]). There should only be one.",
        "triton/runtime/driver.py",
        CPU | {"gpu": 86},
        "torch==2.7.1+cu128 --index-url",
    ),
    (
        "RuntimeError: CUDA error: no kernel image is available for execution on the device",
        "app/main.py",
        OLD | {"gpu": 120},
        "torch==2.7.1+cu128",
    ),
    (
        "RuntimeError: PassManager::run failed",
        "sageattention/core.py",
        OLD | {"gpu": 70},
        "GeForce (sm_70) has no int8 tensor cores",
    ),
    ("RuntimeError: PassManager::run failed", "fla/ops/chunk.py", OLD | {"gpu": 61}, "GeForce (sm_61) is too old"),
    ("ModuleNotFoundError: No module named 'sageattention'", "app/main.py", OLD, SAGE),
    ("ImportError: cannot import name 'sageattn_qk_int8_pv_fp16_cuda' from 'sageattention' (x)", "a/b.py", V1, SAGE),
    ("ERROR: No matching distribution found for sageattention==2.1.1", None, OLD, "not on PyPI"),
    ("ERROR: sageattention-2.1.1-cp39-cp39-win_amd64.whl is not a supported wheel on this platform.", None, OLD, SAGE),
    ("AssertionError: SM89 kernel is not available. Make sure", "sageattention/core.py", OLD, "another torch"),
    ("ValueError: Unsupported CUDA architecture: sm61", "sageattention/core.py", OLD, "no int8 tensor cores"),
    ("AssertionError: Input tensors must be on cuda.", "sageattention/core.py", {}, "on the CPU"),
    ("TypeError: list indices must be integers or slices, not NoneType", "sageattention/core.py", {}, "on the CPU"),
    ("Error running sage attention: headdim should be in [64, 96, 128]., using pytorch", None, {}, "head size"),
    ("AssertionError: Input tensors must be in dtype of torch.float16 or", "sageattention/core.py", {}, "dtype"),
    ("AssertionError: duplicate template name", "torch/_inductor/select_algorithm.py", OLD, "failed halfway"),
    (
        "RuntimeError: Triton only support CUDA 10.0 or higher, but got CUDA version: 13.0",
        "triton/backends/nvidia/compiler.py",
        OLD | {"triton": "3.2.0"},
        "triton-windows==3.3.*",
    ),
    (
        "Exception Code: 0x80000003\n #0 0x00007ffa (C:\\Lib\\site-packages\\triton\\_C\\libtriton.pyd+0x34)",
        None,
        {},
        "CUDA_LAUNCH_BLOCKING",
    ),
    ("TypeError('unexpected type fp8e4nv and fp8e4nv')", None, {}, "arithmetic on float8"),
    (
        "k.py:6:19: error: 'llvm.fmul' op operand #0 must be floating point LLVM type or LLVM dialect-compatible "
        "vector of floating point LLVM type, but got 'i8'",
        None,
        {},
        "arithmetic on float8",
    ),
    (
        'ValueError("type fp8e4nv not supported in this architecture. The supported',
        None,
        OLD,
        '"triton-windows>=3.3.1.post21,<3.4"',
    ),
    (
        "ptxas x.ptx, line 5; error   : Feature '.bf16' requires .target sm_80 or higher",
        None,
        {},
        "most often bfloat16",
    ),
    ("ptxas fatal   : Value 'sm_120a' is not defined for option 'gpu-name'", None, {}, "TRITON_PTXAS_PATH"),
    (
        "triton.runtime.errors.OutOfResources: out of resource: shared memory, "
        "Required: 98304, Hardware limit: 65536. Reducing",
        "fla/ops/chunk.py",
        {},
        "of fla needs more shared memory",
    ),
    (
        "ValueError: Pointer argument (at 0) cannot be accessed from Triton (cpu tensor?)",
        "triton/runtime/jit.py",
        {},
        "--gpu-only",
    ),
    (
        "RuntimeError: Triton Error [CUDA]: an illegal memory access was encountered",
        "triton/runtime/jit.py",
        {},
        "run --check",
    ),
    (
        "ValueError: @jit functions should be defined in a Python file",
        "triton/runtime/jit.py",
        {},
        "main.py is not there",
    ),
    ("RuntimeError: Compiler: cl is not found.", "torch/_inductor/cpp_builder.py", {}, "torch.compile"),
    ("RuntimeError: cudaMallocAsync does not yet support checkPoolLiveAllocations.", None, {}, "--disable-cuda-malloc"),
    ("ModuleNotFoundError: No module named 'sageattn3'", "node/a.py", OLD, "SageAttention 3"),
    ("ModuleNotFoundError: No module named 'nunchaku'", "node/a.py", OLD, "On PyPI, the name nunchaku"),
    ("ModuleNotFoundError: No module named 'spas_sage_attn'", "node/a.py", OLD, "torch2.7, cu12 if it names"),
    ("ImportError: cannot import name 'Flux' from 'nunchaku' (x)", "node/a.py", {"nunchaku": "0.16.1"}, "unrelated"),
    ("ModuleNotFoundError: No module named 'flash_attn'", "node/a.py", OLD, "flash-attn is not installed"),
    ("ImportError: DLL load failed while importing _C: not found", "xformers/a.py", CPU | {"gpu": 86}, "CPU-only"),
    ("CalledProcessError: Command '['ptxas.exe']' returned non-zero exit status 3221225794.", None, OLD, "Restart"),
    ("Triton Error [HIP]:  Code: 209, Messsage: no kernel image is available", None, OLD, "TRITON_OVERRIDE_ARCH"),
    ("ValueError: It cannot be accessed from Triton (cpu tensor?)", "triton/backends/amd/driver.py", {}, "amdhip64"),
    (
        f"CalledProcessError: Command '['tcc.exe', '{'x' * 900}.c']' returned non-zero exit status 1.",
        None,
        {},
        "could not build",
    ),
    ("InductorError: CppCompileError: C++ compile error", "torch/_inductor/compile_fx.py", {}, ENABLE),
    ("AssertionError: sycl headers not found, please install", "triton/backends/intel/driver.py", {}, "--backend xpu"),
    ("PermissionError: [WinError 5] Zugriff verweigert", "triton/runtime/build.py", {}, "CC is a folder"),
    ("RuntimeError: Failed to find C compiler. Please specify via CC", "triton/runtime/build.py", {}, ENABLE),
    (
        "TypeError: unsupported operand type(s) for /: 'WindowsPath' and 'NoneType'",
        "triton/windows_utils.py",
        {},
        "VCINSTALLDIR",
    ),
    ("C:/Temp/main.c:5: error: include file 'Python.h' not found", None, {}, ENABLE),
    (
        "SystemError: PY_SSIZE_T_CLEAN macro must be defined for '#' formats",
        "triton/compiler/compiler.py",
        {},
        "headers of another Python",
    ),
    (
        "ImportError: DLL load failed while importing cuda_utils: not found.",
        "triton/runtime/build.py",
        {"gpu": 86},
        ENABLE,
    ),
    ("json.decoder.JSONDecodeError: Expecting value", "torch/_inductor/remote_cache.py", {}, "torch.compile's cache"),
    (
        "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)",
        "triton/compiler/compiler.py",
        {},
        "damaged",
    ),
    ("PermissionError: [WinError 32] Процесс не может получить доступ", "triton/runtime/cache.py", {}, "antivirus"),
    ("FileNotFoundError: [Errno 2] No such file or directory: 'C:\\\\long'", "triton/runtime/cache.py", {}, "260"),
    ("UnicodeDecodeError: 'utf-8' codec can't decode byte 0xe9", "triton/knobs.py", {}, "not ASCII"),
    ("OSError: [Errno 28] No space left on device", "triton/runtime/cache.py", {}, "cannot be written"),
    ("FileExistsError: [WinError 183] Cannot create a file", "torch/_inductor/codecache.py", {}, "before 2.6"),
    (
        "OverflowError: Python int too large to convert to C long",
        "torch/_inductor/runtime/static_cuda_launcher.py",
        {},
        "static launcher",
    ),
    ("fatal error C1083: Cannot open include file: 'omp.h': No such file", None, {}, "developer prompt"),
    (
        "AssertionError: pass_fds not supported on Windows.",
        "torch/_inductor/compile_worker/subproc_pool.py",
        {},
        "COMPILE_THREADS",
    ),
    ("UnicodeDecodeError: 'gbk' codec can't decode byte 0x94", "torch/_inductor/utils.py", {}, "templates"),
    ("LLVM ERROR: PTX version 8.4 does not support target 'sm_120a'.", None, {}, "ptxas"),
]


def traceback(line, raised_in):
    if not raised_in:
        return f"{line}\n"
    files = ["C:/ComfyUI/main.py", f"C:/python_embeded/Lib/site-packages/{raised_in}", "importlib/__init__.py"]
    frames = "".join(f'  File "{file}", line 9, in f\n    f()\n'.replace("/", "\\") for file in files)
    return f"Traceback (most recent call last):\n{frames}{line}\n"


def answers(text):
    return list(map(str, known(text)))


@pytest.mark.parametrize(("line", "raised_in", "machine", "expected"), CASES, ids=[case[0][:60] for case in CASES])
def test_a_known_error_gets_one_answer(environment, monkeypatch, line, raised_in, machine, expected):
    monkeypatch.setattr("triton_winfix.diagnosis.dlls.packages.fault_in", lambda *_: None)
    monkeypatch.setattr("triton_winfix.toolchain.bundled.tinycc", lambda: "tcc.exe")
    environment.has(**{name: value for name, value in machine.items() if name != "lost"})
    for path in environment.site.rglob(machine.get("lost", "nothing")):
        installs.remove(path)
    (answer,) = answers(traceback(line, raised_in))
    assert expected in answer
    assert ("--force-reinstall" in answer) == ("lost" in machine or "xformers --index-url" in answer)


def test_an_extension_is_blamed_only_if_torchs_own_list_has_the_gpu(environment, monkeypatch):
    environment.has(**OLD, gpu=86)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=SimpleNamespace(get_arch_list=lambda: ["sm_80"])))
    text = traceback("RuntimeError: CUDA error: no kernel image is available", "sageattention/core.py")
    (found,) = known(text, is_live=True)
    assert "came up in sageattention" in found.cause


@pytest.mark.parametrize(
    ("has_its_own", "fix"), [(True, "Remove the setting TRITON_PTXAS_PATH"), (False, "triton-windows==3.2.*")]
)
def test_a_new_toolkit_beside_a_triton_that_fits_torch(environment, monkeypatch, has_its_own, fix):
    environment.has("2.6.0+cu126", "3.2.0", "3.2.0.post10")
    monkeypatch.setattr("triton_winfix.toolchain.programs.find", lambda name, _: name == "ptxas" and has_its_own)
    monkeypatch.setenv("TRITON_PTXAS_PATH", "C:/CUDA/v13.0/bin/ptxas.exe")
    (answer,) = answers("RuntimeError: Triton only support CUDA 10.0 or higher, but got CUDA version: 13.0")
    assert fix in answer


def test_every_row_has_a_case():
    met = {each.id for line, raised_in, *_ in CASES for each in diagnosis(traceback(line, raised_in))._matches}
    assert ROWS.keys() - met == {"nan"}  # which needs a longer log, as in test_explanation.py


def test_every_check_that_an_error_can_choose_exists_and_is_quick():
    chosen = {id for ids in (*SUSPECTS.values(), *(row.checks for row in ROWS.values())) for id in ids}
    assert [id for id in chosen if not CHECKS[id].is_quick] == []


@pytest.mark.parametrize(
    ("line", "raised_in"),
    [
        ("ModuleNotFoundError: No module named 'tritonclient'", "app/main.py"),
        ("ModuleNotFoundError: No module named 'cv2'", "app/main.py"),
        ("PackageNotFoundError: No package metadata was found for triton-viz", "app/main.py"),
        ("ImportError: DLL load failed while importing cv2: not found.", "cv2/__init__.py"),
        ("OSError: [WinError 4551] An Application Control policy has blocked this file", "numpy/core.py"),
        ("OSError: [WinError 1455] The paging file is too small", "safetensors/torch.py"),
        ("PermissionError: [WinError 5] Access is denied", "pip/main.py"),
        ("json.decoder.JSONDecodeError: Expecting value", "comfy/settings.py"),
        ("AttributeError: module 'pkgutil' has no attribute 'ImpImporter'", "clip/clip.py"),
        ("ImportError: cannot import name 'misspelt' from 'triton.language' (x)", "app/main.py"),
        ("RuntimeError: PassManager::run failed", "triton/backends/nvidia/compiler.py"),
        ("ModuleNotFoundError: No module named 'models'", "torch/serialization.py"),
        ("CUDARuntimeError: cudaErrorIllegalAddress: an illegal memory access was encountered", "cupy/a.py"),
        ("LinkerError: [222]\nptxas application ptx input, line 9; fatal : Unsupported .version 8.4", "numba/a.py"),
        ("CompileError: failed\nfatal error C1083: Cannot open include file: 'omp.h'", "pip/build.py"),
        ("TypeError: list indices must be integers or slices, not NoneType", "comfy/model.py"),
        ("TypeError: list indices must be integers or slices, not NoneType", None),
        ("ValueError: Unsupported head_dim: 512", "flashinfer/decode.py"),
        ("ImportError: cannot import name 'sageattn_blackwell' from 'sageattention' (x)", "app/main.py"),
        ("ERROR: numpy-2.0.0-cp39-cp39-win_amd64.whl is not a supported wheel on this platform.", None),
        ("Exception Code: 0x80000003\n #0 0x00007ffa (C:\\LLVM\\bin\\clang.exe+0x34)", None),
        ("RuntimeError: mat1 and mat2 shapes cannot be multiplied", "torch/nn/modules/linear.py"),
    ],
)
def test_an_unrelated_or_unknown_error_gets_no_advice(environment, line, raised_in):
    environment.has(**OLD | {"triton": "3.4.0", "gpu": 89})
    assert answers(traceback(line, raised_in)) == []


def test_a_line_of_source_and_the_frames_of_an_earlier_error_count_for_nothing(environment):
    source = traceback("KeyError: 1", "app/main.py").replace("f()", 'if "0 active drivers" in text:')
    later = traceback("KeyError: 1", "triton/runtime/cache.py") + "PermissionError: [WinError 32] output.png\n"
    assert answers(source) == []
    assert answers(later) == []


def test_comfyui_prints_an_error_twice_and_after_anothers_traceback(environment):
    line = "OutOfResources: out of resource: shared memory, Required: 131072, Hardware limit: 65536."
    header = f"!!! Exception during processing !!! {line}\n"
    (answer,) = answers(traceback("KeyError: 1", "manager/a.py") + header + traceback(line, "sageattention/core.py"))
    assert "A kernel of sageattention" in answer


def test_the_traceback_decides_which_check_answers(environment):
    environment.has(**OLD, gpu=70)
    line = "RuntimeError: PassManager::run failed"
    (answer,) = answers(f"!!! Exception during processing !!! {line}\n" + traceback(line, "sageattention/core.py"))
    assert "no int8 tensor cores" in answer


def test_an_environment_that_is_called_torch(environment):
    def log(line, raised_in):
        text = traceback(line, raised_in).replace("python_embeded", "envs\\torch")
        return text.replace('"importlib', '"C:\\envs\\torch\\Lib\\importlib')

    assert answers(log("OSError: [WinError 1455] The paging file is too small", "pandas/io.py")) == []
    assert "damaged" in answers(log("JSONDecodeError: Expecting value", "triton/runtime/cache.py"))[0]


def test_a_log_of_a_fault_that_this_python_does_not_have_gets_no_command(environment):
    environment.has(**OLD)
    (answer,) = answers("ModuleNotFoundError: No module named 'triton'")
    assert "another Python" in answer
    assert "pip" not in answer


@pytest.mark.windows
def test_an_import_error_is_known_by_the_text_that_windows_has_for_the_number(environment, monkeypatch):
    monkeypatch.setattr("ctypes.FormatError", lambda number: f"Файл заблокирован политикой {number}.")
    line = "ImportError: DLL load failed while importing libtriton: Файл заблокирован политикой 4551."
    assert "refuses to run the module libtriton" in answers(line)[0]


@pytest.mark.parametrize(("line", "raised_in", "machine", "expected"), CASES, ids=[case[0][:60] for case in CASES])
def test_a_frozen_program_is_told_no_command_of_ours_and_no_install(
    environment, monkeypatch, line, raised_in, machine, expected
):
    monkeypatch.setattr("sys.frozen", True, raising=False)
    monkeypatch.setattr(vars(sys)[REGISTRY], "status_of", lambda name: Status(name, "failed", "it does not fit"))
    found = known(traceback(line, raised_in), is_live=True)
    advice = "\n".join(text for each in found for text in each.how_to_fix.lines())
    assert not re.search(
        r"triton.winfix \w|doctor|bounds checker|\bpip\b|Upgrade|Install (?!the newest driver)", advice
    )


def test_a_frozen_program_gets_no_part_of_a_fix_that_needs_python(monkeypatch):
    fix = Fix("The doctor says what is missing.", (our_command("doctor"),))
    assert fix.lines()[0] == fix.advice
    monkeypatch.setattr("sys.frozen", True, raising=False)
    assert fix.lines() == [ASK_THE_MAKERS]


def test_each_cause_can_be_read_without_another_row():
    assert [id for id, row in ROWS.items() if re.search(r"\bthe same\b|^(It|This is|The package)\b", row.cause)] == []


def test_the_troubleshooting_page_is_the_table():
    page = (Path(__file__).parents[2] / "docs/troubleshooting.md").read_text(encoding="utf-8")
    rows = [line for line in page.splitlines() if line.startswith(("| `", "| ``"))]
    assert rows == rows_of_the_table()


def rows_of_the_table():
    """A row shows its first text or two."""
    rows = (f"| {shown(row.texts)} | {row.cause} | {row.fix} |" for row in ROWS.values())
    return [each.replace("{caller}", "the package") for each in rows]


def shown(marks):
    is_short = len(" ".join(marks[:2]).split()) <= 9
    return "<br>".join(map(as_code, marks[: 2 if is_short else 1]))


def as_code(mark):
    mark = mark.replace("*", "...")
    return f"`` {mark} ``" if "`" in mark else f"`{mark}`"
