"""Seeded random programs, each compared with eager torch: its values, gradients, inputs and next random number.

    random_programs.py FIRST_SEED COUNT

With a GPU they mix its work with the CPU's, and go through `torch.compile` as it is. Without one, all is on the CPU, so
the cuts are forced at seeded places, and `aot_eager` compiles the pieces. The last line printed counts the outcomes.
"""

import json
import random
import re
import sys
from collections import Counter

import triton_winfix  # noqa: F401

# isort: split
import torch
import torch._inductor.config
from torch._dynamo.backends.debugging import aot_eager
from torch._dynamo.utils import counters
from torch.utils.checkpoint import checkpoint  # noqa: F401

from triton_winfix.patches.inductor import cutting

GPU = "cuda" if torch.cuda.is_available() else "cpu"
# Each line sets `new` or changes something. `a` and `b` are earlier values on the GPU, and `c` is one on the CPU.
LINES = (
    "new = ({a} * {b}).tanh() + {a}",
    "new = {a}.softmax(-1) * {a}.shape[0]",
    "new = {a} @ {b}.T @ {a} / 16",
    "new = {a} * ({c}.cos() + 1).to(GPU)",
    "new = {a} * {c}.mean().exp()",
    "new = {a} * step.sin()",
    "new = {a} * scale + {b}.abs().add(1) ** scale",
    "cpu = {a}.sin().cpu() + {c}",
    "cpu = ({c} * torch.arange({c}.shape[0])[:, None]).sin()",
    "cpu = torch.cat([{c}[1:], {c}[:1]])",
    "new = {a}[None].squeeze(0)",
    "new = {a}.T.contiguous().T",
    "new = torch.cat({a}.chunk(2, 1)[::-1], 1)",
    "new = {a} + torch.randn_like({b})",
    "cpu = {c} + torch.rand_like({c})",
    "new = torch.nn.functional.dropout({a}, 0.3)",
    "new = checkpoint(lambda x: torch.nn.functional.dropout(x * {b}), {a}, use_reentrant=False)",
    "cpu = checkpoint(lambda x: torch.nn.functional.dropout(x.sin()), {c}, use_reentrant=False)",
    "new = checkpoint(lambda x, y: x.cos() * y.exp().to(GPU), {a}, {c}.tanh(), use_reentrant=False)",
    "new = Doubled.apply({a})",
    "new = {a} + 1; part = new[1:]; cpu = {c} + 1; part.mul_(2)",
    "new = {a} * 2; new[0] = {c}[0].to(GPU); new[1:] += 1",
    "new = torch.zeros_like({a}) + {a}; new += {c}.cos().to(GPU)",
    "cpu = {c} + 1; cpu[1:] = cpu[:-1].clone()",
    "new = {a} + state.clone(); state.mul_(0.5).add_({b}.detach())",
    "new = {a} * row.clone(); row.add_(0.25); cpu = {c} + 1; new = new + state.clone()",
    "new = {a} * count.clone(); count.add_(1)",
    "before.copy_(now); now.copy_({c}.detach()); cpu = before + 1",
    "with torch.no_grad(): new = {a}.sin() + {c}.cos().to(GPU)",
    "with torch.autocast(GPU, torch.bfloat16): new = {a} + ({a} @ {b}.T * 0 + {c}[:, :1].to(GPU)).element_size()",
)


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return x * 2

    @staticmethod
    def backward(_, gradient):
        return gradient * 3  # not the true one, so that it shows whether this has run


def program_of(chance):
    lines, on_gpu, on_cpu, drawn = ["row = state[0]"], ["x"], ["y"], []
    for number in range(chance.randint(4, 12)):
        a, b = chance.choices(on_gpu, k=2)
        line = chance.choice(LINES).format(a=a, b=b, c=chance.choice(on_cpu))
        for name, values in (("new", on_gpu), ("cpu", on_cpu)):
            if f"{name} = " in line:
                values.append(f"{name}{number}")
                line = re.sub(rf"(?<!\.)\b{name}\b", values[-1], line)
                if re.search("rand|dropout", line):  # torch.compile itself skips a random draw that nothing uses
                    drawn.append(values[-1])
        lines.append(line)
    lines.append(f"return {', '.join(dict.fromkeys(on_gpu[-3:] + on_cpu[-2:] + drawn))}")
    return "def program(x, y, state, before, now, count, step, scale):\n    " + "\n    ".join(lines)


def observe(function, sizes, trains):
    """Return all that a caller could see of three calls."""
    torch.manual_seed(0)
    seen = []
    for size, scale in zip(sizes, (1.5, 0.5, 2.0), strict=True):
        x, y = (torch.randn(size, 4, device=device, requires_grad=trains) for device in (GPU, "cpu"))
        changed = torch.randn(size, 4, device=GPU), torch.randn(size, 4), torch.randn(size, 4), torch.tensor(2.0)
        results = function(x, y, *changed, torch.rand(()), scale)
        if losses := [each.sin().sum().cpu() for each in results if each.requires_grad]:
            sum(losses).backward()
        gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in (x, y)]
        modes = torch.tensor([torch.is_grad_enabled(), *(each.requires_grad for each in results)])
        seen += [*results, *changed, *gradients, modes, torch.rand(1), torch.rand(1, device=GPU)]
    return seen


def cutting_at_random(seed):
    def backend(graph, inputs):
        chance = random.Random(seed)
        return cutting.cut(
            cutting.Spare(graph).for_eager(), piece_compiler, is_eager=lambda node: chance.random() < 0.2
        )

    def piece_compiler(piece, inputs):
        outcomes["pieces"] += 1
        return aot_eager(piece, inputs)

    return backend


def outcome(seed):
    chance = random.Random(seed)
    text, names = program_of(chance), dict(globals())
    exec(text, names)
    sizes, trains = chance.choice([(3, 3, 3), (3, 5, 6)]), chance.random() < 0.7
    options = {"dynamic": chance.choice([None, True]), "fullgraph": chance.random() < 0.5}
    options |= {} if GPU == "cuda" else {"backend": cutting_at_random(seed)}
    torch._dynamo.reset()
    expected = observe(names["program"], sizes, trains)
    try:
        found = observe(torch.compile(names["program"], **options), sizes, trains)
        torch.testing.assert_close(found, expected, atol=2e-3, rtol=2e-3)
    except Exception as error:
        print(
            f"Seed {seed}, {sizes}, {trains}, {options}:\n{text}\n{type(error).__name__}: {str(error)[:600]}\n",
            flush=True,
        )
        return "wrong"
    return "right"


torch._inductor.config.fallback_random = True  # as for the pieces. A graph that stock compiles whole needs it too.
torch.autograd.set_multithreading_enabled(False)  # or two checkpoints would race for the CPU's generator, eagerly too
outcomes, (first, count) = Counter(), map(int, sys.argv[1:])
for seed in range(first, first + count):
    outcomes[outcome(seed)] += 1
print(json.dumps({**outcomes, "compiled": counters["inductor"]["fxgraph_cache_miss"]}))
