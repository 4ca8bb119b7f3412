"""Builds a helper with the first compiler that can, or says why none could."""

from __future__ import annotations

import os
import subprocess
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

from .. import settings
from ..fs import counters, files
from ..messages import explained, log, our_command, python_command, warn_once
from . import abi, bundled, compilers, headers, invocation, msvc, programs, proof, versions
from .compilers import Compiler
from .job import Job


@dataclass
class Attempt:
    compiler: str
    failure: str | None = None
    command: list[str] | None = None
    output: str = ""
    python_include: str | None = None
    unloadable: bytes | None = None  # what it built, if that seems right but does not load here
    error: Exception | None = None  # what Triton raised, if this was Triton's own attempt


# The attempts of this process's last build, for the doctor.
last_attempts: list[Attempt] = []


def build(job: Job, stock_build: Callable[[], str], stock_commands: list[list[str]]) -> str:
    """The path of the built helper. `stock_build` is Triton's way, which records its command in `stock_commands`."""
    if job.backend == "intel" or job.language != "c":  # C++ or SYCL, with flags that only Triton's choice takes
        try:
            return stock_build()
        except Exception as error:
            raise explained(error, report(job, [_failed(error, stock_commands)])) from None

    def stock() -> Iterator[Attempt]:
        try:
            job.output = stock_build()
        except Exception as error:
            yield _failed(error, stock_commands)
        else:
            yield _judge(job, Attempt(_stock_name(stock_commands), command=next(iter(stock_commands), None)))

    # With bad headers Triton's way comes last. It may still work: the user can have supplied them by other means.
    tried: list[Attempt] = []
    for attempt in chain(attempts(job), stock()) if headers.problem() else chain(stock(), attempts(job)):
        last_attempts[:] = [*tried, attempt]
        if not attempt.failure:
            if tried or attempt.python_include:
                _announce(attempt, tried)
            return job.output
        tried.append(attempt)
    # If nothing loads, the fault is not the compiler's: there may be no driver. Whoever loads it will find out.
    if library := next((attempt.unloadable for attempt in tried if attempt.unloadable), None):
        files.write_atomic(job.output, library)
        return job.output
    stocks = next((attempt.error for attempt in tried if attempt.error), RuntimeError("Failed to build a C helper."))
    raise explained(stocks, report(job, tried)) from None


def attempts(job: Job) -> Iterator[Attempt]:
    """Tries each compiler in turn. An attempt without a failure has left the helper at `job.output`."""
    setting, seen = os.environ.get("CC", ""), set()
    others = () if settings.strict() and setting.strip() else compilers.installed(job.backend)
    for compiler in chain(compilers.meant_by(setting), others):
        if (identity := (os.path.normcase(compiler.program), compiler.flags)) not in seen:
            seen.add(identity)
            yield from (_attempt(compiler, job, folder) for folder in headers.usable())


def _attempt(compiler: Compiler, job: Job, python_include: str) -> Attempt:
    attempt = Attempt(str(compiler), python_include=python_include)
    try:
        result = invocation.compile_with(compiler, job, python_include)
        attempt.command, (code, attempt.output) = result.command, result.outcome
        if result.library is None:
            attempt.failure = f"it ended with status {code}" if code else "it wrote no file"
            return attempt
        files.write_atomic(job.output, result.library)
    except (OSError, ValueError) as error:
        attempt.failure = str(error)
        return attempt
    return _judge(job, attempt)


def _judge(job: Job, attempt: Attempt) -> Attempt:
    try:
        library = files.read(job.output)
    except OSError:
        attempt.failure = "it wrote no file"
        return attempt
    if reason := abi.misfit(library, files.read(job.source)):
        attempt.failure = f"its module does not fit: {reason}"
    elif attempt.python_include == headers.OWN and (unknown := _undeclared(library)):
        attempt.failure = f"the source uses {unknown}, which our stand-in header does not declare"
    elif reason := proof.load_failure(job.output):
        attempt.failure, attempt.unloadable = f"its module does not load: {reason}", library
    return attempt


