"""Decides whether the library that a compiler has written can be used."""

from __future__ import annotations

from ..fs import files
from ..logs import could_not
from . import abi, headers, loading
from .job import Attempt, Job


def validate(job: Job, attempt: Attempt, *, must_load: bool) -> None:
    """Check the library that was built. Put it in the attempt, and set the attempt's failure if it is unusable."""
    try:
        library = files.read(job.output)
    except OSError as error:
        could_not(f"read {job.output}", error)
        attempt.failure = "it wrote no file"
        return
    attempt.failure = _flaw_of(library, job, attempt)
    is_tritons_own = attempt.python_include is None
    if is_tritons_own or not attempt.failure:
        attempt.library = library  # the last resort, should every build fail
    if must_load and not attempt.failure and not loading.missing_driver(library):
        refusal = loading.load_failure(job.output)
        if refusal and not loading.is_the_systems_doing(refusal):
            attempt.failure = f"its module does not load: {refusal}"


def _flaw_of(library: bytes, job: Job, attempt: Attempt) -> str | None:
    misfit = abi.misfit(library, files.read(job.source))
    if misfit:
        return f"its module does not fit: {misfit}"
    if attempt.python_include == headers.OWN and _undeclared(library):
        return f"the source uses {_undeclared(library)}, which our own Python.h does not declare"
    return None


def _undeclared(library: bytes) -> str:
    """Return the names of Python's functions that `library` uses and our header lacks.

    C lets a call to one through, with a guessed signature.
    """
    names = {name for names in abi.python_imports(library).values() for name in names}
    return ", ".join(sorted(names - headers.declared_in_ours()))
