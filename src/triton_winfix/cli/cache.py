"""Implements `triton-winfix cache`, with its actions `stats`, `verify`, `prune` and `clear`."""

from __future__ import annotations

import argparse
import dataclasses
from typing import TYPE_CHECKING, Any

from . import amounts, output
from .help import add_command

if TYPE_CHECKING:
    from ..cache.upkeep import Removal

_COUNTS = {
    "repairs": "damaged files rebuilt",
    "compiler_repairs": "helpers built after Triton's own build failed",
    "retries": "held files waited out",
    "fallbacks": "runs that used the fallback cache",
    "waits": "waits for another process's build",
    "builds_saved": "builds that those waits saved",
}


def add_to(commands: Any) -> None:
    more = "They hold compiled kernels, which are built again when they are needed."
    parser = add_command(
        commands, "cache", "look after the caches of Triton and torch.compile", more, example="cache stats"
    )
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    parsers = {}
    for run, summary, options in (
        (stats, "show places, sizes, and what triton_winfix has repaired and saved", ""),
        (verify, "find damaged entries", " --fix"),
        (prune, "remove old entries, and old temp and lock files", " --older-than 30d"),
        (clear, "remove every entry that no running program may need", " --dry-run"),
    ):
        name, more = run.__name__, "A file that is not a cache's is never touched."
        action = parsers[name] = add_command(actions, name, summary, more, example=f"cache {name}{options}")
        action.add_argument("--json", action="store_true", help="print one JSON document")
        action.add_argument("--dry-run", action="store_true", help="remove nothing")
        action.set_defaults(run=run)
    parsers["verify"].add_argument("--fix", action="store_true", help="remove them")
    parsers["clear"].add_argument("--tunings", action="store_true", help="only the results of autotuning")
    parsers["clear"].add_argument("--force", action="store_true", help="also what a running program may need")
    parsers["prune"].add_argument("--max-size", type=amounts.size, metavar="SIZE", help="in all, such as 5GB")
    parsers["prune"].add_argument("--older-than", type=amounts.age, metavar="AGE", help="since last use, such as 30d")


def stats(arguments: argparse.Namespace) -> int:
    from .. import counters
    from ..cache import inventory, upkeep

    with output.progress() as step:
        places = [{**place._asdict(), **upkeep.measure(place, step)} for place in inventory.all_places()]
    counts = {**dict.fromkeys(_COUNTS, 0), **counters.totals()}
    if arguments.json:
        output.print_json({"schema": 1, "places": places, "counts": counts})
        return 0
    rows = [
        [each["path"], each["kind"], str(each["entries"]), str(each["tunings"]), amounts.show_size(each["bytes"])]
        for each in places
    ]
    output.print_table(["place", "kind", "entries", "autotuning results", "size"], rows)
    output.say()
    for name, label in _COUNTS.items():
        output.say(f"{counts[name]:7.0f} {label}")
    return 0


def verify(arguments: argparse.Namespace) -> int:
    from ..cache import upkeep

    removal, found = upkeep.Removal(arguments.dry_run), []
    with output.progress() as step:
        for entry, reason in upkeep.find_damage(step):
            found.append({"path": entry.path, "reason": reason})
            if arguments.fix:
                removal.remove_damaged(entry)
    lines = [each["reason"] for each in found] or ["No damage found."]
    if found and not arguments.fix:
        lines.append("triton_winfix rebuilds these as needed. To remove them now, add --fix to this command.")
    _report(arguments, removal, {"damaged": found}, lines, summary=bool(found and arguments.fix))
    return int(len(found) > (0 if arguments.dry_run else removal.entries))


def prune(arguments: argparse.Namespace) -> int:
    from ..cache import upkeep

    removal = upkeep.Removal(arguments.dry_run)
    with output.progress() as step:
        left = upkeep.prune(removal, step, max_size=arguments.max_size, older_than=arguments.older_than)
    line = f"The caches keep {amounts.show_size(left)}."
    if arguments.max_size is not None and left > arguments.max_size:
        line += " That is over the limit, because what was used in the last two hours is spared."
    _report(arguments, removal, {"bytes_left": left}, [line])
    return 0


def clear(arguments: argparse.Namespace) -> int:
    from ..cache import upkeep

    removal = upkeep.Removal(arguments.dry_run)
    with output.progress() as step:
        if arguments.tunings:
            upkeep.clear_autotune_results(removal, step)
        else:
            upkeep.clear(removal, step, force=arguments.force)
    _report(arguments, removal, {}, [])
    return 0


def _report(
    arguments: argparse.Namespace, removal: Removal, fields: dict[str, Any], lines: list[str], summary: bool = True
) -> None:
    if arguments.json:
        removed = dataclasses.asdict(removal)
        notes = {name: removed.pop(name) for name in ("dry_run", "in_use", "spared")}
        output.print_json({"schema": 1, **fields, "removed": removed, **notes})
        return
    for line in lines:
        output.say(line)
    if summary:
        verb, size = "Would remove" if removal.dry_run else "Removed", amounts.show_size(removal.bytes)
        output.say(f"{verb} {size}: {removal.entries} entries and {removal.leftovers} temp or lock files.")
    if removal.spared:
        output.say(f"{removal.spared} recent files or entries stay, because a running program may need them.")
        output.say("To remove them too, close your programs and add --force to this command.")
    for path in removal.in_use:
        output.say(f"Skipped, in use or protected: {path}")
