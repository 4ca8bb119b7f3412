"""triton-winfix doctor"""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

from .. import settings
from . import output
from .help import add_command

if TYPE_CHECKING:
    from ..doctor.record import Check

# A healthy machine gets these lines only.
_HEADLINES = ("python", "import.triton", "import.torch", "gpu.capability", "activation", "repairs", "proof", "dll.file")
_LABELS = {
    "fail": ("[FAIL]", "red"),
    "warn": ("[WARN]", "yellow"),
    "ok": ("[ OK ]", "green"),
    "skip": ("[SKIP]", "dim"),
}


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "doctor",
        "find what is wrong with this computer",
        "It builds and runs a small kernel, and prints a cure for each problem. Without --fix it changes nothing.",
        example="doctor --fix",
    )
    parser.add_argument("--json", action="store_true", help="print every check as one JSON document")
    parser.add_argument("--fix", action="store_true", help="mend the caches and turn triton_winfix on, asking first")
    parser.add_argument("--yes", action="store_true", help="with --fix: do not ask")
    parser.add_argument("--dll", metavar="PATH", help="only say why this DLL does not load")
    parser.add_argument("--backend", choices=("cuda", "xpu", "amd"), help="check for this kind of GPU in any case")
    parser.set_defaults(run=run, misuse=parser.error)


def run(arguments: argparse.Namespace) -> int:
    if arguments.yes and not arguments.fix:
        arguments.misuse("--yes goes with --fix")
    if arguments.dll is not None and not settings.WINDOWS:
        arguments.misuse("--dll needs Windows")
    checks = examine(arguments.backend, arguments.dll)
    if arguments.fix and _fix(checks, ask=not arguments.yes):
        checks = examine(arguments.backend, arguments.dll)
    if arguments.json:
        output.print_json({"schema": 1, "checks": list(map(_as_json, checks))})
    else:
        show(checks)
    return int(any(check.status == "fail" for check in checks))


def examine(backend: str | None = None, dll: str | None = None) -> list[Check]:
    import logging

    from .. import doctor
    from ..doctor import activation, imports
    from ..doctor.machine import Machine
    from ..fs import paths

    logging.getLogger("triton_winfix").setLevel(logging.ERROR)  # its warnings would come unredacted
    groups = doctor.GROUPS
    if dll is not None:
        path = paths.existing(dll)
        groups = {"dll": lambda _: [imports.named_dll(path)]}
    with output.progress(len(groups)) as step:
        checks = doctor.examine(Machine(backend), step, groups)
        return checks if dll is not None else activation.with_state(checks)


def _fix(checks: list[Check], ask: bool) -> bool:
    """Whether anything was changed. The dialogue goes to standard error, which leaves --json whole."""
    from ..doctor.redact import redact
    from ..enabling import CannotChange

    changed = False
    for check in checks:
        if not check.fix:
            continue
        output.complain(redact(f"{check.summary}\n  Change: {check.fix.description}."))
        if ask and not output.asks("  Make this change?"):
            continue
        try:
            check.fix.make()
            changed = True
        except (OSError, CannotChange) as error:
            output.complain(redact(f"  It failed: {error}"))
    return changed


def _as_json(check: Check) -> dict[str, object]:
    from ..doctor.redact import redact

    return {
        "id": check.id,
        "status": check.status,
        "summary": redact(check.summary),
        "evidence": [redact(line) for line in (*check.evidence, check.cure.advice) if line],
        "remedy": "\n".join(redact(str(each)) for each in check.cure.commands) or None,
    }


def show(checks: list[Check]) -> None:
    problems = [check for check in checks if check.status in ("fail", "warn")]
    shown = [check for check in checks if problems or check.status == "skip" or check.id in _HEADLINES]
    texts = [_as_text(check) for check in shown]
    output.make_room_for("".join(texts))
    for check, text in zip(shown, texts, strict=True):
        output.say_with_label(*_LABELS[check.status], text)
    counts = Counter(check.status for check in checks)
    output.say(
        f"{counts['fail']} failed, {counts['warn']} warned, {counts['ok']} passed." if problems else "No problem found."
    )


def _as_text(check: Check) -> str:
    from ..doctor.redact import redact
    from ..shell import instructions

    if check.status in ("ok", "skip"):
        return redact("\n       ".join((check.summary, *(check.evidence if check.id == "repairs" else ()))))
    words = redact("\n".join((f"{check.id}: {check.summary}", *check.evidence, check.cure.advice))).splitlines()
    return "\n       ".join((*words, *instructions(check.cure.commands, sys.stdout, redact))) + "\n"
