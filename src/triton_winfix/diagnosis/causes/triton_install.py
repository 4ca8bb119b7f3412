"""A Triton that is missing, shadowed, littered, or not the one that torch is made for."""

from __future__ import annotations

import os
import site
import sys

from ... import settings
from ...shell import command
from .. import compatibility, cures, damage, driver, installed, installer
from ..case import Case
from ..driver import Driver
from ..finding import Cure, Finding


def is_missing(case: Case) -> Finding | None:
    """For an error that says that Triton, or a part of it, is not there."""
    scripts = [each for each in case.frames if os.path.basename(each.replace("\\", "/")) == "triton.py"]
    if scripts and "site-packages" not in scripts[-1] and "custom_nodes" not in scripts[-1]:
        return _shadow(scripts[-1])
    return problem(driver.ask()) or hidden_in_user_site(driver.ask()) or damage.in_package("triton")


def is_not_usable_by_torch(case: Case) -> Finding | None:
    return is_missing(case) or wrong_pair(driver.ask())


def does_not_pair(case: Case) -> Finding | None:
    return problem(driver.ask()) or wrong_pair(driver.ask())


def has_strays(case: Case) -> Finding | None:
    return problem(driver.ask()) or strays()


def has_another_name(case: Case) -> Finding | None:
    version = installed.version("triton-windows")
    if not version:
        return problem(driver.ask())
    cause = f"Triton {version} is installed, but on Windows its distribution is named triton-windows."
    package = case.calling_package() or "The program"
    return Finding(cause, Cure(f"{package} must ask for that name too. Update it, or tell its authors."))


def problem(gpu: Driver) -> Finding | None:
    """Why `import triton` does not find one whole Triton."""
    spec, tritons = installed.spec("triton"), installed.tritons()
    if spec and spec.origin and not os.path.isdir(os.path.join(os.path.dirname(spec.origin), "runtime")):
        is_package = spec.submodule_search_locations is not None
        path = os.path.dirname(spec.origin) if is_package else spec.origin
        if not _is_in_site_packages(path):
            return _shadow(path)
    if len(tritons) > 1:
        cause = f"{' and '.join(tritons)} are installed over each other, in the one folder `triton`."
        return Finding(cause, cures.fitting_triton(gpu), tuple(map(" ".join, tritons.items())))
    if spec and spec.origin:
        return None
    if tritons:
        return damage.in_package("triton")
    folders = [each for each in (spec and spec.submodule_search_locations) or () if _is_in_site_packages(each)]
    if folders:
        cause = (
            f"Triton is not installed. {folders[0]} is only a folder that was left behind, which Python takes for it."
        )
        return Finding(cause, cures.fitting_triton(gpu))
    return hidden_in_user_site(gpu) or Finding("Triton is not installed.", cures.fitting_triton(gpu))


def _shadow(path: str) -> Finding:
    return Finding(f"Python takes {path} for Triton, because it has that name.", Cure("Rename it."))


def _is_in_site_packages(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)).lower() in ("site-packages", "dist-packages")


def hidden_in_user_site(gpu: Driver) -> Finding | None:
    folder = os.path.join(site.getusersitepackages(), "triton")
    if not (installed.is_embedded() and os.path.isdir(os.path.join(folder, "runtime"))):
        return None
    if os.path.isdir(os.path.join(sys.prefix, "Lib", "site-packages", "triton", "runtime")):
        return None
    cause = (
        f"Triton is installed only in {folder}. A program that starts with -s, as ComfyUI does, does not look there."
    )
    with installed.without_user_site():
        return Finding(cause, cures.fitting_triton(gpu))


def strays() -> Finding | None:
    """Up to 3.3, Triton imports every folder in `backends`. An uninstall leaves those of another Triton."""
    tritons = list(installed.tritons())
    distribution = installed.distribution(tritons[0]) if tritons else None
    record = [file.path.split("/") for file in damage.record_of(tritons[0])] if tritons else []
    own = {parts[2] for parts in record if parts[:2] == ["triton", "backends"]}
    backends = os.path.normpath(str(distribution.locate_file("triton/backends"))) if distribution else ""
    if not own or not os.path.isdir(backends):
        return None
    names = sorted(name for name in os.listdir(backends) if name not in own and not name.startswith("__"))
    folders = list(filter(os.path.isdir, (os.path.join(backends, name) for name in names)))
    if not folders:
        return None
    remove = ("cmd", "/c", "rmdir", "/s", "/q") if settings.WINDOWS else ("rm", "-r")
    cause = f"{' and '.join(folders)} is left over from another Triton. A reinstall does not remove it."
    return Finding(cause, Cure("Remove it.", tuple(command(*remove, folder) for folder in folders)))


def wrong_pair(gpu: Driver) -> Finding | None:
    wanted, triton = compatibility.triton_for_torch(), next(iter(installed.tritons().values()), None)
    if not (wanted and triton) or compatibility.is_pair(wanted, installed.release(triton)):
        return None
    both = f"torch {installed.version('torch')} and Triton {triton}"
    return Finding(
        f"{both} do not pair: this torch is made for Triton {cures.dotted(wanted)}.", cures.fitting_triton(gpu)
    )


def lacks_a_dependency(case: Case) -> Finding | None:
    """For a failed import inside Triton or torch."""
    package = "triton" if case.is_raised_in("triton/") else "torch"
    module = case.details[-1].partition(".")[0]
    if module in ("triton", "torch"):
        return damage.in_package(module)
    name = next(iter(installed.tritons()), "triton") if package == "triton" else package
    unmet = _unmet_requirements(name)
    # Triton imports these without requiring them: setuptools up to 3.2, and numpy for its interpreter.
    if package == "triton" and module in ("setuptools", "numpy") and not installed.spec(module):
        unmet.append(module)
    if not unmet:
        return None
    cause = f"{name} needs {', '.join(unmet)}, which is missing or of another version."
    return Finding(cause, Cure(commands=installer.install(*unmet)))


def _unmet_requirements(name: str) -> list[str]:
    unmet = []
    for each in installed.requirements(name):
        if each.name in installed.TRITON_DISTRIBUTIONS or (each.marker and not each.marker.evaluate({"extra": ""})):
            continue
        version = installed.version(each.name)
        if not version or not each.specifier.contains(installed.parse(version), prereleases=True):
            unmet.append(f"{each.name}{each.specifier}")
    return unmet
