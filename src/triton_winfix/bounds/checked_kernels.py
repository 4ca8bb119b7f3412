"""Builds and launches a copy of each kernel with bounds checks. Its binaries never enter the ordinary cache."""

from __future__ import annotations

import contextvars
import copy
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..hooking.changes import Changes
from ..logs import could_not
from ..patches.triton import active, user_changes
from . import device, host_descriptors, instrument, kernel_store
from .arguments import Argument, JitCall, describe, slots_of
from .device_table import Table, words_for, zeroed
from .faults import Site
from .instrument.state import Instrumentation, current
from .options import Options
from .scopes import SiteFault


class LaunchResult(NamedTuple):
    """What a checked launch has left unchecked, and the faults that it has found."""

    unchecked: list[str]
    findings: list[SiteFault]


@dataclass
class CheckedBinary:
    """One compiled kernel with checks, loaded on the GPU. Its launcher passes it `table_address` as a last argument."""

    kernel_copy: Any
    sites: list[Site]
    unchecked: list[str]
    table_address: int = 0  # for the next launch

    def run(self, call: JitCall, arguments: list[Argument], table: Table) -> LaunchResult:
        """Launch the kernel, and return what is known without waiting for it: the faults of its descriptors."""
        call, findings = host_descriptors.cut_down(call, arguments, table)
        self.table_address = table.address
        self.kernel_copy.run(*call.args, **_without_clusters(call))
        return LaunchResult(self.unchecked + host_descriptors.unchecked(call), findings)

    def findings(self, table: Table) -> list[SiteFault]:
        """Wait for the kernel, and return the faults that it has recorded in `table`."""
        return [(self.sites[record.site], record) for record in table.take_faults(len(self.sites))]


class CheckedKernels:
    """The checked copies of the program's kernels. A copy shares no compiled binary with its original."""

    def __init__(self, changes: Changes, run: Any) -> None:
        """Install the hooks that add the checks to a copy, and that cache it.

        The copies are launched with `run`, the `JITFunction.run` beneath our wrapper.
        Another tool's wrapper round ours has already had its turn.
        """
        self._run = run
        self._copies: dict[Hashable, Any] = {}
        self._failures: dict[Hashable, str] = {}
        instrument.install(changes)
        kernel_store.install(changes)
        changes.on_undo(self._copies.clear)

    @staticmethod
    def why_not_checkable(call: JitCall) -> str:
        """Return why this launch cannot be checked, or "" if it can."""
        arguments = describe(call.values)
        if getattr(call.kernel, "is_gluon", bool)():
            return "a Gluon kernel"
        if call.kwargs.get("ir_override") or user_changes.overrides_kernels():
            return "a file takes the place of its source"
        if (arguments and not slots_of(arguments)) or not hasattr(sys.modules.get("torch"), "zeros"):
            return "its arguments are not torch tensors"
        return ""

    def launch(self, call: JitCall, arguments: list[Argument], options: Options, ordinary: Any) -> LaunchResult:
        """Launch the checked kernel, and return its faults. If it does not build, launch it without checks."""
        build = self.build(call, arguments, options, ordinary)
        if isinstance(build, str):
            self.run_plainly(call)
            return LaunchResult([build], [])
        # Not kept for the next launch: torch.compile's CUDA graphs allow nothing to stay behind in their pool.
        table = Table(zeroed(words_for(len(build.sites), len(arguments)), device.current()), len(build.sites))
        table.fill(arguments)
        before = build.run(call, arguments, table)
        return LaunchResult(before.unchecked, before.findings + build.findings(table))

    def run_plainly(self, call: JitCall) -> None:
        """Launch the kernel without checks, and without passing through our wrapper again."""
        self._copy_of(call.kernel, "plain").run(*call.args, **call.kwargs)

    def build(self, call: JitCall, arguments: list[Argument], options: Options, ordinary: Any) -> CheckedBinary | str:
        """Return the checked binary for this launch, or the reason why there is none."""
        key = ordinary and (ordinary.hash, options)
        if key in self._failures:
            return self._failures[key]
        try:
            return _load(*self.compile_function(call, arguments, options)())
        except Exception as error:  # the checks need a little shared memory, for one
            could_not(f"build {call.name} with checks", error, with_traceback=True)
            reason = f"its checked build failed ({type(error).__name__}: {textwrap.shorten(str(error), 300)})"
        if ordinary:
            self._failures[key] = reason
        return reason

    def compile_function(
        self, call: JitCall, arguments: list[Argument], options: Options
    ) -> Callable[[], tuple[Any, Any]]:
        """Return a function that compiles the checked kernel on any thread, and returns the copy and its binary."""
        slots = slots_of(arguments)
        kernel_copy = self._copy_of(call.kernel, (options, *slots.items()))
        kernel_copy.device_caches[active.device()]  # threads would each make their own
        warm_up = {**_without_clusters(call), "warmup": True}

        def compile_copy() -> tuple[Any, Any]:
            with current.set_to(Instrumentation(call.place, options, slots)):
                # In a new context, or the program's AsyncCompileMode would take it to a thread without `current`.
                return kernel_copy, contextvars.Context().run(kernel_copy.run, *call.args, **warm_up)

        return compile_copy

    def _copy_of(self, kernel: Any, kind: Hashable) -> Any:
        """Return the copy of `kernel` for this kind of build.

        The options and each argument's slot in the table are compiled in, so each kind needs its own.
        """
        key = id(kernel), kernel.cache_key, kind
        if key not in self._copies:
            kernel_copy = self._copies[key] = copy.copy(kernel)
            vars(kernel_copy).update(copy_of=kernel, pre_run_hooks=[], run=self._run.__get__(kernel_copy))
            kernel_copy.device_caches = defaultdict(kernel_copy.create_binder)
        return self._copies[key]


def _without_clusters(call: JitCall) -> dict[str, Any]:
    """Return the launch's keyword arguments without the option `num_ctas`, which does not change the result.

    Triton 3.6 cannot spread a reduction to one number, which each check has, over the blocks of a cluster.
    """
    return {name: value for name, value in call.kwargs.items() if name != "num_ctas" or name in call.values}


def _load(kernel_copy: Any, binary: Any) -> CheckedBinary:
    """Put the binary on the GPU, with a launcher that adds the table's address to the kernel's arguments."""
    if "checked_build" not in vars(binary):
        build = CheckedBinary(kernel_copy, *kernel_store.notes_of(binary))
        binary.src = copy.copy(binary.src)
        binary.src.signature = {**binary.src.signature, "triton_winfix_table": "i64"}
        binary._init_handles()
        launcher = binary.run
        name = "_run" if "_run" in vars(binary) else "run"  # from 3.5, `run` is a property
        setattr(binary, name, lambda *values: launcher(*values, build.table_address))
        binary.checked_build = build
    loaded: CheckedBinary = binary.checked_build
    return loaded
