"""When an entry was last used: its modification time, which a hit refreshes at most hourly."""

from __future__ import annotations

import os
import time

from ..logs import attempting

REFRESH_SECONDS = 3600
# The time can be an hour behind, so it takes two to be sure that nothing used in the last hour goes.
SPARED_SECONDS = 2 * REFRESH_SECONDS


def note(path: str) -> None:
    with attempting(f"refresh the time of {path}", OSError):
        if time.time() - os.stat(path).st_mtime > REFRESH_SECONDS:
            os.utime(path)
