"""Errors that people have reported, made to happen on real wheels. Where the fix is an install, the very line that
we print is run, and the program then works."""

import json
import py_compile
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest

from lab import installs, libraries, stacks

pytestmark = pytest.mark.windows

BARE = {"prelude": "import triton_winfix"}
LAUNCH = "import rig\nrig.launch()"
KERNELS = (Path(__file__).with_name("programs") / "kernels.py").read_text()


@pytest.fixture
def portable(machine, embedded):
    """ComfyUI's layout, with pip, and with torch if a stack is named. Returns its site-packages."""

    def make(triton=None, torch=None, parts=()):
        folder = embedded(torch or installs.ONLY_US)
        site = folder / "Lib" / "site-packages"
        installs.add(site, "parts", "pip", *parts)
        for name in ("include", "libs"):  # so that stock gets as far as the error
            installs.link_tree(stacks.folder("3.8") / name, folder / name)
        if triton:
            installs.add(site, triton, "triton-windows")
        if triton in ("3.1", "3.2") and "setuptools" not in parts:
            installs.add(site, triton, "setuptools")
        machine.env.update(USERNAME="Ana", USER=None, LOGNAME=None)  # or the doctor hides a part of each path
        machine.module("kernels", KERNELS)
        return site

    return make


def advice(machine, body, error, **options):
    """What we add to an error that stock raises too."""
    assert "triton_winfix:" not in machine.stock(body, **BARE, **options).failed(error).stderr
    run = machine.shim(body, **BARE, **options).failed(error)
    assert run.stderr.count("triton_winfix: ") == 1, run.stderr
    run.advice = run.stderr.partition("triton_winfix: ")[2]
    return run


def doctor(machine, **options):
    checks = json.loads(machine.command("doctor", "--json", **options).stdout)["checks"]
    return {check["id"]: check for check in checks if check["status"] == "fail"}


def move_aside_and_install(machine, lines):
    """Paste the line for `doctor --fix`, agree to its first step, and paste the install that it prints."""
    machine.paste(machine.paste(lines, typed=b"y\n", code=1).fix(after="The fix is not finished"))


def explain(machine, run):
    return machine.finish(machine.spawn("-m", "triton_winfix", "explain"), typed=run.stderr.encode())


def test_no_triton_beside_torch_2_7(machine, portable):
    portable(torch="torch-2.7")

    def caught():
        import importlib.util

        try:
            import triton  # noqa: F401
        except ImportError as error:
            print(type(error) is ModuleNotFoundError, error, importlib.util.find_spec("triton"))

    run = machine.shim(caught, **BARE).ok()
    assert run.printed == ["True No module named 'triton' None"]
    assert run.stderr == ""
    (line,) = advice(machine, LAUNCH, "No module named 'triton'").fix()
    assert line.endswith('-s -m pip install "triton-windows==3.3.*"')
    machine.command("enable").ok()
    unedited = machine.shim(LAUNCH, prelude="").failed("No module named 'triton'")
    assert unedited.fix() == explain(machine, unedited).fix() == [line]
    assert {name: check["remedy"] for name, check in doctor(machine).items()} == {"packages.triton": line}
    machine.paste([line])
    machine.shim(LAUNCH, prelude="").launched()


