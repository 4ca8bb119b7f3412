"""Launches through AMD's real backend and helpers, on a stand-in for the HIP runtime. No AMD GPU is involved."""

import json
import shutil
from functools import partial

import pytest

from lab import installs, libraries, stacks
from lab.machine import LAB, compile_c

pytestmark = pytest.mark.windows

CPU_TENSOR = "cannot be accessed from Triton (cpu tensor?)"


def hip_sdk():
    """Up to 3.6 the wheel has no HIP headers, so those of 3.8 stand in for ROCm's."""
    return installs.site_packages("3.8") / "triton/backends/amd"


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    library = tmp_path_factory.mktemp("hip") / "amdhip64.dll"
    return compile_c((LAB / "stand_in_hip.c").read_text(), library, "-shared", f"-I{hip_sdk() / 'include'}")


def launch(torchs_runtime):
    import ctypes
    import sys
    import types

    import rig
    from triton.backends import backends
    from triton.backends.driver import GPUDriver
    from windows_faults import inject

    hip = ctypes.CDLL(torchs_runtime)
    hip.stand_in_memory.restype = ctypes.c_void_p
    sys.modules["torch"] = types.SimpleNamespace(Tensor=rig.Tensor)
    inject(GPUDriver, "__init__", lambda self: vars(self).update(get_current_stream=int, get_current_device=int))
    rig.triton.runtime.driver.set_active(backends["amd"].driver())
    tensor = types.SimpleNamespace(dtype="float32", data_ptr=hip.stand_in_memory)
    rig.add[(4,)](tensor, tensor, tensor, 1024, BLOCK_SIZE=256)
    print(hip.stand_in_launches())


@pytest.mark.parametrize("version", stacks.triton_versions(since="3.5"))
def test_its_helpers_build_with_our_header_and_launch(machine, embedded, runtime, version):
    embedded(version)
    machine.env.update(TRITON_LIBHIP_PATH=runtime, ROCM_HOME=hip_sdk() if version < "3.7" else None)
    machine.stock(partial(launch, runtime)).failed("Python.h")
    run = machine.shim(partial(launch, runtime)).ok()
    assert (run.printed, run.stderr) == (["1"], "")


@pytest.mark.slow
def test_the_doctor_builds_amds_helper_for_amds_torch(machine, embedded, runtime):
    installs.fake_torch(embedded() / "Lib/site-packages", "2.14.1+rocm7.1", "3.8.0")
    report = machine.command("doctor", "--json", env={"TRITON_LIBHIP_PATH": runtime}).stdout
    checks = {check["id"]: check for check in json.loads(report)["checks"]}
    assert "repairs this" in checks["toolchain.headers"]["summary"]
    assert {checks[id]["status"] for id in ("toolchain.compiler", "amd.sdk", "amd.runtime", "amd.msvc")} == {"ok"}
    assert "cannot locate amdhip64.dll" in machine.command("doctor").stdout


@pytest.mark.slow
def test_the_doctor_lets_torch_load_the_runtime_and_the_dlls_beside_it(machine, embedded):
    site = embedded() / "Lib/site-packages"
    loads = "import ctypes, os; ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'lib', 'amdhip64.dll'))"
    installs.fake_torch(site, "2.14.1+rocm7.1", "3.8.0", more=loads)
    libraries.library(site / "torch/lib/amd_comgr.dll", "comgr")
    installs.replace(definition := machine.folder / "comgr.def", "LIBRARY amd_comgr.dll\nEXPORTS\ncomgr\n")
    text = (LAB / "stand_in_hip.c").read_text() + "int comgr(void); API uses(void) { return comgr(); }"
    compile_c(text, site / "torch/lib/amdhip64.dll", "-shared", f"-I{hip_sdk() / 'include'}", definition)
    checks = json.loads(machine.command("doctor", "--json").stdout)["checks"]
    assert [check["status"] for check in checks if check["id"] == "toolchain.compiler"] == ["ok"]


def test_where_tinycc_cannot_the_error_names_the_compiler_that_can(machine, embedded, runtime):
    site, name = embedded() / "Lib/site-packages", "triton/backends/amd/include/hip/hip_runtime.h"
    installs.replace_as_recorded(site, "triton_windows", name, "__int128 of_a_later_rocm;\n")
    said = machine.shim(partial(launch, runtime), env={"TRITON_LIBHIP_PATH": runtime}).failed("TinyCC cannot build")
    assert "clang-cl" in said.stderr
    assert "BuildTools" in said.fix()[0]


