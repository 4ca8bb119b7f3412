"""One file of counts, shared by all of this user's processes: {"version": 1, "counts": {name: number}}."""

from __future__ import annotations

import json
import math
import os
from typing import IO, Any

from .fs import retry
from .fs.folders import private_folder, private_path
from .fs.paths import extended
from .logs import attempting

_NAME, _VERSION, _LIMIT = "counters.json", 1, 65536


def add(**amounts: float) -> None:
    """Add to the named counts. Never raises: a lost count must not cost the user anything."""
    with attempting(f"count {amounts}", Exception):
        path = extended(os.path.join(private_folder(), _NAME))
        with _locked(path, "a+b") as file:
            counts = _parse(file)
            if counts is None:
                return
            for name, amount in amounts.items():
                counts[name] = round(counts.get(name, 0) + amount, 3)
            file.truncate(0)
            file.write(json.dumps({"version": _VERSION, "counts": counts}).encode())
            file.flush()


def totals() -> dict[str, float]:
    with attempting("read the counters", Exception), _locked(extended(private_path(_NAME)), "r+b") as file:
        return _parse(file) or {}
    return {}


def _locked(path: str, mode: Any) -> Any:
    import portalocker

    return portalocker.Lock(path, mode, timeout=1, check_interval=0.005)


def _parse(file: IO[bytes]) -> dict[str, float] | None:
    """The counts, which in a damaged file start again from zero. None for a later release's file."""
    file.seek(0)
    unreadable = ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError
    with attempting("parse the counters", *unreadable):
        document = json.loads(file.read(_LIMIT))
        if document["version"] > _VERSION:
            return None
        return {name: count for name, count in document["counts"].items() if math.isfinite(count)}
    return {}


retry.observers.append(lambda seconds: add(retries=1, retry_seconds=seconds))
