"""Records what one patch has changed, so that it can be undone."""

import sys

from . import could_not
from .import_hook import ImportHook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_ABSENT = object()


class Changes:
    """The changes of one patch. Its wrappers act only while it is `live`.

    No module outside `packages` is ever changed. `on_failure` is told if the patch stands down after it was applied.
    """

    def __init__(self, packages: tuple[str, ...] = (), on_failure: "Callable[[Exception], None] | None" = None) -> None:
        self.names: list[str] = []
        self.live = True
        self._packages, self._on_failure = packages, on_failure
        self._undo: list[Callable[[], object]] = []

    def set(self, owner: object, name: str, value: object) -> None:
        """Like `setattr`, except that `undo` reverses it."""
        previous = vars(owner).get(name, _ABSENT)
        setattr(owner, name, value)
        self.names.append(label(owner, name))

        def restore() -> None:
            if vars(owner).get(name) is not value:
                return  # someone has built on ours, and keeps their change
            if previous is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, previous)

        self.on_undo(restore)

    def replace_copies(self, name: str, original: object, replacement: object) -> None:
        """Replace the copies of a function that Triton or torch has made with `from module import name`."""
        self._swap(name, original, replacement)
        self.on_undo(lambda: self._swap(name, replacement, original))

    def when_imported(self, name: str, change: "Callable[[Any], object]") -> None:
        """Call `change` with the module `name`, which may be imported before the patch's target or long after."""

        def imported(_: str) -> None:
            hook.names = set()  # it stays, since the program may hold on to `sys.meta_path`
            try:
                change(sys.modules[name])
            except Exception as error:
                could_not(f"patch {name}", error)
                self.stand_down(error)

        if sys.modules.get(name) is not None:
            change(sys.modules[name])
        else:
            hook = ImportHook({name}, imported)
            hook.install()
            self.on_undo(hook.remove)

    def stand_down(self, error: Exception) -> None:
        """Turn the patch's wrappers off. They stay in place, since other patches may share them."""
        if self.live and self._on_failure:
            self._on_failure(error)  # in strict mode this raises, and so does again at the next such call
            self.live = False

    def on_undo(self, action: "Callable[[], object]") -> None:
        self._undo.append(action)

    def undo(self) -> None:
        self.live = False
        while self._undo:
            self._undo.pop()()

    def _swap(self, name: str, old: object, new: object) -> None:
        for module_name, module in list(sys.modules.items()):
            if module_name.partition(".")[0] in self._packages and issubclass(type(module), type(sys)):
                namespace = object.__getattribute__(module, "__dict__")  # vars() would wake a lazy module
                if namespace.get(name) is old:
                    namespace[name] = new


def label(owner: object, name: str) -> str:
    return f"{getattr(owner, '__name__', type(owner).__name__)}.{name}"
