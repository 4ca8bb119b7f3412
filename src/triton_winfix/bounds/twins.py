"""A kernel's checked twin: a copy with binaries of its own, which never enter the ordinary cache."""

from __future__ import annotations

import contextlib
import copy
import os
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import triton
from triton.runtime.cache import FileCacheManager

from ..fs.folders import ScratchFolder
from ..patching.changes import Changes
from ..patching.wrappers import intercept
from . import device_code, instrument, report
from .arguments import Argument, describe, flattened


class Twins:
    def __init__(self, changes: Changes) -> None:
        self._twins: dict[tuple[int, Hashable], Any] = {}
        self._tables: dict[str, Any] = {}  # by device
        self._sites: list[report.Site] = []
        self._notes: dict[tuple[int, str], list[str]] = {}  # what each binary leaves unchecked
        instrument.install(changes)
        intercept(changes, sys.modules["triton.compiler.compiler"], "get_cache_manager", self._cache_manager)
        changes.on_undo(self._twins.clear)

    @staticmethod
    def is_twin(kernel: Any) -> bool:
        return "twin_of" in vars(kernel)

    def launch(self, kernel: Any, arguments: list[Argument], args: Any, kwargs: Any) -> list[str]:
        """Returns what could not be checked."""
        if not any(each.has_storage for each in arguments) or len(arguments) > device_code.MOST_ARGUMENTS:
            return self._plainly(kernel, args, kwargs, "its arguments are not torch tensors")
        table = self._table(_device())
        plan = instrument.Plan(table.data_ptr(), _slots(arguments), self._sites)
        twin = self._twin(kernel, (plan.table, *plan.slots.items()))
        try:
            with contextlib.ExitStack() as self._compiling, instrument.plan.call(plan):
                compiled = twin.run(*args, **{**kwargs, "warmup": True})
                compiled._init_handles()
        except Exception as error:  # the checks need a little shared memory, for one
            reason = f"its checked build failed ({type(error).__name__}: {textwrap.shorten(str(error), 300)})"
            return self._plainly(kernel, args, kwargs, reason)
        notes = sorted(plan.unchecked) if plan.instrumented else ["it was compiled out of the checker's sight"]
        notes = self._notes.setdefault((id(twin), compiled.hash), notes)
        _fill(table, arguments)
        twin.run(*args, **kwargs)
        self._raise_fault(kernel.fn.__name__, table, arguments)
        return notes

    def interpret(self, name: str, run: Callable[[], object]) -> list[str]:
        if any(isinstance(each, triton.JITFunction) for each in (device_code.permit, triton.language.min)):
            run()
            return ["TRITON_INTERPRET was set after Triton was imported"]
        table = self._table("cpu")
        arguments: list[Argument] = []

        def prepare(values: dict[str, Any]) -> None:
            arguments[:] = describe(values)
            plan.slots, plan.names = _slots(arguments), {id(value): key for key, value in flattened(values)}
            _fill(table, arguments)

        plan = instrument.Plan(table.data_ptr(), {}, self._sites, prepare=prepare)
        _fill(table, arguments)
        try:
            with instrument.plan.call(plan):
                run()
        finally:  # the zeros that a refused load gives can make the kernel fail later
            self._raise_fault(name, table, arguments)
        return sorted(plan.unchecked)

    def _plainly(self, kernel: Any, args: Any, kwargs: Any, reason: str) -> list[str]:
        self._twin(kernel, "plain").run(*args, **kwargs)
        return [reason]

    def _twin(self, kernel: Any, variant: Hashable) -> Any:
        """The table's address and each argument's place in it are compiled in, so each variant needs its own."""
        if (id(kernel), variant) not in self._twins:
            twin = self._twins[id(kernel), variant] = copy.copy(kernel)
            kernel.cache_key  # noqa: B018  # this fills in the globals that the kernel uses
            vars(twin).update(vars(kernel), twin_of=kernel, pre_run_hooks=[])
            twin.device_caches = defaultdict(twin.create_binder)
        return self._twins[id(kernel), variant]

    def _cache_manager(self, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
        if not instrument.plan.value:
            return wrapped(*args, **kwargs)
        # A key that is an absolute path takes the place of the cache's root.
        return FileCacheManager(os.path.join(self._compiling.enter_context(ScratchFolder()), "checked"))

    def _table(self, device: str) -> Any:
        import torch

        if device not in self._tables:
            with torch.inference_mode(False):  # or it could not be filled outside that mode
                size = device_code.RANGES + 2 * device_code.MOST_ARGUMENTS
                self._tables[device] = torch.zeros(size, dtype=torch.int64, device=device)
        return self._tables[device]

    def _raise_fault(self, name: str, table: Any, arguments: list[Argument]) -> None:
        site, address, *program_id = table[:5].tolist()
        if site:
            raise report.out_of_bounds(name, self._sites[site - 1], arguments, address, program_id)


def _device() -> str:
    import torch

    for name in ("cuda", "xpu"):
        if hasattr(torch, name) and getattr(torch, name).is_available():
            return f"{name}:{triton.runtime.driver.active.get_current_device()}"
    return "cpu"


def _slots(arguments: list[Argument]) -> dict[str, int]:
    return {each.name: slot for slot, each in enumerate(arguments) if each.has_storage}


def _fill(table: Any, arguments: list[Argument]) -> None:
    import torch

    words = [0] * device_code.RANGES + [bound for each in arguments for bound in (each.start, each.end)]
    table[: len(words)].copy_(torch.tensor(words, dtype=torch.int64, device="cpu"))
