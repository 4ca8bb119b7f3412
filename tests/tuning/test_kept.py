"""Tunings are kept, and used only where they still hold. The card's clock is a fixture: see lab/timed_card.py."""

import json
import os
import shutil

import pytest

from lab import stacks
from triton_winfix.cache import tunings

pytestmark = pytest.mark.slow

PRELUDE = "import triton_winfix\nimport rig, triton, triton.language as tl\nfrom timed_card import *"
TUNE = "print(*launch(tuned()))"
every_triton = pytest.mark.parametrize("stack", stacks.triton_versions() if stacks.WINDOWS else ["linux"])


def run(start, body=TUNE, **options):
    return start(body, prelude=PRELUDE, **options).ok()


def trials(done):
    return int(done.printed[-1].split()[-1])


def kept(machine):
    return list(machine.cache.glob(f"*/*{tunings.SUFFIX}"))


@every_triton
@pytest.mark.slow(keep=1)
def test_a_second_process_runs_no_trial_whatever_the_configurations_hold(machine, stack):
    body = """
        import enum
        Mode = enum.Enum("Mode", "FAST")
        def config(block):
            return triton.Config({"BLOCK": block, "MODE": Mode.FAST, "EXTRA": tl.float16}, pre_hook=lambda _: None)
        print(*launch(tuned([64, 128], config=config)))
    """
    machine.use(stack)
    cold, second, stock = (run(start, body) for start in (machine.shim, machine.shim, machine.stock))
    assert [done.printed[0].split()[0] for done in (cold, second, stock)] == ["128"] * 3
    assert trials(stock) > 2 * trials(cold) > 0
    assert (trials(second), second.compiles, second.launches, second.warnings) == (0, 0, 1, [])


def test_it_is_used_only_for_the_same_work(machine):
    body = """
        @triton.jit
        def other(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
            tl.store(x_ptr, n)
        def timer(call, quantiles): return triton.testing.do_bench(call, 1, 5, quantiles=quantiles)
        def another(call, quantiles): return triton.testing.do_bench(call, 1, 6, quantiles=quantiles)
        def made_with(rep): return lambda call, quantiles: triton.testing.do_bench(call, 1, rep, quantiles=quantiles)
        def with_mode(value): return triton.heuristics({"MODE": value})(scale)
        from functools import partial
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
            "other candidates": lambda: launch(tuned([128, 64])),
            "other source": lambda: launch(tuned(two, other)),
            "a heuristic": lambda: launch(tuned(two, with_mode(lambda _: 3))),
            "another result of it": lambda: launch(tuned(two, with_mode(lambda _: 4))),
            "same: another with that result": lambda: launch(tuned(two, with_mode(lambda args: args["n"] // 256))),
            "a debug build": lambda: launch(tuned(two, triton.jit(scale.fn, debug=True))),
            "a warm-up": lambda: (tuned(two).run(Tensor(), 64, 2, 0.5, grid=(1,), warmup=True), 1),
            "the launch after it": lambda: launch(tuned(two), n=64),
            "a partial timer": lambda: launch(tuned(two, do_bench=partial(triton.testing.do_bench, rep=5))),
            "same: that partial": lambda: launch(tuned(two, do_bench=partial(triton.testing.do_bench, rep=5))),
            "a timer": lambda: launch(tuned(two, do_bench=timer)),
            "same: that timer": lambda: launch(tuned(two, do_bench=timer)),
            "another timer": lambda: launch(tuned(two, do_bench=another)),
            "a timer's value": lambda: launch(tuned(two, do_bench=made_with(5))),
            "the timer's next value": lambda: launch(tuned(two, do_bench=made_with(6))),
            "a timer with no source": lambda: launch(tuned(two, do_bench=eval("lambda *a, **k: timer(*a, **k)"))),
            "that timer again": lambda: launch(tuned(two, do_bench=eval("lambda *a, **k: timer(*a, **k)"))),
        }
        for name, case in cases.items():
            assert (case()[1] == 0) == name.startswith("same"), name
        print(len(cases))
    """
    assert run(machine.shim, body).printed == ["29"]


