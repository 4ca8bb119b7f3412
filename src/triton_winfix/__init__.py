"""Makes Triton dependable on Windows. Importing this package is all that it takes."""

import sys

from .hooking import REGISTRY as _REGISTRY
from .hooking import Status
from .hooking import could_not as _could_not
from .patches import registry as _registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .bounds import OutOfBoundsError, Report, check_bounds
    from .diagnosis.finding import Finding

__version__ = "0.4.0"
__all__ = [
    "Finding",
    "OutOfBoundsError",
    "Report",
    "Status",
    "activate",
    "check_bounds",
    "deactivate",
    "explain",
    "status",
]


def activate() -> None:
    """Apply each patch now, or as soon as its target is imported. Idempotent, and safe from any thread."""
    # A program that empties sys.modules imports a second copy of us. Two at once would wait for each other's locks.
    last = vars(sys).setdefault(_REGISTRY, _registry)
    if last is not _registry:
        last.deactivate("another copy of triton_winfix has taken over")
        vars(sys)[_REGISTRY] = _registry
    _registry.activate()


def deactivate() -> None:
    """Restore every original."""
    _registry.deactivate()


def status() -> list[Status]:
    """Return a record for each patch, with its `name`, its `state` and the `reason` for that state."""
    return _registry.status()


def explain(error: "BaseException | str") -> "list[Finding]":
    """Return the causes of an exception, or of the errors in a text, the likeliest first.

    The list is empty for an error that is not Triton's, inductor's or an attention package's. This prints nothing,
    never raises, and works on any thread.
    """
    try:
        from .diagnosis import explaining

        return explaining.explain(error) if isinstance(error, BaseException) else explaining.explain_text(error)
    except Exception as ours:
        _could_not("explain an error", ours)
        return []


def in_comfyui(double_click: str) -> None:
    """Log what is ready, and explain failed prompts. This is for our node alone, which names its own batch file."""
    from .hosts import comfyui

    comfyui.start(double_click)


def load_ipython_extension(ipython: object) -> None:
    """Explain each failed cell. IPython calls this for `%load_ext triton_winfix`."""
    from .hosts import notebook

    notebook.load(ipython)


def unload_ipython_extension(ipython: object) -> None:
    from .hosts import notebook

    notebook.unload(ipython)


if not TYPE_CHECKING:  # or a type checker would let any misspelt name through

    def __getattr__(name: str) -> object:
        """Import `Finding`, or the bounds checker, when one of their names is first asked for."""
        if name == "Finding":
            from .diagnosis.finding import Finding

            return Finding
        if name in ("OutOfBoundsError", "Report", "check_bounds"):
            from . import bounds

            return getattr(bounds, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


activate()
