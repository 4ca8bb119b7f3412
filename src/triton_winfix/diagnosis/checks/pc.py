"""Defines `Pc`, which reads once the facts that checks share, and runs each check and each probe once."""

from __future__ import annotations

import threading
from dataclasses import replace
from enum import IntEnum
from functools import cached_property

from ... import settings
from ...hooking import Status
from ...toolchain import bundled
from .. import compatibility, driver, installed, sage, tried
from ..driver import Gpu
from ..error import Error
from ..finding import Finding
from ..installed import Release, Torch
from ..tried import COMPILE, SAGE, TRITON
from . import probing
from .catalogue import CHECKS
from .probing import Probe

TRIALS = {TRITON: "proof", SAGE: "proof.sageattention", COMPILE: "proof.torch-compile"}  # each with its check
_WITH_TORCH = ("torch", "compile", "sage")
# With these, nothing would be compiled for the GPU, or a failure would be hidden.
_SPOIL_A_TRIAL = ("TRITON_INTERPRET", "TORCHDYNAMO_DISABLE", "TORCH_COMPILE_DISABLE", "TORCHDYNAMO_SUPPRESS_ERRORS")


class Outcome(IntEnum):
    """How far a trial got. A change must not lower it."""

    FAILED = 0
    NOT_TRIED = 1
    IN_PART = 2  # as far as it can go without a GPU
    PASSED = 3

    @property
    def is_good(self) -> bool:
        return self >= Outcome.IN_PART


class Pc:
    """The PC under examination, for any thread. Unless it `runs_probes`, it reads only metadata and files."""

    def __init__(self, *, runs_probes: bool = False, backend: str | None = None) -> None:
        self.runs_probes, self.backend = runs_probes, backend
        self.probes: dict[str, Probe] = {}
        self._found: dict[str, list[Finding]] = {}
        self._locks = {name: threading.Lock() for name in (*CHECKS, "Triton's probe", "torch's probes")}

    def forget(self, probe: str | None = None) -> None:
        """Drop all facts and findings after a package has changed, and the result of that probe, or of all probes."""
        self.probes = {name: each for name, each in self.probes.items() if probe not in (None, name)}
        self._found = {}
        for name in [name for name, each in vars(Pc).items() if isinstance(each, cached_property)]:
            vars(self).pop(name, None)

    # Facts

    @cached_property
    def torch(self) -> Torch | None:
        return installed.torch()

    @cached_property
    def tritons(self) -> dict[str, str]:
        return installed.tritons()

    @cached_property
    def wanted_triton(self) -> Release | None:
        return compatibility.triton_for_torch()

    @cached_property
    def extensions(self) -> list[installed.Extension]:
        return installed.extensions()

    @property
    def triton(self) -> Release | None:
        return next(map(installed.release, self.tritons.values()), None)

    @property
    def gpu(self) -> Gpu | None:
        """Return the NVIDIA GPU that torch would use."""
        return driver.ask().gpu if self.maker == "cuda" else None

    @cached_property
    def maker(self) -> str:
        """Return whose GPU this torch is for: "cuda", "amd" or "xpu". ZLUDA passes AMD's off as NVIDIA's."""
        maker = installed.gpu_backend()
        return "amd" if maker == "cuda" and "ZLUDA" in str(driver.ask().gpu) else maker

    def is_for(self, maker: str) -> bool:
        """Return whether the checks of that maker's GPU apply."""
        has_its_package = bundled.rocm() if maker == "amd" else maker == "xpu" and "xpu" in next(iter(self.tritons), "")
        return bool(maker in (self.backend, self.maker) or has_its_package)

    # Checks

    def findings(self, id: str, error: Error | None = None) -> list[Finding]:
        """Return what the check `id` finds. It finds nothing if it does not apply."""
        if error and error.maker and CHECKS[id].maker not in (None, error.maker):
            return []
        if error and CHECKS[id].takes_an_error:
            return self._run(id, error=error)
        with self._locks[id]:
            if id not in self._found:
                self._found[id] = self._run(id)
            return self._found[id]

    def problem(self, *ids: str, error: Error | None = None, is_here: bool = True) -> Finding | None:
        """Return the first problem that these checks find. `is_here` says whether the error is from this PC."""
        found = (each for id in ids if is_here or not CHECKS[id].reads_the_pc for each in self.findings(id, error))
        return next((each for each in found if each.is_problem), None)

    def silent_driver(self) -> Finding | None:
        return self.problem("gpu.driver") if driver.ask() == driver.SILENT else None

    def fails(self, id: str) -> bool:
        return any(each.status == "fail" for each in self.findings(id))

    def _run(self, id: str, **arguments: Error) -> list[Finding]:
        check = CHECKS[id]
        applies = (check.is_quick or self.runs_probes) and (not check.maker or self.is_for(check.maker))
        if not applies or (check.unless and self.fails(check.unless)):
            return []
        found = check.function(self, **arguments) or ()
        found = [found] if isinstance(found, Finding) else found
        return [each if each.id or not each.cause else replace(each, id=id) for each in found]

    # Probes

    def outcome(self, trial: str) -> Outcome:
        """Return how far a trial gets. Without probes, that is what the last `setup` has noted for these packages."""
        if not self.runs_probes:
            note = tried.as_tried()
            return Outcome.IN_PART if note and trial in note.ready else Outcome.NOT_TRIED
        (found,) = self.findings(TRIALS[trial])
        if found.status == "ok":
            return Outcome.PASSED if found.certain else Outcome.IN_PART
        # The kernel's trial is skipped only where another check says why Triton fails.
        return Outcome.FAILED if found.status == "fail" or trial == TRITON else Outcome.NOT_TRIED

    def failed_trials(self) -> list[str]:
        return [name for name in TRIALS if self.outcome(name) is Outcome.FAILED]

    def probe(self, name: str) -> Probe:
        """Return the result of the probe `name`, as `doctor/probes.py` has them. It is empty without its package."""
        package = installed.spec("triton" if name == "triton" else "torch")
        if not (self.runs_probes and package and package.origin):
            return Probe()
        # Probes that load torch take turns. Together they could use up the memory, and spoil a timing.
        with self._locks["Triton's probe" if name == "triton" else "torch's probes"]:
            if name not in self.probes:
                without = () if name == "triton" else _SPOIL_A_TRIAL
                self.probes.update(probing.run([name, *self._due_after(name)], self.backend, without))
            return self.probes[name]

    def _due_after(self, name: str) -> list[str]:
        """Return the probes that can share a process with `name`. To import torch takes most of a probe's time."""
        later = _WITH_TORCH[_WITH_TORCH.index(name) + 1 :] if name in _WITH_TORCH else ()
        return [each for each in later if each not in self.probes and (each != "sage" or installed.version(sage.NAME))]

    def patch_when_on(self, patch: str) -> Status:
        """Return the state that a patch has once its target is imported. A child process does the import."""
        name = f"patch {patch}"
        if name not in self.probes:
            switches = [settings.SWITCH, settings.DISABLE, settings.STRICT]
            switches += [] if settings.portable() else [settings.PORTABLE]
            self.probes.update(probing.run([name], self.backend, without=switches))
        return Status(patch, *self.probes[name].facts.get("import", ("waiting", "what it patches cannot be imported")))
