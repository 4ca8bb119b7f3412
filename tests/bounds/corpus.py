"""Correct kernels, each with a faulty version. The line where that must be caught is marked with `# caught`."""

import inspect

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

CASES = {}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def case(kernel):
    """Registers a function that launches `kernel` with BUG on or off, and returns its output."""
    return lambda launch: CASES.setdefault(launch.__name__, (launch, kernel))


def rand(*shape, dtype=torch.float32):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(0)).to(DEVICE, dtype)


def zeros(*shape, dtype=torch.float32):
    return torch.zeros(*shape, device=DEVICE, dtype=dtype)


@triton.jit
def add_kernel(x, y, out, n, BUG: tl.constexpr, BLOCK: tl.constexpr = 256):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n)
    tl.store(out + i, value, mask=None if BUG else i < n)  # caught


@case(add_kernel)
def add(bug):
    add_kernel[(4,)](rand(1000), rand(1000), out := zeros(1000), 1000, bug)
    return out


@case(add_kernel)
def aliased_views(bug):
    base = rand(1010)
    add_kernel[(4,)](base[10:], base[10:], base[10:], 1000, bug)
    return base


@case(add_kernel)
def clustered(bug):
    has_clusters = DEVICE == "cpu" or torch.cuda.get_device_capability() >= (9, 0)
    add_kernel[(4,)](rand(1000), rand(1000), out := zeros(1000), 1000, bug, num_ctas=2 if has_clusters else 1)
    return out


@case(add_kernel)
def empty(bug):
    add_kernel[(1,)](zeros(0), zeros(8)[:0], out := zeros(0), 0, bug)
    return out


@case(add_kernel)
def autotuned(bug):
    configs = [triton.Config({"BLOCK": 128}), triton.Config({"BLOCK": 256})]
    tuned = triton.autotune(configs, [], do_bench=lambda call, **_: (call(), [1.0] * 3)[1])
    tuned(add_kernel)[lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)](
        rand(1000), rand(1000), out := zeros(1000), 1000, bug
    )
    return out


@triton.jit
def softmax_kernel(x, out, stride, n, BUG: tl.constexpr, BLOCK: tl.constexpr):
    row, i = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    value = tl.load(x + row * stride + i, mask=i < n + BUG, other=-float("inf"))  # caught
    value = tl.exp(value - tl.max(value, 0))
    tl.store(out + row * n + i, value / tl.sum(value, 0), mask=i < n)


@case(softmax_kernel)
def softmax(bug):
    softmax_kernel[(4,)](rand(4, 100), out := zeros(4, 100), 100, 100, bug, 128)
    return out


@case(softmax_kernel)
def broadcast(bug):
    softmax_kernel[(4,)](rand(100).expand(4, 100), out := zeros(4, 100), 0, 100, bug, 128)
    return out


@triton.jit
def layer_norm_kernel(x, weight, out, n, BUG: tl.constexpr, BLOCK: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, BLOCK)
    value = tl.load(x + row * n + i, mask=i < n, other=0.0)
    value = tl.where(i < n, value - tl.sum(value, 0) / n, 0.0)
    scale = tl.load(weight + row * n * BUG + i, mask=i < n)  # caught
    tl.store(out + row * n + i, value * scale / tl.sqrt(tl.sum(value * value, 0) / n + 1e-5), mask=i < n)


@case(layer_norm_kernel)
def layer_norm(bug):
    layer_norm_kernel[(3,)](rand(3, 100), rand(100), out := zeros(3, 100), 100, bug, 128)
    return out


