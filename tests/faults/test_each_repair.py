"""One real use of the patches whose other tests name their own Triton. The weekly workflow runs these on the newest."""

import sys
from pathlib import Path

import pytest

from lab.machine import compile_c

pytestmark = pytest.mark.slow

ONLY_A_VERSION = '#include <stdio.h>\nint main(int count, char **words) { puts("release 12.8"); return count > 2; }'


def tune():
    import sys
    import threading

    from timed_gpu import launch, tuned

    threads = set()
    sys.addaudithook(lambda event, values: event == "subprocess.Popen" and threads.add(threading.current_thread()))
    print(*launch(tuned()), len(threads), sep="\n")


def repaired(run):
    assert "failed" not in run.launched().states.values()
    return run


@pytest.mark.windows
def test_a_python_without_headers(machine, embedded):
    embedded(Path(sys.prefix).name)
    machine.stock().failed("Python.h")
    assert repaired(machine.shim()).stderr == ""


@pytest.mark.windows
def test_a_cache_path_in_quotes(machine):
    env = {"TRITON_CACHE_DIR": f'"{machine.cache}"'}
    machine.stock(env=env).failed("[WinError 123]")
    repaired(machine.shim(env=env))
    assert machine.cached("add.cubin").exists()


@pytest.mark.windows
def test_a_ptxas_that_fails(machine):
    broken = compile_c(ONLY_A_VERSION, machine.folder / "ptxas.exe")
    env = dict.fromkeys(("TRITON_PTXAS_PATH", "TRITON_PTXAS.EXE_PATH"), broken)  # its name differs by release
    machine.stock(env=env).failed("PTXASError")
    assert f"{broken} fails" in repaired(machine.shim(env=env)).stderr


@pytest.mark.slow(keep=1)
def test_autotuning_is_quick_compiles_on_threads_and_is_kept(machine):
    stock = machine.stock(tune, env={"TRITON_CACHE_DIR": machine.folder / "stock"})
    winner, trials, _ = stock.launched().printed
    first, second = (repaired(machine.shim(tune)).printed for _ in range(2))
    assert first[0] == winner
    assert int(first[1]) < int(trials)
    assert int(first[2]) > 1
    assert second[:2] == [winner, "4"]  # each config once
