"""How to find the kernel behind an illegal memory access."""

from __future__ import annotations

import os
import sys

from ..shell import our_command


def advice(error: str) -> str | None:
    if "illegal memory access" not in error:
        return None
    text = "The GPU reports this error late, so the kernel in the traceback may be innocent. To find the guilty one, "
    program = _program()
    if not program:
        return text + "restart, and run the code inside `with triton_winfix.check_bounds():`."
    # People paste this text in public, and a program's arguments can hold tokens and passwords.
    how = "run this, followed by your program's own arguments" if sys.argv[1:] else "run"
    return text + f"{how}: {our_command('run', '--check', *program)}"


def _program() -> list[str]:
    """The words that name this program to `python`. Empty if it cannot be run again that way."""
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    if "ipykernel" in sys.modules:
        return []
    if spec and spec.name == "__main__":  # a folder or an archive, such as the .exe that pip makes for a command
        return [os.path.dirname(spec.origin)]
    if spec:
        return ["-m", spec.name.removesuffix(".__main__")]
    return [script for script in sys.argv[:1] if script not in ("", "-c", "-")]
