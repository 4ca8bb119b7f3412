"""Programs with work on the CPU. Each one named on the command line is compiled, and compared with eager torch.

With a GPU, they also have work there. The last line printed is each outcome, and inductor's misses of its cache.
"""

import contextlib
import json
import sys

import triton_winfix  # noqa: F401

# isort: split
import torch
from torch import nn
from torch._dynamo.utils import counters
from torch.utils.checkpoint import checkpoint

GPU = "cuda" if torch.cuda.is_available() else "cpu"
SIGMAS = torch.linspace(3, 1, 5)  # inductor hands such a table to a kernel, which cannot read it


def scaled(x, step):
    """As a sampler does it: with a number and a table that lie on the CPU."""
    table = (torch.arange(x.shape[1]) * step).cos() * torch.tensor([2.0])
    return (x @ x.T @ x * table.to(x.device) + step.exp()).tanh()


def results(function, sizes=(8,), **options):
    """Return what the function gives compiled and eager. CUDA graphs record only at the second call."""
    inputs = [(torch.randn(size, 16, device=GPU) / 4, torch.tensor(0.1 * size + n)) for size in sizes for n in range(3)]
    return [[side(*each).clone() for each in inputs] for side in (torch.compile(function, **options), function)]


def gradients(model, x):
    def step(forward):
        model.zero_grad()
        forward(x).sum().backward()
        return [parameter.grad.clone() for parameter in model.parameters()]

    return step(torch.compile(model, fullgraph=True, options={"force_shape_pad": True})), step(model)


class OffLoaded(nn.Module):
    """Its first layers stay on the CPU."""

    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Conv2d(4, 4, 1))
        self.last = nn.Linear(6, 2, device=GPU)

    def forward(self, x):
        return self.last(self.first(x).to(GPU)).sigmoid()


class Checkpointed(nn.Sequential):
    def forward(self, x):
        return checkpoint(self[0], x, use_reentrant=False).exp()


def guards_in_cxx():
    settings = {"enable_cpp_symbolic_shape_guards": True}
    with torch._dynamo.config.patch({name: True for name in settings if hasattr(torch._dynamo.config, name)}):
        return results(lambda x, step: x[2:] + step if x.shape[0] % 2 else x, sizes=(9, 11, 12), dynamic=True)


def a_constant_is_not_shared():
    def function():
        return torch.tensor([1.0, 2.0]), torch.ones(2).exp()

    compiled = torch.compile(function)
    compiled()[0].zero_()
    return compiled(), function()


def shifts_in_place():
    def shift(x):
        x[1:] = x[:-1].clone()
        return x + 1

    return [side(torch.arange(8.0)) for side in (torch.compile(shift), shift)]


def dropout_under_a_checkpoint():
    x = torch.ones(1000, requires_grad=True)
    y = torch.compile(lambda x: checkpoint(nn.functional.dropout, x, use_reentrant=False))(x)
    y.sum().backward()
    return x.grad, y


def noise():
    def draw(side):
        torch.manual_seed(1)
        return side(torch.ones(4))

    def noisy(x):
        return (torch.randn_like(x) + 1).to(GPU) * torch.rand(4, device=GPU)

    return draw(torch.compile(noisy)), draw(noisy)


def with_suppressed_errors():
    with torch._dynamo.config.patch(suppress_errors=True):
        return noise()


def powers():
    def power(x, exponent):
        return x * exponent, (x**exponent).to(GPU) + exponent

    return [
        [side(torch.full((1,), 2.0), each) for each in (1.5, 2.0, 3.0, 4.0)] for side in (torch.compile(power), power)
    ]


def an_operator_that_mutates():
    @torch.library.custom_op("winfix::bump", mutates_args=["x"])
    def bump(x: torch.Tensor) -> None:
        x.add_(1)

    def function(x):
        bump(doubled := x * 2)
        return doubled.to(GPU).sin()

    return [side(torch.ones(4)) for side in (torch.compile(function), function)]


def one_hot():
    def function(labels):
        return nn.functional.one_hot(labels, 5).to(GPU) * 2

    return [side(torch.arange(4)) for side in (torch.compile(function), function)]