@pytest.mark.parametrize("change", ["card", "driver", "triton"])
def test_another_machine_is_tuned_again(machine, driver, change):
    own = shutil.copytree(driver.parent, machine.folder / "driver") / driver.name
    machine.env.update(RIG_DRIVER=own, LD_LIBRARY_PATH=own.parent)
    body = "print(*launch(tuned([64, 128])))"
    assert trials(run(machine.shim, body)) > 0 == trials(run(machine.shim, body))
    if change == "card":  # of the same architecture
        machine.env["RIG_SHARED_MEMORY"] = 101376
    elif change == "driver":
        os.utime(own, (1e9, 1e9))
    else:
        machine.use("3.7" if stacks.WINDOWS else "linux-3.6")
    assert trials(run(machine.shim, body)) > 0


def test_a_bad_choice_does_not_last(machine):
    body = """
        import itertools, pathlib, time, unittest.mock
        from triton_winfix.cache import tunings
        def later(**how):
            card.milliseconds = MILLISECONDS.get
            return launch(tuned(), **how)

        card.milliseconds = lambda block: block / 100  # on a tiny input, the smallest block wins
        print(launch(tuned(), Tensor(16), n=16)[0], later()[0])

        # Another program's load comes and goes, and the best candidate gets the worst of it.
        calls = itertools.count()
        card.milliseconds = lambda block: MILLISECONDS[block] * (1 + next(calls) / 100) * (2 if block == 128 else 1)
        print(launch(tuned(), n=4096)[0], later(n=4096)[0])

        for days in (29, 31):
            with unittest.mock.patch.object(tunings.time, "time", return_value=time.time() + days * 86400):
                print(later()[1] > 0)
    """
    assert run(machine.shim, body).printed == ["64 128", "256 128", "False", "True"]


@pytest.mark.parametrize("failing", ["make_cubin", "load_binary"])
def test_a_winner_that_fails_is_dropped(machine, failing):
    run(machine.shim)
    for binary in machine.cache.glob("*/__grp__*"):
        binary.unlink()
    body = f"""
        from triton.backends.nvidia.compiler import CUDABackend
        from triton.runtime.errors import OutOfResources
        owner = CUDABackend if "{failing}" == "make_cubin" else triton.runtime.driver.active.utils
        original, first = getattr(owner, "{failing}"), []
        def fail_for_the_first_kernel(*args):
            first.append(args[1])
            if args[1] == first[0]:
                raise OutOfResources(2, 1, "registers")
            return original(*args)
        setattr(owner, "{failing}", fail_for_the_first_kernel)
        {TUNE}
    """
    assert run(machine.shim, body).printed[0].startswith("256 ")
    assert run(machine.shim).printed == ["256 0"]


@every_triton
def test_buffers_and_hooks_are_as_stock_leaves_them(machine, stack):
    body = """
        calls = []
        def config(block):
            return triton.Config({"BLOCK": block}, pre_hook=lambda _: calls.append(block))
        hooks = {
            "pre_hook": lambda _, reset_only=False: calls.append("reset" if reset_only else "trial"),
            "post_hook": lambda _, exception: calls.append("after"),
        }
        for n, how in enumerate(({"reset_to_zero": ["x_ptr"]}, {"restore_value": ["x_ptr"]}, hooks), 1):
            x = Tensor()
            calls.clear()
            block, trials = launch(tuned([64, 128], config=config, **how), x, n=1024**n)
            print(block, x.value - trials * (how is hooks), calls[-2:] if how is hooks else calls[-1])
        print(calls.count("trial") == calls.count("after") == trials == len(calls) // 3, trials)
    """
    machine.use(stack)
    stock, cold, second = (run(start, body) for start in (machine.stock, machine.shim, machine.shim))
    assert (
        stock.printed[:3]
        == cold.printed[:3]
        == second.printed[:3]
        == ["128 1 128", "128 8 128", "128 8 ['reset', 128]"]
    )
    assert (cold.printed[3].split()[0], second.printed[3]) == ("True", "True 0")


