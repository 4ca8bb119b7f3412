"""torch.compile on a computer with no C++ compiler, with real torch wheels. See without_cxx.py."""

import json
import os
import shutil
from pathlib import Path

import pytest

from lab import stacks, visual_studio
from lab.machine import Machine
from triton_winfix.toolchain import msvc_tools

PROGRAMS = Path(__file__).with_name("without_cxx.py")
NEED_CXX = ["fullgraph", "dynamic", "guards_in_cxx", "max-autotune", "reduce-overhead", "training"]
NEED_CXX += ["only_the_backward_pass", "a_constant_is_not_shared", "a_schedule", "shifts_in_place"]
NEED_CXX += ["dropout_under_a_checkpoint", "noise", "powers", "an_operator_that_mutates", "one_hot", "a_mode"]
NEED_CXX += ["an_accumulator", "a_retained_graph", "an_error_under_no_grad", "a_checkpoint_of_a_module_with_buffers"]
TORCHES = dict.fromkeys((stacks.EVERYDAY_TORCH, *stacks.EARLIER_TORCH, *stacks.THREADED_TORCH))
NO_COMPILER = ("cl is not found", "No working C++ compiler")


def run(machine, *names, **env):
    """Return the outcome of each program, the number of graphs that were compiled, and our warnings."""
    done = machine.finish(machine.spawn(PROGRAMS, *names, env=env)).ok()
    return *json.loads(done.printed[-1]), done.stderr[done.stderr.find("triton_winfix:") :] * bool(done.warnings)


def fails_on_stock_and_holds_twice(machine):
    on_stock, _, _ = run(machine, "fullgraph", "training", "only_the_backward_pass", TRITON_WINFIX="0")
    assert [any(text in outcome for text in NO_COMPILER) for outcome in on_stock.values()] == [True] * 3, on_stock
    outcomes, compiled, said = run(machine, *NEED_CXX)
    assert outcomes == dict.fromkeys(NEED_CXX, "right")
    assert compiled > 0
    assert said.count("has no C++ compiler") == 1
    assert run(machine, *NEED_CXX) == (outcomes, 0, "")
    return said


@pytest.mark.windows
@pytest.mark.parametrize("torch", TORCHES)
@pytest.mark.slow(keep=1)
def test_it_fails_on_stock_and_gives_eagers_result_twice_on_one_cache(machine, torch):
    said = fails_on_stock_and_holds_twice(machine.use(stacks.with_torch(torch)))
    assert "winget install Microsoft.VisualStudio.2022.BuildTools" in said


@pytest.fixture
def with_a_gpu(tmp_path):
    machine = Machine(tmp_path, tmp_path / "no stand-in")
    machine.env.update(CXX="/no/such/compiler", LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH"))
    del machine.env["TRITON_LIBCUDA_PATH"]
    return machine


@pytest.mark.gpu
def test_a_graph_that_was_cached_while_a_compiler_worked(with_a_gpu):
    names = ("fullgraph", "training")
    assert run(with_a_gpu, *names, CXX=None, TRITON_WINFIX="0")[0] == dict.fromkeys(names, "right")
    assert "No working C++ compiler" in run(with_a_gpu, *names, TRITON_WINFIX="0")[0]["fullgraph"]
    assert run(with_a_gpu, *names)[0] == dict.fromkeys(names, "right")


@pytest.mark.gpu
def test_with_work_on_the_gpu_too(with_a_gpu):
    fails_on_stock_and_holds_twice(with_a_gpu)
    outcomes, _, said = run(with_a_gpu, "a_piece_that_fails")
    assert outcomes == {"a_piece_that_fails": "right"}
    assert "runs uncompiled" in said


@pytest.mark.windows
@pytest.mark.slow(keep=0)
def test_a_graph_without_cpu_work_and_the_opt_outs_are_left_to_stock(machine):
    machine.use("torch-newest")
    assert run(machine, "needs_no_cxx", TRITON_WINFIX="0")[0] == {"needs_no_cxx": "right"}
    assert run(machine, "needs_no_cxx") == ({"needs_no_cxx": "right"}, 0, "")  # stock's own, from its cache
    outcomes, _, _ = run(machine, "with_suppressed_errors", "cpp_wrapper", "setting_is_false")
    assert outcomes["with_suppressed_errors"] == "right"
    for name in ("cpp_wrapper", "setting_is_false"):
        assert "cl is not found" in outcomes[name]
        assert "winget install" in outcomes[name]


@pytest.mark.windows
@pytest.mark.slow(keep=0)
def test_a_compiler_that_cannot_build_counts_as_none(machine):
    def compiles_again(**env):
        shutil.rmtree(machine.memos)
        outcomes, compiled, said = run(machine, "fullgraph", **env)
        assert outcomes == {"fullgraph": "right"}
        assert compiled == 1
        return said

    machine.use("torch-newest")
    assert "which names no program" in compiles_again(CXX=machine.temp)
    visual_studio.install(programs := machine.folder / "programs", machine.folder / "Build Tools")
    shutil.rmtree(programs / "Windows Kits")
    has_an_sdk = any(msvc_tools._sdk_roots_in_registry())  # the host's, if it is a PC with Visual Studio
    assert ("fails on a small program" if has_an_sdk else "the Windows SDK is not installed") in compiles_again()
    assert run(machine, "fullgraph")[1] == 0
    assert run(machine, "fullgraph", TRITON_WINFIX_STRICT="1")[0]["fullgraph"] != "right"


@pytest.mark.windows
@pytest.mark.slow(keep=0)
def test_what_0_3_0_has_cached_is_not_read_and_clear_removes_it(machine):
    names = ("powers", "training")
    assert run(machine.use("torch-newest"), *names, **machine.release("0.3.0"))[0]["powers"] != "right"
    assert list(machine.temp.glob("*/fxgraph/no-cxx/*"))
    assert run(machine, *names)[0] == dict.fromkeys(names, "right")
    machine.command("cache", "clear", "--force").ok()
    assert list(machine.temp.glob("*/fxgraph/no-cxx/*")) == []


def random_programs(machine, count):
    """Require that each seeded program is right, and return the counts of what was compiled."""
    done = machine.finish(machine.spawn(PROGRAMS.with_name("random_programs.py"), 0, count), timeout=1200).ok()
    outcomes = json.loads(done.printed[-1])
    assert outcomes["right"] == count, done.stdout
    return outcomes


@pytest.mark.windows
@pytest.mark.parametrize(
    ("torch", "count"), [(stacks.EVERYDAY_TORCH, 8), (stacks.EVERYDAY_TORCH, 60), ("2.6", 20), ("2.16", 20)]
)
@pytest.mark.slow(keep=1)
def test_cuts_at_seeded_places_change_nothing(machine, torch, count):
    assert random_programs(machine.use(stacks.with_torch(torch)), count)["pieces"] > count


@pytest.mark.gpu
def test_seeded_programs_on_the_gpu(with_a_gpu):
    assert random_programs(with_a_gpu, 20)["compiled"] > 40
