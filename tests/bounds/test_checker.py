"""The checker runs the corpus in Triton's interpreter, compiles it for a CUDA target, and on a GPU runs it there."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from lab import installs, stacks

CORPUS = Path(__file__).with_name("corpus.py")
# torch is found in its stack, behind the Triton under test.
WITH_TORCH = f"sys.path.append(r'{installs.site_packages('torch-newest')}')\nimport triton_winfix, rig, torch"
CHECKING_VERSIONS = [version for version in reversed(stacks.triton_versions()) if version >= "3.4"]


def results_of(stdout):
    return json.loads(next(line for line in stdout.splitlines() if line.startswith("RESULTS"))[8:])


def assert_all_is_right(results):
    cases = results["cases"]
    assert len(cases) >= 15
    assert {name: case for name, case in cases.items() if not case["same"] or case["unchecked"]} == {}
    assert {name: case for name, case in cases.items() if (case["fault"] or {}).get("line") != case["marked"]} == {}
    assert [name for name, case in cases.items() if case["fault"]["int32_wrapped"]] == ["int32_overflow"]
    assert ".to(tl.int64)" in cases["int32_overflow"]["fault"]["text"]
    assert (cases["nested"]["fault"]["argument"], cases["gather"]["fault"]["offset"]) == ("y", -1)
    assert (cases["aliased_views"]["fault"]["valid_range"], cases["add"]["fault"]["program_id"]) == (
        [-10, 1000],
        [3, 0, 0],
    )
    overrun = {
        "kernel": "far_kernel",
        "access": "store",
        "argument": "out",
        "shape": [10],
        "strides": [1],
        "offset": 10,
    }
    overrun |= {"dtype": "torch.float32", "valid_range": [0, 10], "masked": False}
    assert {name: results["overrun"][name] for name in overrun} == overrun
    assert all(text in results["overrun"]["text"] for text in ("tl.store(out + step", "has no mask", "corpus.py"))
    assert (results["far"]["offset"], results["untouched"]) == (2**30, True)
    assert (results["raw"]["same"], results["raw"]["checked"], len(results["raw"]["unchecked"])) == (True, 0, 1)


@pytest.mark.windows
def test_the_corpus_in_the_interpreter(machine):
    run = machine.finish(machine.use("torch-newest").spawn(CORPUS, "cpu", env={"TRITON_INTERPRET": "1"})).ok()
    assert_all_is_right(results_of(run.stdout))


@pytest.mark.windows
@pytest.mark.slow
def test_an_interpreter_that_is_turned_on_late_runs_unchecked(machine):
    body = """
        os.environ["TRITON_INTERPRET"] = "1"
        @rig.triton.jit
        def fill(out):
            tl.store(out, 1.0)
        with triton_winfix.check_bounds():
            fill[(1,)](out := torch.zeros(1))
        assert out.item() == 1
    """
    run = machine.use("torch-newest").shim(body, prelude="import triton_winfix, rig, torch, triton.language as tl")
    assert "unchecked: fill: TRITON_INTERPRET was set after" in run.ok().stderr


@pytest.mark.gpu
def test_the_corpus_on_a_gpu():
    assert_all_is_right(results_of(subprocess.check_output([sys.executable, CORPUS, "cuda"], text=True)))


@pytest.mark.windows
@pytest.mark.parametrize("version", CHECKING_VERSIONS)
@pytest.mark.slow(keep=1)
def test_the_corpus_compiles_for_cuda_outside_the_ordinary_cache(machine, version):
    body = """
        import corpus, json
        from triton_winfix import bounds
        rig.use_stand_in()
        held_to, run = {}, rig.triton.JITFunction.run
        for name, (launch, _) in corpus.CASES.items():
            with triton_winfix.check_bounds() as report:
                launch(0)
                # A loop's body is generated twice, and the second time counts.
                held_to[name] = [site.slots for site in bounds._checker._twins._sites][-3:]
            assert report.checked and not report.unchecked, (name, report.unchecked)
        assert rig.triton.JITFunction.run is run
        print("RESULTS", json.dumps(held_to))
    """
    shutil.copyfile(CORPUS, machine.script("").with_name("corpus.py"))
    held_to = results_of(machine.use(version).shim(body, prelude=WITH_TORCH).launched().stdout)
    assert all(sorted(held_to[name]) == [[0], [1], [2]] for name in ("matmul", "nested", "tuples_casts_and_booleans"))
    assert (held_to["chosen_in_a_branch"][-2:], held_to["swapped_in_a_loop"][-1]) == ([[0, 1], [2]], [0, 1, 2])
    assert not any("permit" in path.read_text() for path in machine.cache.glob("*/*.source"))
    assert machine.litter() == []


@pytest.mark.parametrize("version", ["3.1", "3.8"] if stacks.WINDOWS else ["linux"])
def test_fixture_a_fault_is_reported_from_the_launch_that_caused_it(machine, version):
    """With no GPU, the error is put in at torch.cuda.synchronize."""
    body = """
        import types
        rig.use_stand_in()
        class Strided(rig.Tensor):
            shape, stride = (3,), lambda self: (2**30,)
            untyped_storage = lambda self: types.SimpleNamespace(data_ptr=self.data_ptr, nbytes=lambda: 2**34)
        def synchronize():
            if rig.driver_library.stand_in_launches():
                raise RuntimeError("CUDA error: an illegal memory access was encountered")
        x = Strided()
        compiled = rig.add.warmup(x, x, x, 8, BLOCK_SIZE=256, grid=(1,))
        cuda = types.SimpleNamespace(is_initialized=lambda: True, synchronize=synchronize)
        sys.modules["torch"] = types.SimpleNamespace(cuda=cuda, Tensor=Strided)
        with triton_winfix.check_bounds():
            if rig.triton.__version__ < "3.4":
                rig.add[lambda meta: (meta["n"],)](x, x, x, 8, BLOCK_SIZE=256)
            compiled[(8, 1, 1)](x, x, x, 8, 256)
    """
    run = machine.use(version).shim(body).failed("The fault came from this launch of add, with grid (8,")
    assert "shape (3,), strides (1073741824,), float32. Its largest offset, 2147483648, passes 2^31" in run.stderr
    assert "unchecked: add:" in run.stderr


@pytest.mark.slow
def test_an_illegal_access_gains_the_command_that_finds_its_kernel(machine):
    body = "rig.launch()\nrig.driver_library.stand_in_poison()\ntry: rig.launch(128)\nexcept RuntimeError as error: print(error)"
    assert "innocent" not in machine.stock(body).ok().stdout
    assert f"-m triton_winfix run --check {machine.scripts}" in machine.shim(body).ok().stdout
    ending = "raise RuntimeError('CUDA error: an illegal memory access was encountered')"
    assert machine.shim(ending).failed("may be innocent").stderr.count("--check") == 1
    with zipfile.ZipFile(tool := machine.folder / "tool.exe", "w") as archive:  # as pip makes a command
        archive.writestr("__main__.py", f"import triton_winfix, triton\n{ending}")
    run = machine.finish(machine.spawn(tool, "--token=secret")).failed(f"run --check {tool}\n")
    assert ("secret" in run.stderr, "your program's own arguments" in run.stderr) == (False, True)


@pytest.mark.slow
def test_run_check_never_calls_an_unchecked_launch_passed(machine):
    run = machine.command("run", "--check", machine.script("import rig\nrig.launch()")).launched()
    assert "unchecked: add: its arguments are not torch tensors" in run.stderr
    assert "fully checked and passed: 0" in run.stderr