@pytest.mark.parametrize(
    "needs",
    [{"c10.dll": "of_another_torch"}, {"c10.dll": "?GetDeviceCount", "cudart64_11.dll": "f"}],
    ids=["torch", "CUDA"],
)
@pytest.mark.slow(keep=1)
def test_an_extension_for_another_torch_or_cuda(machine, needs):
    """Wine loads a DLL that lacks an entry point, so that refusal is put in at the call that loads it."""
    site, needs = machine.folder / "site-packages", {name: function.strip("?") for name, function in needs.items()}
    installs.fake_torch(site, "2.7.1+cu128", more="import os\nos.add_dll_directory(__path__[0] + '/lib')")
    libraries.library(site / "torch/lib/c10.dll", "GetDeviceCount")
    extension = libraries.library(machine.temp / "_fused.pyd", "PyInit__fused", needs).read_bytes()
    files = {"sageattention/_fused.pyd": extension, "sageattention/__init__.py": "import torch\nfrom . import _fused"}
    installs.fake(site, "sageattention", "2.2.0", files=files)
    machine.env["PYTHONPATH"] = site

    def program(lacks_an_entry_point):
        import _imp
        import sys

        from windows_faults import inject

        def load(spec):
            if lacks_an_entry_point and spec.name.endswith("_fused"):
                raise ImportError("DLL load failed while importing _fused: The specified procedure could not be found.")
            return inner(spec)

        inner = inject(_imp, "create_dynamic", load)
        try:
            import sageattention  # noqa: F401
        except ImportError as error:
            sys.exit(str(error))

    body = partial(program, lacks_an_entry_point=len(needs) == 1)
    texts = [advice(machine, body, "DLL load failed while importing _fused").advice]
    texts.append(str(doctor(machine)["extensions.sageattention"]))
    texts.append(machine.command("doctor", "--dll", site / "sageattention/_fused.pyd").stdout)
    for text in texts:
        assert "sageattention 2.2.0 is built for another" in text
        assert "torch 2.7.1+cu128 with CUDA 12.8" in text
        assert "pip" not in text


@pytest.mark.slow
def test_fp8_on_sm_86(machine, portable):
    portable("parts")
    machine.env["RIG_GPU"] = 86
    body = "import kernels\nkernels.run(kernels.load_fp8)"
    run = advice(machine, body, "type fp8e4nv not supported in this architecture")
    assert "CompilationError" in run.stderr
    machine.paste(run.fix())
    assert machine.shim(f"{body}\nprint(kernels.triton.__version__)", **BARE).launched().printed == ["3.3.1"]


@pytest.mark.parametrize(("number", "cause"), [(4551, "Smart App Control"), (1455, "paging file")])
@pytest.mark.slow(keep=1)
def test_windows_refuses_a_dll_of_torchs(machine, number, cause):
    def program(number):
        import ctypes

        from windows_faults import inject

        class Kernel32(ctypes.WinDLL):
            def __getitem__(self, name):
                load = super().__getitem__(name)
                if name != "LoadLibraryExW":
                    return load

                def refuse(path, *rest):
                    if not path.endswith("c10.dll"):
                        return load(path, *rest)
                    ctypes.set_last_error(number)
                    return None

                return refuse

        inject(ctypes, "WinDLL", Kernel32)
        inject(ctypes, "FormatError", lambda number: f"Отказано в случае {number}.")
        import torch  # noqa: F401

    body = partial(program, number=number)
    text = advice(machine.use("torch-oldest"), body, f"[WinError {number}]").advice
    assert cause in text
    assert "c10.dll" in text
    assert "pip" not in text


@pytest.mark.parametrize("python", ["with headers", "embedded"])
@pytest.mark.slow(keep=1)
def test_smart_app_control_refuses_the_helper(machine, embedded, python):
    if python == "embedded":
        embedded()

    def program():
        import _imp
        import ctypes

        from windows_faults import inject

        def load_module(spec):
            if "cuda_utils" in spec.origin:
                raise ImportError("DLL load failed while importing cuda_utils: Отказано.")
            return create(spec)

        def load_library(name, *rest):
            if "cuda_utils" in name:
                raise ctypes.WinError(4551)
            return load(name, *rest)

        import rig

        loader = "_LoadLibrary" if hasattr(ctypes, "_LoadLibrary") else "_dlopen"  # newer Pythons have the first
        create, load = inject(_imp, "create_dynamic", load_module), inject(ctypes, loader, load_library)
        rig.launch()

    run = machine.shim(program, **BARE).failed("Smart App Control")
    assert run.builds == 1
    assert "cuda_utils" in run.stderr.partition("refuses to run")[2]


