"""Compiles kernels on threads before they are asked for. Triton's own code then finds them in its cache.

Nothing else is handed over. A kernel that fails here is compiled again when it is asked for, and so fails as on stock.
Triton's `AsyncCompileMode` cannot serve: it does not nest, finishes its queue after Ctrl-C, and keeps its failures.
"""

from __future__ import annotations

import contextvars
import functools
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import Any

from ... import notices
from ...cache.store import Busy
from ...hooking import is_on
from ...logs import attempting, could_not, log
from ...toolchain import capacity
from . import active, known_code, user_changes
from .compiling import Role, role

# Code that would call `triton.compile`. It is run only as far as that call.
Caller = Callable[[], object]
# That call, ready to be made on any thread.
Work = Callable[[], object]

# An autotuner goes on to its next config after these. Any other error ends the autotuning.
_TOLERATED = ("CompileTimeAssertionFailure", "OutOfResources", "PTXASError")


class _Collected(BaseException):
    """Raised to stop a caller at its call of `triton.compile`. It is no `Exception`, which inductor would log."""


def compile_ahead(
    doing: str,
    callers: Iterable[Caller],
    most_threads: int | None = None,
    meanwhile: Callable[[object], None] | None = None,
) -> None:
    """Compile on threads what `callers` would compile, where that is safe.

    `meanwhile` is called on this thread with the first kernel that is done.
    """
    compiles: list[Work] = []
    with attempting("compile side by side", Exception):
        if is_on("parallel-compile") and not user_changes.must_compile_in_order() and _thread_count(most_threads) > 1:
            compiles = _collect(callers)
    run(doing, compiles, most_threads, meanwhile)


def run(
    doing: str,
    compiles: Sequence[Work],
    most_threads: int | None = None,
    meanwhile: Callable[[object], None] | None = None,
) -> None:
    """Run `compiles` on threads, and wait for them. Do nothing if there is only one compile, or only one thread.

    Raises only what the program's handler of a signal raises, as for Ctrl-C.
    """
    if len(compiles) > 1 and (threads := _thread_count(most_threads)) > 1:
        _run_in_a_pool(notices.Task(doing, total=len(compiles)), compiles, threads, meanwhile)


def _thread_count(most: int | None) -> int:
    """Return how many threads may compile at once."""
    threads = capacity.compiles_at_once()
    return min(threads, most or threads)


def _collect(callers: Iterable[Caller]) -> list[Work]:
    """Run each caller up to its call of `triton.compile`, and return the calls that may move to another thread."""
    compiles: list[Work] = []

    def collect(compile_one: Work, source: object, target: object) -> None:
        if known_code.runs_no_user_code(source):
            active.compiler_identity(target)  # Triton remembers it. Else every thread would work it out.
            # torch keeps its settings in the context from 2.12.
            compiles.append(functools.partial(contextvars.copy_context().run, compile_one))
        raise _Collected

    for caller in callers:
        try:
            with role.set_to(Role(collect=collect)):
                caller()
        except _Collected as ended:
            log.debug("triton_winfix: %r has ended a launch before its compile", ended)
        except Exception as error:
            could_not("prepare a compile", error)
    return compiles


def _run_in_a_pool(
    task: notices.Task, compiles: Sequence[Work], threads: int, meanwhile: Callable[[object], None] | None
) -> None:
    try:
        from concurrent.futures import ThreadPoolExecutor
    except RuntimeError as error:  # Python is shutting down
        return could_not("compile side by side", error)
    pool, worker = ThreadPoolExecutor(threads, thread_name_prefix="triton_winfix"), Role(front_end=threading.Lock())
    start: Future[int] = Future()
    futures: list[Future[object]] = []
    with notices.announce_if_slow(task):
        try:
            with attempting("start the workers", RuntimeError):
                futures.extend(pool.submit(_work, each, worker, start) for each in compiles)
                start.set_result(active.device())
            pending = set(futures) if start.done() else set()
            while pending:
                # On Windows, Ctrl-C is seen only between two waits.
                done, pending = wait(pending, timeout=0.1, return_when=FIRST_COMPLETED)
                task.done += len(done)
                if any(future.exception() for future in done):
                    pending = {future for future in pending if not future.cancel()}
                kernels = [future.result() for future in done if not future.exception() and future.result()]
                if kernels and meanwhile:
                    meanwhile(kernels[0])
                    meanwhile = None
        finally:
            _end(pool, [start, *futures])


def _end(pool: Executor, futures: Sequence[Future[Any]]) -> None:
    """Wait until every worker has ended, also after Ctrl-C. Triton reads some settings after it has made its key."""
    try:
        for running in [future for future in futures if not future.cancel()]:
            running.exception()  # a `join` that Ctrl-C has interrupted would take its thread for ended
        pool.shutdown()
    except BaseException:
        _end(pool, futures)
        raise


def _work(compile_one: Work, worker: Role, start: Future[int]) -> object:
    """Compile one kernel on a worker, and return it or None. Raise only if the remaining compiles are useless.

    `start` gives the GPU once all work is submitted. Until then, Ctrl-C could lose the future of a running compile.
    """
    device = start.result()
    try:
        active.use_device(device)  # a new thread has the first GPU, and Triton's front end asks which is in use
        with role.set_to(worker):
            return compile_one()
    except Busy as busy:  # another process is at it, and only the thread that hears Ctrl-C may wait for that
        could_not("compile a kernel ahead", busy)
    except Exception as error:
        could_not("compile a kernel ahead", error)
        if not any(kind.__name__ in _TOLERATED for kind in type(error).__mro__):
            raise
    return None
