"""Keeps the state of every patch, and applies each when its time comes.

Nothing is imported while the lock is held: a thread that is importing a target needs the lock, and Python
cannot see a deadlock that runs through a lock of ours.
"""

import _thread
import os
import sys

from .. import settings
from . import SPEED, NotNeeded, Patch, SeamMoved, Status, could_not
from .changes import Changes
from .import_hook import ImportHook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Apply = Callable[[Changes], None]


class Registry:
    """The state of a catalogue of patches. Each patch is applied whole or not at all.

    Only modules of `packages` are ever changed. `prefix` goes before the module's name in each seam.
    """

    def __init__(self, patches: tuple[Patch, ...], packages: tuple[str, ...], prefix: str = "") -> None:
        self._patches, self._packages, self._prefix = patches, packages, prefix
        self._states = {patch.name: ("disabled", "not activated") for patch in patches}
        self._applied: list[Changes] = []
        self._hook = ImportHook(set(), self._apply_to, self._catch)
        self._active = False
        self._has_complained = False
        self._new_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = _thread.RLock()

    def activate(self) -> None:
        """Apply each patch that the settings allow, now or when its target is imported."""
        states = {patch.name: _first_state(patch) for patch in self._patches}
        _warn_of_unknown_names([*states, SPEED])
        with self._lock:
            if not self._active:
                self._states = states
                waiting = self._waiting()
                self._active = bool(waiting)
                if waiting:
                    self._hook.names = {name for each in waiting for name in (each.target, *each.catches) if name}
                    self._hook.install()
                    os.environ[settings.INHERITED] = sys.prefix
        self._catch_up()

    def deactivate(self, reason: str = "deactivate() was called") -> None:
        with self._lock:
            self._hook.remove()
            os.environ.pop(settings.INHERITED, None)
            while self._applied:
                self._applied.pop().undo()
            self._states = dict.fromkeys(self._states, ("disabled", reason))
            self._active = False

    def patch(self, name: str) -> Patch:
        return next(each for each in self._patches if each.name == name)

    def modules_of(self, patch: Patch) -> list[str]:
        """Return the module that holds each of the patch's seams."""
        return [self._prefix + seam.partition(":")[0] for seam in patch.seams]

    def is_applied(self, name: str) -> bool:
        return self._states[name][0] == "applied"

    def status(self) -> list[Status]:
        self._catch_up()
        with self._lock:
            return [self.status_of(patch.name) for patch in self._patches]

    def status_of(self, name: str) -> Status:
        """Return that patch's record as it stands, without applying or importing anything."""
        patch = self.patch(name)
        state, reason = self._states[patch.name]
        if state == "applied" and patch.needs and not self.is_applied(patch.needs):
            state, why = self._states[patch.needs]
            reason = f"it needs {patch.needs}: {why}"
        for other, loss in patch.without.items():
            if state == "applied" and self._states[other][0] in ("disabled", "failed"):
                reason += f"; without {other}, {loss}"
        return Status(patch.name, state, reason)

    def _waiting(self) -> list[Patch]:
        return [patch for patch in self._patches if self._states[patch.name][0] == "waiting"]

    def _catch_up(self) -> None:
        """Apply the patches that have no target, and those whose target was imported before the hook could see it."""
        for target in dict.fromkeys(patch.target for patch in self._waiting()):
            if target is None or _finish_importing(target):
                self._apply_to(target)

    def _catch(self, module: str, error: Exception) -> Exception | None:
        """Return the error that the failed import of `module` should raise, or None if a patch has finished it."""
        for patch in self._patches:
            if module in patch.catches and self._states[patch.name][0] in ("waiting", "applied"):
                try:
                    remaining: Exception | None = __import__(self.modules_of(patch)[0], fromlist=["catch"]).catch(error)
                    return remaining
                except Exception as ours:  # the user's own error matters more
                    could_not(f"handle the failed import of {module}", ours)
        return error

    def _apply_to(self, target: str | None) -> None:
        """Apply every waiting patch whose target is this module."""
        loaded = [(patch, self._load(patch)) for patch in self._waiting() if patch.target == target]
        with self._lock:
            failures = [(patch, self._apply(patch, seams)) for patch, seams in loaded if patch in self._waiting()]
        for patch, error in failures:
            if error:
                _stand_down(patch, error)
        unloaded = [error for _, error in loaded if isinstance(error, Exception) and not isinstance(error, NotNeeded)]
        if unloaded and not self._has_complained:
            from ..logs import warn_once

            self._has_complained = True
            warn_once(f"A part of this package cannot be imported, so some repairs are off: {_describe(unloaded[0])}")

    def _load(self, patch: Patch) -> "list[Apply] | Exception":
        """Import the patch's code. Returns the functions of its seams, or the reason why it cannot be applied."""
        try:
            if patch.package and not _is_installed(patch.package):
                raise NotNeeded(f"{patch.package} is not installed")
            return [_import_function(self._prefix + seam) for seam in patch.seams]
        except Exception as error:
            return error

    def _apply(self, patch: Patch, seams: "list[Apply] | Exception") -> Exception | None:
        """Apply one patch whole or not at all. Returns the error, if it failed."""
        self._states[patch.name] = "failed", "interrupted"
        changes = Changes(self._packages, lambda error: self._fail(patch, error))
        try:
            if isinstance(seams, Exception):
                raise seams
            for apply in seams:
                apply(changes)
            self._states[patch.name] = "applied", f"changed {', '.join(dict.fromkeys(changes.names))}"
            self._applied.append(changes)
        except NotNeeded as reason:
            self._states[patch.name] = "not-needed", str(reason)
        except Exception as error:
            self._states[patch.name] = "failed", _describe(error)
            return error
        finally:
            if not self.is_applied(patch.name):
                changes.undo()
        return None

    def _fail(self, patch: Patch, error: Exception) -> None:
        """Record that a patch which was applied has met code that it does not fit."""
        with self._lock:
            if self.is_applied(patch.name):
                self._states[patch.name] = "failed", _describe(error)
        _stand_down(patch, error)


