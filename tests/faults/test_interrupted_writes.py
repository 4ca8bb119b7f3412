"""A kill or a full disk at each step of writing an entry leaves a good entry or a miss."""

import pytest

KILLED_AT_EVERY_STEP = """
    import os, shutil, sys, triton
    from pathlib import Path
    rig.use_stand_in()
    cache, states = Path(os.environ["TRITON_CACHE_DIR"]), []

    # A kill leaves on disk exactly what is there at that moment, so a copy before each call stands for one.
    def copy_before_each_call(event, arguments):
        global copying
        if copying and event in ("open", "os.rename", "os.remove") and str(cache) in str(arguments[0]):
            copying = False
            state = {path: path.read_bytes() for path in cache.glob("*/*") if "lock" not in path.parent.name}
            states.append({path: data for path, data in state.items() if "cuda_utils" not in path.name})
            copying = True

    def fresh_launch():
        rig.add.device_caches.clear()
        return rig.launch().asm["cubin"]

    copying = True
    sys.addaudithook(copy_before_each_call)
    right = fresh_launch()
    (cubin,) = cache.glob("*/add.cubin")
    copying = False
    cubin.write_bytes(b"")  # and again, over a damaged entry
    copying = True
    fresh_launch()
    copying = False

    shapes = {frozenset((path.name[:11], len(data)) for path, data in state.items()): state for state in states}
    for state in shapes.values():
        shutil.rmtree(cubin.parent)
        cubin.parent.mkdir()
        for path, data in state.items():
            path.write_bytes(data)
        assert fresh_launch() == right
    print(len(shapes))
"""


@pytest.mark.slow
def test_every_state_that_a_kill_can_leave_leads_to_the_right_kernel(machine):
    assert int(machine.shim(KILLED_AT_EVERY_STEP).launched().printed[0]) >= 16


FULL_AT_EVERY_STEP = """
    import errno, shutil, pathlib
    from triton_winfix.cache import places
    cache = pathlib.Path(os.environ["TRITON_CACHE_DIR"])

    def fresh_launch():
        rig.add.device_caches.clear()
        return rig.launch().asm["cubin"]

    def fill_up(event, arguments):
        global room
        creates = event in ("os.mkdir", "os.rename") or event == "open" and arguments[2] & os.O_CREAT
        if creates and str(cache) in str(arguments[0]) and (room := room - 1) < 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    right = fresh_launch()
    entry, step, room = next(cache.glob("*/add.cubin")).parent, 0, -1
    sys.addaudithook(fill_up)
    while room < 0:
        for folder in (entry, places.fallback_root(str(cache))):
            shutil.rmtree(folder, ignore_errors=True)
        room, step = step, step + 1
        assert fresh_launch() == right
        left, room = room, 999
        assert fresh_launch() == right
        room = left
    print(step)
"""


@pytest.mark.slow
def test_a_disk_that_fills_at_any_step_costs_one_compile_and_no_more(machine):
    run = machine.shim(FULL_AT_EVERY_STEP).launched()
    assert int(run.printed[0]) >= 16
    assert (run.compiles, machine.litter()) == (int(run.printed[0]) + 1, [])
