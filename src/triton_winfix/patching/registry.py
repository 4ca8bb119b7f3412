"""Keeps the state of every patch, and applies each when its time comes."""

import _thread
import os
import sys

from .. import settings
from . import NotNeeded, Patch, SeamMoved, Status
from .import_hook import ImportHook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .seams import Seams


class Registry:
    def __init__(self, patches: tuple[Patch, ...]) -> None:
        self._patches = patches
        self._states = {patch.name: ("disabled", "not activated") for patch in patches}
        self._applied: list[Seams] = []
        self._hook = ImportHook(set(), self._apply_to, self._explain)
        self._active = False
        self._new_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = _thread.RLock()

    def activate(self) -> None:
        with self._lock:
            if not self._active:
                self._states = self._first_states()
                self._hook.names = {name for patch in self._waiting() for name in (patch.target, *patch.explains)}
                self._active = bool(self._hook.names)
                if self._active:
                    self._hook.install()
                    os.environ[settings.INHERITED] = sys.prefix
        self._catch_up()

    def deactivate(self) -> None:
        with self._lock:
            self._hook.remove()
            os.environ.pop(settings.INHERITED, None)
            if self._applied:
                from .rebinding import rebind

                rebind([swap for seams in reversed(self._applied) for swap in seams.undo()])
            self._applied = []
            self._states = dict.fromkeys(self._states, ("disabled", "deactivate() was called"))
            self._active = False

    def status(self) -> list[Status]:
        self._catch_up()
        with self._lock:
            return [Status(name, *state) for name, state in self._states.items()]

    def _first_states(self) -> dict[str, tuple[str, str]]:
        if settings.switched_off():
            return dict.fromkeys(self._states, ("disabled", f"{settings.SWITCH} is off"))
        disabled = settings.disabled_patches()
        for unknown in sorted(disabled - self._states.keys()):
            from ..messages import warn_once

            warn_once(f"{settings.DISABLE} names {unknown!r}, which is not one of: {', '.join(self._states)}.")

        def first_state(patch: Patch) -> tuple[str, str]:
            if patch.name in disabled:
                return "disabled", f"named in {settings.DISABLE}"
            if not settings.WINDOWS and not patch.portable:
                return "not-needed", "this is not Windows"
            if not settings.WINDOWS and not settings.portable():
                return "not-needed", f"this is not Windows, and {settings.PORTABLE} is not set"
            return "waiting", f"{patch.target} is not imported yet"

        return {patch.name: first_state(patch) for patch in self._patches}

    def _waiting(self) -> list[Patch]:
        return [patch for patch in self._patches if self._states[patch.name][0] == "waiting"]

    def _catch_up(self) -> None:
        """Patch the targets that were imported before the hook could see them."""
        for target in dict.fromkeys(patch.target for patch in self._waiting()):
            if _half_imported(target):
                # This waits for the thread that is importing it, so our lock must not be held.
                try:  # noqa: SIM105
                    __import__(target)
                except Exception:
                    pass
            if sys.modules.get(target) is not None and not _half_imported(target):
                self._apply_to(target)

    def _explain(self, module: str, error: Exception) -> Exception:
        for patch in self._patches:
            if module in patch.explains and self._states[patch.name][0] in ("waiting", "applied"):
                try:
                    error = __import__(patch.code, fromlist=["explain"]).explain(error)
                except Exception:  # the user's own error matters more than ours
                    continue
        return error

    def _apply_to(self, target: str) -> None:
        with self._lock:
            swaps = []
            try:
                for patch in self._waiting():
                    if patch.target == target and self._states[patch.name][0] == "waiting":
                        swaps += self._apply(patch)
            finally:
                if swaps:
                    from .rebinding import rebind

                    rebind(swaps)

    def _apply(self, patch: Patch) -> list[tuple[object, object]]:
        """Apply one patch whole or not at all. Returns the functions that it replaced, with their replacements."""
        self._states[patch.name] = "failed", "interrupted"  # also keeps a nested import from applying it twice
        seams = None
        try:
            if patch.needs and not _is_installed(patch.needs):
                raise NotNeeded(f"{patch.needs} is not installed")
            from .seams import Seams

            seams = Seams()
            __import__(patch.code, fromlist=["apply"]).apply(seams)
        except BaseException as error:
            if seams:
                seams.undo()
            if isinstance(error, NotNeeded):
                self._states[patch.name] = "not-needed", str(error)
                return []
            reason = str(error) if isinstance(error, SeamMoved) else f"{type(error).__name__}: {error}"
            self._states[patch.name] = "failed", reason
            if settings.strict() or not isinstance(error, Exception):
                raise
            from ..messages import log

            log.info("triton_winfix: the patch %s stands down: %s", patch.name, reason)
            return []
        self._applied.append(seams)
        self._states[patch.name] = "applied", f"changed {', '.join(dict.fromkeys(seams.names))}"
        return seams.swaps


def _half_imported(name: str) -> bool:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)


def _is_installed(package: str) -> bool:
    from importlib.util import find_spec

    return bool(sys.modules.get(package) or find_spec(package))
