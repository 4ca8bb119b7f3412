"""Reads our environment variables, apart from the logger's. Each is read when needed, so a program may set it."""

import os
import sys

WINDOWS: bool = sys.platform == "win32"

SWITCH = "TRITON_WINFIX"
DISABLE = "TRITON_WINFIX_DISABLE"
PORTABLE = "TRITON_WINFIX_PORTABLE"
STRICT = "TRITON_WINFIX_STRICT"
RETRY_SECONDS = "TRITON_WINFIX_RETRY_SECONDS"
# Private: tells the start-up hook of a child process that its parent, in this same environment, is patched.
INHERITED = "_TRITON_WINFIX_PREFIX"
# Private: tells it that the process belongs to a `run --check`.
CHECKED = "_TRITON_WINFIX_CHECK"

# _triton_winfix_startup.py cannot import this module, and repeats these. A test keeps the two alike.
_YES = ("1", "true", "yes", "on", "y", "t", "enable", "enabled")
_NO = ("0", "false", "no", "off", "n", "f", "disable", "disabled")


def switched_off() -> bool:
    return _flag(SWITCH) is False


def switched_on() -> bool:
    return _flag(SWITCH) is True


def portable() -> bool:
    return _flag(PORTABLE) is True


def strict() -> bool:
    return _flag(STRICT) is True


def keeps_autotune_results() -> bool:
    """Return whether TRITON_CACHE_AUTOTUNING lets us keep results. For Triton, any value but a yes is a no."""
    return _text("TRITON_CACHE_AUTOTUNING") in ("", *_YES)


def disabled_patches() -> set[str]:
    return set(_text(DISABLE).replace("_", "-").replace(";", " ").replace(",", " ").split())


def retry_seconds() -> float:
    """Return how long one file operation waits for another program to let go."""
    text = _text(RETRY_SECONDS).removesuffix("s").strip().replace(",", ".")
    if text.replace(".", "", 1).isdecimal() and float(text) <= 3600:
        return float(text)
    if text:
        _ignore(RETRY_SECONDS, "a number of seconds from 0 to 3600")
    return 10.0


def _text(name: str) -> str:
    # cmd keeps the quotes of `set X="1"` and the space of `set X=1 && python`.
    return os.environ.get(name, "").strip().strip("\"'").strip().lower()


def _flag(name: str) -> bool | None:
    text = _text(name)
    if text in _YES or text in _NO:
        return text in _YES
    if text:
        _ignore(name, "1 or 0")
    return None


def _ignore(name: str, expected: str) -> None:
    from .logs import warn_once

    warn_once(f"{name}={os.environ[name]} is ignored: it should be {expected}.")
