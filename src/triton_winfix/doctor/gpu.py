"""NVIDIA's card and driver, against the versions of Triton and CUDA."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from ..toolchain import versions
from .machine import Machine
from .record import Check
from .registry import display_adapters

_GET_DRIVER = "start https://www.nvidia.com/drivers"


def check(machine: Machine) -> Iterator[Check]:
    if not (cards := machine.nvidia_cards()):
        yield _no_card(machine)
        return
    driver = machine.probe("driver").facts["driver"]
    supported = "{}.{}".format(*driver["cuda"])
    torch = _torch_build(machine).get("cuda")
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
    triton = next(map(versions.release, versions.tritons().values()), None)
    first, *others = (capability(card["name"], card["capability"], triton) for card in cards)
    yield first
    # torch uses the first unless it is told otherwise. An old one may just drive the display.
    if unfit := [check.summary for check in others if check.status == "fail"]:
        yield Check("gpu.other-cards", "warn", "Triton cannot use every card.", unfit)


def _no_card(machine: Machine) -> Check:
    probe, torch = machine.probe("driver"), _torch_build(machine)
    driver = probe.facts.get("driver")
    listed = [name for name in display_adapters() if "NVIDIA" in name]  # also a card that was taken out
    is_expected = (probe.errors or listed) and not (torch.get("hip") or torch.get("xpu"))
    if driver and (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return Check("gpu.driver", "warn", f"CUDA_VISIBLE_DEVICES is {visible!r}, which shows no card.", listed)
    if not (is_expected or machine.backend == "cuda"):
        return Check("gpu.driver", "skip", "No NVIDIA card.")
    why = [*probe.errors.values(), f"cuInit returned {driver['status']}" if driver else "no CUDA driver loads"]
    return Check("gpu.driver", "fail", "NVIDIA's driver is missing, or finds no card.", listed + why, _GET_DRIVER)


def _torch_build(machine: Machine) -> dict[str, Any]:
    return machine.probe("torch").facts.get("import", {}) if versions.installed("torch") else {}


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
