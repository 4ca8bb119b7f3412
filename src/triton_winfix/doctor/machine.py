"""What the probes have found out. Each runs once, in a child process, when a check first asks for it."""

from __future__ import annotations

import json
import os
import threading
from dataclasses import dataclass, field
from typing import Any

from .. import settings
from ..fs.folders import ScratchFolder
from ..toolchain import programs

TIME_LIMIT = 180.0
HUNG = "It did not finish."  # how the error of such a step begins
_PROBES = os.path.join(os.path.dirname(__file__), "probes.py")


@dataclass
class Probe:
    """The steps that a probe finished, with what each found, and those that it failed at."""

    facts: dict[str, Any] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


class Machine:
    def __init__(self, backend: str | None = None) -> None:
        self.backend = backend
        self._probes: dict[str, Probe] = {}
        self._locks = {name: threading.Lock() for name in ("triton", "torch", "driver")}

    def probe(self, name: str) -> Probe:
        with self._locks[name]:
            if name not in self._probes:
                self._probes[name] = _run(name)
            return self._probes[name]

    def nvidia_cards(self) -> list[dict[str, Any]]:
        return list(self.probe("driver").facts.get("driver", {}).get("cards", ()))


def _run(name: str) -> Probe:
    # A cache of its own, so that everything is really built, and the user's is left as it is.
    with ScratchFolder() as folder:
        env = {**os.environ, settings.SWITCH: "", settings.PORTABLE: "1", "TRITON_CACHE_DIR": folder}
        env.update(TRITON_INTERPRET="0", **{settings.DISABLE: "", settings.STRICT: ""})
        code, output = programs.run([*programs.this_python(), _PROBES, name], env=env, timeout=TIME_LIMIT)
    probe, under_way, said = Probe(), None, []
    for line in output.splitlines():
        if not line.startswith("PROBE "):
            said.append(line)
            continue
        step, state, value = json.loads(line.removeprefix("PROBE "))
        under_way = step if state == "started" else None
        if state != "started":
            (probe.facts if state == "done" else probe.errors)[step] = value
    if under_way or not (probe.facts or probe.errors):
        how = HUNG if code == -1 else f"It crashed Python with status {code & 0xFFFFFFFF:#x}."
        probe.errors[under_way or "import"] = "\n".join((how, *filter(None, said[-5:]))).strip()
    return probe
