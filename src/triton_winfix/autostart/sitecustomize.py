"""Our marked block in sitecustomize.py. The file is edited as bytes, so its encoding and line ends stay."""

from __future__ import annotations

import os
import re
import stat
import sys
import sysconfig
from importlib.machinery import PathFinder

from ..fs import files

# The first line notes what else we did, so that it can be undone: made the file, or ended its last line.
_BLOCK = b"""# >>> triton-winfix 1%s >>>
try:
    __import__("_triton_winfix_startup").start_from(__file__)
except ImportError:
    pass
# <<< triton-winfix <<<
"""
_NEW_FILE, _NEW_LINE = b", new file", b", new line"
_FOUND = re.compile(rb"# >>> triton-winfix \d+(, new \w+)? >>>.*?# <<< triton-winfix <<<(?:\r\n|\r|\n)?", re.DOTALL)


def path() -> str:
    """The sitecustomize that Python runs, or else where ours will go."""
    return _in_use() or _in_site_packages()


def candidates() -> list[str]:
    return [
        each
        for each in dict.fromkeys((path(), _in_site_packages()))
        if os.path.isfile(each) and _is_in_this_environment(each)
    ]


def problem(path: str) -> str | None:
    if not _is_in_this_environment(path):
        return f"{path} is outside this environment, and shadows any sitecustomize.py inside it."
    if not path.endswith(".py") or (os.path.lexists(path) and not os.path.isfile(path)):
        return f"{path} is not a Python source file."
    if os.path.exists(path):
        try:
            compile(files.read(path), path, "exec")
        except (SyntaxError, ValueError, OSError) as error:
            return f"Python cannot run {path}: {error}."
    return None


def add_block(path: str) -> bool:
    """False if it is there already."""
    exists = os.path.exists(path)
    content = files.read(path) if exists else b""
    if _FOUND.search(content):
        return False
    line_end = match[0] if (match := re.search(rb"\r\n|\r|\n", content)) else os.linesep.encode()
    open_line = bool(content) and not content.endswith((b"\n", b"\r"))
    block = _BLOCK % (_NEW_LINE if open_line else b"" if exists else _NEW_FILE)
    _save(path, content + line_end * open_line + block.replace(b"\n", line_end))
    return True


def remove_block(path: str) -> bool:
    """False if there is none."""
    content = files.read(path)
    if not (block := _FOUND.search(content)):
        return False
    before, after = content[: block.start()], content[block.end() :]
    if block[1] == _NEW_LINE and not after:
        before = before.removesuffix(b"\n").removesuffix(b"\r")
    if block[1] == _NEW_FILE and not before + after:
        os.remove(path)
    else:
        _save(path, before + after)
    return True


def _save(path: str, content: bytes) -> None:
    path = os.path.realpath(path)
    mode = stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else None
    files.write_atomic(path, content)
    if mode is not None:
        os.chmod(path, mode)


def _is_in_this_environment(path: str) -> bool:
    prefix = os.path.normcase(os.path.join(os.path.abspath(sys.prefix), ""))
    return os.path.normcase(os.path.abspath(path)).startswith(prefix)


def _in_use() -> str | None:
    if module := sys.modules.get("sitecustomize"):
        return module.__file__
    # It may have failed to run. The script's folder was not on the path yet when Python looked for it.
    has_script_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    spec = PathFinder.find_spec("sitecustomize", sys.path[has_script_folder:])
    return spec.origin if spec else None


def _in_site_packages() -> str:
    return os.path.join(sysconfig.get_path("purelib"), "sitecustomize.py")
