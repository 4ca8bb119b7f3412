"""Cuts a graph of dynamo's at the CPU's operations. Those run eagerly, and the pieces between are compiled.

Each piece is an ordinary function to `torch.compile`, as the code on either side of a graph break is. So torch itself
sees to its strides, aliases, sizes and modes, and nothing here depends on inductor.
"""

from __future__ import annotations

import copy
import functools
import operator
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from ...logs import could_not, warn_once

Graph = Any  # torch.fx.GraphModule
Node = Any  # torch.fx.Node

# Under these transforms a tensor carries more than its values, which a compiled piece would drop.
_TRANSFORMS = re.compile(r"functorch|vmap|_dual")


class Spare:
    """A copy of a graph, kept because a compile changes the original. Its code is generated only if it is needed."""

    def __init__(self, graph: Graph) -> None:
        self._original, self._nodes = graph, copy.deepcopy(graph.graph)  # this shares the tensors
        self._parts = {name: Spare(part) for name, part in graph.named_children() if _is_graph(part)}

    def as_it_was(self) -> Graph:
        graph = sys.modules["torch"].fx.GraphModule(self._original, self._nodes)
        for name, part in self._parts.items():
            setattr(graph, name, part.as_it_was())
        return graph

    def for_eager(self) -> Graph:
        """Return the copy with real checkpoints. Dynamo's own rely on a compiler to repeat their random numbers."""
        for part in filter(_is_graph, (graph := self.as_it_was()).modules()):
            for node in part.graph.nodes:
                if getattr(node.target, "__name__", None) == "tag_activation_checkpoint":
                    node.target = _checkpoint
            part.recompile()
        return graph


def _checkpoint(body: Graph, *inputs: object, preserve_rng_state: bool = True, **_: object) -> object:
    """Run `body` under torch's eager `checkpoint`. Since that saves its arguments, pass it only their devices."""
    torch = sys.modules["torch"]
    devices = [torch.empty(0, device=each.device) for each in inputs if isinstance(each, torch.Tensor)]
    options = {"use_reentrant": False, "preserve_rng_state": preserve_rng_state}
    return torch.utils.checkpoint.checkpoint(lambda *_: body(*inputs), *devices, **options)


def run_eagerly(graph: Graph) -> Callable[..., Any]:
    """Return a function that runs the graph as the program's own code would have run."""
    torch = sys.modules["torch"]
    modes_in_force = torch._C._len_torch_function_stack()  # dynamo has written the others into the graph

    def run(*inputs: object) -> object:
        had_gradients, count = torch.is_grad_enabled(), torch._C._len_torch_function_stack() - modes_in_force
        modes = [torch._C._pop_torch_function_stack() for _ in range(count)]
        try:
            return graph.forward(*inputs)
        except BaseException:
            torch.set_grad_enabled(had_gradients)  # a graph has no `with`, only a call at each end
            raise
        finally:
            for mode in reversed(modes):
                torch._C._push_on_torch_function_stack(mode)

    return run


def is_from_dynamo(graph: Graph) -> bool:
    return _is_graph(graph) and any("example_value" in node.meta for node in graph.graph.nodes)


def tensors_in(graph: Graph) -> Iterator[Any]:
    """Yield the example of each tensor in the graph, and in those within it."""
    return (tensor for node in _all_nodes(graph) for tensor in _tensors_of(node))


def is_on_the_cpu(node: Node) -> bool:
    """Return whether the node works on the CPU. A GPU's kernel can read a CPU tensor that is a single number."""
    read = [each for source in node.all_input_nodes for each in _tensors_of(source)]
    written = _tensors_of(node.args[0] if node.target is operator.setitem else node)
    return any(each.is_cpu and each.dim() for each in read) or any(each.is_cpu for each in written or read)


def cut(
    graph: Graph, backend: Callable[..., Any], is_eager: Callable[[Node], bool] = is_on_the_cpu
) -> Callable[..., Any]:
    """Return a function that does what `graph` does. `backend` compiles each run of nodes that need not be eager."""
    if any(_TRANSFORMS.search(str(node.target)) for node in _all_nodes(graph) if node.op == "call_function"):
        return run_eagerly(graph)
    whole = _Whole(graph, functools.partial(_compile_or_leave, backend))

    def stays_eager(node: Node) -> bool:
        return is_eager(node) or _touches_what_changes(node)

    piece: list[Node] = []
    for node in graph.graph.nodes:
        if node.op in ("placeholder", "get_attr"):
            whole.add(node)
        elif node.op != "output" and _fits_in_a_piece(node, graph, stays_eager, has_begun=bool(piece)):
            piece.append(node)
        else:
            if not _is_apart(node, piece):
                whole.add_piece(piece)
                piece = []
            whole.add(node)
    return whole.function()


def _compile_or_leave(backend: Callable[..., Any], piece: Graph, inputs: object) -> object:
    """Return the compiled piece, or the piece itself if that fails.

    By now the work before it has run. So an error would make a program that falls back to eager do that work twice.
    """
    spare = Spare(piece)
    try:
        return backend(piece, inputs)
    except sys.modules["torch._dynamo.exc"].RestartAnalysis:
        raise
    except Exception as error:
        could_not("compile a piece of a graph", error)
        warn_once("torch.compile has failed on some work for the GPU, which runs uncompiled. The doctor may say why.")
        return run_eagerly(spare.for_eager())


