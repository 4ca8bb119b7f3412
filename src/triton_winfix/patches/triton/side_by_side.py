"""Compiles kernels on threads before they are asked for. Triton's own code then finds them in its cache.

Nothing else is handed over. A kernel that fails here is compiled again when it is asked for, and so fails as on stock.
Triton's `AsyncCompileMode` cannot serve: it does not nest, finishes its queue after Ctrl-C, and keeps its failures.
"""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ... import notices
from ...cache.store import Busy
from ...logs import attempting, could_not
from ...patching.scope import During
from ...patching.wrappers import Call
from .. import is_on
from . import active, customs

# Code that would call `triton.compile`. It is run only as far as that call.
Request = Callable[[], object]
Compile = Callable[[], object]

# An autotuner goes on to its next candidate after these. Any other error ends the tuning.
_TOLERATED = ("CompileTimeAssertionFailure", "OutOfResources", "PTXASError")


class Expected(NamedTuple):
    """Compiles that will be wanted unless they are in the cache. Listing them costs time, so it waits for a miss."""

    doing: str
    most_threads: int | None
    lists: list[Callable[[], Iterable[Request]]]


class _Collected(BaseException):
    """Ends a request at its call of `triton.compile`. Inductor would log an `Exception`."""


_collection: During[list[Compile]] = During()
_expected: During[Expected] = During()
_worker: During[bool] = During()


def compile_now(doing: str, requests: Iterable[Request], most_threads: int | None = None) -> None:
    """Returns when all are done. Raises nothing but Ctrl-C."""
    with attempting("compile side by side", Exception):
        from ...toolchain import capacity

        if not is_on("parallel-compile") or customs.watches_compiles():
            return
        threads = capacity.compiles_at_once()
        threads = min(threads, most_threads or threads)
        compiles = _collect(requests) if threads > 1 else []
        if len(compiles) > 1:
            _run(notices.Task(doing, total=len(compiles)), compiles, threads)


@contextmanager
def expecting(doing: str, most_threads: int | None) -> Iterator[Expected]:
    """At each miss of Triton's cache in this block, all that has been listed so far is compiled."""
    with _expected.call(Expected(doing, most_threads, [])) as expected:
        yield expected


def expected() -> Expected | None:
    return _expected.value


def compile_expected(expected: Expected) -> None:
    lists, expected.lists[:] = list(expected.lists), []
    compile_now(expected.doing, (request for each in lists for request in each()), expected.most_threads)


def divert(compile_one: Compile, target: object) -> None:
    """Called by our wrapper of `triton.compile`. It does not return to a request that is being collected."""
    if _collection.value is not None:
        active.compiler_identity(target)  # Triton remembers it. Else every thread would work it out.
        # torch keeps its settings in the context from 2.12.
        _collection.value.append(functools.partial(contextvars.copy_context().run, compile_one))
        raise _Collected


def is_worker() -> bool:
    return bool(_worker.value)


def print_unless_worker(call: Call[None], /, *args: object, **options: object) -> None:
    """From 3.5 Triton prints the whole PTX when ptxas fails. It will do so again when the kernel is asked for."""
    if not is_worker():
        call()


def _collect(requests: Iterable[Request]) -> list[Compile]:
    compiles: list[Compile] = []
    for request in requests:
        try:
            with _collection.call(compiles):
                request()
        except _Collected:
            continue
        except Exception as error:
            could_not("prepare a compile", error)
    return compiles


def _run(task: notices.Task, compiles: list[Compile], threads: int) -> None:
    from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

    pool = ThreadPoolExecutor(threads, thread_name_prefix="triton_winfix")
    with notices.during(task):
        try:
            pending = {pool.submit(_work, each) for each in compiles}
            while pending:
                # On Windows, Ctrl-C is seen only between two waits.
                done, pending = wait(pending, timeout=0.1, return_when=FIRST_COMPLETED)
                task.done += len(done)
                if not all(future.result() for future in done):
                    pending = {future for future in pending if not future.cancel()}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _work(compile_one: Compile) -> bool:
    """Returns whether the others are still worth compiling."""
    try:
        with _worker.call(True):
            compile_one()
    except Busy:
        return True  # another process is at it. Only the thread that hears Ctrl-C may wait for that.
    except Exception as error:
        could_not("compile a kernel ahead", error)
        return any(kind.__name__ in _TOLERATED for kind in type(error).__mro__)
    return True
