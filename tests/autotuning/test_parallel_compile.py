"""An autotuner's configs compile on threads, and nobody can tell but by the clock."""

import json
import re
from functools import partial
from pathlib import Path

import pytest

from lab import stacks
from triton_winfix.toolchain import capacity

pytestmark = pytest.mark.slow

PRELUDE = "import triton_winfix, timed_gpu, compile_threads"
PROGRAMS = Path(__file__).with_name("programs")
SAFE = ["3.5", "3.6", "3.7", "3.8"] if stacks.WINDOWS else ["linux-3.6", "linux"]
safe_on_threads = pytest.mark.parametrize("stack", SAFE[::-1])


@pytest.fixture
def machine(machine):
    machine.module("compile_threads", (PROGRAMS / "compile_threads.py").read_text())
    return machine


def both(machine, body, **options):
    """Each side has an empty cache."""
    stock = machine.stock(body, prelude=PRELUDE, env={"TRITON_CACHE_DIR": machine.folder / "stock"})
    return stock.ok(), machine.shim(body, prelude=PRELUDE, **options).ok()


@safe_on_threads
def test_configs_that_fail_behave_as_on_stock(machine, stack):
    def program():
        import contextlib
        import io

        import triton
        import triton.language as tl
        from compile_threads import on_workers
        from timed_gpu import launch, tuned

        @triton.jit
        def faulty(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
            tl.static_assert(BLOCK != 32, "this block does not compile")
            tl.store(x_ptr + tl.arange(0, BLOCK), factor)
            if BLOCK == 128:
                tl.inline_asm_elementwise("nonsense;", "=r", [], tl.int32, is_pure=False, pack=1)

        # 32 fails an assertion and 128 fails in ptxas, which an autotuner passes over. 100 is an error in the kernel.
        for blocks in ([32, 64, 128, 256], [512, 100, 1024, 2048], [32, 32]):
            tuner = tuned(blocks, faulty)
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                try:
                    outcome = launch(tuner)[0]
                except Exception as error:
                    outcome = repr(str(error))
            timings = getattr(tuner, "configs_timings", {})
            failures = [config.kwargs["BLOCK"] for config, timing in timings.items() if timing[0] == float("inf")]
            left = [type(each).__name__ for each in faulty.device_caches[0][0].values()]
            print(outcome, failures, left, printed.getvalue().count("nonsense;\n"))
        print(on_workers())

    stock, patched = both(machine.use(stack), program)
    assert patched.printed[:3] == stock.printed[:3]
    assert patched.stderr == stock.stderr
    assert stock.printed[0].startswith("256 [32, 128]")
    assert "power of 2" in stock.printed[1]
    assert "does not compile" in stock.printed[2]
    assert int(patched.printed[3]) >= 3
    assert int(stock.printed[3]) == 0


@safe_on_threads
@pytest.mark.slow(keep=1)
def test_after_ctrl_c_no_worker_is_left_and_later_autotuning_works(machine, stack):
    def program():
        import _thread
        import signal
        import sys
        import threading
        import time

        from compile_threads import threads
        from timed_gpu import gpu, launch, tuned

        heard = threading.Semaphore(0)

        def on_ctrl_c(*_):
            heard.release()
            raise KeyboardInterrupt

        def hold(event, arguments):
            """The first worker presses Ctrl-C twice, and both stay busy beyond that."""
            if event == "subprocess.Popen" and "gpu-name" in str(arguments[1]) and len(threads) <= 2:
                if threads[0] is threading.current_thread():
                    _thread.interrupt_main()
                    heard.acquire()
                    time.sleep(0.5)
                    _thread.interrupt_main()
                time.sleep(2)

        signal.signal(signal.SIGINT, on_ctrl_c)
        sys.addaudithook(hold)
        from triton_winfix.toolchain import capacity

        capacity.compiles_at_once = lambda: 2
        tuner = tuned()
        try:
            launch(tuner)
        except KeyboardInterrupt:
            print(threading.active_count(), len(threads) <= 2, [*gpu.launched])
        print(launch(tuner)[0], len(threads))

    assert machine.use(stack).shim(program, prelude=PRELUDE).ok().printed == ["1 True []", "128 4"]


@safe_on_threads
@pytest.mark.slow(keep=1)
def test_under_the_programs_timer_the_configs_compile_ahead_and_overlap_nothing(machine, stack):
    def program():
        import threading

        import triton
        import triton.language as tl
        from compile_threads import on_workers, threads
        from timed_gpu import Tensor, gpu, launch, scale, tuned

        @triton.jit
        def flush(x_ptr):
            tl.store(x_ptr, 0)

        def timer(call, quantiles):
            flush.warmup(Tensor(), grid=(1,))
            call()
            others.append(threading.active_count() - 1)
            return [gpu.milliseconds(gpu.launched[-1])] * 3

        class Restoring(triton.runtime.Autotuner):
            def __init__(self, **options):
                super().__init__(scale, scale.arg_names, tuned([64, 128]).configs, [], None, ["x_ptr"], **options)
                if not self.user_defined_pre_hook:
                    self.pre_hook = self.post_hook = lambda *_, **__: None

        def hooked(block):
            return triton.Config({"BLOCK": block}, pre_hook=id if block == 128 else None)

        others = []
        tuners = {
            "timer": tuned([64, 128], do_bench=timer),
            "subclass": Restoring(do_bench=timer),
            "passed hook": Restoring(do_bench=timer, pre_hook=lambda *_, **__: None, post_hook=lambda *_, **__: None),
            "config hook": tuned([64, 128], config=hooked, do_bench=timer),
            "blind key": tuned([64, 128], do_bench=timer),
        }
        for mode, (name, tuner) in enumerate(tuners.items()):
            threads.clear()
            triton.knobs.propagate_env = name != "blind key"
            print(*launch(tuner, MODE=mode), on_workers())
        print(set(others))

    stock, patched = both(machine.use(stack), program)
    assert stock.printed == ["128 2 0"] * 5 + ["{0}"]
    assert patched.printed == ["128 2 2"] * 2 + stock.printed[2:]
    assert list(machine.cache.glob("*/*.winfix-tuning")) == []


@safe_on_threads
@pytest.mark.slow(keep=1)
def test_a_timer_that_sets_another_state_for_each_config_gets_stocks_binaries(machine, stack):
    def program():
        import itertools
        import random

        import triton
        import triton.language as tl
        from compile_threads import on_workers
        from timed_gpu import launch, tuned

        @triton.jit
        def square(x_ptr, n, stride, factor, BLOCK: tl.constexpr, MODE: tl.constexpr):
            tile = x_ptr + tl.arange(0, 16)[:, None] * BLOCK + tl.arange(0, 16)[None, :]
            tl.store(tile, tl.dot(tl.load(tile), tl.load(tile)))

        def timer(call, quantiles):
            with triton.knobs.language.scope():
                triton.knobs.language.fp32_default, triton.knobs.language.default_fp_fusion = chance.choice(states)
                call()
            return [1.0] * 3

        chance, states = random.Random(31), list(itertools.product(("ieee", "tf32", None), (True, False)))
        for mode in range(3):
            launch(tuned([64, 128, 256], square, do_bench=timer), MODE=mode)
        kernels = square.device_caches[0][0].values()
        print([("mma" in each.asm["ptx"], each.metadata.enable_fp_fusion) for each in kernels])
        print(on_workers())

    stock, patched = both(machine.use(stack), program)
    assert patched.printed[0] == stock.printed[0]
    assert {"(True", "(False"} <= set(re.findall(r"\(\w+", stock.printed[0]))
    assert patched.printed[1] == "9"


@pytest.mark.parametrize("state", ["a module's attribute", "a setting outside the environment", "a pre-run hook"])
def test_under_a_timer_whose_state_the_key_misses_nothing_compiles_ahead(machine, state):
    def program(state):
        import types

        import triton
        import triton.language as tl
        from compile_threads import on_workers
        from timed_gpu import launch, tuned

        own, precisions, seen = types.ModuleType("own"), iter(["tf32", "ieee", "ieee"]), []

        @triton.jit
        def square(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
            tile = x_ptr + tl.arange(0, 16)[:, None] * BLOCK + tl.arange(0, 16)[None, :]
            tl.store(tile, tl.dot(tl.load(tile), tl.load(tile)))

        @triton.jit
        def square_as_set(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
            tile = x_ptr + tl.arange(0, 16)[:, None] * BLOCK + tl.arange(0, 16)[None, :]
            tl.store(tile, tl.dot(tl.load(tile), tl.load(tile), input_precision=own.PRECISION))

        def timer(call, quantiles):
            triton.knobs.propagate_env = "setting" not in state
            triton.knobs.language.fp32_default = precision = next(precisions)
            own.PRECISION = tl.constexpr(precision)
            kernel.pre_run_hooks = [lambda *_, **options: seen.append(options["BLOCK"])] * ("hook" in state)
            call()
            triton.knobs.propagate_env, kernel.pre_run_hooks = True, []
            return [1.0] * 3

        kernel = square_as_set if "module" in state else square
        launch(tuned([64, 128, 256], kernel, do_bench=timer))
        print(["mma" in each.asm["ptx"] for each in kernel.device_caches[0][0].values()], seen, on_workers())

    stock, patched = both(machine, partial(program, state))
    assert patched.printed == stock.printed
    assert stock.printed[0].startswith("[True, False, False]")


@pytest.mark.parametrize("moment", ["a compile", "the start of a thread"])
def test_whatever_a_signal_raises_gets_through_once_no_worker_compiles(machine, moment):
    def program(moment):
        import _thread
        import signal
        import sys
        import threading
        import time

        from compile_threads import on_workers
        from timed_gpu import launch, tuned

        def on_signal(*_):
            raise TimeoutError if "compile" in moment else SystemExit

        def hold(event, arguments):
            if event == "subprocess.Popen" and "gpu-name" in str(arguments[1]) and once.acquire(blocking=False):
                for _ in range(2):
                    _thread.interrupt_main()
                    time.sleep(1)

        def start(thread, real=threading.Thread.start):
            real(thread)
            if thread.name == "triton_winfix_0" and "thread" in moment:
                signal.raise_signal(signal.SIGINT)

        once, threading.Thread.start = threading.Lock(), start
        signal.signal(signal.SIGINT, on_signal)
        sys.addaudithook(hold)
        try:
            launch(tuned([64, 128, 256]))
        except (TimeoutError, SystemExit):
            compiled = on_workers()
            time.sleep(2)
            print(on_workers() - compiled)

    assert machine.shim(partial(program, moment), prelude=PRELUDE).ok().printed == ["0"]


@safe_on_threads
def test_a_program_that_is_in_async_compile_mode(machine, stack):
    def program():
        from concurrent.futures import ThreadPoolExecutor

        import triton
        from compile_threads import threads
        from timed_gpu import launch, tuned

        with ThreadPoolExecutor(2, "theirs") as pool, triton.AsyncCompileMode(pool):
            print(launch(tuned([64, 128]))[0], {each.name.split("_")[0] for each in threads})
        print(launch(tuned([256, 512]))[0])

    stock, patched = both(machine.use(stack), program)
    assert patched.printed == stock.printed == ["128 {'theirs'}", "256"]
    assert machine.shim(program, prelude=PRELUDE).ok().launches == 6


def test_a_kept_result_whose_kernels_have_left_the_cache_compiles_them_on_threads(machine):
    body = "print(*timed_gpu.launch(timed_gpu.tuned()), compile_threads.on_workers())"
    machine.shim(body, prelude=PRELUDE).ok()
    for group in machine.cache.glob("*/__grp__*"):
        group.unlink()
    assert machine.shim(body, prelude=PRELUDE).ok().printed == ["128 4 4"]


def test_a_program_that_watches_its_compiles_gets_them_in_order_on_its_own_thread(machine):
    def program():
        import os
        import threading
        from unittest import mock

        import triton
        from compile_threads import on_workers, threads
        from timed_gpu import launch, scale, tuned
        from triton.backends.nvidia.compiler import CUDABackend
        from triton.runtime import Autotuner

        seen = []

        def arange(start, end, _semantic):
            watch()
            return _semantic.arange(start.value if hasattr(start, "value") else start, end.value)

        def watch(*_, **__):
            seen.append(threading.current_thread().name)

        def wrapped(function):
            return lambda *args, **options: (watch(), function(*args, **options))[1]

        watchers = [
            mock.patch.object(triton.knobs.compilation, "listener", watch),
            mock.patch.object(triton.knobs.runtime, "jit_cache_hook", watch),
            mock.patch.object(triton, "compile", wrapped(triton.compile)),
            mock.patch.object(triton.JITFunction, "run", wrapped(triton.JITFunction.run)),
            mock.patch.object(Autotuner, "_bench", wrapped(Autotuner._bench)),
            mock.patch.object(CUDABackend, "make_ptx", wrapped(CUDABackend.make_ptx)),
            mock.patch.object(triton.language, "arange", triton.language.core.builtin(arange)),
            mock.patch.object(triton.language.math, "exp", triton.language.core.builtin(watch)),
            mock.patch.object(triton.language.math, "exp", triton.constexpr_function(watch)),
            mock.patch.object(scale, "pre_run_hooks", [watch]),
            mock.patch.dict(os.environ, TRITON_DUMP_PTXAS_LOG="1"),
        ]
        for mode, watcher in enumerate(watchers):
            with watcher:
                launch(tuned([64, 128]), MODE=mode)
        print(on_workers(), set(seen), len(threads))

    assert machine.shim(program, prelude=PRELUDE).ok().printed[-1] == "0 {'MainThread'} 22"


def test_workers_compile_for_the_gpu_that_is_in_use(machine):
    def program():
        import threading

        import triton
        import triton.language as tl
        from compile_threads import on_workers
        from timed_gpu import launch, tuned

        driver, thread = triton.runtime.driver.active, threading.local()
        driver.get_current_device = lambda: getattr(thread, "device", 0)
        driver.set_current_device = lambda index: setattr(thread, "device", index)
        driver.get_device_capability = lambda index: [(9, 0), (8, 6)][index]
        driver.set_current_device(1)

        @triton.jit
        def asking(x_ptr, n, stride, factor, BLOCK: tl.constexpr):
            tl.store(x_ptr, 9090 if tl.target_info.cuda_capability_geq(9, 0) else 8686)

        launch(tuned([64, 128], asking))
        print(["8.686" in each.asm["ttir"] for each in asking.device_caches[1][0].values()], on_workers())

    assert machine.shim(program, prelude=PRELUDE).ok().printed == ["[True, True] 2"]


@safe_on_threads
@pytest.mark.slow(keep=1)
def test_a_kernel_that_reaches_the_programs_python_compiles_on_the_callers_thread(machine, stack):
    done = machine.use(stack).shim((PROGRAMS / "own_python.py").read_text(), prelude="").ok()
    outcomes = dict(map(json.loads, done.printed))
    assert outcomes.pop("tritons_only") == {"is_right": True, "on_this_thread": [False]}
    assert list(outcomes.values()) == [{"is_right": True, "on_this_thread": [True]}] * 7


def test_the_programs_warning_filters_survive_two_threads_that_tune_at_once(machine):
    done = machine.use(SAFE[0]).shim((PROGRAMS / "two_threads.py").read_text(), prelude="").ok()
    assert done.printed == ["True", "4"]


def test_a_worker_does_not_wait_for_a_kernel_that_another_process_is_compiling(machine):
    """Python waits for its threads at exit, and they do not hear Ctrl-C."""

    def program():
        import threading

        from compile_threads import on_workers
        from timed_gpu import launch, tuned
        from windows_faults import inject

        from triton_winfix.fs import locks

        acquire, waiters = locks.Lock.acquire, set()

        def always_taken(self, seconds):
            if seconds:
                waiters.add(threading.current_thread().name)
            return acquire(self, seconds) if seconds else locks.Wait(0, gave_up=True)

        inject(locks.Lock, "acquire", always_taken)
        print(launch(tuned())[0], waiters, on_workers())

    assert machine.shim(program, prelude=PRELUDE).ok().printed == ["128 {'MainThread'} 0"]


@pytest.mark.windows
def test_parallel_compile_is_off_before_triton_3_5(machine):
    def program():
        from compile_threads import on_workers
        from timed_gpu import launch, tuned

        launch(tuned([64, 128]))
        print(on_workers())

    done = machine.use("3.4").shim(program, prelude=PRELUDE).ok()
    assert done.printed == ["0"]
    assert done.states["parallel-compile"] == "not-needed"


@pytest.mark.parametrize(
    ("cores", "gigabytes", "threads"), [(8, 64, 7), (2, 64, 2), (1, 64, 1), (8, 3.5, 3), (8, 0, 1)]
)
def test_the_number_of_threads_follows_the_cores_and_the_free_memory(monkeypatch, cores, gigabytes, threads):
    assert capacity.free_memory() > 2**27
    monkeypatch.setattr(capacity.os, "sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setattr(capacity, "free_memory", lambda: int(gigabytes * 2**30))
    assert capacity.compiles_at_once() == threads


@pytest.mark.windows
@pytest.mark.parametrize(("stack", "blocks"), [("3.8", 1), *((stack, 5) for stack in SAFE)])
def test_threads_give_the_binaries_of_a_serial_compile(machine, stack, blocks):
    """25 in the first case, and then 125 on each of four versions."""

    def program(blocks):
        import hashlib
        import itertools

        import triton
        import triton.language as tl
        from compile_threads import on_workers
        from timed_gpu import gpu, launch, tuned

        from triton_winfix.toolchain import capacity

        capacity.compiles_at_once = lambda: 8

        @triton.jit
        def mixed(x_ptr, n, stride, factor, BLOCK: tl.constexpr, MODE: tl.constexpr):
            tile = tl.arange(0, 16)[:, None] * stride + tl.arange(0, 16)[None, :]
            total = tl.load(x_ptr + tile)
            for step in range(n if MODE % 2 else MODE):
                total = tl.dot(tl.softmax(total), tl.load(x_ptr + tile + step * BLOCK))
            tl.store(x_ptr + tile, tl.exp(total) * factor)

        def config(each):
            return triton.Config({"BLOCK": each[0], "MODE": each[1]}, num_warps=2 ** (each[1] % 3))

        gpu.milliseconds = lambda block: 9.0
        launch(tuned(itertools.product(range(blocks), range(25)), mixed, config=config))
        print(sorted(hashlib.sha256(each.kernel).hexdigest() for each in mixed.device_caches[0][0].values()))
        print(on_workers())

    body = partial(program, blocks=blocks)
    # A binary names its script, so both sides run the same one.
    script = machine.use(stack).script(PRELUDE, body)
    serial, threaded = (
        machine.finish(machine.spawn(script, env=env), timeout=1200).ok()
        for env in ({"TRITON_WINFIX": "0", "TRITON_CACHE_DIR": machine.folder / "stock"}, {})
    )
    assert threaded.printed == [serial.printed[0], str(25 * blocks)]
    assert serial.printed[1] == "0"
