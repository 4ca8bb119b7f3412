"""NVIDIA's card and driver, against the versions of Triton and CUDA."""

from __future__ import annotations

from collections.abc import Iterator

from ..toolchain import versions
from .machine import Machine
from .record import Check
from .registry import display_adapters

_GET_DRIVER = "start https://www.nvidia.com/drivers"


def check(machine: Machine) -> Iterator[Check]:
    probe = machine.probe("driver")
    driver, cards = probe.facts.get("driver"), machine.nvidia_cards()
    if not cards:
        listed = [name for name in display_adapters() if "NVIDIA" in name]
        if probe.errors or listed or machine.backend == "cuda":
            why = [*probe.errors.values(), f"cuInit returned {driver['status']}" if driver else "no CUDA driver loads"]
            yield Check(
                "gpu.driver", "fail", "NVIDIA's driver is missing, or finds no card.", listed + why, _GET_DRIVER
            )
        else:
            yield Check("gpu.driver", "skip", "No NVIDIA card.")
        return
    assert driver
    supported = "{}.{}".format(*driver["cuda"])
    torch = machine.probe("torch").facts.get("import", {}).get("cuda") if versions.installed("torch") else None
    ptxas = machine.probe("triton").facts.get("compile", {}).get("ptxas")
    # Within one major version, a newer CUDA runs on an older driver.
    users = {"torch": torch, "ptxas": ptxas and ptxas[1]}
    too_new = [
        f"{user} uses CUDA {cuda}"
        for user, cuda in users.items()
        if cuda and versions.release(cuda)[0] > driver["cuda"][0]
    ]
    if too_new:
        yield Check("gpu.driver", "fail", f"The driver is too old: it supports CUDA {supported}.", too_new, _GET_DRIVER)
    else:
        yield Check("gpu.driver", "ok", f"The driver supports CUDA {supported}.")
    triton = next(iter(versions.tritons().values()), None)
    for card in cards[:1] if not triton else {card["capability"]: card for card in cards}.values():
        yield capability(card["name"], card["capability"], versions.release(triton) if triton else None)


def capability(name: str, sm: int, triton: versions.Release | None) -> Check:
    card = f"{name} (sm_{sm})"
    if sm < 70:
        return Check("gpu.capability", "fail", f"{card} is too old for Triton, which needs sm_70 or newer.")
    if sm < 80 and triton and triton > (3, 2):
        remedy = f"{versions.install_torch('2.6.0', 'cu126')}\n{versions.install_triton((3, 2))}"
        return Check(
            "gpu.capability", "fail", f"{card} needs Triton 3.2 or older, which goes with torch 2.6.", [], remedy
        )
    if sm >= 100 and triton and triton < (3, 3):
        remedy = f"{versions.install_torch('2.8.0', 'cu128')}\n{versions.install_triton((3, 4))}"
        return Check("gpu.capability", "fail", f"{card} needs Triton 3.3 or newer, and torch 2.7 or newer.", [], remedy)
    if sm < 80:
        evidence = ["ptxas fails with code 4294967295 on a kernel that uses it. Use float16 or float32."]
        return Check("gpu.capability", "warn", f"{card} has no bfloat16, which needs sm_80.", evidence)
    return Check("gpu.capability", "ok", card)
