"""One file of counts, shared by all of this user's processes: {"version": 1, "counts": {name: number}}."""

from __future__ import annotations

import json
import math
import os
from typing import IO, Any

from ..messages import log
from .folders import private_folder, private_path
from .paths import extended

_NAME, _VERSION, _LIMIT = "counters.json", 1, 65536


def add(**amounts: float) -> None:
    """Never raises: a lost count must not cost the user anything."""
    try:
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
    except Exception as error:
        log.debug("triton_winfix: could not count %s: %s", amounts, error)


def totals() -> dict[str, float]:
    try:
        with _locked(extended(private_path(_NAME)), "r+b") as file:
            return _parse(file) or {}
    except Exception as error:
        log.debug("triton_winfix: could not read the counters: %s", error)
        return {}


def _locked(path: str, mode: Any) -> Any:
    import portalocker

    return portalocker.Lock(path, mode, timeout=1, check_interval=0.005)


def _parse(file: IO[bytes]) -> dict[str, float] | None:
    """A damaged file starts again from zero. One from a later release gives None, and is left alone."""
    file.seek(0)
    try:
        document = json.loads(file.read(_LIMIT))
        if document["version"] > _VERSION:
            return None
        return {name: count for name, count in document["counts"].items() if math.isfinite(count)}
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError):
        return {}
