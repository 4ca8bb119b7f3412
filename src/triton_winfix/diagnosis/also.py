"""Lists what is worth knowing about this PC after an error whose cause is unknown. None of it is called the cause."""

from __future__ import annotations

import re
from dataclasses import replace

from ..logs import attempting
from . import checks, installed
from .checks.pc import Pc
from .error import Error
from .finding import Finding, Fix, ok

# How a text names each package, and the checks that say how it stands here.
_PACKAGES: dict[str, tuple[str, tuple[str, ...]]] = {
    "triton": (r"triton(?![ _-]*(client|server|inference|winfix))", ("packages.triton",)),
    "sageattention": (
        r"sage[ _]?att(ention|n)(?!3)",
        ("absent.sageattention", "packages.sageattention", "sageattention.version"),
    ),
    "flash_attn": (r"flash[ _-]?att(ention|n)", ("absent.flash_attn", "packages.flash_attn")),
    "nunchaku": ("nunchaku", ("absent.nunchaku", "nunchaku.namesake", "packages.nunchaku")),
    "spas_sage_attn": ("sparge|spas_sage", ("absent.spas_sage_attn", "packages.spas_sage_attn")),
    "xformers": ("xformers", ("absent.xformers", "packages.xformers")),
}
# The name `triton` changes what torch does, so it is offered only to a program that misses Triton.
_WANTS_TRITON = r"(?i)(requires?|needs?|install) triton|triton\W+(is )?(not (installed|found|available)|required)"


def on_this_pc(pc: Pc, text: str) -> list[Finding]:
    """Return this PC's problems, and the state of each package that `text` names. No fix here uses pip."""
    found: list[Finding] = []
    for check in checks.in_order():
        with attempting(f"run the check {check.id}", Exception):
            found += [each for each in pc.findings(check.id) if each.is_problem]
    for package, (name, ids) in _PACKAGES.items():
        if re.search(rf"(?i)(?<![a-z\\/]){name}", text):  # and not a folder in a path
            version = next(iter(pc.tritons.values()), "") if package == "triton" else installed.version(package)
            ids += ("packages.name",) if package == "triton" and re.search(_WANTS_TRITON, text) else ()
            found.append(pc.problem(*ids, error=Error(message=text)) or ok(f"{package} {version} is installed."))
    return list({each.cause: replace(each, how_to_fix=_without_pip(each), evidence=()) for each in found}.values())


def _without_pip(found: Finding) -> Fix:
    if any("setup" in each.words for each in found.how_to_fix.commands):
        return found.how_to_fix
    if found.how_to_fix.is_done_by_setup:
        return Fix.by_setup("Our setup can change that.")
    if found.id.startswith(("absent.", "sageattention.", "nunchaku.")):  # only an error asks for these
        return Fix(found.how_to_fix.advice)
    return Fix.by_doctor("The doctor has the fix.") if found.is_problem else Fix()
