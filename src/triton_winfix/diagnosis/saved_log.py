"""Reads a log piece by piece, in whatever encoding its program or its shell has saved it."""

from __future__ import annotations

import codecs
import io
import os
from collections.abc import Iterator
from typing import IO

from ..text import encoding_of

LIMIT = 10**9
_PIECE = 2**20


class TooLarge(Exception):
    def __str__(self) -> str:
        return "It is larger than 1 GB, which is the limit. Save the part with the error in a file of its own."


def read(log: IO[bytes]) -> Iterator[str]:
    if os.fstat(log.fileno()).st_size > LIMIT:
        raise TooLarge
    piece = log.read(_PIECE)
    decoder, size = codecs.getincrementaldecoder(encoding_of(piece))("replace"), len(piece)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    while size <= LIMIT:  # a pipe has no size to ask for
        # PowerShell's `>>` adds UTF-16 to a file of any encoding. Without its NULs, an error's words are still there.
        yield newlines.decode(decoder.decode(piece).replace("\0", ""))
        if len(piece) < _PIECE:
            return
        piece = log.read(_PIECE)
        size += len(piece)
    raise TooLarge
