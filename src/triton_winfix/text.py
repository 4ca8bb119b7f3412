"""Tools and shells write UTF-8, UTF-16, the console's code page or the system's, and do not say which."""

from __future__ import annotations

import locale
import sys


def encoding_of(data: bytes) -> str:
    import charset_normalizer

    # Given every encoding to choose from, it garbles a compiler's short errors.
    best = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", *code_pages()]).best()
    return best.encoding if best else "utf_8"


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace").removeprefix("\ufeff").replace("\r\n", "\n")


def code_pages() -> list[str]:
    if sys.platform != "win32":
        return [locale.getpreferredencoding(False)]
    import ctypes

    kernel32 = ctypes.WinDLL("kernel32")
    return [f"cp{page}" for page in (kernel32.GetConsoleOutputCP(), kernel32.GetOEMCP(), kernel32.GetACP())]
