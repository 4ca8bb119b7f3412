"""Wraps every way of launching a kernel. Each launch is synchronised, and runs a checked twin if it can."""

from __future__ import annotations

import contextlib
import importlib
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..errors import explained
from ..logs import attempting, warn_once
from ..patches.tuning import autotuner
from ..patching.changes import Changes
from ..patching.wrappers import intercept
from . import inductor, report
from .arguments import Argument, describe

_FAULTS = ("illegal memory access", "misaligned address", "illegal instruction", "unspecified launch failure")


class Checker:
    def __init__(self) -> None:
        self.report = report.Report()
        self._changes = Changes()
        self._one_launch = threading.RLock()  # the launches of all threads share a table
        self._twins: Any = None
        self._tuners: set[int] = set()
        self._changes.when_imported("triton", self._install)
        self._changes.when_imported("triton.runtime.interpreter", self._install_in_interpreter)
        self._changes.when_imported("torch._inductor.runtime.triton_heuristics", self._install_in_inductor)

    def close(self) -> None:
        with self._one_launch:
            self._changes.undo()

    def _install(self, triton: Any) -> None:
        intercept(self._changes, triton.JITFunction, "run", self._jit_run)
        intercept(self._changes, triton.runtime.Autotuner, "run", self._autotuner_run)
        intercept(self._changes, triton.compiler.CompiledKernel, "__getitem__", self._compiled_runner)
        if hasattr(importlib.import_module("triton.language.semantic"), "TritonSemantic"):
            from .twins import Twins

            self._twins = Twins(self._changes)

    def _install_in_interpreter(self, interpreter: Any) -> None:
        intercept(self._changes, interpreter.GridExecutor, "__call__", self._interpret)

    def _install_in_inductor(self, heuristics: Any) -> None:
        intercept(self._changes, heuristics.CachingAutotuner, "run", self._inductor_run)

    def _jit_run(self, wrapped: Any, kernel: Any, args: Any, kwargs: Any) -> Any:
        if kwargs.get("warmup") or (self._twins and self._twins.is_twin(kernel)):
            return wrapped(*args, **kwargs)
        name, values = kernel.fn.__name__, {**dict(zip(kernel.arg_names, args, strict=False)), **kwargs}
        values = {key: values[key] for key in kernel.arg_names if key in values}
        if not self._twins or _is_capturing() or getattr(kernel, "is_gluon", bool)():
            reason = "a Gluon kernel" if self._twins else "checking each access needs Triton 3.4"
            return self._unchecked(name, kwargs.get("grid"), values, lambda: wrapped(*args, **kwargs), reason)
        # The caller gets the ordinary kernel, which it may keep. An error in the kernel's source is raised here too.
        ordinary = wrapped(*args, **{**kwargs, "warmup": True})
        if ordinary is not None:
            ordinary._init_handles()
            with self._watch(name, kwargs.get("grid"), values) as arguments:
                self._note(name, self._twins.launch(kernel, arguments, args, kwargs))
        return ordinary

    def _interpret(self, wrapped: Any, executor: Any, args: Any, kwargs: Any) -> Any:
        name = executor.fn.__name__
        with self._one_launch:
            if self._twins:
                return self._note(name, self._twins.interpret(name, lambda: wrapped(*args, **kwargs)))
            self._note(name, ["checking each access needs Triton 3.4"])
            return wrapped(*args, **kwargs)

    def _compiled_runner(self, wrapped: Any, compiled: Any, args: Any, kwargs: Any) -> Any:
        runner = wrapped(*args, **kwargs)

        def run(*values: Any, **options: Any) -> Any:
            if not self._changes.live:
                return runner(*values, **options)
            named = {f"argument {index}": value for index, value in enumerate(values)}
            return self._unchecked(
                compiled.name, args[0], named, lambda: runner(*values, **options), "it is launched as a binary"
            )

        return run

    def _autotuner_run(self, wrapped: Any, tuner: Any, args: Any, kwargs: Any) -> Any:
        if id(tuner) not in self._tuners:  # what is fastest with checks on must not be remembered
            self._tuners.add(id(tuner))
            self._changes.set(tuner, "cache", dict(tuner.cache))
            self._changes.set(tuner, "cache_results", False)
        with autotuner.left_alone.call(True):
            return wrapped(*args, **kwargs)

    def _inductor_run(self, wrapped: Any, tuner: Any, args: Any, kwargs: Any) -> Any:
        if getattr(tuner, "triton_interpret", False):
            return wrapped(*args, **kwargs)
        if self._twins and not _is_capturing() and (launch := inductor.as_jit_launch(tuner, args, kwargs)):
            return launch()
        name = tuner.inductor_meta.get("kernel_name", "a torch.compile kernel")
        named = {f"argument {index}": value for index, value in enumerate(args)}
        return self._unchecked(
            name, "set by inductor", named, lambda: wrapped(*args, **kwargs), "inductor launches it as a binary"
        )

    def _unchecked(self, name: str, grid: Any, values: dict[str, Any], launch: Callable[[], Any], reason: str) -> Any:
        if _is_capturing():  # nothing runs yet, and a synchronisation would spoil the capture
            self._note(name, ["it was captured in a CUDA graph"])
            return launch()
        self._note(name, [reason])
        with self._watch(name, grid, values):
            return launch()

    @contextlib.contextmanager
    def _watch(self, name: str, grid: Any, values: dict[str, Any]) -> Any:
        arguments: list[Argument] = describe(values)
        for argument in arguments:
            if argument.largest_offset >= 2**31:
                warn_once(f"in {name}, {argument}.")
        with self._one_launch:
            with _on_fault(
                lambda: f"The fault came before this launch of {name}, and from no kernel that was watched."
            ):
                _synchronize()
            with _on_fault(lambda: report.guilty_launch(name, _evaluated(grid, values), arguments)):
                yield arguments
                _synchronize()

    def _note(self, name: str, unchecked: list[str]) -> None:
        self.report.checked += not unchecked
        for line in (f"{name}: {what}" for what in unchecked):
            if line not in self.report.unchecked:
                self.report.unchecked.append(line)


@contextlib.contextmanager
def _on_fault(explanation: Callable[[], str]) -> Any:
    try:
        yield
    except RuntimeError as error:
        if any(fault in str(error) for fault in _FAULTS):
            raise explained(error, explanation()) from None
        raise


def _evaluated(grid: Any, values: dict[str, Any]) -> Any:
    with attempting("evaluate the grid", Exception):
        return grid(values)
    return grid


def _gpu() -> Any:
    torch = sys.modules.get("torch")
    backends = (getattr(torch, name, None) for name in ("cuda", "xpu"))
    return next((backend for backend in backends if backend and backend.is_initialized()), None)


def _synchronize() -> None:
    if gpu := _gpu():
        gpu.synchronize()


def _is_capturing() -> bool:
    return bool(getattr(_gpu(), "is_current_stream_capturing", bool)())
