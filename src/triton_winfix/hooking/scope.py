"""State for the length of one call, where Triton's own code stands between two of our wrappers."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")


class During(threading.local, Generic[T]):
    """`value` is None except on a thread that is inside `call`. Only the file that makes one should set it."""

    value: T | None = None

    @contextmanager
    def call(self, value: T) -> Iterator[T]:
        outer, self.value = self.value, value
        try:
            yield value
        finally:
            self.value = outer
