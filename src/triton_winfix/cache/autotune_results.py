"""Reads and writes the file of a kept autotuning result, which says how long each config of an autotuner took.

It is one file, so that no process sees half of it: {"version": 2, "sha256": digest, "tuning": {"made", "timings",
"is_quick"}}. The digest is of "tuning" as `json.dumps` writes it. The configs are part of the key, so only their
order is stored. Version 1 has no "is_quick".
"""

from __future__ import annotations

import hashlib
import json
import os
import random
import time
from typing import NamedTuple

from ..fs import files
from ..logs import attempting, could_not
from . import LARGEST_JSON, Timing, parse_json
from .entries import Damaged

SUFFIX = ".winfix-tuning"
LIFE_SECONDS = 30 * 86400
_VERSION = 2
_SWEEP_SECONDS = 0.03


class AutotuneResult(NamedTuple):
    """The contents of one file: when it was made, and a timing for each config."""

    made: float
    timings: list[Timing]
    is_quick: bool = True

    @property
    def has_expired(self) -> bool:
        """Whether it is too old, or comes from the future, where a wrong clock would make it last too long."""
        return not 0 <= time.time() - self.made < LIFE_SECONDS


def encode(timings: list[Timing], *, is_quick: bool) -> bytes:
    result = AutotuneResult(int(time.time()), timings, is_quick)._asdict()
    return json.dumps({"version": _VERSION, "sha256": _digest(result), "tuning": result}).encode()


def read(path: str) -> AutotuneResult | None:
    """Return the result at `path`, or None if it is gone or is a later release's. Raises Damaged."""
    try:
        document = parse_json(files.read(path, LARGEST_JSON))
        if document["version"] > _VERSION:
            return None
        if document["sha256"] != _digest(document["tuning"]):
            raise Damaged(f"{path} has changed since it was written")
        return AutotuneResult(**document["tuning"])
    except FileNotFoundError as error:
        could_not(f"read {path}", error)
        return None
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise Damaged(f"{path} cannot be read: {error}") from error


def has_expired(path: str) -> bool:
    """Return whether `path` is a result that has expired."""
    with attempting(f"read {path}", Damaged):
        result = read(path) if path.endswith(SUFFIX) else None
        return bool(result and result.has_expired)
    return False


def remove_expired(root: str) -> None:
    """Remove expired results from the cache `root`. In a large cache, each call has time for a random part."""
    keys, deadline = os.listdir(root), time.monotonic() + _SWEEP_SECONDS
    for key in random.Random().sample(keys, len(keys)):  # the shared generator is the program's
        folder = os.path.join(root, key)
        with attempting(f"tidy {folder}", OSError):
            for path in filter(has_expired, [os.path.join(folder, name) for name in os.listdir(folder)]):
                os.remove(path)
                os.rmdir(folder)
        if time.monotonic() > deadline:
            break


def _digest(result: object) -> str:
    return hashlib.sha256(json.dumps(result).encode()).hexdigest()
