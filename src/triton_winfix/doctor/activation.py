"""A repair helps only the programs in which the shim is active."""

from __future__ import annotations

import sys

from .. import autostart, settings
from ..shell import our_command
from .record import Check, Fix


def with_advice(checks: list[Check]) -> list[Check]:
    last = max((index for index, check in enumerate(checks) if check.repaired), default=None)
    if last is None:
        return checks
    if settings.switched_off():
        advice = Check("activation", "warn", f"{settings.SWITCH} turns the shim off, so it repairs nothing.")
    elif not settings.WINDOWS and not settings.portable():
        summary = "Off Windows the shim repairs nothing unless asked."
        advice = Check("activation", "warn", summary, remedy=f"export {settings.PORTABLE}=1")
    elif settings.switched_on() or autostart.works():
        return checks
    else:
        summary = "The shim repairs only the programs that import it. It can be on for all of them."
        fix = Fix(f"Enable the shim for every program of {sys.prefix}", autostart.enable)
        advice = Check("activation", "warn", summary, remedy=our_command("enable"), fix=fix)
    return [*checks[: last + 1], advice, *checks[last + 1 :]]
