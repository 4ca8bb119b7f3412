"""The doctor on installs that are really broken."""

import json
import os
import sys
from functools import partial

import pytest

from lab import installs, libraries, stacks, visual_studio
from lab.machine import compile_c
from triton_winfix.toolchain import msvc_tools

windows = pytest.mark.windows


def doctor(machine, *words, code=0, **options):
    run = machine.command("doctor", "--json", *words, **options)
    document = json.loads(run.stdout)
    assert run.code == code, run.stdout
    assert document["schema"] == 1, run.stdout
    assert all(list(check) == ["id", "status", "summary", "evidence", "remedy"] for check in document["checks"])
    return {check["id"]: check for check in document["checks"]}


def problems(checks):
    return [name for name, check in checks.items() if check["status"] in ("fail", "warn")]


def test_a_healthy_machine_gets_a_few_lines_and_no_alarm(machine):
    lines = machine.command("doctor").ok().printed
    assert len(lines) <= 12
    assert lines[-1] == "No problem found."
    assert any("compiled the masked add kernel" in line for line in lines)
    assert not machine.cache.exists()
    assert machine.litter() == []


@windows
@pytest.mark.slow
def test_real_torch_is_healthy_too_until_there_is_a_gpu_for_its_cpu_build(machine, embedded, driver):
    folder = embedded("torch-oldest")
    installs.replace(folder / "nvcuda.dll", driver.read_bytes())
    checks = doctor(machine, code=1)
    assert problems(checks) == ["packages.torch", "activation"]
    assert "torch==2.4.1+cu124 --index-url" in checks["packages.torch"]["remedy"]
    assert checks["gpu.capability"]["summary"] == "Stand-in (sm_90)"


@pytest.mark.slow
def test_what_the_shim_repairs_is_a_warning_and_fix_asks_first(warm_machine):
    machine = warm_machine
    machine.python = [str(installs.venv("3.8" if stacks.WINDOWS else "linux", machine.folder / "venv"))]
    (cubin := machine.cached("add.cubin")).write_bytes(b"")
    env = {"CC": machine.temp / "缓存", "CUDA_HOME": machine.temp / "gone", "PYTHONIOENCODING": "cp437"}
    declined = machine.finish(machine.spawn("-m", "triton_winfix", "doctor", "--fix", env=env), typed=b"n\n").ok()
    for text in (
        "[WARN] toolchain.compiler",
        "[WARN] cache.damage",
        "triton_winfix repairs this.",
        "缓存",
        "CUDA_HOME is",
    ):
        assert text in declined.stdout
    assert cubin.exists()
    checks = doctor(machine, "--fix", "--yes", env=env)
    assert not cubin.exists()
    assert {"cache.damage", "activation"} & {*problems(checks)} == set()


@windows
def test_an_old_runtime_beside_python(machine, embedded):
    import pefile  # only Windows has it

    runtime = embedded() / "msvcp140.dll"
    old = libraries.with_version(runtime.read_bytes(), 14, 29)
    # Its start-up code fails, as an old one's does under a DLL built for 14.40.
    headers = pefile.PE(data=old, fast_load=True)
    entry = headers.get_offset_from_rva(headers.OPTIONAL_HEADER.AddressOfEntryPoint)
    installs.replace(runtime, old[:entry] + b"\x31\xc0\xc3" + old[entry + 3 :])  # return FALSE
    machine.stock("import triton", prelude="").failed("DLL load failed while importing libtriton")
    failed = machine.shim("import triton", prelude="import triton_winfix").failed("ImportError: DLL load failed")
    assert f"{runtime} is version 14.29" in failed.stderr
    checks = doctor(machine, code=1)
    assert problems(checks) == ["dll.triton"]
    assert "It shadows the system's" in checks["dll.triton"]["summary"]
    assert "doctor --fix --dll" in checks["dll.triton"]["remedy"]
    spoilt = runtime.read_bytes()
    machine.paste(failed.fix(), typed=b"y\n")
    assert (runtime.parent / "__moved_aside_1" / runtime.name).read_bytes() == spoilt
    machine.stock("import triton", prelude="").ok()