def test_a_descriptor_that_a_hook_shapes(machine):
    body = """
        from triton.tools.tensor_descriptor import TensorDescriptor
        @triton.jit
        def fill(out, n, stride, factor, BLOCK: tl.constexpr):
            out.store([0, 0], tl.zeros([BLOCK, 32], tl.float32))
        def config(block):
            return triton.Config({"BLOCK": block}, pre_hook=lambda args: setattr(args["out"], "block_shape", [block, 32]))
        out = TensorDescriptor.__new__(TensorDescriptor)
        vars(out).update(base=Tensor(512, 32), shape=[512, 32], strides=[32, 1], block_shape=[1, 1], value=0)
        print(*launch(tuned([64, 128], fill, config=config), out))
    """
    cold, second = (run(machine.shim, body, env={"RIG_CARD": 89}) for _ in range(2))
    assert (cold.compiles, cold.stderr, second.printed) == (2, "", ["128 0"])


def test_a_timer_of_the_users_is_used_as_it_is(machine):
    body = """
        answers, calls = [[3.0] * 3, [1.0] * 3, [2.0] * 3], []
        def timer(call, **options):
            call(), calls.append(options)
            return answers.pop(0)  # it fails when the winner is timed again
        print(launch(tuned([64, 512, 128], do_bench=timer))[0], {str(each) for each in calls})
    """
    assert (
        run(machine.shim, body).printed
        == run(machine.stock, body).printed
        == ["512 {\"{'quantiles': (0.5, 0.2, 0.8)}\"}"]
    )
    assert kept(machine) == []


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
def test_ours_stand_aside(machine, env, options, files):
    done = run(machine.shim, f"for _ in 1, 2: print(*launch(tuned([64, 128], {options})))", env=env)
    assert (trials(done) == 0, kept(machine)) == (bool(files), [])
    assert [path.name for path in machine.cache.glob("*/*.autotune.json")] == files


def test_under_the_bounds_checker_none_is_read_or_written(machine):
    body = """
        print(launch(tuned([64, 128]))[0])
        with triton_winfix.check_bounds():
            print(*launch(tuned([64, 128])), *launch(tuned([256, 128])))
    """
    assert (run(machine.shim, body).printed, len(kept(machine))) == (["128", "64 2 256 2"], 1)


def test_a_subclass_that_passes_on_what_it_lacks(machine):
    body = """
        class Delegating(triton.runtime.Autotuner):
            def __getattr__(self, name):
                return getattr(self.fn, name)
        for _ in 1, 2:
            print(*launch(Delegating(scale, scale.arg_names, tuned().configs, [], None, None)))
    """
    assert run(machine.shim, body).printed[1] == "128 0"


def test_processes_that_tune_at_once_leave_one_whole_tuning(machine):
    started = [machine.start(TUNE, prelude=PRELUDE) for _ in range(3)]
    runs = [machine.finish(process).ok() for process in started]
    assert ({done.printed[0].split()[0] for done in runs}, sum(done.compiles for done in runs)) == ({"128"}, 4)
    assert (len(kept(machine)), machine.litter(), trials(run(machine.shim))) == (1, [], 0)


def test_the_cache_commands_see_them(machine):
    def command(*words):
        return json.loads(machine.command("cache", *words, "--json").stdout)

    body = (
        "for n in (16, 1024, 4096, 16384): launch(tuned([64, 128]), n=n)\nlaunch(tuned([64, 128], cache_results=True))"
    )
    run(machine.shim, body)
    assert command("stats")["places"][0]["tunings"] == 5
    damaged, cut, expired, good = kept(machine)
    damaged.write_text(damaged.read_text().replace("1.6", "0.6"))
    cut.write_bytes(cut.read_bytes()[:50])
    assert len(command("verify")["damaged"]) == 2
    run(machine.shim, body)
    assert (command("verify")["damaged"], machine.counts()["repairs"]) == ([], 2)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tunings.time, "time", lambda: 1e9)
        expired.write_bytes(tunings.encode([1.0, 2.0]))
    assert (command("prune")["removed"]["entries"], expired.exists(), good.exists()) == (1, False, True)

    assert command("clear", "--tunings")["removed"]["entries"] == 4
    again = run(machine.shim, "print(*launch(tuned([64, 128])))")
    assert trials(again) > 0 == again.compiles
    command("clear")
    assert list(machine.cache.iterdir()) == []
