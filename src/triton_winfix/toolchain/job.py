"""A C helper to be built."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Job:
    source: str
    output: str
    include_dirs: list[str] = field(default_factory=list)
    library_dirs: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    language: str = "c"
    backend: str = "nvidia"  # or "amd", or "intel"