def an_accumulator():
    def function(x, step):
        total = torch.zeros_like(x) + x
        total += torch.cosh(x.cpu() * step).to(GPU)
        return total, x

    return [side(torch.ones(4, device=GPU), torch.tensor(2.0)) for side in (torch.compile(function), function)]


def a_retained_graph():
    def twice(side):
        weights = [torch.ones(4, 4, requires_grad=True) for _ in range(3)]
        result = side(*weights).sum()
        result.backward(retain_graph=True)
        result.backward()
        return weights[0].grad

    return twice(torch.compile(lambda a, b, c: a @ b @ c)), twice(lambda a, b, c: a @ b @ c)


def a_mode():
    class Doubling(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            return result * 2 if function is torch.sin else result

    def function(x):
        return torch.sin(torch.sin(x).to(GPU)) + 1

    with Doubling():
        return [side(torch.ones(4)) for side in (torch.compile(function), function)]


def an_error_under_no_grad():
    def function(x, index):
        with torch.no_grad():
            return x.sin()[index].cos()

    with contextlib.suppress(IndexError):
        torch.compile(function)(torch.ones(4), torch.tensor([9]))
    return torch.is_grad_enabled(), True


def a_checkpoint_of_a_module_with_buffers():
    return gradients(nn.Sequential(nn.Linear(2, 2), Checkpointed(nn.BatchNorm1d(2))), torch.randn(3, 2))


def a_piece_that_fails():
    """The count is changed before the piece is compiled, so an error there must not reach the program."""

    def function(x, count):
        count.add_(1)
        return (x * count.to(GPU)).sin()

    def fail(graph):
        if not any(getattr(node.meta.get("val"), "is_cpu", False) and node.meta["val"].dim() for node in graph.nodes):
            raise RuntimeError("no kernel compiles")

    compiled = torch.compile(function, options={"post_grad_custom_post_pass": fail})
    return [side(torch.ones(4, device=GPU), torch.ones(4)) for side in (compiled, function)]


PROGRAMS = {
    "fullgraph": lambda: results(scaled, fullgraph=True),
    "dynamic": lambda: results(scaled, sizes=(4, 12), dynamic=True),
    "guards_in_cxx": guards_in_cxx,
    "max-autotune": lambda: results(scaled, mode="max-autotune"),
    "reduce-overhead": lambda: results(scaled, mode="reduce-overhead"),
    "training": lambda: gradients(OffLoaded(), torch.randn(2, 3, 8, 8)),
    "only_the_backward_pass": lambda: gradients(nn.Linear(4, 4), torch.randn(3, 4)),
    "a_constant_is_not_shared": a_constant_is_not_shared,
    "a_schedule": lambda: results(lambda x, _: x / (SIGMAS[1] ** 2 + 1) ** 0.5),
    "shifts_in_place": shifts_in_place,
    "dropout_under_a_checkpoint": dropout_under_a_checkpoint,
    "noise": noise,
    "powers": powers,
    "an_operator_that_mutates": an_operator_that_mutates,
    "one_hot": one_hot,
    "an_accumulator": an_accumulator,
    "a_retained_graph": a_retained_graph,
    "a_mode": a_mode,
    "an_error_under_no_grad": an_error_under_no_grad,
    "a_checkpoint_of_a_module_with_buffers": a_checkpoint_of_a_module_with_buffers,
    "a_piece_that_fails": a_piece_that_fails,
    "with_suppressed_errors": with_suppressed_errors,
    "needs_no_cxx": lambda: results(lambda x, _: x @ x.T),
    "setting_is_false": lambda: results(scaled, options={"disable_cpp_codegen": False}),
    "cpp_wrapper": lambda: results(scaled, options={"cpp_wrapper": True}),
}


def outcome(name):
    torch._dynamo.reset()
    torch.manual_seed(0)
    try:
        torch.testing.assert_close(*PROGRAMS[name](), atol=2e-3, rtol=2e-3)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "right"


outcomes = {name: outcome(name) for name in sys.argv[1:]}
print(json.dumps([outcomes, counters["inductor"]["fxgraph_cache_miss"]]))
