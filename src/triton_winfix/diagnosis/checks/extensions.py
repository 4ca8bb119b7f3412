"""Checks whether other packages' compiled extensions are built for this torch and its CUDA. None of them is loaded."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from .. import dlls, fixes, installed, other_wheels, sage
from ..dlls import Fault, Kind, image, packages
from ..error import Error
from ..finding import Finding, Fix, ok
from ..installed import Extension
from .catalogue import check
from .pc import Pc

_OF_TORCH = re.compile(r"(c10|torch)(_\w+)?\.dll")
_OF_CUDA = re.compile(r"(cudart|cublas|cublaslt|cudnn|cufft|curand|cusolver|cusparse|nvrtc)64_[\d_]+\.dll")


@check("extensions")
def extensions(pc: Pc, error: Error | None = None) -> Iterator[Finding]:
    """Judge every extension that links to torch, or those that `error` is about."""
    found = named_by(pc, error) if error else list(filter(_links_to_torch, pc.extensions if pc.torch else ()))
    fitting = []
    for name in sorted({each.distribution for each in found}):
        problem = next(filter(None, (misfit(pc, each) for each in found if each.distribution == name)), None)
        if problem:
            yield replace(problem, id=problem.id or f"extensions.{name}")
        else:
            fitting.append(name)
    if fitting:
        yield ok(f"These find all that they need in this torch: {', '.join(fitting)}.")


def named_by(pc: Pc, error: Error) -> list[Extension]:
    """Return the extensions that link to torch and that `error` names, or else those of a package that it names."""
    module = re.search(r"while importing (\w+)|(\w+)[\w.-]*\.pyd", error.message)
    if module:
        alike = [each for each in pc.extensions if each.module in module.groups()]
        found = [each for each in alike if each.package == error.calling_package()] or alike  # many are called _C
    else:
        names = {error.calling_package(), *re.findall(r"\w+", error.message.lower())}
        found = [each for each in pc.extensions if names & {each.package, each.distribution.replace("-", "_")}]
    return list(filter(_links_to_torch, found))


def misfit(pc: Pc, extension: Extension) -> Finding | None:
    """Return a finding if `extension` needs a DLL or a function of torch or CUDA that is not there.

    Its other DLLs are not judged: torchaudio, for one, has an extension for each FFmpeg that might be there.
    """
    faults = dlls.faults_of_imports(extension.path, packages.added_folders(extension.path))
    return next(filter(None, (finding(pc, each) for each in faults)), None)


def finding(pc: Pc, fault: Fault) -> Finding | None:
    """Return a finding if `fault` shows that an extension was built for another torch or CUDA."""
    name, torch = os.path.basename(fault.path).lower(), pc.torch
    if fault.kind not in (Kind.ABSENT, Kind.ENTRY_POINT) or not (_OF_TORCH.fullmatch(name) or _OF_CUDA.fullmatch(name)):
        return None
    importer = os.path.normcase(fault.importer or "")
    owner = next((each.distribution for each in pc.extensions if os.path.normcase(each.path) == importer), None)
    if not (owner and torch):
        return None
    if fault.kind is Kind.ABSENT and packages.is_needed_by_torch(name):  # lost, or kept where we do not look
        return None
    if cpu_torch := pc.problem("packages.torch"):  # so it is torch that has to change
        return cpu_torch
    cuda = f"CUDA {torch.cuda}" if torch.cuda else "no CUDA"
    target = f"torch {torch.version} with {cuda}, on Python {installed.PYTHON}"
    advice = f"Keep torch, and install a wheel of {owner} that is built for {target}."
    cause = f"{owner} {installed.version(owner)} is built for another torch or another CUDA."
    fix = sage.by_setup().after(f"This is {target}.") if owner == sage.NAME else other_wheels.fix(owner)
    return Finding(cause, fix or Fix(advice, fixes.companion(owner)), (fault.text,))


def _links_to_torch(extension: Extension) -> bool:
    return any(map(_OF_TORCH.fullmatch, image.imported_libraries(extension.path)))
