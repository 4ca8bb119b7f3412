"""Inductor's Triton kernels compile side by side, on each torch for which the patch is on."""

import json
import shutil
from pathlib import Path

import pytest

from lab import stacks
from triton_winfix.patches.inductor import threads

pytestmark = pytest.mark.windows


def run(machine, **env):
    """Every run has the same folders, since their paths go into the code."""
    script = machine.script("")
    script = Path(shutil.copyfile(Path(__file__).with_name("graph_without_a_gpu.py"), script.with_name("graph.py")))
    for cache in (machine.cache, machine.folder / "inductor"):
        shutil.rmtree(cache, ignore_errors=True)
    done = machine.finish(machine.spawn(script, env={"TORCHINDUCTOR_CACHE_DIR": machine.folder / "inductor", **env}))
    return json.loads(done.ok().printed[-1]), done


@pytest.mark.parametrize("version", sorted(threads.TESTED, key=lambda version: version != stacks.EVERYDAY_TORCH))
@pytest.mark.slow(keep=1)
def test_compiling_on_threads_gives_stocks_code_and_errors(machine, version):
    machine.use(stacks.with_torch(version))
    (stock, _), (patched, done) = run(machine, TRITON_WINFIX="0"), run(machine)
    assert patched["torch"].startswith(f"{version}.")
    assert (patched["outcomes"], done.warnings) == (stock["outcomes"], [])
    assert "missing is not defined" in str(stock["outcomes"]["a_graph_with_a_wrong_kernel"])
    assert set(stock["on_workers"].values()) == {0}
    assert patched["on_workers"].pop("a_graph_with_the_programs_python") == 0
    assert patched["on_workers"].pop("a_graph") == 6
    assert min(patched["on_workers"].values()) >= 2


@pytest.mark.parametrize(
    ("env", "state"),
    [({"TORCHINDUCTOR_COMPILE_THREADS": 1}, "applied"), ({"TRITON_WINFIX_DISABLE": "parallel-compile"}, "disabled")],
)
@pytest.mark.slow(keep=1)
def test_the_users_choice_wins(machine, env, state):
    found, done = run(machine.use("torch-newest"), **env)
    assert (any(found["on_workers"].values()), done.states["inductor-threads"]) == (False, state)


def test_on_another_torch_it_stands_down_and_says_why(machine):
    def body():
        import torch._inductor.compile_fx  # noqa: F401

        import triton_winfix

        print(*(each for each in triton_winfix.status() if each.name == "inductor-threads"))

    (line,) = machine.use("torch-oldest").shim(body).ok().printed
    assert "state='not-needed', reason='torch 2.4 has not been tested on threads" in line


@pytest.mark.slow
def test_dynamo_does_not_trace_autotuning_that_follows_a_graph_break(machine):
    def body():
        import timed_gpu
        import torch

        torch.Tensor.data_ptr = lambda self: 0x10000
        torch._dynamo.utils.set_compilation_metrics_limit(10_000)
        tuner = timed_gpu.tuned([64, 128])

        @torch.compile(backend="eager")
        def model(x):
            tuner[(1,)](x + 1, 1024, 2, 0.5)
            return x * 2

        total = model(torch.ones(4)).sum().item()
        traced = torch._dynamo.utils.get_compilation_metrics()
        print(total, any("triton_winfix" in (each.co_filename or "") for each in traced))

    machine.use("torch-newest")
    assert machine.shim(body, env={"TRITON_WINFIX_DISABLE": "dynamo-frames"}).ok().printed == ["8.0 True"]
    assert machine.shim(body).ok().printed == ["8.0 False"]