def _touches_what_changes(node: Node) -> bool:
    """Return whether the graph changes one of the node's tensors in place.

    A piece cannot know that. It might save the tensor for its gradients, or return its input for `x + 0`.
    """
    tensors = (tensor for each in (node, *node.all_input_nodes) for tensor in _tensors_of(each))
    return any(not tensor.is_inference() and tensor._version for tensor in tensors)


def _fits_in_a_piece(node: Node, graph: Graph, is_eager: Callable[[Node], bool], *, has_begun: bool) -> bool:
    """Return whether the node is an ordinary operation on the GPU, or works out a size between two of those."""
    torch = sys.modules["torch"]
    if isinstance(node.target, torch._ops.HigherOrderOperator):  # dynamo has made it, and may not trace it again
        return False
    if any(isinstance(each.meta.get("example_value"), torch.SymFloat) for each in (node, *node.all_input_nodes)):
        return False  # a float that changes is the CPU's too. Inductor's `x ** s` would keep an earlier `s`.
    if not any(_tensors_of(each) for each in (node, *node.all_input_nodes)):  # or else it may change a mode
        return has_begun and isinstance(node.meta.get("example_value"), torch.SymInt)
    bodies = [operator.attrgetter(each.target)(graph) for each in node.all_input_nodes if each.op == "get_attr"]
    inner = [each for body in filter(_is_graph, bodies) for each in _all_nodes(body) if each.op.startswith("call")]
    return not is_eager(node) and not any(
        is_eager(each) or isinstance(each.target, torch._ops.HigherOrderOperator) for each in inner
    )


def _is_apart(node: Node, piece: list[Node]) -> bool:
    """Return whether the node uses only CPU memory and the piece only GPU memory, so that either may run first."""

    def is_all(nodes: list[Node], *, on_the_cpu: bool) -> bool:
        touched = (each for one in nodes for each in (one, *one.all_input_nodes))
        return all(tensor.is_cpu == on_the_cpu for each in touched for tensor in _tensors_of(each))

    is_pure_cpu = (
        bool(_tensors_of(node))
        and is_all([node], on_the_cpu=True)
        and not any(each.op == "get_attr" for each in node.all_input_nodes)
    )
    return is_pure_cpu and set(piece).isdisjoint(node.all_input_nodes) and is_all(piece, on_the_cpu=False)


class _Whole:
    """The graph that is being put together: the eager nodes, and a call of each piece."""

    def __init__(self, source: Graph, backend: Callable[..., Any]) -> None:
        self._fx, self._source, self._backend = sys.modules["torch"].fx, source, backend
        self._nodes = self._fx.Graph()
        self._copies: dict[Node, Node] = {}

    def add(self, node: Node) -> None:
        self._copies[node] = self._nodes.node_copy(node, self._copies.__getitem__)

    def add_piece(self, nodes: list[Node]) -> None:
        if not nodes:
            return
        inside = set(nodes)
        inputs = list(dict.fromkeys(each for node in nodes for each in node.all_input_nodes if each not in inside))
        outputs = [node for node in nodes if not inside.issuperset(node.users)]
        name = f"piece_from_{nodes[0].name}"
        setattr(self._source, name, self._compiled(inputs, nodes, outputs))
        piece = self._nodes.create_node("get_attr", name)
        results = self._nodes.call_method("__call__", (piece, *map(self._copies.get, inputs)))
        for index, node in enumerate(outputs):
            self._copies[node] = self._nodes.call_function(operator.getitem, (results, index))

    def function(self) -> Callable[..., Any]:
        return run_eagerly(self._fx.GraphModule(self._source, self._nodes))

    def _compiled(self, inputs: list[Node], nodes: list[Node], outputs: list[Node]) -> object:
        torch, piece = sys.modules["torch"], self._fx.Graph()
        copies = {node: piece.placeholder(node.name) for node in inputs}
        for node in nodes:
            copies[node] = piece.node_copy(node, copies.__getitem__)
        piece.output(tuple(map(copies.get, outputs)))
        sizes = (size for node in inputs for tensor in _tensors_of(node) for size in tensor.shape)
        is_dynamic = any(isinstance(size, torch.SymInt) for size in sizes)

        @functools.cache  # at the first call, since dynamo skips any code that is generated while it compiles
        def compiled() -> Any:
            module = self._fx.GraphModule(self._source, piece)
            return torch.compile(module, backend=self._backend, dynamic=is_dynamic or None)

        return lambda *arguments: compiled()(*arguments)


def _is_graph(value: object) -> bool:
    return isinstance(value, sys.modules["torch"].fx.GraphModule)


def _all_nodes(graph: Graph) -> Iterator[Node]:
    return (node for part in filter(_is_graph, graph.modules()) for node in part.graph.nodes)


def _tensors_of(node: Node) -> list[Any]:
    torch = sys.modules["torch"]
    values = torch.utils._pytree.tree_leaves(node.meta.get("example_value"))
    return [value for value in values if isinstance(value, torch.Tensor)]
