"""Implements `triton-winfix setup`."""

from __future__ import annotations

import argparse
import errno
import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from . import doctor, output
from .help import add_command

if TYPE_CHECKING:
    from ..diagnosis.checks.pc import Pc
    from ..diagnosis.finding import Finding
    from ..setup.plan import Plan


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "setup",
        "install the Triton that fits, turn triton_winfix on, and try it",
        "It shows its plan and asks before it changes anything. Without --torch it never changes torch.",
        example="setup --sage",
    )
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and stop")
    parser.add_argument("--alias", action="store_true", help="also let pip find Triton by the name `triton`")
    parser.add_argument("--torch", action="store_true", help="also replace a CPU-only torch with its CUDA build")
    sage = "also install the SageAttention that fits, or the wheel FILE that you have downloaded"
    parser.add_argument("--sage", nargs="?", const="", metavar="FILE", help=sage)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    import hashlib

    from ..enabling import CannotChange
    from ..fs.folders import private_path
    from ..fs.locks import Lock

    # A second setup would take the first one's backup for that of a killed run.
    lock = Lock(private_path("locks", hashlib.sha256(ascii(os.path.normcase(sys.prefix)).encode()).hexdigest()[:24]))
    try:
        wait = lock.acquire(0)
        if wait and wait.gave_up:
            raise CannotChange("Another setup is running for this Python.")
        return _set_up(arguments)
    except (CannotChange, OSError) as error:
        is_full = isinstance(error, OSError) and error.errno == errno.ENOSPC
        output.complain(
            f"\nsetup has stopped. {_describe_a_full_disk(10 if arguments.torch else 2) if is_full else error}"
        )
        return 1
    finally:
        lock.release()


def _describe_a_full_disk(gigabytes: int) -> str:
    import shutil

    from .amounts import show_size

    folders = filter(os.path.isdir, (sys.prefix, os.environ.get("TEMP", "")))  # `gettempdir` would try to write
    room = [f"{show_size(shutil.disk_usage(each).free)} for {each}" for each in folders]
    return f"A disk is full. It has {', and '.join(room)}. Free about {gigabytes} GB there, and run setup again."


def _set_up(arguments: argparse.Namespace) -> int:
    from ..diagnosis.checks.pc import Pc
    from ..setup import backup, change, installing, plan

    pc, status_if_stopped = Pc(runs_probes=True), 0 if arguments.dry_run else 1
    if backup.exists():
        description = "Finish what an interrupted setup began: try its change, undo it if need be, and plan again"
        recovery = plan.Plan([plan.Action(description, partial(change.finish_interrupted, pc))])
        if not _is_agreed(recovery, arguments):
            return status_if_stopped
        recovery.steps[0].run()
    of_torch = _replace_torch(pc, arguments) if arguments.torch else []
    asks = _say_yes if arguments.yes else output.asks
    with installing.waiting("Looking at this Python. This can take a minute."):
        made = plan.make(pc, plan.Wishes(arguments.alias, arguments.sage is not None, arguments.sage, asks))
    if of_torch:  # that has said what there is to say of torch
        made.notes = [each for each in made.notes if each.id != "packages.torch"]
    if not _is_agreed(made, arguments):
        for each in filter(None, (*of_torch, *made.notes, made.refusal)):
            output.say(f"\n{each}")
        return status_if_stopped
    backup.remove_remains()
    errors = _carry_out(made)
    with installing.waiting("Trying the result. This can take a few minutes."):
        checks = doctor.examine(pc, shows_progress=False)
    _note_the_trials(pc, errors, of_torch)
    checks = [each for each in checks if not (of_torch and each.id == "packages.torch")]
    reasons = [str(each) for each in (*of_torch, *errors, made.refusal) if each]
    _show_the_result(checks if errors else _without_a_triton_to_come(checks, pc), made.notes, reasons)
    return int(bool(reasons) or any(check.status == "fail" for check in checks))


def _replace_torch(pc: Pc, arguments: argparse.Namespace) -> Sequence[Exception | Finding]:
    """Carry out `--torch`, and return why that could not be done."""
    from ..setup import plan

    made = plan.make_for_torch(pc)
    if made.steps and _is_agreed(made, arguments):
        return _carry_out(made)
    return [made.refusal] if made.refusal else []


