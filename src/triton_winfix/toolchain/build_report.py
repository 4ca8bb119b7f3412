"""Tells the user about a helper's build: which setting was overridden, or why every compiler failed."""

from __future__ import annotations

import os
import subprocess
import textwrap

from ..logs import log, warn_once
from . import compilers, headers, msvc_tools
from .job import Attempt, Job


def announce(job: Job, winner: Attempt, losers: list[Attempt]) -> None:
    """Warn once of each setting or header that a successful build did not use as Triton would have."""
    setting = os.environ.get("CC", "")
    if setting.strip():
        problem = _why_not_cc(setting, winner, losers)
        if problem:
            warn_once(f"CC is {setting}, which {problem}. Using {winner.compiler}.")
    elif msvc_tools.half_environment():
        warn_once(f"{msvc_tools.half_environment()}, so it is ignored. Using {winner.compiler}.")
    if not winner.python_include and job.header_problem:
        warn_once(f"{job.header_problem}, and the helper was built all the same. If it misbehaves: {headers.fix()}")
    if winner.python_include and job.unknown_options:
        warn_once(
            f"The helper was built without Triton's option {', '.join(job.unknown_options)}, which we do not know. "
            "If it misbehaves, upgrade triton-winfix."
        )
    log.info("triton_winfix: built a helper with %s and the headers in %s.", winner.compiler, winner.python_include)


def _why_not_cc(setting: str, winner: Attempt, losers: list[Attempt]) -> str | None:
    """Return why `CC` was not used as it stands, or None if it was."""
    problem = compilers.what_is_wrong(setting)
    meant = [str(compiler) for compiler in compilers.meant_by(setting)]
    if winner.compiler in meant or not losers:
        return problem
    if not problem:
        return f"fails: {losers[0].failure}"
    for attempt in losers:
        if attempt.compiler in meant:
            return f"{problem}. Read as it was meant, it fails: {attempt.failure}"
    return problem


def failure(job: Job) -> str:
    """Return the text that lists each compiler that was tried, with its command and its output."""
    lines = [f"No compiler could build {os.path.basename(job.source)}."]
    variable = "CC" if job.language == "c" and job.backend != "intel" else "CXX"
    if (setting := os.environ.get(variable, "")).strip() and (problem := compilers.what_is_wrong(setting)):
        lines.append(f"{variable} is {setting}, which {problem}.")
    firsts: dict[str, Attempt] = {}
    for attempt in job.attempts:  # a compiler's later attempts differ only in their headers
        firsts.setdefault(attempt.compiler, attempt)
    for attempt in firsts.values():
        lines.append(f"- {attempt.compiler}: {attempt.failure}")
        if attempt.command:
            lines.append(f"    command: {subprocess.list2cmdline(attempt.command)}")
        if output := attempt.output.strip():
            lines.append(
                textwrap.indent(output if len(output) < 4000 else f"{output[:3000]}\n...\n{output[-900:]}", "    ")
            )
    return "\n".join(lines)
