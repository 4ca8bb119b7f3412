"""Points the copies made by `from x import y` at a function's replacement."""

from __future__ import annotations

import sys
from types import ModuleType


def rebind(swaps: list[tuple[object, object]]) -> None:
    replacements = {id(old): new for old, new in swaps}
    for module in list(sys.modules.values()):
        if not issubclass(type(module), ModuleType):
            continue
        namespace = object.__getattribute__(module, "__dict__")  # vars() would wake a lazy module
        if replacements.keys().isdisjoint(map(id, list(namespace.values()))):
            continue
        for name, value in list(namespace.items()):
            while id(value) in replacements:  # more than once if two patches wrap one function
                namespace[name] = value = replacements[id(value)]
