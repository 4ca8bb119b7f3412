"""Applying and undoing patches. Knows nothing of Triton.

This is imported at the top of the user's program, so it leaves wrapt, logging and even typing for later.
"""

from .records import NotNeeded, Patch, SeamMoved, Status
from .registry import Registry

__all__ = ["NotNeeded", "Patch", "Registry", "SeamMoved", "Status"]
