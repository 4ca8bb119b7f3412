"""Explains a C helper that no compiler could build, or that does not load."""

from __future__ import annotations

import os
import re

from .. import settings
from ..fs import files
from ..shell import command, open_page
from ..toolchain import bundled, compilers, headers, loader_errors, loading, msvc_tools, programs
from ..toolchain.job import Job
from . import damage, fixes
from .finding import Finding, Fix, is_frozen

_WORKLOAD = "Microsoft.VisualStudio.Workload."
_NAME_OF_PYTHONS = re.compile(r"(?<![\w\\/])(_?Py[A-Z_]|PY_|METH_|tp_)")  # and not a folder's
GET_ROCM = Fix(
    "Install ROCm as AMD's page says.", (open_page("https://rocm.docs.amd.com/projects/radeon-ryzen/en/latest/"),)
)


def failure(job: Job, error: Exception) -> Finding:
    """Return why no compiler could build `job`. `error` is what Triton's own attempt raised."""
    refusal = _by_number(error, "the C compiler")
    if refusal:
        return refusal
    if job.backend == "intel":
        cause = "Intel's Triton needs MSVC, oneAPI and the Level Zero SDK."
        return Finding(cause, Fix.by_doctor("The doctor says what is missing.", "--backend", "xpu"))
    found = None if is_frozen() else damage.in_package("triton")  # freezing leaves files out on purpose
    if found:
        return found
    if job.backend == "amd" and not has_hip_headers(job.include_dirs):
        return Finding("HIP's headers are not found. Triton brings them only from 3.7.", GET_ROCM)
    if not any(compilers.installed(job.backend)):
        return no_compiler()
    lacks_msvc = settings.WINDOWS and not (msvc_tools.installations() and msvc_tools.sdk())
    if lacks_msvc and job.language != "c":
        return Finding("This helper needs MSVC and the Windows SDK.", install_msvc())
    if job.header_problem and not headers.usable(job.include_dirs):
        cause = f"{job.header_problem}, and our own Python.h has not been tested for {headers.why_not_ours()}."
        return Finding(cause, Fix(headers.fix()))
    with_ours = [each for each in job.attempts if each.python_include == headers.OWN]
    had_only_ours = bool(with_ours) and headers.usable(job.include_dirs) == [headers.OWN]
    if had_only_ours and any(_NAME_OF_PYTHONS.search(f"{each.failure} {each.output}") for each in with_ours):
        return Finding(f"{job.header_problem}, and our own Python.h is not enough here.", Fix(headers.fix()))
    if lacks_msvc and job.backend == "amd" and any(each.python_include for each in job.attempts):
        cause = "TinyCC cannot build this helper for AMD. MSVC can, and so can ROCm's clang-cl once MSVC is installed."
        return Finding(cause, install_msvc())
    advice = f"Our own Python.h was in use, so Python's real headers may help. {headers.fix()}"
    return Finding("The cause is unknown. Each compiler's own words are above.", Fix(advice * had_only_ours))


def no_compiler() -> Finding:
    if settings.WINDOWS:
        return Finding("This Triton has no compiler of its own.", fixes.fitting_triton())
    return Finding("There is no C compiler.", Fix("Install gcc or clang."))


def has_hip_headers(include_dirs: list[str]) -> bool:
    folders = filter(None, (*include_dirs, bundled.rocm("include")))
    return any(os.path.isfile(os.path.join(folder, "hip", "hip_runtime.h")) for folder in folders)


def refusal_of(helper: str) -> Finding:
    """Return why the file `helper` does not load. It is loaded again, since an ImportError lacks Windows' number."""
    library = loading.missing_driver(files.peek(helper) or b"")
    if library:
        cause = f"Triton's helper needs {library}, which comes with the graphics driver."
        return Finding(cause, fixes.NEW_DRIVER if "cuda" in library else Fix("Install your GPU's driver."))
    unknown = Finding("Triton's helper does not load, and the cause is unknown.", Fix.by_doctor())
    return _by_number(loading.load_failure(helper), helper) or unknown


def _by_number(error: Exception | None, file: str) -> Finding | None:
    known = loader_errors.of(error)
    return refused(file, known) if known else None


def refused(file: str, known: loader_errors.LoaderError) -> Finding:
    """Return the finding for a file that Windows refuses to load or to start."""
    fix = Fix(known.advice, (command(*known.command),) if known.command else ())
    return Finding(f"Windows refuses to run {file}: {known.reason}.", fix)


def inductor_needs_msvc() -> Finding:
    return Finding("This use of torch.compile needs MSVC, Microsoft's C++ compiler.", install_msvc())


def why_inductor_cannot_build(output: str) -> Finding:
    """Return why inductor cannot build even the smallest C++ kernel. `output` is the error of that build."""
    chosen = os.environ.get("CXX")
    lines = [line.strip() for line in output.partition("\n\ntriton_winfix")[0].splitlines()]
    evidence = tuple([line for line in lines if "error" in line.lower()] or lines or ["It says nothing."])[:1]
    if chosen is not None and not programs.named(chosen):
        return Finding(f"CXX is {chosen!r}, which names no program.", Fix("Remove that setting."))
    if settings.WINDOWS and not chosen and not (msvc_tools.installations() and msvc_tools.sdk()):
        return Finding("MSVC or the Windows SDK is not installed. They take several GB.", install_msvc())
    if headers.problem() and "Python.h" in output:
        return Finding(f"{headers.problem()}.", Fix(headers.fix()))
    advice = "Remove the setting CXX, or let it name another compiler." if chosen else ""
    return Finding("The compiler fails on a small program.", Fix(advice), evidence)


def install_msvc() -> Fix:
    """Return the fix that installs MSVC, or adds it to a Visual Studio that is there.

    To an installation that is there, `winget install` is an upgrade, which adds nothing.
    """
    setup = msvc_tools.installer_program("setup")
    for studio in msvc_tools.visual_studios(with_cpp=False) if setup else ():
        workload = "VCTools" if studio.get("productId", "").endswith("BuildTools") else "NativeDesktop"
        path = os.path.normpath(studio["installationPath"])
        modify = command(
            str(setup), "modify", "--installPath", path, "--add", _WORKLOAD + workload, "--includeRecommended"
        )
        return Fix(f"Add the C++ tools to {path}.", (modify,))
    options = f"--passive --wait --add {_WORKLOAD}VCTools --includeRecommended"
    return Fix.by(command("winget", "install", "Microsoft.VisualStudio.2022.BuildTools", "--override", options))