def _is_agreed(plan: Plan, arguments: argparse.Namespace) -> bool:
    """Show the plan's steps, and return whether to carry them out."""
    if plan.steps:
        lines = [f"The plan for {sys.executable}:"]
    else:
        lines = [f"There is nothing {'else ' if arguments.torch else ''}for setup to change in {sys.executable}."]
    lines += [f"  {number}. {step.description}" for number, step in enumerate(plan.steps, 1)]
    output.make_room_for("".join(map(str, (*lines, *plan.notes, plan.refusal))))
    output.say("\n".join(lines))
    if arguments.dry_run:
        return False
    if plan.steps and not (arguments.yes or output.asks("Go ahead?")):
        output.say("Nothing was changed. With --yes, setup does not ask.")
        return False
    return True


def _without_a_triton_to_come(checks: list[Finding], pc: Pc) -> list[Finding]:
    """Return `checks` without the warning that Triton is too old, if the index has no newer one, and print that."""
    from ..diagnosis.fixes import dotted, has_a_known_wheel

    if pc.failed_trials() or not (pc.triton and pc.wanted_triton) or has_a_known_wheel(pc.wanted_triton):
        return checks
    if pc.triton >= pc.wanted_triton or not pc.problem("packages.pair") or pc.fails("packages.pair"):
        return checks
    wanted, present = dotted(pc.wanted_triton), dotted(pc.triton)
    output.say(f"torch asks for Triton {wanted}, which Windows does not have yet. The older {present} has passed.")
    return [each for each in checks if each.id != "packages.pair"]


def _show_the_result(checks: list[Finding], notes: list[Finding], reasons: list[str]) -> None:
    """Print each problem once, and then the three verdicts. The whole report stays with the doctor."""
    problems = [each for each in checks if each.is_problem]
    output.make_room_for("".join(map(str, (*problems, *notes))))
    for note in notes:
        output.say(f"\n{note}")
    for reason in reasons:
        output.complain(f"\nsetup could not do everything. {reason}")
    if notes or reasons:
        output.say()
    doctor.show_each([each for each in problems if each.id not in {note.id for note in notes}])
    output.say("\n".join(doctor.verdicts(checks)))
    if not (problems or reasons):
        output.say("No problem found.")


def _carry_out(plan: Plan) -> list[Exception]:
    """Run each step, and return the errors. A step that fails has changed nothing, so the others go on."""
    from ..enabling import CannotChange
    from ..setup import backup

    errors: list[Exception] = []
    for number, step in enumerate(plan.steps, 1):
        output.say(f"[{number}/{len(plan.steps)}] {step.description.splitlines()[0]}")
        try:
            step.run()
        except CannotChange as error:
            if backup.exists():  # it could not be undone
                raise
            errors.append(error)
    return errors


def _note_the_trials(pc: Pc, errors: list[Exception], of_torch: Sequence[object]) -> None:
    """Store the trials' results for ComfyUI's start-up line, and whether another setup could improve them."""
    from ..diagnosis import tried
    from ..diagnosis.checks.pc import TRIALS
    from ..setup.change import Undone

    if cpu_torch := pc.problem("packages.torch"):
        was_undone = any(isinstance(each, Undone) for each in of_torch)
        return tried.write_note(
            tried.Readiness([], [cpu_torch.cause], cpu_torch.how_to_fix.is_done_by_setup and not was_undone)
        )
    awaits_a_download = not all(isinstance(error, Undone) for error in errors)
    if awaits_a_download and pc.problem("packages.pair"):
        return None
    extensions = {each.id.replace("-", "_") for each in pc.findings("extensions")}
    is_flash_attn_broken = "extensions.flash_attn" in extensions or pc.problem("packages.flash_attn")
    broken = pc.failed_trials() + (["flash-attn"] if is_flash_attn_broken else [])
    ready = [name for name in TRIALS if pc.outcome(name).is_good]
    problems = [f"{name} did not work when it was last tried." for name in broken]
    return tried.write_note(tried.Readiness(ready, problems, awaits_a_download and pc.outcome(tried.TRITON).is_good))


def _say_yes(question: str) -> bool:
    output.complain(f"{question} Yes, because of --yes.")
    return True
