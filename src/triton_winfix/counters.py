"""One file of counts, shared by all of this user's processes.

It holds {"version": 1, "counts": {name: number}, "last": {name: time}}. 0.1.0 neither reads nor keeps "last".
"""

from __future__ import annotations

import json
import math
import os
import time
from typing import IO, Any, NamedTuple

from .fs import retry
from .fs.folders import private_folder, private_path
from .fs.paths import extended
from .logs import attempting

_NAME, _VERSION, _LIMIT = "counters.json", 1, 65536


class Record(NamedTuple):
    counts: dict[str, float]
    last: dict[str, float]  # when each count last grew


def add(**amounts: float) -> None:
    """Add to the named counts. Never raises: a lost count must not cost the user anything."""
    with attempting(f"count {amounts}", Exception):
        path = extended(os.path.join(private_folder(), _NAME))
        with _locked(path, "a+b") as file:
            record = _parse(file)
            if record is None:
                return
            for name, amount in amounts.items():
                record.counts[name] = round(record.counts.get(name, 0) + amount, 3)
                record.last[name] = int(time.time())
            file.truncate(0)
            file.write(json.dumps({"version": _VERSION, **record._asdict()}).encode())
            file.flush()


def read() -> Record:
    with attempting("read the counters", Exception), _locked(extended(private_path(_NAME)), "r+b") as file:
        return _parse(file) or Record({}, {})
    return Record({}, {})


def totals() -> dict[str, float]:
    return read().counts


def _locked(path: str, mode: Any) -> Any:
    import portalocker

    return portalocker.Lock(path, mode, timeout=1, check_interval=0.005)


def _parse(file: IO[bytes]) -> Record | None:
    """The counts, which in a damaged file start again from zero. None for a later release's file."""
    file.seek(0)
    unreadable = ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError
    with attempting("parse the counters", *unreadable):
        document = json.loads(file.read(_LIMIT))
        if document["version"] > _VERSION:
            return None
        return Record(_numbers(document["counts"]), _numbers(document.get("last", {})))
    return Record({}, {})


def _numbers(table: dict[str, float]) -> dict[str, float]:
    return {name: number for name, number in table.items() if math.isfinite(number)}


retry.observers.append(lambda seconds: add(retries=1, retry_seconds=seconds))