@windows
def test_a_torch_dll_without_the_execute_right(machine):
    """Wine enforces no ACL, so the refusal and the file's descriptor are put in at the two calls."""

    def program(descriptor):
        import ctypes

        from windows_faults import inject

        from triton_winfix.diagnosis.dlls import acl

        inner = inject(acl, "_descriptor_of", lambda path: descriptor if path.endswith("c10.dll") else inner(path))

        class Kernel32(ctypes.WinDLL):
            def __getitem__(self, name):
                load = super().__getitem__(name)
                if name != "LoadLibraryExW":
                    return load

                def refuse(path, *rest):
                    if not path.endswith("c10.dll"):
                        return load(path, *rest)
                    ctypes.set_last_error(5)
                    return None

                return refuse

        ctypes.WinDLL = Kernel32
        try:
            import torch  # noqa: F401
        except PermissionError as error:
            print(type(error) is PermissionError, error)

    body = partial(program, descriptor=libraries.descriptor("(A;;FR;;;WD)"))
    text = machine.use("torch-oldest").shim(body, prelude="import triton_winfix").ok().stdout
    assert text.startswith("True [WinError 5]")
    assert "c10.dll does not give you the execute right" in text
    assert "c10.dll /grant" in text


@windows
@pytest.mark.parametrize(
    ("torch", "name", "wanted"), [("2.8.0+cu128", "triton_key", "3.4"), ("2.6.0", "AttrsDescriptor", "3.2")]
)
@pytest.mark.slow(keep=1)
def test_a_torch_that_does_not_pair(machine, torch, name, wanted):
    installs.fake_torch(site := machine.folder / "site", torch)
    machine.env["PYTHONPATH"] = site
    body = (
        f"import torch, triton.compiler.compiler as c\nassert not hasattr(c, '{name}')\n"
        f"from triton.compiler.compiler import {name}"
    )
    stock = machine.stock(body, prelude="").failed(f"cannot import name '{name}'").stderr.splitlines()[-1]
    assert stock in machine.shim(body, prelude="import triton_winfix").failed(f"triton-windows=={wanted}.*").stderr
    pair = doctor(machine, code=1)["packages.pair"]
    assert name in pair["evidence"][0]
    assert f"triton-windows=={wanted}.*" in pair["remedy"]


@windows
def test_two_tritons_and_a_torch_that_crashes_on_import(machine):
    installs.fake(site := machine.folder / "site", "triton", "2.1.0")
    installs.fake_torch(site, "2.14.1", more="import ctypes\nctypes.windll.kernel32.ExitProcess(0xC0000005)")
    checks = doctor(machine, code=1, env={"PYTHONPATH": site})
    assert problems(checks) == ["import.torch", "packages.triton"]
    assert checks["packages.triton"]["status"] == "warn"  # since its kernel still compiles
    assert "crashed Python with status 0xc0000005" in checks["import.torch"]["evidence"][0]


@windows
@pytest.mark.slow
def test_a_spoilt_bundled_header_comes_before_the_build_that_it_breaks_and_the_name_is_redacted(machine, embedded):
    machine.env.update(USERPROFILE=machine.folder / "Ana María", USERNAME="Ana María")
    header = embedded(name="Ana María/python") / "Lib/site-packages/triton/runtime/tcc/include/stdio.h"
    installs.replace(header, b"%" * header.stat().st_size)
    machine.shim().failed("stdio.h:1: error")
    checks = doctor(machine, code=1)
    assert problems(checks) == ["files.triton", "toolchain.compiler"]
    assert checks["files.triton"]["evidence"][0].endswith("stdio.h differs")
    assert checks["files.triton"]["remedy"].endswith(
        '"%USERPROFILE%\\python\\python.exe" -s -m pip install --force-reinstall --no-deps triton-windows==3.8.0.post29'
    )
    assert "Ana Mar" not in str(checks)


