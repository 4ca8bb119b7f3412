"""triton-winfix setup"""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING, Any

from . import doctor, output
from .help import add_command

if TYPE_CHECKING:
    from ..setup.plan import Plan


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "setup",
        "install the Triton that fits, turn triton_winfix on, and try a kernel",
        "It shows its plan and asks before it changes anything. It never installs, moves or removes torch.",
        example="setup --dry-run",
    )
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and stop")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    import hashlib

    from ..autostart import CannotChange
    from ..fs.folders import private_path
    from ..fs.locks import Lock
    from ..setup.installing import Refused

    # A second setup would take the first one's backup for that of a killed run.
    lock = Lock(private_path("locks", hashlib.sha256(repr(sys.prefix).encode()).hexdigest()[:24]))
    try:
        if lock.acquire(0):
            raise Refused("Another setup is running for this Python.")
        return _set_up(arguments)
    except (Refused, CannotChange, OSError) as error:
        output.complain(f"\nsetup has stopped. {error}")
        return 1
    finally:
        lock.release()


def _set_up(arguments: argparse.Namespace) -> int:
    from ..setup import backup, plan

    if backup.is_pending():
        restore = plan.Step(
            "Put back the Triton that an interrupted setup was replacing, and then plan again", backup.restore
        )
        if not _carry_out(plan.Plan([restore]), arguments):
            return int(not arguments.dry_run)
    if not _carry_out(plan.make(), arguments):
        return int(not arguments.dry_run)
    output.say("The doctor now checks the result.")
    checks = doctor.examine()
    doctor.show(checks)
    return int(any(check.status == "fail" for check in checks))


def _carry_out(plan: Plan, arguments: argparse.Namespace) -> bool:
    """Returns False if it has only shown the plan."""
    lines = [f"Python: {sys.executable}", "", "The plan:" if plan.steps else "There is nothing for setup to change."]
    lines += [f"  {number}. {step.description}" for number, step in enumerate(plan.steps, 1)]
    lines += [f"\n{note}" for note in plan.notes]
    output.make_room_for("".join(lines))
    output.say("\n".join((*lines, "")))
    if arguments.dry_run:
        return False
    if plan.steps and not (arguments.yes or output.asks("Go ahead?")):
        output.say("Nothing was changed. With --yes, setup does not ask.")
        return False
    for number, step in enumerate(plan.steps, 1):
        output.say(f"[{number}/{len(plan.steps)}] {step.description}")
        step.run()
    return True