def _first_state(patch: Patch) -> tuple[str, str]:
    """Return the state that the settings and the system give a patch before it is applied, and the reason."""
    if settings.switched_off():
        return "disabled", f"{settings.SWITCH} is off"
    if patch.name in settings.disabled_patches():
        return "disabled", f"named in {settings.DISABLE}"
    if patch.purpose == SPEED and SPEED in settings.disabled_patches():
        return "disabled", f"it only saves time, and {settings.DISABLE} names {SPEED}"
    if not settings.WINDOWS and not patch.portable:
        return "not-needed", "this is not Windows"
    if not settings.WINDOWS and not settings.portable():
        return "not-needed", f"this is not Windows, and {settings.PORTABLE} is not set"
    return "waiting", f"{patch.target} is not imported yet"


def _warn_of_unknown_names(names: list[str]) -> None:
    if settings.switched_off():
        return
    for unknown in sorted(settings.disabled_patches().difference(names)):
        from ..logs import warn_once

        warn_once(f"{settings.DISABLE} names {unknown!r}, which is not one of: {', '.join(names)}.")


def _import_function(name: str) -> "Apply":
    module, _, function = name.partition(":")
    # Another thread may still be importing our package. Wait for it now, before we hold a module that it needs.
    __import__(module.partition(".")[0])
    apply: Apply = getattr(__import__(module, fromlist=[function]), function)
    return apply


def _stand_down(patch: Patch, error: Exception) -> None:
    """Log that a patch is off because of `error`, or raise that in strict mode."""
    from ..logs import log

    if settings.strict():
        raise error
    log.info("triton_winfix: the patch %s is turned off: %s", patch.name, _describe(error), exc_info=error)


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, SeamMoved) else f"{type(error).__name__}: {error}"


def _finish_importing(name: str) -> bool:
    """Wait for a thread that is importing the module `name`. Returns whether that module is now whole."""
    try:
        if _is_half_imported(name):
            __import__(name)
        return _is_imported(name) and not _is_half_imported(name)
    except Exception as error:
        could_not(f"see whether {name} is imported", error)
        return False


def _is_imported(name: str) -> bool:
    """Return whether that module, or one inside it, is real. Programs put placeholders in `sys.modules` too."""
    if sys.modules.get(name) is None:
        return False
    return any(_spec_of(each) is not None for each in (name, *sys.modules) if f"{each}.".startswith(f"{name}."))


def _is_half_imported(name: str) -> bool:
    return getattr(_spec_of(name), "_initializing", False) is True


def _spec_of(name: str) -> object:
    """Return the spec of the module `name`. Any other object is asked nothing, since it may raise or exit."""
    module = sys.modules.get(name)
    return getattr(module, "__spec__", None) if issubclass(type(module), type(sys)) else None


def _is_installed(package: str) -> bool:
    from importlib.util import find_spec

    return sys.modules.get(package) is not None or bool(find_spec(package))
