"""Finding programs, never in the current directory."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .. import settings
from ..fs import paths


def find(name: str, folders: Iterable[str] | None = None) -> str | None:
    """A program in `folders`, or on PATH. Unlike shutil.which, this never looks in the current directory."""
    if folders is None:
        folders = (folder.strip().strip('"') for folder in os.environ.get("PATH", "").split(os.pathsep))
    return next(
        (found for folder in folders if os.path.isabs(folder) and (found := at(os.path.join(folder, name)))), None
    )


def named(text: str) -> str | None:
    """The program that a setting names: by its path, or by a bare name that is looked for on PATH."""
    if not text.strip() or not paths.is_well_formed(text) or "\0" in text:
        return None
    return at(os.path.abspath(text)) if os.path.dirname(text) else find(text)


def at(path: str) -> str | None:
    """The program at `path`, whose extension may be left out."""
    if not settings.WINDOWS:
        return path if os.path.isfile(path) and os.access(path, os.X_OK) else None
    extensions = (".exe", ".bat", ".cmd")
    names = [path] if path.lower().endswith(extensions) else [path + extension for extension in extensions]
    return next((name for name in names if os.path.isfile(name)), None)