@pytest.mark.slow
def test_fixture_a_gpu_that_torch_has_no_code_for(machine, portable, driver):
    """PyPI has no CUDA build of torch for Windows."""
    site = portable("3.3")
    shutil.copy(driver, site.parents[1])
    more = "cuda.get_arch_list = lambda: ['sm_80', 'sm_86', 'sm_90']"
    installs.fake_torch(site, "2.7.1+cu126", "3.3.1", more)
    machine.env["RIG_GPU"] = 120
    error = "CUDA error: no kernel image is available for execution on the device"
    run = advice(machine, f"import torch\nraise RuntimeError({error!r})", error)
    assert "no code for the Stand-in (sm_120)" in run.advice
    assert "torch==2.7.1+cu128" in run.fix()[0]
    remedies = {name: check["remedy"] for name, check in doctor(machine).items()}
    assert remedies == {"gpu.architectures": run.fix()[0], "proof": remedies["proof"]}
    assert "torch.cuda.init()" in remedies["proof"]  # the fixture of torch finds no GPU


@pytest.mark.slow(keep=0)
def test_xformers_on_triton_3_3(machine, portable):
    portable("3.3", "torch-2.7", ["xformers"])
    body = "import xformers.triton.vararg_kernel as x, kernels\nx.unroll_varargs(kernels.total, N=2)"
    run = machine.shim(body, **BARE).failed("Cannot set attribute 'src' directly")
    assert "xformers 0.0.29.post3 is too old" in run.stderr
    machine.paste(run.fix())
    machine.shim(body, **BARE).ok()


def test_a_tensor_that_was_off_loaded(machine):
    body = "import rig\nrig.use_stand_in()\nx = rig.Tensor(on_the_gpu=False)\nrig.add[(1,)](x, x, x, 8, 256)"
    assert "--gpu-only" in advice(machine, body, "(cpu tensor?)").advice


@pytest.mark.slow
def test_triton_3_2_on_sm_120_gets_one_warning_and_no_error(machine, portable):
    portable("3.2")
    ptxas = installs.site_packages("3.3") / "triton/backends/nvidia/bin/ptxas.exe"
    machine.env.update(RIG_GPU=120, TRITON_PTXAS_PATH=ptxas)
    body = "import kernels\nkernels.rig.launch()\nkernels.rig.launch(128)"
    (warning,) = machine.shim(body, **BARE).launched().warnings
    assert "needs Triton 3.3 or newer, and torch 2.7 or newer" in warning
    ends = "import kernels\nkernels.run(kernels.total)"
    assert "LLVM ERROR" in advice(machine, ends, "LLVM ERROR").advice


def test_the_distribution_has_another_name(machine):
    body = "import importlib.metadata\nimportlib.metadata.version('triton')"
    assert "is named triton-windows" in advice(machine, body, "PackageNotFoundError").advice


@pytest.mark.slow
def test_a_stray_backend(machine, portable):
    stray = portable("3.3") / "triton/backends/intel"
    installs.replace(stray / "compiler.py", "from triton._C.libtriton import ir, intel")
    run = advice(machine, LAUNCH, "cannot import name 'intel'")
    assert str(stray) in run.advice
    assert "pip" not in run.advice
    assert [check["remedy"] for check in doctor(machine).values()] == run.fix()
    fixed = machine.paste(run.fix(), typed=b"y\n")
    assert f"Moved {stray} to {stray.parent / '__moved_aside_1/intel'}" in fixed.stderr
    assert (stray.parent / "__moved_aside_1/intel/compiler.py").is_file()
    machine.shim(LAUNCH, **BARE).launched()


@pytest.mark.slow
def test_fixture_intels_triton_over_ours_gets_the_one_fix(machine, portable, driver):
    site = portable("3.3")
    shutil.copy(driver, site.parents[1])
    files = {"triton/__init__.py": "from .backends import intel", "triton/backends/intel/__init__.py": "import sycl"}
    installs.fake(site, "triton-xpu", "3.3.1", files=files)
    (check,) = doctor(machine).values()
    move_aside_and_install(machine, check["remedy"].splitlines())
    machine.shim(LAUNCH, **BARE).launched()


