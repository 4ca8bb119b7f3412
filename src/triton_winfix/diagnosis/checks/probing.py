"""Runs the probes, which try Triton and torch in child processes, and reads their results."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ... import settings
from ...fs.folders import ScratchFolder
from ...toolchain import running
from .. import installed
from ..finding import Finding

TIME_LIMIT = 180.0
_SCRIPT = Path(__file__).parents[2] / "doctor" / "probes.py"  # it imports the patches, which import us


class Failure(NamedTuple):
    """How one step of a probe has failed."""

    error: str  # as Python prints it, without our advice
    findings: list[Finding]
    has_hung: bool = False
    has_crashed: bool = False

    def finding(self, summary: str) -> Finding:
        """Return a finding that shows the error as it is, and its cause if that is known."""
        lines = tuple(line for line in self.error.splitlines() if line.strip())
        known = next(iter(self.findings), Finding("The cause is unknown."))
        return Finding(f"{summary} {known.cause}", known.how_to_fix, (*lines, *known.evidence))


@dataclass
class Probe:
    """The steps that a probe finished, with what each found, and those that it failed at."""

    facts: dict[str, Any] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)


def run(names: list[str], backend: str | None, without: Iterable[str] = ()) -> dict[str, Probe]:
    """Run these probes in one child process that lacks the variables `without`, until one fails. Return their results.

    Without a `backend`, it tries the one for torch's GPU.
    """
    command = [*running.this_python(), str(_SCRIPT), backend or installed.gpu_backend(), *names]
    # A cache of its own, so that everything is really built, and the user's is left as it is.
    with ScratchFolder() as folder:
        env = {**os.environ, settings.PORTABLE: "1", "TRITON_CACHE_DIR": folder, "TORCHINDUCTOR_CACHE_DIR": folder}
        done = running.run(command, env={key: env[key] for key in env.keys() - without}, timeout=TIME_LIMIT)
    name, under_way, has_hung = names[0], "import", done.code == -1
    probes = {name: Probe()}
    for name, step, state, value in done.answers:
        probe, under_way = probes.setdefault(name, Probe()), step if state == "started" else ""
        if state == "done":
            probe.facts[step] = value
        elif state == "failed":
            probe.failures[step] = Failure(value["error"], list(map(Finding.from_data, value["findings"])))
    if under_way and has_hung and name != names[0]:  # the earlier ones may have used up its time
        del probes[name]
    elif under_way:
        how = "It did not finish." if has_hung else f"It crashed Python with status {done.code & 0xFFFFFFFF:#x}."
        said = [line for line in done.output.splitlines() if line and not line.startswith("ANSWER ")]
        probes[name].failures[under_way] = Failure("\n".join((how, *said[-5:])), [], has_hung, not has_hung)
    return probes
