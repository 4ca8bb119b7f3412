"""The format of a kept tuning: how long each candidate of an autotuner took.

It is one file, so that no process sees half of it: {"version": 1, "sha256": digest, "tuning": {"made", "timings"}}.
The digest is of "tuning" as `json.dumps` writes it. The candidates are part of the key, so only their order is stored.
"""

from __future__ import annotations

import hashlib
import json
import time
from typing import NamedTuple

from ..fs import files
from ..logs import could_not
from . import structure
from .entries import Damaged

SUFFIX = ".winfix-tuning"
LIFE_SECONDS = 30 * 86400
_VERSION = 1

# Milliseconds, as the timer gave them: one number, or the median and then other quantiles.
Timing = float | list[float]


class Tuning(NamedTuple):
    made: float
    timings: list[Timing]

    @property
    def has_expired(self) -> bool:
        """One from the future was made by a wrong clock, and would last too long."""
        return not 0 <= time.time() - self.made < LIFE_SECONDS


def encode(timings: list[Timing]) -> bytes:
    tuning = Tuning(int(time.time()), timings)._asdict()
    return json.dumps({"version": _VERSION, "sha256": _digest(tuning), "tuning": tuning}).encode()


def read(path: str) -> Tuning | None:
    """None if the file is gone, or is a later release's."""
    try:
        document = structure.parse_json(files.read(path, structure.LARGEST_JSON))
        if document["version"] > _VERSION:
            return None
        if document["sha256"] != _digest(document["tuning"]):
            raise Damaged(f"{path} has changed since it was written")
        return Tuning(**document["tuning"])
    except FileNotFoundError as error:
        could_not(f"read {path}", error)
        return None
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise Damaged(f"{path} cannot be read: {error}") from error


def _digest(tuning: object) -> str:
    return hashlib.sha256(json.dumps(tuning).encode()).hexdigest()
