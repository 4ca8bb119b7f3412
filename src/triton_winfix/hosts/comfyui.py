"""Logs one line when ComfyUI starts, and gives each known error its fix, in the log and in the browser's dialog."""

from __future__ import annotations

import logging
import sys
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

from .. import settings
from ..diagnosis import readiness, tried
from ..logs import attempting

if TYPE_CHECKING:
    from ..diagnosis.finding import Finding

_FAILED_PROMPT = "!!! Exception during processing"
log = logging.getLogger("triton_winfix.comfyui")


def start(double_click: str) -> None:
    if not (settings.WINDOWS or settings.portable()):
        return log.info("triton-winfix does nothing here, because this is not Windows.")
    if settings.switched_off():
        return log.info("triton-winfix is off, because of the setting TRITON_WINFIX.")
    adviser = Adviser(f"Close ComfyUI, and double-click {double_click}")
    ready, problems, can_setup_help = readiness.now()
    logging.getLogger().addHandler(adviser)
    names = [f"{name} {tried.version_of_sage()}".strip() if name == tried.SAGE else name for name in ready]
    state = f"triton-winfix is on. Ready: {', '.join(names)}." if ready else "triton-winfix:"
    if not problems:
        return log.info(state)
    from ..shell import our_command

    next_step = adviser.double_click if can_setup_help else f"To see the fix, run: {our_command('doctor')}"
    return log.warning("%s %s %s", state, " ".join(problems), next_step)


class Adviser(logging.Handler):
    """A log handler that follows a known error with its fix: once for a warning, and at every failed prompt."""

    def __init__(self, double_click: str) -> None:
        super().__init__(logging.WARNING)
        self.double_click = double_click
        self._has_prompt_failed = False
        self._read: deque[str] = deque(maxlen=50)  # some warnings come at every step of a sampler
        self._given: set[Finding] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("triton_winfix"):
            return
        with attempting("explain an error", Exception):
            text, error = self.format(record), record.exc_info[1] if record.exc_info else sys.exc_info()[1]
            # ComfyUI logs a failed prompt's message, then its traceback, and then sends `str(error)` to the browser.
            ends_a_prompt, self._has_prompt_failed = self._has_prompt_failed, text.startswith(_FAILED_PROMPT)
            if ends_a_prompt and error:
                self._after_a_failed_prompt(error)
            elif not self._has_prompt_failed and text not in self._read:
                self._read.append(text)
                self._after_a_warning(text, error if error and str(error) in text else None)

    def _after_a_failed_prompt(self, error: BaseException) -> None:
        from ..diagnosis import explaining

        for finding in explaining.explain(error):
            self._tell(error, finding)

    def _tell(self, error: BaseException, finding: Finding) -> None:
        from .. import errors

        told, words = f"triton_winfix: {finding}", f"triton_winfix: {self._for_comfyui(finding)}"
        if finding.cause not in str(error):
            errors.rewrite(error, lambda text: f"{text}\n\n{words}")
            log.error(words)
        elif told != words:  # a patch has given the command line
            errors.rewrite(error, lambda text: text.replace(told, words))
            log.error(words)

    def _after_a_warning(self, text: str, error: BaseException | None) -> None:
        from ..diagnosis import explaining
        from ..diagnosis import log as reader
        from ..diagnosis.error import errors_of

        # A node that logs no traceback has only looked for a package, and gone on.
        has_gone_on = "Traceback" not in text
        errors = errors_of(error) if error else reader.errors_in(text)
        live = [replace(each, is_live=True, was_outlived=each.was_outlived or has_gone_on) for each in errors]
        for finding in explaining.Diagnosis(live).known:
            if finding.cause not in text and finding not in self._given and finding.id != "notice":
                self._given.add(finding)
                log.error("triton_winfix: %s", self._for_comfyui(finding))

    def _for_comfyui(self, finding: Finding) -> Finding:
        from ..diagnosis.finding import Fix

        by_double_click = Fix(self.double_click).after(finding.how_to_fix.advice)
        return replace(finding, how_to_fix=by_double_click) if finding.how_to_fix.is_done_by_setup else finding
