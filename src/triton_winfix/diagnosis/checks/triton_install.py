"""Checks for a Triton that is missing, shadowed, mixed with another, damaged, or not the one that torch is made for."""

from __future__ import annotations

import ntpath
import os
import re
import site
import sys
from dataclasses import replace
from importlib import metadata

from ... import settings
from .. import compatibility, damage, fixes, installed
from ..error import Error, package_of
from ..finding import Aside, Finding, Fix, ok, skipped, warning
from ..tried import COMPILE, TRITON
from .catalogue import check
from .pc import Pc


@check("packages.setup")
def unfinished_setup(pc: Pc) -> Finding | None:
    return warning("An earlier setup has not finished.", Fix.by_setup()) if installed.has_a_backup() else None


@check("packages.triton")
def whole_triton(pc: Pc, error: Error | None = None) -> Finding | None:
    """Return why `import triton` does not find one whole Triton."""
    spec, shadow = installed.spec("triton"), _shadow(error)
    if shadow:
        return Finding(f"Python takes {shadow} for Triton, because it has that name.", Fix("Rename it."))
    if len(pc.tritons) > 1:
        cause = f"{' and '.join(pc.tritons)} are installed over each other, in the one folder `triton`."
        found = Finding(cause, fixes.fitting_triton(), tuple(map(" ".join, pc.tritons.items())))
        return found.as_warning(pc.probe("triton").facts and not pc.probe("triton").failures)
    if spec and spec.origin:
        return None
    if pc.tritons:
        return damage.in_package("triton", sizes_only=True)
    folders = [each for each in (spec and spec.submodule_search_locations) or () if _is_in_site_packages(each)]
    if folders:
        cause = f"Triton is not installed. {folders[0]} is only a folder that was left behind."
        return Finding(cause, fixes.fitting_triton())
    hidden = only_in_user_site(pc)
    return replace(hidden, status="fail") if hidden else Finding("Triton is not installed.", fixes.fitting_triton())


def _shadow(error: Error | None) -> str | None:
    """Return the user's own file or folder that is named `triton`, and so hides the real package."""
    if error and re.search("is not a package|partially initialized", error.message):
        for script in (each for each in error.frames if ntpath.basename(each) == "triton.py" and not package_of(each)):
            return script
    spec = installed.spec("triton")
    if not (spec and spec.origin) or os.path.isdir(os.path.join(os.path.dirname(spec.origin), "runtime")):
        return None
    if spec.submodule_search_locations is None:
        return spec.origin
    return None if _is_in_site_packages(os.path.dirname(spec.origin)) else os.path.dirname(spec.origin)


def _is_in_site_packages(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)).lower() in ("site-packages", "dist-packages")


@check("packages.user-site", unless="packages.triton")
def only_in_user_site(pc: Pc) -> Finding | None:
    """Return a finding if an embedded Python has Triton only in the user's own site-packages."""
    folder = os.path.join(site.getusersitepackages(), "triton")
    if not (installed.is_embedded() and os.path.isdir(os.path.join(folder, "runtime"))):
        return None
    if os.path.isdir(os.path.join(sys.prefix, "Lib", "site-packages", "triton", "runtime")):
        return None
    cause = f"Triton is installed only in {folder}. A program that starts with -s, as ComfyUI does, ignores that."
    return warning(cause, fixes.triton_outside_user_site())


@check("packages.litter", unless="packages.triton")
def stray_backends(pc: Pc) -> Finding | None:
    """Return a finding if `triton/backends` has a folder that no installed package owns.

    Up to 3.3, Triton imports every folder there. An uninstall leaves those of another Triton.
    """
    spec = installed.spec("triton")
    backends = os.path.join(os.path.dirname(spec.origin), "backends") if spec and spec.origin else ""
    if not os.path.isdir(backends):
        return None
    records = (distribution.read_text("RECORD") or "" for distribution in metadata.distributions())
    owned = {name for record in records for name in re.findall(r"^triton/backends/([^/,]+)/", record, re.MULTILINE)}
    names = [name for name in sorted(os.listdir(backends)) if name not in owned and not name.startswith("__")]
    folders = tuple(filter(os.path.isdir, (os.path.join(backends, name) for name in names)))
    if not (folders and owned):  # an editable install records none
        return None
    cause = f"{' and '.join(folders)} belongs to no installed package. A reinstall does not remove it."
    return warning(cause, Fix.by_moving(Aside(paths=folders)))


