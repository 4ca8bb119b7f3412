"""A ptxas that is broken or too old."""

import pytest

from lab import installs, stacks
from lab.machine import compile_c
from triton_winfix.toolchain.ptxas_fallback import alternatives, serves

pytestmark = pytest.mark.windows

TOO_OLD = r"""
#include <stdio.h>
#include <string.h>
int main(int count, char **words) {
  if (!strcmp(words[1], "--version")) return puts("Cuda compilation tools, release %s, V0"), 0;
  fputs("ptxas fatal   : Value 'sm_90a' is not defined for option 'gpu-name'\n", stderr);
  return -1;
}
"""


@pytest.mark.parametrize(("version", "variable"), [("3.1", "TRITON_PTXAS_PATH"), ("3.8", "TRITON_PTXAS.EXE_PATH")])
@pytest.mark.parametrize("fault", ["too old", "fails", "not a program"])
@pytest.mark.slow(keep=1)
def test_the_bundled_ptxas_replaces_one_that_fails(machine, version, variable, fault):
    ptxas = compile_c(TOO_OLD % ("11.8" if fault == "too old" else "12.1"), machine.folder / "toolkit" / "ptxas.exe")
    if fault == "not a program":
        ptxas.write_bytes(b"")
    errors = {"not a program": ["[WinError 193]"], "fails": ["error code 4294967295"]}
    errors["too old"] = ["error code 4294967295", "PTX version 7.8 does not support"]
    machine.use(version).stock(env={variable: ptxas}).failed(*errors[fault])
    litter = machine.litter()
    (warning,) = machine.shim(env={variable: ptxas}).launched().warnings
    assert warning.endswith("nvidia\\bin\\ptxas.exe.")
    assert machine.litter() == litter


@pytest.mark.slow
def test_the_users_ptxas_replaces_a_broken_bundled_one(machine, embedded):
    relative = "triton/backends/nvidia/bin/ptxas.exe"
    installs.replace(embedded() / "Lib/site-packages" / relative, b"quarantined")
    machine.shim().failed("--force-reinstall --no-deps triton-windows==3.8.0.post29")
    good = installs.site_packages("3.8") / relative
    assert f"Using {good}" in machine.shim(env={"TRITON_PTXAS_PATH": f'"{good}"'}).launched().warnings[0]


def test_a_choice_that_works_stays_so_that_keys_do_not_change(warm_machine):
    other = stacks.folder("3.1") / "Lib/site-packages/triton/backends/nvidia/bin/ptxas.exe"
    assert warm_machine.shim(env={"TRITON_PTXAS_PATH": other}).launched().compiles == 0


def test_a_ptxas_that_is_too_old_for_one_gpu_still_serves_the_others(machine):
    """The ptxas of Triton 3.1 is that of CUDA 12.4, which knows sm_89 but not sm_120."""
    old = stacks.folder("3.1") / "Lib/site-packages/triton/backends/nvidia/bin/ptxas.exe"

    def program():
        import os

        import rig
        from triton.backends.compiler import GPUTarget

        signature = {"x_ptr": "*fp32", "y_ptr": "*fp32", "out_ptr": "*fp32", "n": "i32", "BLOCK_SIZE": "constexpr"}
        for gpu in map(int, os.environ["GPUS"].split()):
            source = rig.triton.compiler.ASTSource(rig.add, signature, {"BLOCK_SIZE": 256})
            kernel = rig.triton.compile(source, target=GPUTarget("cuda", gpu, 32))
        print(kernel.hash, rig.triton.knobs.nvidia.ptxas.path, ".version 8.4" in kernel.asm["ptx"])

    machine.env["TRITON_PTXAS.EXE_PATH"] = old
    stock = {"TRITON_CACHE_DIR": machine.folder / "stock"}
    machine.stock(program, env={**stock, "GPUS": "120"}).failed("sm_120")
    run = machine.shim(program, env={"GPUS": "120 89"}).ok()
    assert run.printed == machine.stock(program, env={**stock, "GPUS": "89"}).ok().printed
    assert len(run.warnings) == 1


def test_a_bare_name_is_never_run_from_the_current_directory(machine):
    source = '#include <stdio.h>\nint main(void) { fclose(fopen("ran", "w")); return 1; }'
    compile_c(source, machine.folder / "ptxas.exe")
    body = "rig.use_stand_in()\nx = rig.Tensor()\nrig.add[(4,)](x, x, x, 1024, 256, ptx_options='--no-such-option')"
    run = machine.shim(body, env={"TRITON_PTXAS_PATH": "ptxas"}).failed("Unknown option")
    assert not (machine.folder / "ran").exists()
    (folder,) = machine.litter()
    assert [str(path) in run.stderr for path in folder.iterdir()] == [True]  # only the file that the error names


def test_a_failure_shows_the_log_and_the_cause_and_leaves_only_the_file_that_it_names(machine):
    def program():
        import triton
        import triton.language as tl
        from triton.backends.compiler import GPUTarget

        @triton.jit
        def convert(x, out):
            tl.store(out, tl.load(x).to(tl.bfloat16))

        triton.compile(
            triton.compiler.ASTSource(convert, {"x": "*fp32", "out": "*bf16"}), target=GPUTarget("cuda", 75, 32)
        )

    run = machine.use("3.1").shim(program).failed("something that your GPU lacks, most often bfloat16")
    (left,) = machine.temp.glob("*/*")
    assert f"{left}, line" in run.stderr
    machine.stock(program).failed("4294967295")
    assert machine.litter() != []


def test_the_bundled_ptxas_says_which_targets_it_serves():
    bundled = next(alternatives())
    assert serves(bundled, "sm_90a")
    assert not serves(bundled, "sm_9")
