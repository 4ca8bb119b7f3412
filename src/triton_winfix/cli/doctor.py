"""triton-winfix doctor"""

from __future__ import annotations

import argparse
import os
import sys
from typing import TYPE_CHECKING, Any

from .. import settings
from . import output

if TYPE_CHECKING:
    from ..doctor.record import Check

# A healthy machine gets these lines only.
_HEADLINES = ("python", "import.triton", "import.torch", "gpu.capability", "proof", "dll.file")


def add_to(commands: Any) -> None:
    parser = commands.add_parser("doctor", help="find what is wrong with this machine")
    parser.add_argument("--json", action="store_true", help="print every check as one JSON document")
    parser.add_argument("--fix", action="store_true", help="mend the caches and offer auto-activation, asking first")
    parser.add_argument("--yes", action="store_true", help="with --fix: do not ask")
    parser.add_argument("--dll", metavar="PATH", help="only say why this DLL does not load")
    parser.add_argument("--backend", choices=("cuda", "xpu", "amd"), help="check for this kind of GPU in any case")
    parser.set_defaults(run=run, misuse=parser.error)


def run(arguments: argparse.Namespace) -> int:
    from ..doctor.redact import redact

    if arguments.yes and not arguments.fix:
        arguments.misuse("--yes goes with --fix")
    if arguments.dll is not None and not settings.WINDOWS:
        arguments.misuse("--dll needs Windows")
    checks = _examine(arguments)
    if arguments.fix and _fix(checks, ask=not arguments.yes):
        checks = _examine(arguments)
    records = [
        {
            "id": check.id,
            "status": check.status,
            "summary": redact(check.summary),
            "evidence": [redact(line) for line in check.evidence],
            "remedy": check.remedy and redact(check.remedy),
        }
        for check in checks
    ]
    if arguments.json:
        output.print_json({"schema": 1, "checks": records})
    else:
        _show(records)
    return int(any(check.status == "fail" for check in checks))


def _examine(arguments: argparse.Namespace) -> list[Check]:
    import logging

    from .. import doctor
    from ..doctor import activation, imports
    from ..doctor.machine import Machine
    from ..fs import paths

    logging.getLogger("triton_winfix").setLevel(logging.ERROR)  # its warnings would come unredacted
    groups = doctor.GROUPS
    if (typed := arguments.dll) is not None:
        path = next(filter(os.path.exists, (typed, *paths.as_meant(typed))), typed)
        groups = {"dll": lambda _: [imports.named_dll(path)]}
    with output.progress(len(groups)) as step:
        return activation.with_advice(doctor.examine(Machine(arguments.backend), step, groups))


def _fix(checks: list[Check], ask: bool) -> bool:
    """Whether anything was changed. The dialogue goes to standard error, which leaves --json whole."""
    from ..autostart import CannotChange
    from ..doctor.redact import redact

    changed = False
    for check in checks:
        if not check.fix:
            continue
        output.complain(redact(f"{check.summary}\n  Change: {check.fix.description}."))
        if ask:
            output.complain("  Make this change? [y/N]")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                continue
        try:
            check.fix.make()
            changed = True
        except (OSError, CannotChange) as error:
            output.complain(redact(f"  It failed: {error}"))
    return changed


def _show(records: list[dict[str, Any]]) -> None:
    problems = [record for record in records if record["status"] in ("fail", "warn")]
    for record in problems:
        output.say(f"[{record['status'].upper()}] {record['id']}: {record['summary']}")
        for line in "\n".join(record["evidence"]).splitlines():
            output.say(f"       {line}")
        if record["remedy"]:
            output.say("       Run in Command Prompt:" if settings.WINDOWS else "       Run:")
            for line in record["remedy"].splitlines():
                output.say(f"           {line}")
        output.say()
    passed = [record for record in records if record["status"] == "ok"]
    for record in passed:
        if problems or record["id"] in _HEADLINES:
            output.say(f"[ OK ] {record['summary']}")
    failures = sum(record["status"] == "fail" for record in problems)
    output.say(
        f"{failures} failed, {len(problems) - failures} warned, {len(passed)} passed."
        if problems
        else "No problem found."
    )