def _undeclared(library: bytes) -> str:
    """C lets a call to an undeclared function through, with a guessed signature."""
    names = {name for names in abi.python_imports(library).values() for name in names}
    return ", ".join(sorted(names - headers.declared_in_ours()))


def _failed(error: Exception, commands: list[list[str]]) -> Attempt:
    attempt = Attempt(
        _stock_name(commands), f"{type(error).__name__}: {error}", next(iter(commands), None), error=error
    )
    if isinstance(error, subprocess.CalledProcessError):
        attempt.failure = f"it ended with status {error.returncode}"
        attempt.output = programs.decode(error.output) if isinstance(error.output, bytes) else error.output or ""
    return attempt


def _stock_name(commands: list[list[str]]) -> str:
    return f"{commands[0][0]} (Triton's choice)" if commands else "Triton's choice"


def _announce(winner: Attempt, losers: list[Attempt]) -> None:
    counters.add(compiler_repairs=1)
    setting = os.environ.get("CC", "")
    if setting.strip():
        meant = [str(compiler) for compiler in compilers.meant_by(setting)]
        failure = f"fails: {losers[0].failure}" if losers and winner.compiler not in meant else None
        if problem := compilers.what_is_wrong(setting):
            tried = next((each for each in losers if each.compiler in meant), None) if failure else None
            problem += f". Read as it was meant, it fails: {tried.failure}" if tried else ""
        if problem := problem or failure:
            warn_once(f"CC is {setting}, which {problem}. Using {winner.compiler}.")
    elif problem := msvc.half_environment():
        warn_once(f"{problem}, so it is ignored. Using {winner.compiler}.")
    if not winner.python_include and (problem := headers.problem()):
        warn_once(f"{problem}, and the helper was built all the same. If it misbehaves: {headers.cure()}")
    log.info("triton_winfix: built a helper with %s and the headers in %s.", winner.compiler, winner.python_include)


def report(job: Job, tried: list[Attempt]) -> str:
    lines = [f"No compiler could build {os.path.basename(job.source)}."]
    variable = "CC" if job.language == "c" and job.backend != "intel" else "CXX"
    if (setting := os.environ.get(variable, "")).strip() and (problem := compilers.what_is_wrong(setting)):
        lines.append(f"{variable} is {setting}, which {problem}.")
    firsts: dict[str, Attempt] = {}
    for attempt in tried:  # a compiler's later attempts differ only in their headers
        firsts.setdefault(attempt.compiler, attempt)
    for attempt in firsts.values():
        lines.append(f"- {attempt.compiler}: {attempt.failure}")
        if attempt.command:
            lines.append(f"    command: {subprocess.list2cmdline(attempt.command)}")
        if output := attempt.output.strip():
            lines.append(
                textwrap.indent(output if len(output) < 4000 else f"{output[:3000]}\n...\n{output[-900:]}", "    ")
            )
    return "\n".join((*lines, *cures(job)))


def cures(job: Job) -> Iterator[str]:
    if problem := headers.problem():
        unproven = headers.why_not_ours()
        ours = f"is not proven for {unproven}" if unproven else "covers only what Triton's NVIDIA helpers need"
        yield f"{problem}, and our stand-in header {ours}. {headers.cure()}"
    if job.backend == "intel":
        doctor = our_command("doctor", "--backend", "xpu")
        yield f"Intel's Triton needs MSVC, oneAPI and the Level Zero SDK. To see what is missing, run: {doctor}"
    elif not settings.WINDOWS and not bundled.path("common", "build.py"):
        yield "Install gcc or clang, and unset CC or set it to the compiler's path."
    elif job.backend == "amd" or job.language != "c":
        yield f"This helper needs MSVC and the Windows SDK: {msvc.INSTALL_COMMAND}"
    elif bundled.tinycc():
        yield f"If the bundled TinyCC is damaged or quarantined, this restores it: {versions.reinstall_triton()}"
    else:
        upgrade = python_command("-m", "pip", "install", "--upgrade", "triton-windows")
        yield f"This Triton has no compiler of its own. triton-windows comes with one: {upgrade}"
