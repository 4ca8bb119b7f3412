"""Autotuning results are kept, and used only where they still hold. lab/timed_gpu.py imitates the GPU's clock."""

import json
import os
import shutil
from functools import partial

import pytest

from lab import stacks
from triton_winfix.cache import autotune_results

pytestmark = pytest.mark.slow

PRELUDE = "import triton_winfix\nimport rig, triton, triton.language as tl\nfrom timed_gpu import *"
TUNE = "print(*launch(tuned()))"
every_triton = pytest.mark.parametrize("stack", stacks.triton_versions() if stacks.WINDOWS else ["linux"])


def run(start, body=TUNE, **options):
    return start(body, prelude=PRELUDE, **options).ok()


def trials(done):
    return int(done.printed[-1].split()[-1])


def is_served(done, configs=4):
    """Return whether the last autotuning has launched each config just once."""
    return trials(done) == configs


def kept(machine):
    return list(machine.cache.glob(f"*/*{autotune_results.SUFFIX}"))


def expire(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(autotune_results.time, "time", lambda: 1e9)
        path.write_bytes(autotune_results.encode([1.0, 2.0], is_quick=True))


@every_triton
@pytest.mark.slow(keep=1)
def test_a_second_process_launches_each_config_once_whatever_the_configs_hold(machine, stack):
    def program():
        import enum

        import triton
        import triton.language as tl
        from timed_gpu import launch, tuned

        Mode = enum.Enum("Mode", "FAST")

        def config(block):
            return triton.Config({"BLOCK": block, "MODE": Mode.FAST, "EXTRA": tl.float16})

        print(*launch(tuned([64, 128], config=config)))

    machine.use(stack)
    cold, second, stock = (run(start, program) for start in (machine.shim, machine.shim, machine.stock))
    assert [done.printed[0].split()[0] for done in (cold, second, stock)] == ["128"] * 3
    assert trials(cold) > 30
    assert trials(stock) > 1.4 * trials(cold) or stack == "3.1"  # which has no choice of timer
    assert trials(second) == (16 if stack == "3.1" else 2)  # its shortest `do_bench` launches 8 times
    assert second.compiles == 0
    assert second.warnings == []


def test_a_kept_result_is_used_only_for_the_same_work(machine):
    def program():
        import triton
        import triton.language as tl
        from timed_gpu import Tensor, launch, scale, tuned

        @triton.jit
        def other(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
            tl.store(x_ptr, n)

        def with_mode(value):
            return triton.heuristics({"MODE": value})(scale)

        two = [64, 128]
        cases = {
            "first": lambda: launch(tuned(two)),
            "same: a like size": lambda: launch(tuned(two), Tensor(600), n=1001),
            "same: another float": lambda: launch(tuned(two), factor=3.0),
            "a tiny integer": lambda: launch(tuned(two), n=16),
            "a larger integer": lambda: launch(tuned(two), n=1040),
            "a tiny tensor": lambda: launch(tuned(two), Tensor(8)),
            "another type": lambda: launch(tuned(two), Tensor(dtype="float16")),
            "a key": lambda: launch(tuned(two, key=["n"]), n=1008),
            "the key's next value": lambda: launch(tuned(two, key=["n"]), n=992),
            "a constant": lambda: launch(tuned(two), MODE=3),
            "the constant's next value": lambda: launch(tuned(two), MODE=4),
            "an option": lambda: launch(tuned(two), enable_fp_fusion=False),
            "other configs": lambda: launch(tuned([128, 64])),
            "other source": lambda: launch(tuned(two, other)),
            "a heuristic": lambda: launch(tuned(two, with_mode(lambda _: 3))),
            "another result of it": lambda: launch(tuned(two, with_mode(lambda _: 4))),
            "same: another with that result": lambda: launch(tuned(two, with_mode(lambda args: args["n"] // 256))),
            "a debug build": lambda: launch(tuned(two, triton.jit(scale.fn, debug=True))),
            "a warm-up": lambda: (tuned(two).run(Tensor(), 64, 2, 0.5, grid=(1,), warmup=True), 1),
            "the launch after it": lambda: launch(tuned(two), n=64),
            "another of Triton's timers": lambda: launch(tuned(two, rep=5)),
            "same: that timer": lambda: launch(tuned(two, rep=5)),
            "the timer's next value": lambda: launch(tuned(two, rep=6)),
        }
        for name, case in cases.items():
            assert (case()[1] == 2) == name.startswith("same"), name
        print(len(cases))

    assert run(machine.shim, program).printed == ["23"]


@pytest.mark.parametrize("change", ["gpu", "driver", "triton"])
def test_another_machine_is_tuned_again(machine, driver, change):
    own = shutil.copytree(driver.parent, machine.folder / "driver") / driver.name
    machine.env.update(RIG_DRIVER=own, LD_LIBRARY_PATH=own.parent)
    body = "print(*launch(tuned([64, 128])))"
    assert not is_served(run(machine.shim, body), 2)
    assert is_served(run(machine.shim, body), 2)
    if change == "gpu":  # of the same architecture
        machine.env["RIG_SHARED_MEMORY"] = 101376
    elif change == "driver":
        os.utime(own, (1e9, 1e9))
    else:
        machine.use("3.7" if stacks.WINDOWS else "linux-3.6")
    assert not is_served(run(machine.shim, body), 2)


def test_a_bad_choice_does_not_last(machine):
    def program():
        import itertools
        import time
        import unittest.mock

        from timed_gpu import MILLISECONDS, Tensor, gpu, launch, tuned

        from triton_winfix.cache import autotune_results

        def later(**how):
            gpu.milliseconds = MILLISECONDS.get
            return launch(tuned(), **how)

        gpu.milliseconds = lambda block: block / 100  # on a tiny input, the smallest block wins
        print(launch(tuned(), Tensor(16), n=16)[0], later()[0])

        # Another program's load comes and goes, and the best config gets the worst of it.
        calls = itertools.count()
        gpu.milliseconds = lambda block: MILLISECONDS[block] * (1 + next(calls) / 100) * (2 if block == 128 else 1)
        print(launch(tuned(), n=4096)[0], later(n=4096)[0])

        for days in (29, 31):
            with unittest.mock.patch.object(autotune_results.time, "time", return_value=time.time() + days * 86400):
                print(later()[1] > 4)

    assert run(machine.shim, program).printed == ["64 128", "256 128", "False", "True"]


@pytest.mark.parametrize("failing", ["make_cubin", "load_binary"])
@pytest.mark.parametrize(("blocks", "winner"), [([128, 256, 512], "256"), ([512, 128, 256], "128")])
def test_if_other_configs_fail_than_before_it_is_tuned_again(machine, failing, blocks, winner):
    def program(failing, blocks, fails):
        import triton
        from timed_gpu import launch, tuned
        from triton.backends.nvidia.compiler import CUDABackend
        from triton.runtime.errors import OutOfResources

        owner = CUDABackend if failing == "make_cubin" else triton.runtime.driver.active.utils
        original, first = getattr(owner, failing), []

        def fail_for_the_first_kernel(*args):
            first.append(args[1])
            if fails and args[1] == first[0]:
                raise OutOfResources(2, 1, "registers")
            return original(*args)

        setattr(owner, failing, fail_for_the_first_kernel)
        print(*launch(tuned(blocks)))

    def start(fails):
        for binary in machine.cache.glob("*/__grp__*"):
            binary.unlink()
        return run(
            machine.shim,
            partial(program, failing=failing, blocks=blocks, fails=fails),
            env={"TRITON_WINFIX_DISABLE": "parallel-compile"},
        )

    assert start(False).printed[0].startswith("128 ")
    changed = start(True)
    assert changed.printed[0].startswith(winner)
    assert trials(changed) > 20
    assert start(True).printed == [f"{winner} 2"]
    assert trials(start(False)) > 20


@every_triton
def test_buffers_are_as_stock_leaves_them(machine, stack):
    def program():
        from timed_gpu import Tensor, launch, tuned

        for n, how in enumerate(({"reset_to_zero": ["x_ptr"]}, {"restore_value": ["x_ptr"]}), 1):
            x = Tensor()
            print(launch(tuned([64, 128], **how), x, n=1024**n)[0], x.value)

    machine.use(stack)
    for start in (machine.stock, machine.shim, machine.shim):
        assert run(start, program).printed == ["128 1", "128 8"]


@every_triton
@pytest.mark.parametrize("change", ["config hook", "pre_hook", "post_hook", "pre_run_hooks", "launch hook", "timer"])
@pytest.mark.slow(keep=1)
def test_a_kept_result_is_not_used_once_the_programs_code_takes_part(machine, stack, change):
    def program(change):
        import sys

        import triton
        from timed_gpu import launch, scale, tuned

        tuner = tuned([64, 128])
        match change:
            case "config hook":
                tuner.configs[1].pre_hook = lambda _: None
            case "pre_hook":
                tuner.pre_hook = lambda *_, **__: None
            case "post_hook":
                tuner.post_hook = lambda *_, **__: None
            case "pre_run_hooks":
                scale.pre_run_hooks.append(lambda *_, **__: None)
            case "launch hook":
                owner = triton.knobs.runtime if hasattr(triton, "knobs") else triton.compiler.CompiledKernel
                owner.launch_enter_hook = lambda _: None
            case "timer":
                home = sys.modules["triton.runtime.autotuner" if triton.__version__ < "3.2" else "triton.testing"]
                home.do_bench = lambda *args, inner=home.do_bench, **options: inner(*args, **options)
        print(*launch(tuner))

    body = partial(program, change=change)
    run(machine.use(stack).shim, "launch(tuned([64, 128]))")
    assert run(machine.shim, body).printed == run(machine.stock, body).printed
    assert len(kept(machine)) == 1


def test_two_autotuners_whose_keys_differ_only_in_name_both_keep_their_results(machine):
    def program():
        from timed_gpu import launch, tuned

        tuners = [tuned([64, 128], key=[name]) for name in ("n", "stride")]
        print(sum(launch(tuner, n=512, stride=512)[1] for tuner in tuners))

    assert not is_served(run(machine.shim, program))
    assert is_served(run(machine.shim, program))


def test_a_key_that_a_process_tunes_again_is_really_timed(machine):
    def program():
        from timed_gpu import MILLISECONDS, gpu, launch, tuned

        tuner = tuned([64, 128])
        for n in (576, 1024, 4096):
            gpu.milliseconds = lambda block, n=n: MILLISECONDS[block] * n / 1024
            tuner.cache.clear()
            launch(tuner, n=n)
            print(tuner.configs_timings[tuner.best_config][0])

    for start in (machine.stock, machine.shim, machine.shim):
        assert run(start, program).printed == ["0.5625", "1.0", "4.0"]


@pytest.mark.parametrize("options", ["", "cache_results=True"])
def test_with_quick_tuning_off_only_a_fully_timed_result_is_used(machine, options):
    body, off = f"print(*launch(tuned([64, 128], {options})))", {"TRITON_WINFIX_DISABLE": "quick-tuning"}
    quick = trials(run(machine.shim, body))
    assert trials(run(machine.shim, body, env=off)) > 1.5 * quick
    assert trials(run(machine.shim, body, env=off)) <= 2
    assert trials(run(machine.shim, body)) <= 2


@pytest.mark.parametrize("options", ["", "cache_results=True"])
def test_a_result_of_0_2_0_is_used_and_counts_as_quick(machine, options):
    body, off = f"print(*launch(tuned([64, 128], {options})))", {"TRITON_WINFIX_DISABLE": "quick-tuning"}
    old = run(machine.shim, f"print(triton_winfix.__file__)\n{body}", env={**off, **machine.release("0.2.0")})
    assert stacks.RELEASES["0.2.0"] in old.printed[0]
    assert trials(run(machine.shim, body)) <= 2
    assert trials(run(machine.shim, body, env=off)) > 2


def test_a_result_of_0_3_0_is_used(machine):
    run(machine.shim, env=machine.release("0.3.0"))
    assert is_served(run(machine.shim))


def test_a_brief_timing_has_enough_samples_on_a_slow_gpu(machine):
    def program():
        import triton
        from timed_gpu import gpu, launch, tuned
        from windows_faults import inject

        from triton_winfix.patches.autotuning.request import AutotuneRequest

        samples = []

        def count(request, length, launch, quantiles):
            samples.append(0)
            return time_briefly(request, length, launch, quantiles)

        def add(times, *how):
            samples[-1] += len(times)
            return summarize(times, *how)

        time_briefly = inject(AutotuneRequest, "_time_briefly", count)
        summarize = inject(triton.testing, "_summarize_statistics", add)

        def clear_cache(_):
            gpu.clock += 1.5

        triton.runtime.driver.active.clear_cache = clear_cache
        launch(tuned())
        print(min(samples), max(samples))

    fewest, most = map(int, run(machine.shim, program).printed[0].split())
    assert 10 <= fewest < 20 <= most < 40


def test_a_config_is_not_judged_by_one_disturbed_timing(machine):
    def program():
        from timed_gpu import gpu, launch, tuned

        usual, slowed = {64: 0.32, 128: 0.2, 256: 0.26}, iter([4.0] * 8)
        gpu.milliseconds = lambda block: next(slowed, 0.2) if block == 128 else usual[block]
        print(launch(tuned(usual))[0])

    assert run(machine.stock, program).printed == run(machine.shim, program).printed == ["128"]


def test_an_expired_result_goes_when_another_is_made(machine):
    run(machine.shim, "for n in (16, 4096): launch(tuned([64, 128]), n=n)")
    expired, good = kept(machine)
    expire(expired)
    run(machine.shim, "launch(tuned([64, 128]))")
    assert not expired.parent.exists()
    assert good.exists()


@pytest.mark.parametrize(
    ("env", "options", "files"),
    [
        ({"TRITON_CACHE_AUTOTUNING": "0"}, "", []),
        ({"TRITON_CACHE_AUTOTUNING": "1"}, "", ["scale.autotune.json"]),
        ({}, "cache_results=True", ["scale.autotune.json"]),
        ({"TRITON_WINFIX_DISABLE": "kept-tunings"}, "", []),
        ({"TRITON_ALWAYS_COMPILE": "1"}, "", []),
    ],
)
def test_no_result_is_kept_where_a_setting_or_tritons_own_cache_rules_that_out(machine, env, options, files):
    done = run(machine.shim, f"for _ in 1, 2: print(*launch(tuned([64, 128], {options})))", env=env)
    assert (trials(done) == 0) == bool(files)
    assert kept(machine) == []
    assert [path.name for path in machine.cache.glob("*/*.autotune.json")] == files


def test_under_the_bounds_checker_none_is_read_or_written(machine):
    def program():
        from timed_gpu import launch, tuned

        import triton_winfix

        print(launch(tuned([64, 128]))[0])
        with triton_winfix.check_bounds():
            print(*launch(tuned([64, 128])), *launch(tuned([256, 128])))

    assert run(machine.shim, program).printed == ["128", "64 2 256 2"]
    assert len(kept(machine)) == 1


def test_a_subclass_that_forwards_unknown_attributes_works(machine):
    def program():
        import triton
        from timed_gpu import launch, scale, tuned

        class Delegating(triton.runtime.Autotuner):
            def __getattr__(self, name):
                return getattr(self.fn, name)

        for _ in 1, 2:
            print(*launch(Delegating(scale, scale.arg_names, tuned().configs, [], None, None)))

    assert run(machine.shim, program).printed[1] == "128 4"


def test_processes_that_tune_at_once_leave_one_whole_result(machine):
    started = [machine.start(TUNE, prelude=PRELUDE) for _ in range(3)]
    runs = [machine.finish(process).ok() for process in started]
    assert {done.printed[0].split()[0] for done in runs} == {"128"}
    assert sum(done.compiles for done in runs) == 4
    assert len(kept(machine)) == 1
    assert machine.litter() == []
    assert is_served(run(machine.shim))


def test_the_cache_commands_cover_autotuning_results(machine):
    def command(*words):
        return json.loads(machine.command("cache", *words, "--json").stdout)

    def program():
        from timed_gpu import launch, tuned

        for n in (16, 1024, 4096, 16384):
            launch(tuned([64, 128]), n=n)
        launch(tuned([64, 128], cache_results=True))

    run(machine.shim, program)
    assert command("stats")["places"][0]["tunings"] == 5
    damaged, cut, expired, good = kept(machine)
    damaged.write_text(damaged.read_text().replace("1.6", "0.6"))
    cut.write_bytes(cut.read_bytes()[:50])
    assert len(command("verify")["damaged"]) == 2
    run(machine.shim, program)
    assert command("verify")["damaged"] == []
    assert machine.counts()["repairs"] == 2

    expire(expired)
    assert command("prune")["removed"]["entries"] == 1
    assert not expired.exists()
    assert good.exists()

    assert command("clear", "--tunings")["removed"]["entries"] == 4
    again = run(machine.shim, "print(*launch(tuned([64, 128])))")
    assert trials(again) > 2
    assert again.compiles == 0
    command("clear")
    assert list(machine.cache.iterdir()) == []
