"""Judges the three trials: a kernel, SageAttention and `torch.compile`. One that ran only in part is not `certain`."""

from __future__ import annotations

from dataclasses import replace

from ...shell import python_command
from .. import installed, sage
from ..finding import Finding, Fix, ok, skipped
from ..tried import COMPILE, SAGE, TRITON
from . import triton_install
from .catalogue import check
from .pc import TRIALS, Pc

_NO_GPU = "torch has no GPU to run it on."
# Two timings of one kernel can differ by this much.
_CLEARLY_FASTER = 1.05


@check(TRIALS[TRITON], is_quick=False)
def kernel(pc: Pc) -> Finding:
    triton = pc.probe("triton")
    if triton.failures or not triton.facts or pc.fails("packages.triton"):  # other checks say why
        return skipped("Triton does not work.")
    torch = pc.probe("torch")
    if "launch" in torch.failures:
        return torch.failures["launch"].finding("Triton does not work.")
    if launch := torch.facts.get("launch"):
        return ok(f"Triton works on the {launch['gpu']}.") if launch["right"] else _wrong(TRITON)
    if pc.gpu and pc.torch and pc.torch.cuda and not torch.failures:
        return _torch_sees_no_gpu(pc)
    steps = {
        "built its helper": triton.facts["helper"]["attempts"],
        "compiled the masked add kernel": triton.facts["compile"]["ptxas"],
    }
    done = " and ".join(step for step, result in steps.items() if result) or "imports"
    return _in_part(TRITON, f"It {done}, but {_NO_GPU}")


def _torch_sees_no_gpu(pc: Pc) -> Finding:
    cause = f"torch sees no GPU, although the driver lists the {pc.gpu}. So Triton cannot run a kernel."
    if found := pc.problem("gpu.driver"):
        return Finding(f"{cause} {found.cause}", found.how_to_fix, found.evidence)
    advice = "Restart the PC. If that does not help, install the newest driver. This shows torch's own reason."
    return Finding(cause, Fix(advice, (python_command("-c", "import torch; torch.cuda.init()"),)))


@check(TRIALS[SAGE], is_quick=False)
def sage_attention(pc: Pc) -> Finding:
    version = installed.version(sage.NAME)
    if obstacle := _obstacle(pc) if version else "it is not installed.":
        return _not_tried(SAGE, obstacle)
    for failure in pc.probe("sage").failures.values():
        causes = [*filter(None, [pc.problem("packages.sageattention")]), *failure.findings]
        return failure._replace(findings=causes).finding(f"{SAGE} does not work.")
    result = pc.probe("sage").facts["run"]
    if not result:
        return _in_part(SAGE, f"Version {version} loads, but {_NO_GPU}")
    if not result["right"]:
        return _wrong(SAGE)
    gain = result["torch_ms"] / result["sage_ms"]
    speed = f"{gain:.1f} times as fast as" if gain >= _CLEARLY_FASTER else "not faster than"
    times = f"{result['sage_ms']:.1f} ms against {result['torch_ms']:.1f} ms"
    return ok(f"{SAGE} works as version {version}. On this GPU it is {speed} torch's own attention: {times}.")


@check(TRIALS[COMPILE], is_quick=False)
def torch_compile(pc: Pc) -> Finding:
    if obstacle := _obstacle(pc):
        return _not_tried(COMPILE, obstacle)
    probe = pc.probe("compile")
    if probe.failures and triton_install.is_held_back(pc):  # a known cost, and no fault to fix
        return skipped(
            f"{COMPILE} is not available, because it needs a newer Triton, which runs few kernels on this GPU."
        )
    for failure in probe.failures.values():
        return failure.finding(f"{COMPILE} does not work.")
    if not probe.facts["import"]["is_supported"]:
        return _not_tried(COMPILE, f"this torch does not have it on Python {installed.PYTHON}.")
    if not probe.facts["run"]["right"]:
        return _wrong(COMPILE)
    if not probe.facts["run"]["gpu"]:
        return _in_part(COMPILE, f"It loads its compiler and traces a model, but {_NO_GPU}")
    return ok(f"{COMPILE} works on the GPU.")


def _obstacle(pc: Pc) -> str | None:
    """Return why a trial that needs both Triton and torch cannot begin, or None."""
    if "import" not in pc.probe("torch").facts:
        return "it needs a torch that works."
    return None if pc.outcome(TRITON).is_good else "it needs a Triton that works."


def _in_part(name: str, how_far: str) -> Finding:
    return replace(ok(f"{name} was tried in part. {how_far}"), certain=False)


def _not_tried(name: str, why: str) -> Finding:
    return skipped(f"{name} was not tried, because {why}")


def _wrong(name: str) -> Finding:
    return Finding(f"{name} does not work. Its result differs from torch's.")
