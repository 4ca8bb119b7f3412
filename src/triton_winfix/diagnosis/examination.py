"""Looks for problems of this PC after an error that no row of the table knows. It reads only metadata and files."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ..logs import attempting
from . import compatibility, damage, driver, installed
from .case import Case
from .causes import attention, card, torch_files, triton_install
from .finding import Cure, Finding
from .tracebacks import AFTER

TRITON, INDUCTOR = "triton", "inductor"
# For each part, its folders in site-packages, and the words by which a message speaks of it.
_PARTS = {
    TRITON: (
        ("triton/",),
        r"(lib)?triton(?![ _-]*(client|server|inference|winfix)|backend)|ptxas|tcc\.exe"
        r"|(?-i:CompiledKernel|KernelMetadata|JITFunction)",
    ),
    INDUCTOR: (("torch/_inductor/",), r"(torch)?_?inductor|torch\.compile|CppCompile"),
    "sageattention": (("sageattention/",), r"sage[ _]?att(ention|n)|_qattn_sm|importing _fused\b"),
    "flash_attn": (("flash_attn/",), r"flash[ _-]?att(ention|n)(?! *kernel)"),
    "xformers": (("xformers/",), r"xformers"),
}
_NO_MEMORY = re.compile(
    r"(?i)out.?of.?memory|(\b|Array)MemoryError|allocation on device|not enough memory|paging file is too small"
    r"|bad.alloc|ALLOC_FAILED|can(no|')t allocate memory|memory allocation fail"
    r"|(WinError|os error) (8|14|1455)\b|Errno 12\b"  # the system translates its own words
)
_PATH = re.compile(r"""(?:[A-Za-z]:|(?<![\w.]))[\\/](?:[^"'\n]*site-packages[\\/]+|[^"'\n]*(?=["'])|\S*)""")
_FILE_NAME = re.compile(r"""['"][\w./\\-]+\.(?!pyd|dll|exe|c\b)\w+['"]|keyword argument '\w+'""")
# No check begins after this, so that with its imports and its last check an examination ends within 2 s.
_SECONDS = 1.2

Check = Callable[[], Iterable[Finding | None]]


def is_never_ours(error: Case) -> bool:
    """Return whether the error is a lack of memory or Ctrl-C, which can strike anywhere."""
    return "Interrupt" in error.line or bool(_NO_MEMORY.search(error.line + error.next_lines))


def parts_in(error: Case) -> list[str]:
    """Return the parts that the error's innermost frame or its message belongs to."""
    if is_never_ours(error):
        return []
    message = _FILE_NAME.sub(" ", _PATH.sub(" ", error.line[:AFTER]))  # a folder or a model may have any name
    return [
        part
        for part, (folders, words) in _PARTS.items()
        if error.is_raised_in(*folders) or re.search(rf"(?i)(?<![a-z])(?:{words})", message)
    ]


def problems_for(errors: Iterable[Case]) -> dict[Finding, Case]:
    """Return each problem of this PC that bears on one of `errors`, with the last such error."""
    deadline, found = time.monotonic() + _SECONDS, {}
    by_check = {check: error for error in errors for check in _checks(error)}
    if not (by_check and driver.answers_within(_SECONDS)):  # a cure that ignores the card could do harm
        return {}
    for check, error in by_check.items():
        with attempting(f"examine this PC after {error.line}", Exception):
            if time.monotonic() < deadline:
                found.update({finding: error for finding in check() if finding})
    return found


def _checks(error: Case) -> Iterator[Check]:
    """Yield the checks that bear on the error, the likeliest and the quickest first."""
    parts = parts_in(error)
    is_for_the_processor = parts == [INDUCTOR] and (torch := installed.torch()) and torch.is_for_cpu
    needs_triton = {TRITON, INDUCTOR, "sageattention"}.intersection(parts) and not is_for_the_processor
    if needs_triton:
        yield _triton_is_there
    if (INDUCTOR in parts and needs_triton) or (TRITON in parts and not error.is_raised_in("triton/language/")):
        yield _pair
    # torch's own messages speak of flash attention too.
    may_be_absent = re.search(r"(?i)install|available|found|import", error.line) and not error.is_raised_in("torch/")
    for package in (part for part in parts if part in _OF_ATTENTION):
        if may_be_absent or installed.spec(package):
            yield _OF_ATTENTION[package]
    if INDUCTOR in parts:
        yield _files_of_torch
    if parts:
        yield _torch_serves_the_card
    if needs_triton:
        yield _triton_serves_the_card
    if parts and re.search(r"(?i)bf16|bfloat16", error.line):
        yield _card_has_bfloat16
    if parts and re.search(r"(?i)fp8|float8", error.line):
        yield _card_has_float8
    if TRITON in parts:
        yield _files_of_triton


def _triton_is_there() -> Iterator[Finding | None]:
    yield triton_install.problem() or triton_install.hidden_in_user_site()


def _pair() -> Iterator[Finding | None]:
    yield triton_install.wrong_pair()


def _files_of_torch() -> Iterator[Finding | None]:
    yield torch_files.strays()


def _files_of_triton() -> Iterator[Finding | None]:
    yield triton_install.strays() or damage.in_package("triton", sizes_only=True)


def _torch_serves_the_card() -> Iterator[Finding | None]:
    if driver.ask().card:
        yield card.cpu_torch() or card.old_driver() or card.not_in_torch([])


def _triton_serves_the_card() -> Iterator[Finding | None]:
    gpu = driver.ask().card
    yield card.not_in_triton(gpu) if gpu else None


def _card_has_bfloat16() -> Iterator[Finding]:
    return _lack_of("bfloat16", compatibility.AMPERE)


def _card_has_float8() -> Iterator[Finding]:
    return _lack_of("float8", compatibility.ADA)


def _lack_of(feature: str, first_card: int) -> Iterator[Finding]:
    gpu = driver.ask().card
    if gpu and gpu.capability < first_card:
        yield Finding(f"The {gpu} has no {feature}, which needs sm_{first_card}.", Cure("Use float16 or float32."))


_OF_ATTENTION: dict[str, Check] = {
    package: partial(attention.problems, package) for package in _PARTS if package not in (TRITON, INDUCTOR)
}
