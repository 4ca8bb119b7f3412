"""What a check finds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

STATUSES = ("fail", "warn", "ok", "skip")


class Fix(NamedTuple):
    """A change that `doctor --fix` may make."""

    description: str
    make: Callable[[], object]


@dataclass
class Check:
    id: str
    status: str
    summary: str
    evidence: list[str] = field(default_factory=list)
    remedy: str | None = None  # commands, one to a line
    fix: Fix | None = None
    repaired: bool = False  # by the shim, in a process where it is active


def repaired(id: str, summary: str, evidence: list[str], remedy: str | None = None, fix: Fix | None = None) -> Check:
    return Check(id, "warn", f"{summary} The shim repairs this.", evidence, remedy, fix, repaired=True)