@pytest.mark.slow
def test_hips_headers_are_found_in_rocms_wheel_or_else_are_named_as_missing(machine, embedded, runtime):
    site = embedded("3.6") / "Lib/site-packages"
    machine.env["TRITON_LIBHIP_PATH"] = runtime
    machine.shim(partial(launch, runtime)).failed("HIP's headers are not found")
    installs.link_tree(hip_sdk() / "include", site / "_rocm_sdk_core/include")
    assert machine.shim(partial(launch, runtime)).ok().printed == ["1"]


@pytest.mark.parametrize(
    ("version", "torchs"),
    [("3.6", "torch/amdhip64.dll"), ("3.5", "torch/amdhip64.dll"), ("3.6", "火 炬/amdhip64_7.dll")],
)
@pytest.mark.slow(keep=1)
def test_the_runtime_that_torch_has_loaded_is_chosen(machine, runtime, version, torchs):
    (torchs := machine.folder / torchs).parent.mkdir()
    shutil.copy(runtime, torchs)
    machine.use(version).env.update(ROCM_HOME=hip_sdk(), PATH=f"{runtime.parent};{machine.env['PATH']}")
    machine.stock(partial(launch, torchs)).failed(CPU_TENSOR)
    run = machine.shim(partial(launch, torchs)).ok()
    assert (run.printed, run.stderr) == (["1"], "")
    run = machine.shim(partial(launch, torchs), env={"TRITON_LIBHIP_PATH": runtime}).ok()
    assert [each.partition(" is ")[0] for each in run.warnings] == ["triton_winfix: TRITON_LIBHIP_PATH"]


@pytest.mark.slow
def test_tritons_choice_of_hip_runtime_stays_if_that_is_loaded_too(machine, runtime):
    shutil.copy(runtime, other := machine.folder / "amdhip64.dll")
    machine.use("3.6").env.update(ROCM_HOME=hip_sdk(), TRITON_LIBHIP_PATH=runtime)
    prelude = f"import ctypes, triton_winfix; ctypes.CDLL(r'{other}')"
    assert machine.stock(partial(launch, runtime), prelude=prelude).ok().printed == ["1"]
    run = machine.shim(partial(launch, runtime), prelude=prelude).ok()
    assert (run.printed, run.builds) == (["1"], 0)


def compile_sages_kernel(stages):
    import sys
    import types

    import triton
    from triton.backends.compiler import GPUTarget

    sys.modules["torch"] = types.SimpleNamespace(float16=None, Tensor=object)
    sys.modules["torch.nn"] = sys.modules["torch.nn.functional"] = types.SimpleNamespace()
    from sageattention import attn_qk_int8_per_block as sage

    constants = {"H": 8, "num_kv_groups": 1, "HEAD_DIM": 128, "BLOCK_M": 128, "BLOCK_N": 64, "STAGE": 1}
    pointers = {"Q": "*i8", "K": "*i8", "V": "*fp16", "Q_scale": "*fp32", "K_scale": "*fp32", "Out": "*fp16"}
    signature = {
        name: "constexpr" if name in constants else pointers.get(name, "i32") for name in sage._attn_fwd.arg_names
    }
    source = triton.compiler.ASTSource(sage._attn_fwd, signature, constants)
    options = {"num_warps": 8, "num_stages": stages}
    sage.forward = eval("lambda compile, *a, **k: compile(*a, **k)", vars(sage))
    sage.forward.__code__ = sage.forward.__code__.replace(co_filename=sage.__file__)  # its launch needs a GPU
    sage.forward(triton.compile, source, target=GPUTarget("hip", "gfx1200", 32), options=options)


@pytest.mark.parametrize("version", ["3.6", "3.5"])
@pytest.mark.slow(keep=1)
def test_sageattentions_kernel_is_explained_and_the_edit_helps(machine, embedded, version):
    installs.add(embedded(version) / "Lib/site-packages", "parts", "sageattention")
    machine.stock(partial(compile_sages_kernel, 4)).failed("PassManager::run failed")
    said = machine.shim(partial(compile_sages_kernel, 4)).failed("Triton 3.7 together with its torch").stderr
    assert "num_stages the value 2" in said
    assert "without SageAttention" in said
    assert "RTX" not in said
    machine.shim(partial(compile_sages_kernel, 2)).ok()


@pytest.mark.slow(keep=0)
def test_sageattentions_kernel_compiles_on_triton_3_7(machine, embedded):
    installs.add(embedded("3.7") / "Lib/site-packages", "parts", "sageattention")
    machine.stock(partial(compile_sages_kernel, 4)).ok()