@check("packages.pair", unless="packages.triton")
def pair(pc: Pc, error: Error | None = None) -> Finding | None:
    """Return whether torch and Triton are made for each other. A newer Triton is accepted until something fails."""
    if not (pc.torch and pc.triton):
        return None
    (name, version), wanted = next(iter(pc.tritons.items())), pc.wanted_triton
    both = f"torch {pc.torch.version} and Triton {version}"
    if wanted and compatibility.is_pair(wanted, pc.triton):
        return ok(f"{both} pair.")
    missing = compatibility.missing_name(installed.release(pc.torch.version), pc.triton)
    is_a_fork = "xpu" in name or "rocm" in name or installed.parse(version).local
    if is_a_fork and not (error and missing and missing in error.message):
        return skipped(f"Whether {both} pair is not known, since this Triton is a fork with its own numbers.")
    if is_held_back(pc) and not error:
        return skipped(f"{both} do not pair, because the GPU needs this older Triton.")
    failed = pc.failed_trials()
    evidence = [f"The trial of {' and '.join(failed)} fails."] if failed else []
    if not wanted:
        unknown = f"Whether {both} pair is not known, since this torch does not say."
        return warning(unknown, fixes.fitting_triton(), *evidence) if failed else skipped(unknown)
    has_passed = pc.outcome(COMPILE).is_good or (pc.runs_probes and not missing)
    if pc.triton > wanted and has_passed and not (failed or error):
        return ok(f"{both} are not made for each other, but no trial fails.")
    evidence += [f"torch.compile fails with: cannot import name '{missing}'"] if missing else []
    cause, fix = (
        f"{both} do not pair: this torch is made for Triton {fixes.dotted(wanted)}.",
        fixes.fitting_triton(),
    )
    if pc.triton > wanted and not missing:  # setup keeps it if its trials pass
        fix = replace(fix, is_done_by_setup=False)
    return Finding(cause, fix, tuple(evidence)).as_warning(not missing)


def is_held_back(pc: Pc) -> bool:
    """Return whether Triton is older than the one that torch is made for, on a GPU that needs the older one."""
    wants_a_newer = not pc.wanted_triton or pc.wanted_triton > compatibility.LAST_TRITON_FOR_TURING
    return wants_a_newer and bool(fixes.held_back_triton())


@check("packages.alias")
def stale_alias(pc: Pc) -> Finding | None:
    """Return a finding if the distribution `triton` from `setup --alias` lacks the version of triton-windows."""
    alias, triton = installed.alias_version(), pc.tritons.get("triton-windows")
    if not alias or (triton and installed.parse(triton).base_version == alias):
        return None
    truth = f"triton-windows is {triton}" if triton else "triton-windows is not installed"
    return warning(f"Installers are told that `triton` {alias} is here, but {truth}.", Fix.by_setup())


@check("packages.name")
def other_name(pc: Pc, error: Error) -> Finding | None:
    """Return a finding if a program that asks for the distribution `triton` would not find it."""
    if not settings.WINDOWS or set(pc.tritons) - {"triton-windows"} or (pc.tritons and installed.alias_version()):
        return None
    state = f"Triton {pc.tritons['triton-windows']} is installed, but" if pc.tritons else "Triton is not installed, and"
    fix = Fix.by_setup("For a package that asks for `triton`, our setup can add that name.", "--alias")
    return Finding(f"{state} on Windows its distribution is named triton-windows.", fix)


@check("files.triton", unless="packages.triton")
def triton_files(pc: Pc, error: Error | None = None) -> Finding | None:
    return _against_record(pc, next(iter(pc.tritons)), error) if len(pc.tritons) == 1 else None


@check("files.torch")
def torch_files(pc: Pc, error: Error | None = None) -> Finding | None:
    return _against_record(pc, "torch", error) if pc.torch else None


def _against_record(pc: Pc, name: str, error: Error | None) -> Finding | None:
    """Compare a package with its RECORD. A changed text file is the user's edit, as long as the kernel works."""
    comparison = damage.compare(name, sizes_only=not pc.runs_probes)
    if not comparison.files:
        return skipped(f"{name} has no RECORD of its files.")
    if not comparison.differences:
        return ok(f"{comparison.files} files of {name} match its RECORD.")
    if error and comparison.is_only_python:  # an error in an edited file names its own line
        return None
    found = damage.finding(name, comparison.differences)
    is_harmless = (
        comparison.is_only_python if name == "torch" else comparison.is_only_edited and pc.outcome(TRITON).is_good
    )
    if is_harmless:
        advice = "If these are your own edits, do nothing. A reinstall would delete them."
        return warning(found.cause, replace(found.how_to_fix.after(advice), is_done_by_setup=False), *found.evidence)
    return found.as_warning(not settings.WINDOWS)
