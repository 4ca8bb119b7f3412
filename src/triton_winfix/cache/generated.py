"""What a valid file of inductor's is. These have no checksums, but inductor can make each of them again."""

from __future__ import annotations

import ast
import warnings

from . import structure

BEST_CONFIG = ".best_config"


def is_intact(name: str, data: bytes) -> bool:
    try:
        if name.endswith(BEST_CONFIG):
            config = structure.parse_json(data)
            return isinstance(config["configs_hash"], str) and isinstance(config["num_warps"], int)
        if name.endswith(".json"):
            return structure.parse_json(data) is not None
        if name.endswith(".py"):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return bool(ast.parse(data.decode(errors="replace")).body)
    except (ValueError, TypeError, KeyError, SyntaxError, RecursionError):
        return False
    return structure.is_intact(name, data) if structure.is_known(name) else not data or any(data)


def is_damaged_copy(name: str, found: bytes, expected: bytes) -> bool:
    """People edit generated code by hand to debug it, so text that merely differs is left alone."""
    found, expected = (data.replace(b"\r", b"").strip() for data in (found, expected))
    return found != expected and (expected.startswith(found) or b"\0" in found or not is_intact(name, found))
