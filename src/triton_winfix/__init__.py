"""Makes Triton dependable on Windows. Importing this package is all that it takes."""

from __future__ import annotations

from . import patches, patching

__version__ = "0.1.0"
__all__ = ["activate", "deactivate", "status"]

_registry = patching.Registry(patches.CATALOGUE)


def activate() -> None:
    """Apply each patch now, or as soon as its target is imported. Idempotent, and safe from any thread."""
    _registry.activate()


def deactivate() -> None:
    """Restore every original."""
    _registry.deactivate()


def status() -> list[patching.Status]:
    """A record for each patch, with its `name`, its `state` and the `reason` for that state."""
    return _registry.status()


activate()