@pytest.mark.parametrize("gpu", [75, 61])
@pytest.mark.slow(keep=1)
def test_sageattention_on_an_old_gpu(machine, portable, gpu):
    site = portable("3.3", parts=["sageattention"])
    machine.env["RIG_GPU"] = gpu

    def program(path):
        import runpy
        import sys
        import types

        import rig

        sys.modules["torch"] = types.SimpleNamespace(float16=None, Tensor=rig.Tensor)
        kernel = runpy.run_path(path)["_attn_fwd"]
        rig.use_stand_in()
        tensors = map(rig.Tensor, ("int8", "int8", "float16", "float32", "float32", "float16"))
        constants = {"HEAD_DIM": 64, "BLOCK_M": 128, "BLOCK_N": 64, "STAGE": 1}
        kernel[(1,)](*tensors, *[64] * 12, 256, 256, 1, 1, **constants, num_warps=4, num_stages=3)

    body = partial(program, path=site / "sageattention/attn_qk_int8_per_block.py")
    run = advice(machine, body, "PassManager::run failed")
    assert f"Stand-in (sm_{gpu})" in run.advice
    if gpu == 75:
        machine.paste(run.fix())
        machine.shim(body, **BARE).launched()


@pytest.mark.slow
def test_setuptools_65_with_triton_3_2(machine, portable):
    portable("3.2", parts=["setuptools"])
    run = advice(machine, LAUNCH, "'pkgutil' has no attribute 'ImpImporter'")
    assert [check["remedy"] for check in doctor(machine).values()] == run.fix()
    machine.paste(run.fix())
    machine.shim(LAUNCH, **BARE).launched()


def test_a_kernel_that_needs_more_shared_memory_than_the_gpu_has(machine, portable):
    installs.replace(portable("3.8") / "some_package/__init__.py", KERNELS)
    machine.env.update(RIG_GPU=86, RIG_SHARED_MEMORY=65536)
    text = advice(machine, "import some_package as p\np.run(p.dot, 'float16')", "out of resource: shared memory").advice
    assert "A kernel of some_package needs" in text
    assert "more shared memory than your GPU has" in text
    assert "Update some_package" in text


@pytest.mark.slow(keep=0)
def test_bitsandbytes_on_triton_3_3(machine, portable):
    portable("3.3", "torch-2.7", ["bitsandbytes"])
    body = "import rig\nrig.use_stand_in()\nimport bitsandbytes, torch\nprint(torch.__version__)"
    run = machine.shim(body, **BARE).failed("No module named 'triton.ops'")
    machine.paste(run.fix())
    assert machine.shim(body, **BARE).ok().printed[-1] == "2.7.1+cpu"


@pytest.mark.slow
def test_the_cpu_build_of_torch_with_a_gpu(machine):
    run = advice(
        machine.use("torch-oldest"), "import rig\nrig.triton.runtime.driver.active.get_current_device()", "0 active"
    )
    assert "CPU-only build" in run.advice
    assert run.fix()[-1].endswith("-m triton_winfix setup --torch")


def test_a_script_that_is_called_triton_py(machine):
    (script := machine.folder / "triton.py").write_text("import triton_winfix\nimport triton.language")
    run = machine.finish(machine.spawn(script)).failed(f"Python takes {script} for Triton")
    assert "Rename it" in run.stderr
    assert ["triton.py for Triton" in check["summary"] for check in doctor(machine).values()] == [True]


@pytest.mark.slow
def test_an_empty_folder_that_is_called_triton(machine, portable):
    site = portable()
    installs.fake_torch(site, "2.9.1", "3.5.1")
    (site / "triton").mkdir()
    run = advice(machine, LAUNCH, "No module named 'triton.language'")
    assert str(site / "triton") in run.advice
    assert "==3.5.*" in run.advice
    machine.paste(run.fix())
    machine.shim(LAUNCH, **BARE).launched()


def test_a_kernel_that_is_shipped_without_its_source(machine):
    source = machine.module("shipped", KERNELS)
    py_compile.compile(source, source.with_suffix(".pyc"))
    source.unlink()
    assert f"{source} is not there" in advice(machine, "import shipped", "should be defined in a Python file").advice


