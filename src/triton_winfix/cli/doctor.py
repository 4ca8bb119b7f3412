"""Implements `triton-winfix doctor`."""

from __future__ import annotations

import argparse
import contextlib
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any, TextIO

from .. import settings
from . import output
from .help import add_command

if TYPE_CHECKING:
    from ..diagnosis.checks.pc import Pc
    from ..diagnosis.finding import Finding
    from ..shell import Command

# A healthy machine gets these lines only.
_HEADLINES = (
    "python",
    "import.triton",
    "import.torch",
    "packages.pair",
    "gpu.capability",
    "cache.torch-compile",
    "activation",
    "repairs",
    "dll.file",
)
_PATH_OR_ADDRESS = re.compile(r"\S*[\\/]\S*|0x\w+")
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
        "It runs three small trials, and prints a fix for each problem. Without --fix it changes nothing.",
        example="doctor --fix",
    )
    parser.add_argument("--json", action="store_true", help="print every check as one JSON document")
    parser.add_argument("--fix", action="store_true", help="make the changes that it can, asking before each")
    parser.add_argument("--yes", action="store_true", help="with --fix: do not ask, and leave packages and settings")
    parser.add_argument("--dll", metavar="PATH", help="only say why this DLL does not load")
    parser.add_argument("--backend", choices=("cuda", "xpu", "amd"), help="check for this kind of GPU in any case")
    parser.set_defaults(run=run, misuse=parser.error)


def run(arguments: argparse.Namespace) -> int:
    from ..diagnosis.checks.pc import Pc

    if arguments.yes and not arguments.fix:
        arguments.misuse("--yes goes with --fix")
    if arguments.dll is not None and not settings.WINDOWS:
        arguments.misuse("--dll needs Windows")
    pc = Pc(runs_probes=True, backend=arguments.backend)
    checks = examine(pc, arguments.dll)
    fixed, blamed = _fix(checks, ask=not arguments.yes) if arguments.fix else ([], {})
    if fixed:
        checks = examine(_put_back_the_harmless(blamed, pc), arguments.dll)
    if arguments.json:
        output.print_json({"schema": 1, "checks": list(map(_as_json, checks))})
    else:
        show(checks)
    rest = [each for check in fixed if check.how_to_fix.aside for each in check.how_to_fix.aside.then]
    if rest:
        output.complain("\n".join(("\nThe fix is not finished.", *_instructions(rest, sys.stderr))))
    return int(any(check.status == "fail" for check in checks))


def examine(pc: Pc, dll: str | None = None, *, shows_progress: bool = True) -> list[Finding]:
    """Run the doctor's checks, and return them. With `dll`, only that file is checked."""
    import logging

    from .. import doctor
    from ..diagnosis import checks
    from ..fs import paths

    logging.getLogger("triton_winfix").setLevel(logging.ERROR)  # its warnings would come unredacted
    if dll is not None:
        return [checks.libraries.named_file(pc, paths.existing(dll))]
    ids = [each.id for each in checks.in_order()]
    with output.progress(len(ids)) if shows_progress else contextlib.nullcontext(lambda _: None) as step:
        return doctor.examine(pc, ids, step)


def _fix(checks: list[Finding], ask: bool) -> tuple[list[Finding], dict[Path, Path]]:
    """Offer each check's fix. Return the checks that were fixed, and where each path lies that a failure was blamed on.

    The dialogue is on standard error, for --json.
    """
    from ..doctor import moving
    from ..doctor.redact import redact
    from ..enabling import CannotChange

    fixed: list[Finding] = []
    blamed: dict[Path, Path] = {}
    for check in checks:
        offer = check.how_to_fix.offer or moving.offer_for(check, earlier=fixed)
        if not offer:
            continue
        output.complain(redact(f"{check.cause}\n  Change: {offer.description}."))
        if offer.needs_an_answer and not ask:
            output.complain("  A program may still need that, so --yes leaves it. Run doctor --fix without --yes.")
            continue
        if ask and not output.asks("  Make this change?"):
            continue
        try:
            made = offer.make()
        except (OSError, CannotChange) as error:
            output.complain(redact(f"  It failed: {error}"))
            continue
        if isinstance(made, moving.Moved):
            output.complain(redact(indent("\n".join(made.lines), "  ")))
            blamed |= {} if offer.needs_an_answer else made.places
        fixed.append(check)
    return fixed, blamed


