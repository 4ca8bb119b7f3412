"""What NVIDIA's driver says of itself and of the cards."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any, NamedTuple

from ..logs import could_not

_MAJOR, _MINOR = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*


class Card(NamedTuple):
    name: str
    capability: int

    def __str__(self) -> str:
        return f"{self.name} (sm_{self.capability})"


class Driver(NamedTuple):
    status: int  # what cuInit returned
    cuda: tuple[int, int]  # the newest that it supports
    cards: list[Card]

    @property
    def card(self) -> Card | None:
        """torch uses the first, unless it is told otherwise."""
        return self.cards[0] if self.cards else None


NONE = Driver(-1, (0, 0), [])


@functools.cache
def ask() -> Driver:
    """This loads the driver into the process. It gives `NONE` if there is none."""
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        could_not("load NVIDIA's driver", error)
        return NONE
    status, cards = cuda.cuInit(0), []
    for index in range(0 if status else _number(cuda.cuDeviceGetCount)):
        device, name = _number(cuda.cuDeviceGet, index), ctypes.create_string_buffer(256)
        cuda.cuDeviceGetName(name, len(name), device)
        major, minor = (_number(cuda.cuDeviceGetAttribute, attribute, device) for attribute in (_MAJOR, _MINOR))
        cards.append(Card(name.value.decode(errors="replace"), major * 10 + minor))
    version = _number(cuda.cuDriverGetVersion)
    return Driver(status, (version // 1000, version % 1000 // 10), cards)


def _number(function: Any, *arguments: int) -> int:
    value = ctypes.c_int()
    function(ctypes.byref(value), *arguments)
    return value.value
