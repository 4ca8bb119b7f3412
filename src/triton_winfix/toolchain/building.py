"""Builds a helper with the first compiler that can."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .. import counters, settings
from ..errors import diagnosed, explained
from ..fs import files
from ..logs import attempting, warn_once
from ..text import decode
from . import build_report, compilers, headers, invocation, validation
from .compilers import CCompiler
from .job import Attempt, Job, LoadTest

last_job: Job | None = None  # for the doctor


@dataclass
class StockBuild:
    """Triton's own way to build a helper. `run` returns its path, and leaves the compiler's command in `command`."""

    run: Callable[[], str]
    command: list[str]

    def has_failed_with(self, error: Exception) -> None:
        """Make `run` raise `error` at once, for a build that has already been tried."""

        def fail() -> str:
            raise error

        self.run = fail


class Built(NamedTuple):
    """A helper that has been built, and whether this Python's own headers, or ours, were used."""

    path: str
    had_right_headers: bool


def build(job: Job, stock: StockBuild) -> Built:
    """Build the helper with Triton's compiler or another. If none can, raise Triton's error with our explanation."""
    global last_job
    last_job = job
    for attempt in _attempts(job, stock):
        tried, job.attempts = job.attempts, [*job.attempts, attempt]
        if not attempt.failure:
            if tried or attempt.python_include:
                counters.add(compiler_repairs=1)
            if tried or attempt.python_include or (job.unknown_options and job.header_problem):
                with attempting("announce a build", Exception):
                    build_report.announce(job, attempt, tried)
            return Built(job.output, had_right_headers=bool(attempt.python_include) or not job.header_problem)
    return Built(_without_a_good_build(job), had_right_headers=False)


def _attempts(job: Job, stock: StockBuild) -> Iterator[Attempt]:
    """Try each way to build in turn, and yield its result.

    One without a failure has left the helper at `job.output`.
    """
    if job.backend == "intel" or job.language != "c":  # C++ or SYCL, with flags that only Triton's choice takes
        yield _stock_attempt(job, stock)
    elif job.header_problem and not job.unknown_options:
        yield from _our_attempts(job)
        yield _stock_attempt(job, stock)  # the user may have supplied the headers by other means
    else:
        yield _stock_attempt(job, stock)
        yield from _our_attempts(job)


def _stock_attempt(job: Job, stock: StockBuild) -> Attempt:
    attempt = Attempt("Triton's choice")
    try:
        job.output = stock.run()
    except subprocess.CalledProcessError as error:
        attempt.error, attempt.failure = error, f"it ended with status {error.returncode}"
        streams = (error.stdout, error.stderr)
        attempt.output = "".join(decode(output, error.cmd) for output in streams if isinstance(output, bytes))
    except Exception as error:
        attempt.error, attempt.failure = error, f"{type(error).__name__}: {error}"
    else:
        with attempting("check what Triton has built", Exception):
            validation.validate(job, attempt, must_load=job.load_test is LoadTest.ALL)
    if stock.command:
        attempt.compiler, attempt.command = f"{stock.command[0]} (Triton's choice)", stock.command
    return attempt


def _our_attempts(job: Job) -> Iterator[Attempt]:
    setting, seen = os.environ.get("CC", ""), set()
    with attempting("try the other compilers", Exception):  # Triton's own error matters more than ours
        for compiler in _compilers(setting, job.backend):
            identity = os.path.normcase(compiler.program), compiler.flags
            if identity not in seen:
                seen.add(identity)
                for python_include in headers.usable(job.include_dirs):
                    yield _our_attempt(compiler, job, python_include)


def _compilers(setting: str, backend: str) -> Iterator[CCompiler]:
    yield from compilers.meant_by(setting)
    if not (settings.strict() and setting.strip()):
        yield from compilers.installed(backend)


def _our_attempt(compiler: CCompiler, job: Job, python_include: str) -> Attempt:
    attempt = Attempt(str(compiler), python_include=python_include)
    try:
        result = invocation.compile_with(compiler, job, python_include)
        attempt.command, attempt.output = result.command, result.process.output
        if result.process.code:
            attempt.failure = f"it ended with status {result.process.code}"
        elif result.library is None:
            attempt.failure = "it wrote no file"
        else:
            files.write_atomic(job.output, result.library)
            validation.validate(job, attempt, must_load=job.load_test is not LoadTest.NONE)
    except (OSError, ValueError) as error:
        attempt.failure = str(error)
    return attempt


def _without_a_good_build(job: Job) -> str:
    """Return the path of Triton's own build, or else of one that built but did not load. If there is none, raise."""
    stocks_first = sorted(job.attempts, key=lambda attempt: attempt.python_include is not None)
    for attempt in stocks_first:
        if attempt.library is not None:
            with attempting("report on a build", Exception):
                warn_once(f"A helper that may not work is used. {build_report.failure(job)}")
            files.write_atomic(job.output, attempt.library)
            return job.output
    error = stocks_first[0].error or FileNotFoundError(f"The compiler did not write {job.output}.")
    raise diagnosed(error, lambda error: explained(error, build_report.failure(job))) from None