def _put_back_the_harmless(blamed: dict[Path, Path], before: Pc) -> Pc:
    """Put back each moved path that was not the cause of a failure, and return the PC as it is then."""
    from ..diagnosis.checks.pc import Pc
    from ..doctor import moving
    from ..doctor.redact import redact

    def afresh() -> Pc:
        return Pc(runs_probes=True, backend=before.backend)

    def failures(pc: Pc) -> set[tuple[str, str, str]]:
        """Return the probe, the step and the error of each failure, in words that stay the same."""
        found = ((name, step, each.error) for name in failed for step, each in pc.probe(name).failures.items())
        return {(name, step, _PATH_OR_ADDRESS.sub("", error)) for name, step, error in found}

    after, failed = afresh(), [name for name, probe in before.probes.items() if probe.failures]
    if not (blamed and failed):
        return after
    output.complain("Trying whether that was the cause. This can take a few minutes.")
    remaining = failures(after)
    try:
        harmless = moving.put_back_the_harmless(blamed, lambda: failures(afresh()) <= remaining)
    except OSError as error:
        output.complain(redact(f"  It failed, so some files may still be aside: {error}"))
        return afresh()
    for path in harmless:
        output.complain(redact(f"  Put {path} back, since it is not the cause."))
    return afresh() if harmless else after


def _as_json(check: Finding) -> dict[str, object]:
    from ..doctor.redact import redact, redact_word
    from ..shell import command

    return {
        "id": check.id,
        "status": check.status,
        "summary": redact(check.cause),
        "evidence": [redact(line) for line in (*check.evidence, check.how_to_fix.advice) if line],
        "remedy": "\n".join(str(command(*map(redact_word, each.words))) for each in check.how_to_fix.commands) or None,
    }


def show(checks: list[Finding]) -> None:
    """Print the checks with the problems last, and then what works, what does not, and the next step."""
    from ..diagnosis.checks.pc import TRIALS

    problems = [check for status in ("warn", "fail") for check in checks if check.status == status]
    others = [check for check in checks if check not in problems and check.id not in TRIALS.values()]
    shown = [*(check for check in others if problems or check.status == "skip" or check.id in _HEADLINES), *problems]
    ending = "\n".join((*verdicts(checks), *_next_step(problems)))
    output.make_room_for("".join((*map(_as_text, shown), ending)))
    show_each(shown)
    output.say(ending if problems else f"\n{ending}")


def show_each(checks: list[Finding]) -> None:
    for check in checks:
        output.say_with_label(*_LABELS[check.status], _as_text(check))


def verdicts(checks: list[Finding]) -> list[str]:
    """Return one line for each trial among `checks`."""
    from ..diagnosis.checks.pc import TRIALS

    names = {id: name for name, id in TRIALS.items()}
    tried = {check.id: check for check in checks}
    return [
        f"{name} does not work." if tried[id].status == "fail" else tried[id].cause
        for id, name in names.items()
        if id in tried
    ]


def _next_step(problems: list[Finding]) -> list[str]:
    """Return the fix of the first failure, or else of the first warning. Causes come before their effects."""
    from ..doctor.redact import redact

    if not problems:
        return ["No problem found."]
    is_optional = all(check.status == "warn" for check in problems)
    fixable = [check for check in problems if (is_optional or check.status == "fail") and check.how_to_fix.lines()]
    if not fixable:
        return ["Read the warnings above." if is_optional else "Next step: show this report where you ask for help."]
    start = "If you wish, fix this warning" if is_optional else "Next step"
    words = redact(f"{start}: {fixable[0].cause} {fixable[0].how_to_fix.advice}".strip())
    return [words, *_instructions(fixable[0].how_to_fix.commands, sys.stdout)]


def _as_text(check: Finding) -> str:
    from ..doctor.redact import redact

    if check.status in ("ok", "skip"):
        return redact("\n       ".join((check.cause, *(check.evidence if check.id == "repairs" else ()))))
    words = redact("\n".join((f"{check.id}: {check.cause}", *check.evidence, check.how_to_fix.advice))).splitlines()
    return "\n       ".join((*words, *_instructions(check.how_to_fix.commands, sys.stdout))) + "\n"


def _instructions(commands: Sequence[Command], stream: TextIO) -> list[str]:
    from ..doctor.redact import HIDDEN, redact_word
    from ..shell import instructions

    lines = instructions(commands, stream, redact_word)
    return [*lines, f"First replace {HIDDEN} with the name in your folder."] if HIDDEN in "".join(lines) else lines
