"""Checks whether triton_winfix is on in the user's programs, and lists what it has repaired there."""

from __future__ import annotations

import sys
import time

from ... import counters, enabling, settings
from ...shell import command, our_command
from ..finding import Finding, Fix, Offer, ok, warning
from .catalogue import CHECKS, check
from .pc import Pc

_LATELY_DAYS = 30
_REPAIRS = {
    "repairs": "built a damaged cache entry again",
    "compiler_repairs": "built Triton's helper with another compiler or other headers",
    "retries": "waited for a file that another program held",
    "fallbacks": "used its own folder for a cache that cannot be written",
}


@check("activation", is_quick=False)
def activation(pc: Pc) -> Finding:
    """Return whether triton_winfix is on. If it is off, that is a warning only where another check needs a repair."""
    if settings.switched_off():
        return warning(f"{settings.SWITCH} turns triton_winfix off, so it repairs nothing.")
    if not settings.WINDOWS and not settings.portable():
        fix = Fix.by(command("export", f"{settings.PORTABLE}=1"))
        off = warning("Off Windows triton_winfix repairs nothing unless asked.", fix)
    elif settings.switched_on() or enabling.works():
        return ok("triton_winfix is enabled for every program of this Python.")
    else:
        offer = Offer(f"Enable triton_winfix for every program of {sys.prefix}", enabling.enable)
        fix = Fix(commands=(our_command("enable"),), offer=offer)
        off = warning("triton_winfix is not enabled, so it serves only the programs that import it.", fix)
    ids = [id for id, each in CHECKS.items() if id.startswith(("toolchain.", "cache.")) and not each.needs_an_error]
    return off if any(each.is_repaired for id in ids for each in pc.findings(id)) else ok(off.cause)


@check("repairs")
def repairs(pc: Pc) -> Finding:
    record, since = counters.read(), time.time() - _LATELY_DAYS * 86400
    lines = []
    for name, deed in _REPAIRS.items():
        if since < record.last.get(name, 0) < 2**32:
            day = time.strftime("%Y-%m-%d", time.localtime(record.last[name]))
            lines.append(f"On {day} it {deed} ({record.counts.get(name, 0):.0f} in all).")
    return ok(
        f"triton_winfix has {'made repairs' if lines else 'recorded no repair'} in the last {_LATELY_DAYS} days.",
        *lines,
    )