@pytest.mark.parametrize("has_uv", [True, False])
@pytest.mark.slow(keep=1)
def test_a_venv_that_uv_made(machine, has_uv):
    uv = installs.uv(machine.folder / "tools")
    machine.paste([subprocess.list2cmdline([uv, "venv", "--python", stacks.python("3.8"), "venv"])])
    installs.link_tree(installs.site_packages(installs.ONLY_US), machine.folder / "venv/Lib/site-packages")
    machine.python = [str(stacks.venv_python(machine.folder / "venv"))]
    machine.env["PATH"] += f";{uv.parent}" * has_uv
    machine.finish(machine.spawn("-m", "pip")).failed("No module named pip")
    lines = machine.shim(LAUNCH, **BARE).failed("No module named 'triton'").fix()
    assert lines[0].startswith("uv pip install --python") if has_uv else lines[0].endswith("-m ensurepip")
    machine.paste(lines)
    machine.shim(LAUNCH, **BARE).launched()


@pytest.mark.slow
def test_an_embedded_python_whose_triton_is_in_the_users_own_site(machine, portable):
    portable()
    user_site = machine.env["APPDATA"] / "Python" / "Python312" / "site-packages"
    installs.add(user_site, "3.8", "triton-windows")
    run = machine.shim(LAUNCH, **BARE).failed(f"Triton is installed only in {user_site}")
    with_s, machine.python = machine.python, machine.python[:1]
    assert explain(machine, run).fix() == machine.command("doctor").fix() == run.fix()
    machine.paste(run.fix())
    machine.python = with_s
    machine.shim(LAUNCH, **BARE).launched()


@pytest.mark.slow
def test_a_wheel_named_triton_that_was_installed_by_hand(machine, portable):
    site = portable("3.2")
    (info,) = site.glob("triton_windows-*")
    for name in ("METADATA", "RECORD"):
        text = (info / name).read_text("utf-8").replace(info.name, "triton-3.2.0.dist-info")
        (info / name).write_text(text.replace("Name: triton-windows", "Name: triton").replace(".post21", ""), "utf-8")
    info.rename(site / "triton-3.2.0.dist-info")
    installs.remove(site / "triton/backends/nvidia/bin/ptxas.exe")
    lines = machine.shim(LAUNCH, **BARE).failed("ptxas.exe is missing").fix()
    move_aside_and_install(machine, lines)
    assert (site / "__moved_aside_1/triton-3.2.0.dist-info").is_dir()
    machine.shim(LAUNCH, **BARE).launched()


@pytest.mark.slow
def test_a_damaged_install_and_then_a_wrong_pair(machine, portable):
    site = portable("3.8")
    installs.replace(site / "triton/runtime/tcc/tcc.exe", b"quarantined")
    machine.paste(machine.shim(LAUNCH, **BARE).failed("tcc.exe differs").fix())
    machine.shim(LAUNCH, **BARE).launched()
    installs.fake_torch(site, "2.8.0", "3.4.0")
    body = "from triton.compiler.compiler import triton_key"
    machine.paste(advice(machine, body, "cannot import name 'triton_key'").fix())
    machine.shim(body, **BARE).ok()


@pytest.mark.slow
def test_a_torch_whose_triton_has_no_windows_wheel(machine, portable):
    installs.fake_torch(portable(), "2.16.0", "3.9.0")
    machine.paste(machine.shim(LAUNCH, **BARE).failed("If your package index lacks it").fix())
    machine.shim(LAUNCH, **BARE).launched()
    assert machine.shim("import torch\nprint(torch.__version__)", **BARE).ok().printed == ["2.16.0"]


@pytest.mark.slow
def test_a_piped_report_has_a_command_that_can_be_pasted(machine, embedded):
    embedded(name="AI 绘图/python_embeded")
    run = machine.command("doctor", env={"PYTHONIOENCODING": "cp1252"}).ok()
    assert "\\u7ed8" not in run.stdout
    machine.paste(run.fix())
    assert "triton_winfix is enabled" in machine.command("doctor").ok().stdout
