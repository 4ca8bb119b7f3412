"""Lets `torch.compile` do without C++: work on the CPU runs as eager torch runs it, and inductor sees only the rest.

Stock's attempt comes first, so a graph that needs no C++ stays as it is. `cutting` takes any other apart. Inductor
compiles each piece in its ordinary way, and keeps it in its ordinary cache.
"""

from __future__ import annotations

import functools
import hashlib
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ... import settings
from ...cache import memos
from ...hooking.changes import Changes
from ...hooking.wrappers import Call, Seam, ThreadValue
from ...logs import attempting, could_not, warn_once
from . import cutting, cxx_tools
from .cutting import Graph
from .inductor_shapes import CompileFx, CppCodeCache, Scheduler

Compiled = Callable[..., Any]

_BACKWARD_AT_ONCE = "force_non_lazy_backward_lowering"
_FOR_PIECES = {
    "triton.cudagraphs": False,  # the eager work between two pieces would hold on to a CUDA graph's buffers
    # Eager torch's random numbers, in its order.
    "fallback_random": True,
    "reorder_for_locality": False,
    "reorder_for_peak_memory": False,
}


@dataclass
class _StockTry:
    """Stock's attempt to compile one graph. It counts as failed if one of its kernels would fail at the launch."""

    is_doomed: bool = False


class _NeedsCxx(Exception):
    """Stock cannot compile this graph on this PC."""


_attempt: ThreadValue[_StockTry] = ThreadValue()
_is_a_piece: ThreadValue[bool] = ThreadValue()


def apply(changes: Changes) -> None:
    inductor = sys.modules["torch._inductor"]
    Seam(sys.modules["torch._inductor.compile_fx"], CompileFx.compile_fx).wrap(changes, _compile_graph)
    changes.when_imported(
        "torch._inductor.scheduler",
        lambda module: Seam(module.Scheduler, Scheduler.codegen).wrap(changes, _generate_code),
    )
    Seam(inductor.codecache.CppCodeCache, CppCodeCache.load).wrap(changes, _load_cxx)


def _compile_graph(
    call: Call[Compiled],
    graph: Graph,
    inputs: object,
    /,
    inner_compile: object = None,
    config_patches: dict[str, Any] | None = None,
) -> Compiled:
    """Return stock's compile of one of dynamo's graphs, or if that needs C++, the graph in pieces."""
    spare, options = None, config_patches or {}
    with attempting("copy dynamo's graph", Exception):
        # It calls itself, and AOTInductor calls it with a compiler of its own.
        if not (_attempt.value or inner_compile) and _is_allowed(options) and cutting.is_from_dynamo(graph):
            spare = cutting.Spare(graph)
    if not spare:
        return call()
    try:
        return _try_stock(call, graph, options)
    except _NeedsCxx as error:
        could_not("compile a whole graph", error)
    if context := sys.modules["torch._guards"].TracingContext.try_get():
        context.fw_metadata = None  # DDP would take it as a sign that inductor's result can run on fake tensors
    if _is_a_piece.value:
        return cutting.run_eagerly(spare.for_eager())
    known = {
        name: value for name, value in _FOR_PIECES.items() if name in sys.modules["torch._inductor.config"]._config
    }
    arguments = {**call.new_arguments, "config_patches": {**options, **known}}
    return cutting.cut(spare.for_eager(), functools.partial(_compile_piece, arguments))


def _compile_piece(arguments: dict[str, Any], piece: Graph, inputs: object) -> object:
    with _is_a_piece.set_to(True):
        return sys.modules["torch._inductor.compile_fx"].compile_fx(piece, inputs, **arguments)


def _try_stock(call: Call[Compiled], graph: Graph, options: dict[str, Any]) -> Compiled:
    """Return stock's compile, or raise `_NeedsCxx`. A memo spares each later start an attempt that has failed."""
    memo = _name_of_memo(graph, options)
    if memos.recall(memo) and not cxx_tools.works():
        raise _NeedsCxx
    try:
        _try_the_backward_pass(call, graph)
        return _watch(call)
    except _NeedsCxx:
        memos.remember(memo, True, time.time(), [str(sys.modules["torch"].__file__)])
        with attempting("say that there is no C++ compiler", Exception):
            warn_once(
                "torch.compile has no C++ compiler that works. Work on the GPU is still compiled. Work on the CPU runs "
                f"at torch's ordinary speed. You need the fix only if that is too slow.\n{cxx_tools.finding()}"
            )
        raise