@triton.jit
def matmul_kernel(a, b, c, m, n, k, BUG: tl.constexpr, BLOCK: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    depth = tl.arange(0, DEPTH)
    a += rows * k + depth[None, :]
    b += depth[:, None] * n + columns
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for _ in range(0, k, DEPTH):
        right = tl.load(b, mask=columns < n, other=0.0)  # caught
        total = tl.dot(tl.load(a, mask=rows < m, other=0.0), right, total)
        a += DEPTH
        b += DEPTH * (n + BUG)
    tl.store(c + rows * n + columns, total, mask=(rows < m) & (columns < n))


@case(matmul_kernel)
def matmul(bug):
    a, b = rand(40, 64, dtype=torch.float16), rand(64, 48, dtype=torch.float16)
    matmul_kernel[(2, 2)](a, b, out := zeros(40, 48), 40, 48, 64, bug, 32, 32)
    return out


@triton.jit
def attention_kernel(q, k, v, out, n, BUG: tl.constexpr, BLOCK: tl.constexpr, HEAD: tl.constexpr):
    rows, head = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, HEAD)
    query = tl.load(q + rows[:, None] * HEAD + head[None, :])
    top, weight = tl.full((BLOCK,), -1e9, tl.float32), tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, HEAD), tl.float32)
    for start in range(0, n + BUG, BLOCK):
        keys = start + tl.arange(0, BLOCK)
        scores = tl.dot(query, tl.load(k + keys[None, :] * HEAD + head[:, None]))  # caught
        new_top = tl.maximum(top, tl.max(scores, 1))
        odds, fade = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        values = tl.load(v + keys[:, None] * HEAD + head[None, :])
        total = total * fade[:, None] + tl.dot(odds.to(tl.float16), values)
        top, weight = new_top, weight * fade + tl.sum(odds, 1)
    tl.store(out + rows[:, None] * HEAD + head[None, :], total / weight[:, None])


@case(attention_kernel)
def attention(bug):
    q, k, v = (rand(64, 32, dtype=torch.float16) for _ in range(3))
    attention_kernel[(2,)](q, k, v, out := zeros(64, 32), 64, bug, 32, 32)
    return out


@triton.jit
def gather_kernel(table, index, out, BUG: tl.constexpr):
    i = tl.arange(0, 16)
    tl.store(out + i, tl.load(table + tl.load(index + i) - BUG))  # caught


@case(gather_kernel)
def gather(bug):
    gather_kernel[(1,)](rand(16), torch.arange(16, device=DEVICE).flip(0), out := zeros(16), bug)
    return out


@triton.jit
def histogram_kernel(x, bins, BUG: tl.constexpr):
    tl.atomic_add(bins + tl.load(x + tl.arange(0, 32)) % (4 + BUG), 1)  # caught


@case(histogram_kernel)
def histogram(bug):
    histogram_kernel[(2,)](torch.arange(32, device=DEVICE), out := zeros(4, dtype=torch.int32), bug)
    return out


@triton.jit
def lock_kernel(locks, count, BUG: tl.constexpr):
    while tl.atomic_cas(locks + BUG, 0, 1) == 1:  # caught
        pass
    tl.atomic_add(count, 1)
    tl.atomic_xchg(locks + BUG, 0)


@case(lock_kernel)
def spin_lock(bug):
    lock_kernel[(4,)](zeros(1, dtype=torch.int32), out := zeros(1, dtype=torch.int32), bug)
    return out


@triton.jit
def branch_kernel(small, large, out, BUG: tl.constexpr):
    i = tl.arange(0, 16)
    if tl.program_id(0) == 0:  # noqa: SIM108
        source = small
    else:
        source = large + 16
    either = tl.where(i < 8, small + i, large + i)
    tl.store(out + tl.program_id(0) * 16 + i, tl.load(source + i + BUG) + tl.load(either))  # caught


@case(branch_kernel)
def chosen_in_a_branch(bug):
    branch_kernel[(2,)](rand(16), rand(32), out := zeros(32), bug)
    return out


@triton.jit
def rotate_kernel(a, b, c, steps, BUG: tl.constexpr):
    i = tl.arange(0, 16)
    for _ in range(steps):
        tl.store(b + i + BUG, tl.load(a + i) + 1)  # caught
        tl.debug_barrier()
        a, b, c = b, c, a


@case(rotate_kernel)
def swapped_in_a_loop(bug):
    rotate_kernel[(1,)](out := rand(16), zeros(16), zeros(16), 3, bug)
    return out


@triton.jit
def read(pointer, count: tl.constexpr):
    return tl.load(pointer + tl.arange(0, 16), mask=tl.arange(0, 16) < count, other=0.0)  # caught


@triton.jit
def nested_kernel(x, y, out, BUG: tl.constexpr):
    tl.store(out + tl.arange(0, 16), read(x, 8 + BUG) + read(y, 8 + BUG))


