"""Python, and the packages installed in it."""

from __future__ import annotations

import base64
import csv
import glob
import hashlib
import os
import platform
import sys
import sysconfig
from collections.abc import Callable, Iterator
from importlib import metadata, util

from .. import __version__, settings
from ..fs.files import open_file
from ..fs.paths import extended
from ..shell import python_command
from ..toolchain import abi, versions
from .machine import Machine
from .record import Check

# This wheel was published with a file that differs from its own RECORD.
_WRONG_IN_RECORD = {("3.1.0.post17", "triton/backends/nvidia/driver.c")}


def python(_: Machine) -> Iterator[Check]:
    kinds = {
        "embedded": glob.glob("*._pth", root_dir=os.path.dirname(sys.executable)),
        "venv": sys.prefix != sys.base_prefix,
        "conda": os.path.isdir(os.path.join(sys.prefix, "conda-meta")),
        "Microsoft Store": "WindowsApps" in sys.base_prefix,
        "free-threaded": abi.FREE_THREADED,
    }
    described = ", ".join((sysconfig.get_platform(), *(kind for kind, applies in kinds.items() if applies)))
    summary = f"Python {platform.python_version()} ({described}), triton-winfix {__version__}"
    evidence = [sys.executable, platform.platform()]
    if sys.maxsize < 2**32:
        yield Check(
            "python", "fail", f"{summary}. Triton needs 64 bits.", evidence, "winget install Python.Python.3.12"
        )
    else:
        yield Check("python", "ok", summary, evidence)


def check(machine: Machine) -> Iterator[Check]:
    tritons, torch = versions.tritons(), versions.installed("torch")
    wanted = versions.triton_for(torch) if torch else None
    if not util.find_spec("triton"):
        yield Check("packages.triton", "fail", "Triton is not installed.", remedy=versions.install_triton(wanted))
    elif len(tritons) > 1:
        remedy = f"{python_command('-m', 'pip', 'uninstall', '-y', *tritons)}\n{versions.install_triton(wanted)}"
        summary = f"{' and '.join(tritons)} are installed over each other, in the one folder `triton`."
        yield Check(
            "packages.triton", "fail", summary, [f"{name} {version}" for name, version in tritons.items()], remedy
        )
    elif torch and tritons:
        yield _pair(torch, *tritons.values())
    facts = machine.probe("torch").facts.get("import") if torch else None
    if facts and not (facts["cuda"] or facts["hip"] or facts["xpu"]) and (cards := machine.nvidia_cards()):
        summary = f"torch {facts['version']} is a CPU-only build, so it cannot use the {cards[0]['name']}."
        yield Check("packages.torch", "fail", summary, remedy=_cuda_torch(facts["version"].partition("+")[0], cards))


def _pair(torch: str, triton: str) -> Check:
    wanted, both = versions.triton_for(torch), f"torch {torch} and Triton {triton}"
    if not wanted:
        return Check("packages.pair", "skip", f"Whether {both} pair is not known to this release.")
    if versions.release(triton) == wanted or (versions.release(torch), versions.release(triton)) == ((2, 4), (3, 0)):
        return Check("packages.pair", "ok", f"{both} pair.")
    missing = versions.missing_name(torch, triton)
    effect = f"torch.compile fails with: cannot import name '{missing}'" if missing else "torch.compile may fail."
    summary = f"{both} do not pair: this torch is made for Triton {wanted[0]}.{wanted[1]}."
    return Check("packages.pair", "fail" if missing else "warn", summary, [effect], versions.install_triton(wanted))


def _cuda_torch(version: str, cards: list[dict[str, int]]) -> str:
    release = versions.release(version)
    if cards[0]["capability"] < 100:
        return versions.install_torch(version, "cu124" if release < (2, 6) else "cu126")
    # Blackwell needs CUDA 12.8, which torch has from 2.7.
    return versions.install_torch(version if release >= (2, 7) else "2.8.0", "cu128" if release < (2, 9) else "cu130")


def files(_: Machine) -> Iterator[Check]:
    tritons = versions.tritons()
    if len(tritons) == 1:  # two of them differ from their records by their nature
        yield _against_record("files.triton", next(iter(tritons)), versions.reinstall_triton, hashed=True)
    if versions.installed("torch"):  # gigabytes, so sizes only
        yield _against_record("files.torch", "torch", versions.reinstall_torch, hashed=False)


def _against_record(id: str, name: str, reinstall: Callable[[], str | None], *, hashed: bool) -> Check:
    distribution = metadata.distribution(name)
    if not (record := distribution.read_text("RECORD")):
        return Check(id, "skip", f"{name} has no RECORD of its files.")
    changed, count = [], 0
    for relative, digest, size in (row for row in csv.reader(record.splitlines()) if len(row) == 3):
        if not (digest and size and relative.startswith(("triton/", "torch/lib/", "torch/_inductor/", "torch/_C"))):
            continue
        if (distribution.version, relative) in _WRONG_IN_RECORD:
            continue
        count += 1
        if difference := _difference(str(distribution.locate_file(relative)), int(size), digest if hashed else None):
            changed.append(difference)
    if not changed:
        return Check(id, "ok", f"{count} files of {name} match its RECORD.")
    # People patch Python files on purpose. Nobody means to lose a file, or to change a header or a program.
    status = "warn" if all(".py differs" in line for line in changed) or not settings.WINDOWS else "fail"
    return Check(
        id, status, f"{len(changed)} of {name}'s files differ from its wheel's RECORD.", changed[:10], reinstall()
    )


def _difference(path: str, size: int, digest: str | None) -> str | None:
    try:
        same = os.path.getsize(extended(path)) == size
        if same and digest:
            algorithm, _, expected = digest.partition("=")
            hasher = hashlib.new(algorithm)
            with open_file(path, "rb") as file:
                while block := file.read(2**20):
                    hasher.update(block)
            same = expected in (base64.urlsafe_b64encode(hasher.digest()).decode().rstrip("="), hasher.hexdigest())
    except OSError as error:
        return f"{path}: {error.strerror}"
    return None if same else f"{path} differs"
