"""Tests of what is compiled and what reaches the driver, which runs nothing. `test_checker.py` starts them."""

import runpy
import struct

import pytest
import rig
import torch
import triton
import triton.language as tl

from triton_winfix import check_bounds
from triton_winfix.bounds import autotuning, checked_kernels, inductor

rig.use_stand_in()


@pytest.fixture
def builds(monkeypatch):
    loaded, load = [], checked_kernels._load
    monkeypatch.setattr(checked_kernels, "_load", lambda *each: loaded.append(load(*each)) or loaded[-1])
    return loaded


def fully_checked(launch, *arguments, **options):
    with check_bounds() as report:
        launch(*arguments, **options)
    assert report.checked == 1
    assert report.unchecked == []


def put(out, n):
    tl.store(out, n)


def test_a_subclass_and_a_wrapper_each_see_a_launch_once():
    class Doubling(triton.JITFunction):
        def run(self, out, n, **options):
            return super().run(out, n * 2, **options)

    kernel, calls = Doubling(put), []
    with check_bounds():
        kernel.run = lambda *values, run=kernel.run, **options: calls.append(1) or run(*values, **options)
        kernel[(1,)](torch.zeros(1), 3)
    assert rig.last_launch()[1][1] == struct.pack("<i", 6)
    assert calls == [1]


def test_an_autotuners_launches_are_compiled_ahead_but_not_for_a_warm_up(monkeypatch):
    ahead = []
    monkeypatch.setattr(autotuning.parallel_compile, "run", lambda doing, compiles: ahead.extend(compiles))
    monkeypatch.setattr(autotuning.layout, "is_safe_on_threads", lambda: True)
    kernel = triton.heuristics({"BLOCK_SIZE": lambda values: 64 * values["num_warps"]})(rig.add)
    tuner = triton.autotune([triton.Config({}, num_warps=count) for count in (1, 2)], [])(kernel)
    warmed = triton.autotune([triton.Config({"BLOCK_SIZE": size}) for size in (64, 128)], [])(rig.add)
    x = torch.zeros(100)
    with check_bounds():
        warmed.warmup(x, x, x, 100, grid=(1,))
        assert ahead == []
        tuner[(1,)](x, x, x, 100)
        binaries = [compile_one()[1] for compile_one in ahead]
    assert [binary.metadata.num_warps for binary in binaries] == [1, 2]
    assert all("checked_build" in vars(binary) for binary in binaries)  # the very ones that were launched


@pytest.mark.parametrize(("declared", "value", "code"), [("i64", 70000, "q"), ("i64", 1, "q"), ("i32", 7, "i")])
def test_a_kernel_of_inductors_keeps_its_declared_types(declared, value, code):
    class Tuner:
        fn, launchers, configs, inductor_meta = triton.jit(put), [], [triton.Config({})], {}
        triton_meta = {"signature": {"out": "*fp32", "n": declared}}

        def _interpret_args_grid(self, values, config):
            return values, (1, 1, 1)

    fully_checked(inductor.as_jit_launch(Tuner(), (torch.zeros(1), value), {}))
    assert rig.last_launch()[1][1] == struct.pack(f"<{code}", value)
    assert inductor.as_jit_launch(Tuner(), (torch.zeros(1), value), {"benchmark_run": True}) is None


def test_a_kept_build_is_not_used_once_its_lines_have_moved(tmp_path, builds):
    for gap in (0, 2):
        decorator = "@triton.jit(" + "\n" * gap + ")"
        text = f"import triton, triton.language as tl\n{decorator}\ndef fill(out):\n    tl.store(out, 1)\n"
        (tmp_path / "kernel.py").write_text(text)
        fully_checked(runpy.run_path(str(tmp_path / "kernel.py"))["fill"][(1,)], torch.zeros(1))
    assert [build.sites[0].place.line for build in builds] == [4, 6]


@triton.jit
def compare(a, b):
    tl.static_assert(a.dtype == b.dtype and a.dtype == tl.pointer_type(tl.float32))
    tl.store(a, tl.load(b))


@triton.jit
def chain(a, b, c, n):
    pending, read = a, c
    for turn in range(n):
        tl.atomic_add(read, 1)
        read = tl.where(turn > 0, pending, read)
        pending = b


def test_pointers_share_their_storages_only_where_they_meet(builds):
    x = torch.zeros(1)
    fully_checked(compare[(1,)], x, x)
    fully_checked(chain[(1,)], x, x, x, 5)
    assert [site.slots for site in builds[0].sites] == [(1,), (0,)]
    assert builds[1].sites[-1].slots == (0, 1, 2)


@triton.jit
def product(a, b, out, depth, SPECIALISED: tl.constexpr):
    side, inner = tl.arange(0, 128), tl.arange(0, 64)
    total = tl.zeros((128, 128), tl.float32)
    for start in tl.range(0, depth, 64, warp_specialize=SPECIALISED):
        left = tl.load(a + side[:, None] * depth + start + inner[None, :])
        total = tl.dot(left, tl.load(b + (start + inner[:, None]) * 128 + side[None, :]), total)
    tl.store(out + side[:, None] * 128 + side[None, :], total)


@pytest.mark.parametrize(("gpu", "specialised", "clusters"), [(90, False, 2), (100, True, 1)])
def test_clusters_and_specialised_warps_are_checked(monkeypatch, gpu, specialised, clusters):
    monkeypatch.setenv("RIG_GPU", str(gpu))
    x = torch.zeros(128 * 256, dtype=torch.half)
    fully_checked(triton.jit(product.fn)[(1,)], x, x, x, 256, specialised, num_ctas=clusters)
