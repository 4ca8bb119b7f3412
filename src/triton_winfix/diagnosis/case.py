"""One occurrence of an error, as its text and its traceback show it."""

from __future__ import annotations

import sys
from dataclasses import dataclass

# An error that these raise is their caller's.
_PLUMBING = {"triton_winfix", "wrapt", "setuptools", "pkg_resources", "_distutils_hack"}
_HOLDS_PACKAGES = ("site-packages", "dist-packages", "custom_nodes")


@dataclass(frozen=True)
class Case:
    details: tuple[str, ...] = ()  # what each * of the mark stands for
    line: str = ""  # that holds the mark
    frames: tuple[str, ...] = ()  # the traceback's files, the innermost last
    is_live: bool = False  # it has just happened in this process, and does not come from a log

    def is_raised_in(self, *places: str) -> bool:
        """`places` begin with a package's name, as in "triton/runtime/". Without frames, the line must name one."""
        frames = self._own_frames()
        where = _slashes(frames[-1] if frames else self.line)
        return any(f"/{place}" in f"/{where}" for place in places)

    def caller(self) -> str | None:
        """The innermost file that is neither Triton's nor torch's."""
        frames = [each for each in self._own_frames() if package_of(each) not in ("triton", "torch")]
        return frames[-1] if frames else None

    def calling_package(self) -> str | None:
        caller = self.caller()
        return package_of(caller) if caller else None

    def _own_frames(self) -> list[str]:
        return [each for each in self.frames if not _is_plumbing(each)]


def package_of(path: str) -> str | None:
    """The installed package, or the custom node of ComfyUI, that holds this file."""
    parts = _slashes(path).split("/")
    for index in reversed(range(len(parts) - 1)):
        if parts[index].lower() in _HOLDS_PACKAGES:
            return parts[index + 1].removesuffix(".py")
    return next((part for part in parts[:-1] if part in ("triton", "torch", "triton_winfix")), None)


def _is_plumbing(path: str) -> bool:
    """The log may be another Python's, so the standard library is known by its names."""
    package = package_of(path)
    if package:
        return package in _PLUMBING
    last_names = _slashes(path).removesuffix(".py").split("/")[-2:]
    return path.startswith("<frozen") or not sys.stdlib_module_names.isdisjoint(last_names)


def _slashes(path: str) -> str:
    return path.replace("\\\\", "/").replace("\\", "/")