def _try_the_backward_pass(call: Call[Compiled], graph: Graph) -> None:
    """Compile both passes of a copy, and drop the result. Stock waits for `backward()`, when it is too late to cut."""
    torch, tensors = sys.modules["torch"], list(cutting.tensors_in(graph))
    on_the_cpu = [each for each in tensors if each.is_cpu]
    if not (on_the_cpu and any(each.grad_fn for each in tensors)) or cxx_tools.works():
        return
    if not hasattr(torch._functorch.config, _BACKWARD_AT_ONCE):
        if any(each.requires_grad for each in on_the_cpu):
            raise _NeedsCxx
        return
    try:
        with torch._functorch.config.patch({_BACKWARD_AT_ONCE: True}):
            _watch(lambda: call.swapping(graph, cutting.Spare(graph).as_it_was()))
    except (_NeedsCxx, torch._dynamo.exc.RestartAnalysis):
        raise
    except Exception as error:  # the program might never ask for that pass
        could_not("compile a backward pass ahead", error)


def _watch(compile_graph: Callable[[], Compiled]) -> Compiled:
    """Return stock's compile, or raise `_NeedsCxx` if that is why it fails."""
    with _attempt.set_to(_StockTry()) as attempt:
        try:
            return compile_graph()
        except Exception as error:
            if attempt.is_doomed or cxx_tools.is_to_blame(error):
                raise _NeedsCxx from error
            raise


def _name_of_memo(graph: Graph, options: dict[str, Any]) -> str:
    facts = [(each.device, each.dtype, each.shape, each.requires_grad) for each in cutting.tensors_in(graph)]
    return "needs C++ " + hashlib.sha256(ascii((graph.code, facts, options)).encode()).hexdigest()


def _generate_code(call: Call[object], /, self: Any, *args: object, **options: object) -> object:
    """Stop a compile that has put the CPU's work into a kernel, as inductor does for `x / sigmas[0] ** 2`."""
    attempt = _attempt.value
    with attempting("look for a kernel that reads main memory", Exception):
        if attempt and _reads_main_memory(self) and not cxx_tools.works():
            attempt.is_doomed = True
    if attempt and attempt.is_doomed:
        raise _NeedsCxx
    return call()


def _reads_main_memory(scheduler: Any) -> bool:
    """Return whether a kernel for the GPU loads from a tensor on the CPU that it does not get as a number."""
    inductor = sys.modules["torch._inductor"]
    graph, parts = inductor.virtualized.V.graph, (part for node in scheduler.nodes for part in node.get_nodes())
    kernels = (part for part in parts if isinstance(part, inductor.scheduler.SchedulerNode) and part.is_gpu())
    reads = (read for kernel in kernels for read in kernel.read_writes.reads)
    names = {read.name for read in reads if isinstance(read, inductor.dependencies.MemoryDep)}
    return any(graph.get_buffer(name).get_device().type == "cpu" and not graph.is_unspec_arg(name) for name in names)


def _is_allowed(options: dict[str, Any]) -> bool:
    """Return whether the program leaves this to us. With `suppress_errors`, stock already runs the function eagerly."""
    config, setting = sys.modules["torch._inductor.config"], "disable_cpp_codegen"
    override: Any = getattr(config._config.get(setting), "user_override", None)
    has_chosen = setting in options or isinstance(override.get(None) if hasattr(override, "get") else override, int)
    wants_cxx = options.get("cpp_wrapper", config.cpp_wrapper)
    return not (has_chosen or wants_cxx or settings.strict() or sys.modules["torch._dynamo.config"].suppress_errors)


def _load_cxx(call: Call[object], /, *args: object, **options: object) -> object:
    """Let dynamo check tensor shapes in Python if it cannot build its C++ guards, whatever the build's error is."""
    try:
        return call()
    except Exception as error:
        is_a_guard = any(isinstance(each, str) and "int8_t guard(" in each for each in args)
        if is_a_guard and _is_allowed({}) and cxx_tools.is_to_blame(error):
            raise sys.modules["torch._inductor.exc"].InvalidCxxCompiler from error
        raise
