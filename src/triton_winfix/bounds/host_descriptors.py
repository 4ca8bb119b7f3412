"""Checks the tensor descriptors among a launch's arguments, and shrinks one that reaches outside its storage."""

from __future__ import annotations

import copy
from typing import Any

from .arguments import Argument, JitCall, flattened, is_descriptor
from .device_table import WRAPS_ROUND, FaultRecord, Table
from .faults import Site
from .scopes import SiteFault


def unchecked(call: JitCall) -> list[str]:
    """Return a line for the report on each descriptor that cannot be checked."""
    descriptors = {name: each for name, each in flattened(call.values) if is_descriptor(each)}
    wrapping = (name for name, each in descriptors.items() if _last_offset(each) >= WRAPS_ROUND)
    return [f"the descriptor `{name}`, whose addresses wrap round" for name in wrapping]


def cut_down(call: JitCall, arguments: list[Argument], table: Table) -> tuple[JitCall, list[SiteFault]]:
    """Return the launch with every descriptor shrunk to fit its storage, and a fault for each that was too large."""
    findings: list[SiteFault] = []

    def fitting(name: str, descriptor: Any) -> Any:
        slot = next((slot for slot, each in enumerate(arguments) if each.name == name and each.has_storage), None)
        if not is_descriptor(descriptor) or slot is None or min(descriptor.shape) <= 0:
            return descriptor
        tensor, size = arguments[slot], descriptor.base.element_size()
        last, room = _last_offset(descriptor), (tensor.end - tensor.address) // size
        if last < room or last >= WRAPS_ROUND:
            return descriptor
        site = Site(call.place.past_decorators(), (), "descriptor", True, (slot,), size, False)
        findings.append((site, FaultRecord(0, 1, tensor.address + last * size, (0, 0, 0))))
        smaller = copy.copy(descriptor)
        smaller.shape = _shrunk(descriptor.shape, descriptor.strides, excess=last + 1 - room)
        if not room:
            smaller.base = table.spare.view(descriptor.base.dtype)
        return smaller

    has_one = any(each.is_descriptor for each in arguments)
    return call.mapped(fitting) if has_one else call, findings


def _last_offset(descriptor: Any) -> int:
    return int(sum((length - 1) * stride for length, stride in zip(descriptor.shape, descriptor.strides, strict=True)))


def _shrunk(shape: list[int], strides: list[int], excess: int) -> list[int]:
    """Return `shape`, made smaller so that it ends at least `excess` elements sooner.

    The outermost axis gives up whole rows. An axis cannot be empty, so the next may have to give up some too.
    """
    smaller = []
    for length, stride in zip(shape, strides, strict=True):
        cut = min(-(-excess // stride), length - 1) if excess > 0 and stride > 0 else 0
        smaller.append(length - cut)
        excess -= cut * stride
    return smaller
