"""The real Triton, edited as a later release might be. Each patch goes on repairing, or says that it is turned off."""

import pytest

from lab import installs
from lab.machine import CANNOT_START

pytestmark = pytest.mark.slow

BUILD, CACHE, COMPILER, TUNER = "runtime/build.py", "runtime/cache.py", "compiler/compiler.py", "runtime/autotuner.py"
AUTOTUNING = {"kept-tunings", "quick-tuning", "parallel-compile", "wait-notices"}
TUNE = "from timed_gpu import *\nprint(launch(tuned()))"
RENAMED_BUILD = (BUILD, r"(def _build\()name(: str,[^)]*\) -> str:)", r"\1title\2\n    name = title")


def later(machine, *edits):
    machine.env["PYTHONPATH"] = installs.edited_triton(machine.folder / "later", *edits)


def new_parameter(file, function):
    return file, rf"(def {function}\([^)]*)\)", r"\1, new=None)"


def build_with(value):
    return new_parameter(BUILD, "_build"), (BUILD, r"(= _build\([^)]*)\)", rf"\1, new={value!r})")


def failed(run):
    return {name for name, state in run.states.items() if state == "failed"}


@pytest.mark.parametrize("value", ["c11", None])
def test_a_bad_cc_is_repaired_though_the_build_has_a_new_argument(machine, value):
    later(machine, *build_with(value))
    machine.stock(env={"CC": machine.temp}).failed(CANNOT_START)
    run = machine.shim(env={"CC": machine.temp}).launched()
    assert failed(run) == set()
    assert "is a folder" in run.warnings[0]
    assert ("without Triton's option new" in run.stderr) == (value is not None)


def test_tritons_own_build_gets_the_argument_and_goes_first_even_without_headers_that_we_trust(machine):
    later(machine, *build_with("c11"), (BUILD, r"( +)(if impl := knobs.build.impl)", r"\1print(new)\n\1\2"))

    def program():
        import rig
        from windows_faults import inject

        from triton_winfix.toolchain import headers

        inject(headers, "problem", lambda *_: "No headers")
        rig.launch()

    run = machine.shim(program).launched()
    assert set(run.printed) == {"c11"}
    assert "the helper was built all the same" in run.warnings[0]


def test_a_damaged_cache_is_repaired_and_each_new_argument_of_the_cache_arrives(machine):
    later(
        machine,
        (CACHE, r"(def (put|get_group)\(self[^)]*)(\) -> .*:)", r"\1, new=None\3\n        print(new)"),
        (COMPILER, r"(\.get_group\(metadata_filename)", r"\1, new='read'"),
        (COMPILER, r"(fn_cache_manager\.put\(next_module, ir_filename)", r"\1, new='written'"),
    )
    assert {"written"} < set(machine.shim().launched().printed)
    assert "read" in machine.shim().launched().printed
    machine.cached("add.json").write_bytes(b"")
    machine.stock().failed("JSONDecodeError")
    run = machine.shim().launched()
    assert run.compiles == 1
    assert failed(run) == set()


@pytest.mark.parametrize(
    "edit",
    [new_parameter(TUNER, "prune_configs"), (TUNER, r"(def _bench\(self, \*args, config)", r"\1, new=None")],
    ids=["prune_configs", "_bench"],
)
def test_a_new_argument_of_the_autotuners_leaves_autotuning_to_triton(machine, edit):
    later(machine, edit)
    run = machine.shim(TUNE).ok()
    assert failed(run) == AUTOTUNING
    assert run.printed == machine.stock(TUNE).ok().printed
    machine.shim(TUNE, env={"TRITON_WINFIX_STRICT": "1"}).failed("has a parameter that we do not know: new")


def test_a_new_argument_of_compile_stops_only_compiling_side_by_side(machine):
    later(machine, new_parameter(COMPILER, "compile"), ("runtime/jit.py", r"(self\.compile\(src, )", r"\1new=1, "))
    run = machine.shim("try: rig.launch(3)\nexcept Exception: pass\nrig.launch()").launched()
    assert failed(run) == {"parallel-compile"}
    machine.cached("add.cubin").write_bytes(b"")
    assert machine.shim().launched().compiles == 1


def test_explain_claims_a_repair_only_while_the_patch_applies(machine):
    log = machine.folder / "log.txt"
    log.write_text(machine.stock(env={"CC": machine.temp}).failed(CANNOT_START).stderr + "Failed to find C compiler")
    assert "triton_winfix repairs this" in machine.command("explain", log).stdout
    later(machine, RENAMED_BUILD)
    assert failed(machine.shim().launched()) == {"compiler"}
    said = machine.command("explain", log).stdout
    assert "repairs this" not in said
    assert "Our patch compiler does not apply here: triton.runtime.build._build no longer takes" in said


@pytest.mark.windows
def test_an_error_whose_patch_is_turned_off_gets_its_fix_at_exit(machine):
    later(machine, RENAMED_BUILD)
    run = machine.shim(env={"CC": machine.temp}).failed("Our patch compiler does not apply here")
    assert "Unset CC." in run.stderr
