"""The tensors of a launch, and the memory that each may reach."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass
class Argument:
    name: str
    address: int
    dtype: str
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    start: int = 0  # of its whole storage: a view may rightly reach beyond itself
    end: int = 2**63 - 1
    has_storage: bool = False

    @property
    def largest_offset(self) -> int:
        return sum(max(size - 1, 0) * stride for size, stride in zip(self.shape, self.strides, strict=True))

    def __str__(self) -> str:
        text = f"{self.name}: shape {self.shape}, strides {self.strides}, {self.dtype}"
        if self.largest_offset >= 2**31:
            text += f". Its largest offset, {self.largest_offset}, passes 2^31 and needs tl.int64"
        return text


def describe(values: dict[str, Any]) -> list[Argument]:
    return [_argument(name, value) for name, value in flattened(values) if hasattr(value, "data_ptr")]


def flattened(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, tuple):
            yield from flattened({f"{name}[{index}]": each for index, each in enumerate(value)})
        else:
            yield name, value


def _argument(name: str, value: Any) -> Argument:
    argument = Argument(name, value.data_ptr(), str(getattr(value, "dtype", "")))
    # triton.reinterpret keeps the tensor as `base`.
    tensor = value if hasattr(value, "untyped_storage") else getattr(value, "base", None)
    if tensor is not None and hasattr(tensor, "untyped_storage"):
        storage = tensor.untyped_storage()
        argument.shape, argument.strides = tuple(tensor.shape), tuple(tensor.stride())
        # An empty view has a null pointer, wherever its storage is.
        argument.start = storage.data_ptr() if argument.address else 0
        argument.end = argument.start + (storage.nbytes() if argument.address else 0)
        argument.has_storage = True
    return argument