@case(read)
def nested(bug):
    nested_kernel[(1,)](rand(16), rand(8), out := zeros(16), bug)
    return out


@triton.jit
def neighbour_kernel(pair, out, BUG: tl.constexpr):
    i = tl.arange(0, 16)
    words = pair[0].to(tl.pointer_type(tl.int32))
    tl.store(out + i, (tl.load(words + i + BUG) != 0) & tl.load(pair[1] + i))  # caught


@case(neighbour_kernel)
def tuples_casts_and_booleans(bug):
    neighbour_kernel[(1,)]((rand(16), rand(16) > 0.5), out := zeros(16, dtype=torch.bool), bug)
    return out


@triton.jit
def join_kernel(x, y, out, BUG: tl.constexpr):
    i = tl.arange(0, 16)
    tl.store(out + tl.arange(0, 32), tl.reshape(tl.load(tl.join(x + i, y + i - BUG)), (32,)))  # caught


@case(join_kernel)
def joined_pointers(bug):
    join_kernel[(1,)](rand(16), rand(16) + 1, out := zeros(32), bug)
    return out


@triton.jit
def distance_kernel(x, y, out, BUG: tl.constexpr):
    i = tl.arange(0, 16)
    tl.store(out + i, tl.load(x + (y.to(tl.int64) - x.to(tl.int64)) // 4 + i + BUG))  # caught


@case(distance_kernel)
def one_pointer_reached_from_another(bug):
    distance_kernel[(1,)](rand(16), rand(16) + 1, out := zeros(16), bug)
    return out


@triton.jit
def wrap_kernel(x, out, stride, n, BUG: tl.constexpr):
    row = tl.program_id(0) if BUG else tl.program_id(0).to(tl.int64)
    tl.store(out + tl.program_id(0), tl.load(x + row * stride, mask=row * stride < n))  # caught


@case(wrap_kernel)
def int32_overflow(bug):
    x = torch.empty(2**31 + 8, dtype=torch.int8, device=DEVICE)
    x[:: 2**30] = 7
    wrap_kernel[(3,)](x, out := zeros(3, dtype=torch.int8), 2**30, x.numel(), bug)
    return out


@triton.jit
def tile(x, rows, columns):
    return tl.make_block_ptr(x, (rows, columns), (columns, 1), (0, 0), (16, 16), (1, 0))


@triton.jit
def column_sum_kernel(x, out, rows, BUG: tl.constexpr):
    source, total = tile(x, rows + BUG, 12), tl.zeros((16, 16), tl.float32)
    for _ in range(0, rows, 16):
        total += tl.load(source, boundary_check=(0, 1), padding_option="zero")  # caught
        source = tl.advance(source, (16, 0))
    tl.store(tile(out, 16, 12), total, boundary_check=(1,))


@case(column_sum_kernel)
def block_pointers(bug):
    column_sum_kernel[(1,)](rand(40, 12), out := zeros(16, 12), 40, bug)
    return out


@triton.jit
def describe_kernel(x, out, rows, BUG: tl.constexpr):
    source = tl.make_tensor_descriptor(x, [rows + BUG, 32], [32, 1], [16, 32])  # caught
    tl.make_tensor_descriptor(out, [16, 32], [32, 1], [16, 32]).store([0, 0], source.load([16, 0]))


@case(describe_kernel)
def descriptor_made_in_the_kernel(bug):
    triton.set_allocator(lambda size, *_: zeros(size, dtype=torch.int8))
    describe_kernel[(1,)](rand(20, 32), out := zeros(16, 32), 20, bug)
    return out


@triton.jit
def described_kernel(source, target):  # caught
    target.store([0, 0], source.load([16, 0]))


@case(described_kernel)
def descriptor_as_an_argument(bug):
    source = TensorDescriptor(rand(20, 32), [20 + bug, 32], [32, 1], [16, 32])
    described_kernel[(1,)](source, TensorDescriptor.from_tensor(out := zeros(16, 32), [16, 32]))
    return out


@triton.jit
def far_kernel(out, step):
    tl.store(out + step * tl.arange(0, 256).to(tl.int64), 1.0)


def marked_line(kernel):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(index for index, line in enumerate(lines) if "# caught" in line)
