"""Many processes and threads on one cache."""

from functools import partial

import pytest

from lab.together import run_together

FOUR_KERNELS = "for block in (32, 64, 128, 256): rig.launch(block)"


def stuck_holder():
    """Stop in the middle of a compile, with the lock held."""
    import rig
    import triton
    from windows_faults import inject

    rig.use_stand_in()

    def stuck(*args, **kwargs):
        print("compiling", flush=True)
        input()
        raise RuntimeError("the compile failed")

    inject(triton.compiler.ASTSource, "make_ir", stuck)
    try:
        rig.launch()
    except RuntimeError:
        print("failed", flush=True)
        input()


def waiting(longest_wait):
    import rig
    from windows_faults import inject

    from triton_winfix.cache import store
    from triton_winfix.fs import locks

    inject(store, "LONGEST_WAIT", longest_wait)

    def take(lock, seconds):
        if seconds:
            print("waiting", flush=True)
        return inner(lock, seconds)

    inner = inject(locks, "_take", take)
    rig.launch(128)
    rig.launch()


def test_six_cold_processes_compile_four_kernels_four_times(machine):
    stock = run_together(machine, FOUR_KERNELS, 6, TRITON_WINFIX="0", TRITON_CACHE_DIR=machine.folder / "stock")
    assert sum(run.compiles for run in stock) > 4
    runs = [run.launched() for run in run_together(machine, FOUR_KERNELS, 6)]
    assert sum(run.compiles for run in runs) == 4
    assert sum(run.builds for run in runs) == 1
    assert machine.counts()["waits"] > 0
    assert machine.litter() == []


def test_threads_compile_a_key_once(machine):
    def program():
        from concurrent.futures import ThreadPoolExecutor

        import rig

        rig.launch(64)
        list(ThreadPoolExecutor(4).map(rig.launch, [256] * 4))

    assert machine.shim(program).launched().compiles == 2


@pytest.mark.parametrize("fate", ["killed", "fails", "hangs"])
@pytest.mark.slow(keep=1)
def test_a_process_that_holds_a_lock_blocks_no_other_for_good(machine, fate):
    holder = machine.start(stuck_holder)
    assert holder.stdout.readline().strip() == b"compiling"
    waiter = machine.start(partial(waiting, longest_wait=1 if fate == "hangs" else 600))
    assert waiter.stdout.readline().strip() == b"waiting"
    if fate == "killed":
        holder.kill()
    elif fate == "fails":
        holder.stdin.write(b"\n")
        holder.stdin.flush()
    run = machine.finish(waiter).launched()
    holder.kill()
    assert run.compiles == 2
    assert machine.counts()["waits"] == 1
    assert ("waits_given_up" in machine.counts()) == (fate == "hangs")
