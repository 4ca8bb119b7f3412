"""Turns triton_winfix on before ComfyUI imports torch, and follows each known error in the log with its cure."""

import importlib.util
import logging
import os
import sys

INSTALLER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "install-triton.bat")
log = logging.getLogger("triton_winfix.comfyui")


class Adviser(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._seen: set[int] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("triton_winfix"):
            return
        try:
            self._advise(self.format(record), record.exc_info[1] if record.exc_info else sys.exc_info()[1])
        except Exception as error:
            log.debug("triton_winfix: could not explain an error: %r", error)

    def _advise(self, text: str, error: BaseException | None) -> None:
        if text.startswith("!!! Exception during processing"):  # its traceback comes next
            return
        # Some errors are logged at every step of a sampler. Only one that has ended a prompt is explained again.
        has_traceback = "Traceback (most" in text
        if hash(text) in self._seen and not has_traceback:
            return
        self._seen.add(hash(text))
        from triton_winfix.diagnosis import recognise

        if error and str(error) in text:
            findings = recognise.for_error(error)
        else:
            findings = [each.finding for each in recognise.in_text([text], is_live=True)]
        for finding in findings:
            if finding.cause not in text and (has_traceback or hash(finding) not in self._seen):
                self._seen.add(hash(finding))
                log.error("triton_winfix: %s", finding)


def start() -> None:
    if sys.platform != "win32" and not os.environ.get("TRITON_WINFIX_PORTABLE"):
        log.info("triton_winfix: This is not Windows, so there is nothing to do.")
        return
    try:
        import triton_winfix
    except Exception as error:
        log.warning("triton_winfix: It is not installed (%s). Close ComfyUI, and double-click %s", error, INSTALLER)
        return
    if all(patch.state == "disabled" for patch in triton_winfix.status()):
        log.info("triton_winfix: It is off, because of the setting TRITON_WINFIX.")
        return
    logging.getLogger().addHandler(Adviser())
    if getattr(importlib.util.find_spec("triton"), "origin", None):
        log.info("triton_winfix: It is on.")
    else:
        log.warning("triton_winfix: Triton is not installed. Close ComfyUI, and double-click %s", INSTALLER)


start()
