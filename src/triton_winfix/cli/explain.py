"""Implements `triton-winfix explain`."""

from __future__ import annotations

import argparse
import os
import sys
from typing import IO, TYPE_CHECKING, Any

from .. import settings
from . import output
from .help import add_command

if TYPE_CHECKING:
    from ..diagnosis.explaining import Diagnosis
    from ..diagnosis.finding import Finding

_LONGEST_LINE = 400
_INDENT = "\n        "
_CERTAIN, _POSSIBLE = ("[ERROR]", "red", "Cause: "), ("[MAYBE]", "yellow", "Possible cause: ")


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "explain",
        "give the cause and the fix of each known error in a log",
        "Run it with the Python that runs your program.",
        example="explain comfyui.log",
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help="a saved log or traceback; without it, standard input")
    parser.add_argument("--json", action="store_true", help="print the findings as one JSON document")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from ..diagnosis import log, log_text
    from ..diagnosis.explaining import Diagnosis

    try:
        with _open(arguments.file) as file:
            text, is_whole = log_text.read(file)
    except OSError as error:
        reason = "It is a folder." if os.path.isdir(arguments.file or "") else error.strerror or error
        output.complain(f"triton-winfix: cannot read {arguments.file or 'standard input'}: {reason}")
        return 2
    if not is_whole:
        output.complain(
            f"This log has more than {log_text.LIMIT // 10**6} MB, so only its start and its end were read."
        )
    diagnosis = Diagnosis(log.errors_in(text), tries_patches=True)
    if arguments.json:
        fields = ("id", "cause", "fix", "commands", "certain")
        findings = [{name: getattr(each, name) for name in fields} for each in diagnosis.findings]
        output.print_json({"schema": 1, "findings": findings})
    else:
        _show(diagnosis)
    return int(diagnosis.has_a_cause)


def _open(typed: str | None) -> IO[bytes]:
    from ..fs import files, paths

    if typed is not None and typed != "-":
        return files.open_file(paths.existing(typed))
    if sys.stdin.isatty():
        end = "Ctrl-Z and then Enter" if settings.WINDOWS else "Ctrl-D"
        output.complain(f"Paste the error. Then, on a new line, press {end}.")
    return sys.stdin.buffer


def _show(diagnosis: Diagnosis) -> None:
    from ..diagnosis.finding import UNKNOWN

    blocks = [_block(each, error) for each, error in diagnosis.findings.items() if each.id != UNKNOWN]
    start, ending = _about_the_python(diagnosis.other_python), _about_the_rest(diagnosis)
    output.make_room_for("".join((*start, *(text for *_, text in blocks), *ending)))
    for line in start:
        output.say(line)
    for block in blocks:
        output.say_with_label(*block)
    for line in ending:
        output.say(line)


def _block(finding: Finding, error: object) -> tuple[str, str, str]:
    """Return the label, its colour, and the text for one finding."""
    label, colour, lead = _CERTAIN if finding.certain else _POSSIBLE
    return label, colour, _INDENT.join((_short(error), *_lines(lead, finding))) + "\n"


def _about_the_python(other: str | None) -> list[str]:
    if not other:
        return []
    return [
        f"This log comes from another Python or another computer. It names {other}",
        "So the fixes below are general. For exact commands, run `explain` with the Python that wrote the log.\n",
    ]


def _about_the_rest(diagnosis: Diagnosis) -> list[str]:
    """Return the lines to print about the errors that have no known cause."""
    from ..diagnosis import also
    from ..diagnosis.finding import UNKNOWN, Fix

    found, last = diagnosis.findings, diagnosis.last_unknown
    ways_out = [_short(error) + _INDENT + each.fix for each, error in found.items() if each.id == UNKNOWN and each.fix]
    if not diagnosis.has_a_cause:
        lines = ["There is no error in this text that triton-winfix knows, so the cause is unknown."]
    elif last:
        lines = ["The last error in the log is another one, and its cause is unknown:" + _INDENT + _short(last)]
    else:
        return ways_out
    lines += ways_out
    if diagnosis.other_python:
        return lines
    said = {each.cause for each in found}
    others = [
        each
        for each in also.on_this_pc(diagnosis.pc, "\n".join(each.message for each in diagnosis.errors))
        if each.cause not in said
    ]
    lines += ["\nAlso on this PC:", *("\n      ".join(_lines("    ", each, " ")) for each in others)] if others else []
    return [*lines, "", *Fix.by_doctor("The doctor checks this PC further.").lines()]


def _lines(label: str, finding: Finding, before_the_advice: str = _INDENT) -> list[str]:
    from ..shell import instructions

    words = before_the_advice.join(filter(None, (label + finding.cause, *finding.evidence, finding.how_to_fix.advice)))
    return [words, *instructions(finding.how_to_fix.commands, sys.stdout)]


def _short(error: object) -> str:
    line = str(error).partition("\n")[0]
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} ..."
