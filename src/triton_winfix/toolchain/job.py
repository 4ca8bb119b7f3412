"""Describes a C helper that is to be built, and one try at building it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto


class LoadTest(Enum):
    """Which builds must be loaded before they count as good. Loading a library runs its start-up code."""

    NONE = auto()  # the caller wants the file alone
    OURS = auto()  # Triton is about to load its own build, which is proof enough
    ALL = auto()  # it has, and that failed


@dataclass
class Job:
    """One C helper to build, with all that Triton would pass to its compiler."""

    source: str
    output: str
    include_dirs: list[str] = field(default_factory=list)
    library_dirs: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    language: str = "c"
    backend: str = "nvidia"  # or "amd", or "intel"
    load_test: LoadTest = LoadTest.NONE
    unknown_options: list[str] = field(default_factory=list)  # arguments that only Triton's own build can heed
    header_problem: str | None = None  # what is wrong with the Python.h that Triton's own build would get
    attempts: list[Attempt] = field(default_factory=list)  # so far


@dataclass
class Attempt:
    """One try at building a helper. It has succeeded if `failure` is None."""

    compiler: str
    failure: str | None = None
    command: list[str] | None = None
    output: str = ""
    python_include: str | None = None  # None for Triton's own attempt
    library: bytes | None = None
    error: Exception | None = None  # what Triton's own attempt raised
