"""Makes Triton dependable on Windows. Importing this package is all that it takes."""

from . import patches, patching
from .patching.registry import Registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .bounds import OutOfBoundsError, check_bounds

__version__ = "0.1.0"
__all__ = ["OutOfBoundsError", "activate", "check_bounds", "deactivate", "status"]

_registry = Registry(patches.CATALOGUE)


def activate() -> None:
    """Apply each patch now, or as soon as its target is imported. Idempotent, and safe from any thread."""
    _registry.activate()


def deactivate() -> None:
    """Restore every original."""
    _registry.deactivate()


def status() -> list[patching.Status]:
    """A record for each patch, with its `name`, its `state` and the `reason` for that state."""
    return _registry.status()


def __getattr__(name: str) -> object:
    """The bounds checker is loaded only when it is asked for."""
    if name in ("OutOfBoundsError", "check_bounds"):
        from . import bounds

        return getattr(bounds, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


activate()