@windows
@pytest.mark.slow
def test_a_ptxas_that_fails_shows_its_log(machine, embedded):
    source = """#include <stdio.h>
        int main(int count, char **words) {
          return count == 2 ? puts("release 12.8") < 0 : (fputs("ptxas fatal : Unsupported .version 8.7", stderr), -1);
        }"""
    ptxas = embedded() / "Lib/site-packages/triton/backends/nvidia/bin/ptxas.exe"
    installs.replace(ptxas, compile_c(source, machine.temp / "ptxas.exe").read_bytes())
    evidence = "\n".join(doctor(machine, code=1)["toolchain.ptxas"]["evidence"])
    assert all(text in evidence for text in ("4294967295", "Unsupported .version 8.7", "ptxas.exe differs"))


@windows
@pytest.mark.slow
def test_fixture_intel_xpu_from_nothing_to_set_up(machine, embedded):
    programs, runtime = machine.folder / "programs", stacks.folder("3.8") / "msvcp140.dll"
    missing = {"xpu.visual-studio", "xpu.windows-sdk", "xpu.oneapi", "xpu.loader", "xpu.level-zero"}
    if msvc_tools.sdk():  # the lab can hide Visual Studio, but not an SDK that the registry names
        missing.remove("xpu.windows-sdk")
    checks = doctor(machine, "--backend", "xpu", code=1)
    assert missing <= {name for name, check in checks.items() if check["status"] == "fail" and check["remedy"]}
    assert checks["xpu.ocloc"]["status"] == "warn"
    assert checks["xpu.oneapi"]["remedy"].endswith("=dl-essentials")

    def program():
        import json
        import os

        from windows_faults import inject

        from triton_winfix.diagnosis import windows_settings
        from triton_winfix.diagnosis.checks.pc import Pc
        from triton_winfix.diagnosis.dlls import search

        inject(search, "system_folder", lambda: os.environ["TEMP"])
        inject(windows_settings, "long_paths_enabled", lambda: "ZE_PATH" in os.environ)
        problems = [check for check in Pc(runs_probes=True, backend="xpu").findings("xpu") if check.status != "ok"]
        print(json.dumps({check.id: [check.status, str(*check.how_to_fix.commands)] for check in problems}))

    cl = visual_studio.install(programs, programs / "vs")
    visual_studio.touch(programs, "Intel/oneAPI/setvars.bat", "Intel/oneAPI/bin/icpx.exe", "Intel/oneAPI/bin/ocloc.exe")
    visual_studio.touch(sdk := programs / "LevelZeroSDK" / "1.24.0", "include/level_zero/ze_api.h", "lib/ze_loader.lib")
    installs.replace(machine.temp / "ze_loader.dll", libraries.with_version(runtime.read_bytes(), 1, 20))
    found = json.loads(machine.shim(program, prelude="").ok().stdout)
    assert "LongPathsEnabled /t REG_DWORD /d 1" in found["xpu.long-paths"][1]
    assert found["xpu.visual-studio"][1].endswith("vcvars64.bat")
    assert found["xpu.oneapi"] == ["fail", f"{programs}\\Intel\\oneAPI\\setvars.bat"]
    assert found["xpu.level-zero"] == ["fail", f"set ZE_PATH={sdk}"]
    env = {"ZE_PATH": sdk, "PATH": os.pathsep.join(map(str, (cl.parent, programs / "Intel/oneAPI/bin")))}
    found = json.loads(machine.shim(program, prelude="", env=env).ok().stdout)
    assert {name: status for name, (status, _) in found.items()} == {"xpu.level-zero": "warn"}  # 1.24 beside 1.20


@windows
@pytest.mark.slow
def test_fixture_amd(machine):
    visual_studio.touch(hip := machine.folder / "hip", "include/hip/hip_runtime.h", "bin/amdhip64_6.dll")
    checks = doctor(machine, "--backend", "amd", code=1, env={"HIP_PATH": hip})
    assert problems(checks) == ["amd.runtime", "toolchain.compiler"]
    assert checks["amd.sdk"]["status"] == "ok"
    assert checks["amd.runtime"]["remedy"].startswith("setx TRITON_LIBHIP_PATH")


@windows
def test_any_dll_by_name(machine):
    top = libraries.library(machine.temp / "top.dll", "top", {"nowhere.dll": "f"})
    assert doctor(machine, "--dll", f'"{top}"', code=1)["dll.file"]["summary"].startswith("nowhere.dll, which")


@windows
def test_a_healthy_extension_finds_the_dlls_that_its_wheel_and_torch_add(machine):
    site = machine.folder / "site"
    installs.fake_torch(site, "2.14.1")
    libraries.library(site / "torch" / "lib" / "of_torch.dll", "f")
    libraries.library(site / "package.libs" / "of_wheel.dll", "g")
    needs = {"of_torch.dll": "f", "of_wheel.dll": "g", f"python3{sys.version_info.minor}.dll": "Py_IsInitialized"}
    extension = libraries.library(site / "package" / "core" / "extension.dll", "h", needs)
    assert problems(doctor(machine, "--dll", extension, env={"PYTHONPATH": site})) == []


@windows
def test_an_embedded_python_that_is_enabled_gets_no_warning_and_its_repairs_are_listed(machine, embedded):
    embedded()
    machine.command("enable").ok()
    machine.shim(prelude="import rig").launched()
    report = machine.command("doctor").ok().stdout
    assert "triton_winfix is enabled" in report
    assert "another compiler or other headers (1 in all)" in report
    assert report.endswith("No problem found.\n")


@windows
@pytest.mark.parametrize(
    ("variable", "value", "error"),
    [("TRITON_WINFIX_DISABLE", "compiler", "Python.h"), ("TRITON_INTERPRET", "1", "'numpy'")],
)
@pytest.mark.slow(keep=1)
def test_a_setting_that_makes_the_program_fail_is_named(machine, embedded, variable, value, error):
    embedded()
    machine.env[variable] = value
    machine.shim().failed(error)
    checks = doctor(machine, code=1)
    assert checks["settings"]["status"] == "fail"
    assert checks["settings"]["remedy"] == f"set {variable}="
    assert "triton_winfix repairs" not in str(checks)


def test_an_unknown_error_is_shown_as_it_is_and_what_was_not_checked_is_listed(machine):
    installs.fake_torch(site := machine.folder / "site", "2.99.0", more="raise RuntimeError('nobody has seen this')")
    run = machine.command("doctor", env={"PYTHONPATH": site})
    report = run.stdout
    assert run.code == 1
    assert "fails. The cause is unknown.\n       RuntimeError: nobody has seen this" in report
    assert "[SKIP] Whether torch 2.99.0" in report
    assert "pip install" not in report


@pytest.mark.linux
def test_a_terminal_gets_colour(machine):
    body = "import pty\npty.spawn([sys.executable, '-m', 'triton_winfix', 'doctor'])"
    env = {"TERM": "xterm", "NO_COLOR": None}
    assert "\x1b[32m[ OK ]\x1b[0m Python" in machine.shim(body, prelude="", env=env).ok().stdout


@windows
def test_it_makes_no_wmi_query_of_its_own(machine):
    """A slow one can crash Python 3.12. Wine has no `_wmi`, so a stand-in ends the process that asks."""
    crashes = "import os, sys\ndef exec_query(_):\n    if 'doctor' in sys.argv: os._exit(9)\n    raise OSError"
    installs.replace(machine.folder / "wmi" / "_wmi.py", crashes)
    path = f"{machine.folder / 'wmi'};{stacks.release('0.3.0')}"
    assert machine.command("doctor", env={"PYTHONPATH": path}).code == (9 if sys.version_info >= (3, 12) else 0)
    machine.command("doctor", env={"PYTHONPATH": machine.folder / "wmi"}).ok()


@windows
def test_a_build_that_fails_is_not_put_down_to_the_missing_driver(machine, embedded):
    embedded()
    checks = doctor(machine, code=1, env={"TRITON_WINFIX_DISABLE": "compiler"})
    assert checks["toolchain.compiler"]["status"] == "fail"


@windows
def test_headers_that_triton_searches_after_pythons_own_are_no_fault(machine):
    checks = doctor(machine, env={"TRITON_CUDACRT_PATH": stacks.folder("py3.10") / "include"})
    assert "repairs" not in checks["toolchain.headers"]["summary"]
