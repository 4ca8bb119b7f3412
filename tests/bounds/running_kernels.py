"""Tests in which kernels really run: on a GPU, or in Triton's interpreter. `test_checker.py` starts them."""

import pickle
import threading
from pathlib import Path

import corpus
import pytest
import torch
import triton
import triton.language as tl
from corpus import far_kernel, rand, zeros
from triton.tools import ragged_tma

from triton_winfix import OutOfBoundsError, check_bounds


def fault_of(launch, *arguments):
    with pytest.raises(OutOfBoundsError) as caught, check_bounds():
        launch(*arguments)
    return caught.value


def bug(name):
    return fault_of(corpus.CASES[name][0], 1)


@pytest.mark.parametrize("keep_going", [False, True])
@pytest.mark.parametrize("name", corpus.CASES)
def test_a_correct_kernel_is_fully_checked_and_gives_the_same_result(name, keep_going):
    launch, _ = corpus.CASES[name]
    with check_bounds(keep_going) as report:
        checked = launch(0)
    assert report.checked > 0
    assert report.unchecked == []
    assert report.faults == []
    assert torch.equal(checked, launch(0))


@pytest.mark.parametrize("name", corpus.CASES)
def test_a_faulty_kernel_is_caught_at_the_marked_line(name):
    launch, kernel = corpus.CASES[name]
    fault = bug(name)
    assert fault.line == corpus.marked_line(kernel)
    assert fault.int32_wrapped == (name == "int32_overflow")
    with check_bounds(keep_going=True) as report:
        launch(1)
    assert fault.line in [each.line for each in report.faults]


def test_a_faults_message_names_the_kernel_the_line_and_the_argument():
    fault = pickle.loads(pickle.dumps(fault_of(far_kernel[(1,)], zeros(10), 1)))
    assert fault.kernel == "far_kernel"
    assert fault.access == "store"
    assert fault.argument == "out"
    assert fault.masked is False
    assert fault.shape == (10,)
    assert fault.strides == (1,)
    assert fault.dtype == "torch.float32"
    assert fault.offset == 10
    assert fault.valid_range == range(10)
    assert all(text in str(fault) for text in ("tl.store(out + step", "has no mask", "corpus.py"))
    assert ".to(tl.int64)" in str(bug("int32_overflow"))
    assert bug("nested").argument == "y"
    assert bug("gather").offset == -1
    assert bug("add").program_id == (3, 0, 0)
    assert bug("aliased_views").valid_range == range(-10, 1000)
    for name in ("descriptor_made_in_the_kernel", "descriptor_as_an_argument"):
        assert bug(name).access == "descriptor"
        assert bug(name).offset == 21 * 32 - 1


@pytest.mark.parametrize("step", [1, 2**30])
def test_by_default_the_whole_access_is_left_out(step):
    small, neighbour = zeros(10), zeros(512)
    assert fault_of(far_kernel[(1,)], small, step).offset == max(step, 10)
    assert not small.any()
    assert not neighbour.any()


@triton.jit
def fetch(x, i):
    return tl.load(
        x + i,
    )


@triton.jit
def sloppy(x, y, out, N: tl.constexpr):
    i = tl.arange(0, 16)
    total = fetch(x, i) + tl.load(y + i, mask=i < 14, other=5.0)
    tl.store(out + i, total, mask=i < N)


def launch_sloppy(length=16):
    sloppy[(3,)](zeros(10) + 1, zeros(12) + 2, out := zeros(length), 16)
    return out.tolist()


def test_keep_going_leaves_out_only_the_bad_lanes():
    with check_bounds(keep_going=True):
        assert launch_sloppy(15) == [1 + 2] * 10 + [0 + 2] * 2 + [0 + 5] * 3
        assert corpus.CASES["descriptor_as_an_argument"][0](1).equal(corpus.CASES["descriptor_as_an_argument"][0](0))


def test_each_faulty_line_is_reported_once_with_writes_first(caplog):
    with check_bounds(keep_going=True) as report:
        launch_sloppy()
        launch_sloppy(15)
    found = [(each.access, each.argument, each.offset, each.count) for each in report.faults]
    assert found == [("store", "out", 15, 3), ("load", "x", 10, 6), ("load", "y", 12, 6)]
    assert caplog.messages == [f"triton_winfix: {report}"]
    assert all(text in str(report) for text in ("went wrong 6 times", "may follow from it", "Faulty lines: 3."))


def test_a_fault_has_the_whole_statement_and_the_calls_that_lead_to_it():
    fault = fault_of(launch_sloppy)
    assert fault.source == "return tl.load(\n    x + i,\n)"
    assert [(Path(file).name, function) for file, _, function in fault.stack] == [
        ("running_kernels.py", name) for name in ("launch_sloppy", "sloppy", "fetch")
    ]
    assert all(text in str(fault) for text in ("sloppy[(3,)](zeros(10)", "total = fetch(x, i)", "x + i,"))


@pytest.mark.parametrize("pattern", ["sloppy", ["other", "slo*"], "*/bounds/running_*.py", Path(__file__)])
def test_an_ignored_kernel_is_counted_and_its_bad_lanes_are_left_out(pattern):
    with pytest.raises(OutOfBoundsError, match="far_kernel"), check_bounds(ignore=pattern) as report:
        assert launch_sloppy()[9:13] == [3, 2, 2, 5]
        far_kernel[(1,)](zeros(10), 1)
    assert report.ignored == 6
    assert len(report.faults) == 1
    assert "Lines that you ignore went wrong 6 times." in str(report)


def test_the_innermost_scope_decides():
    with check_bounds() as outer:
        with check_bounds(keep_going=True) as inner:
            launch_sloppy()
        assert len(inner.faults) == len(outer.faults) == 2
    with check_bounds(keep_going=True):
        assert fault_of(launch_sloppy).argument == "x"


def test_another_thread_is_checked():
    with check_bounds(keep_going=True) as report:
        thread = threading.Thread(target=launch_sloppy)
        thread.start()
        thread.join()
    assert len(report.faults) == 2


@triton.jit
def count(total, log, trials, SIZE: tl.constexpr):
    tl.static_assert(SIZE != 1)
    tl.atomic_add(total, SIZE)
    tl.store(log + tl.atomic_add(trials, 1), SIZE)


def test_an_autotuner_runs_each_config_once_and_uses_the_first():
    def timer(*_, **__):
        pytest.fail("a candidate was timed")

    configs = [triton.Config({"SIZE": size}) for size in (2, 3, 4)]
    tuner = triton.autotune(configs, [], restore_value=["total"], do_bench=timer)(count)
    total, log, trials = (zeros(length, dtype=torch.int32) for length in (1, 8, 1))
    with check_bounds():
        tuner[(1,)](total, log, trials)
        tuner[(1,)](total, log, trials)
    assert total.item() == 4
    assert log.tolist()[:6] == [2, 3, 4, 2, 2, 0]
    assert tuner.cache == {}
    assert tuner.do_bench is timer


def test_the_default_timer_is_never_asked_for():
    tuner = triton.autotune([triton.Config({"SIZE": size}) for size in (2, 3)], [], reset_to_zero=["total"])(count)
    total, log, trials = (zeros(length, dtype=torch.int32) for length in (1, 8, 1))
    with check_bounds():
        tuner[(1,)](total, log, trials)
    assert total.item() == 2
    assert trials.item() == 3


@triton.jit
def idle(n):
    pass


@triton.jit
def follow(table, out):
    tl.store(out, tl.load(tl.load(table).to(out.dtype)))


def test_a_launch_that_touches_no_memory_counts_as_checked():
    with check_bounds() as report:
        idle[(1,)](3)
    assert report.checked == 1
    assert report.unchecked == []


def test_a_pointer_from_a_table_runs_unchecked():
    value, out = rand(1), zeros(1)
    with check_bounds() as report:
        follow[(1,)](torch.tensor([value.data_ptr()], device=corpus.DEVICE), out)
    assert torch.equal(value, out)
    assert report.checked == 0
    assert len(report.unchecked) == 1


@triton.jit
def stray(a, b, distance):
    tl.static_assert(a.dtype == b.dtype)
    tl.store(a + distance, 1.0)


def test_a_comparison_of_types_does_not_let_one_argument_reach_another():
    a, b = zeros(4), zeros(4)
    assert fault_of(stray[(1,)], a, b, (b.data_ptr() - a.data_ptr()) // 4).argument == "a"


def test_an_ignored_kernel_name_does_not_match_a_folder():
    with pytest.raises(OutOfBoundsError), check_bounds(ignore="bou*"):
        launch_sloppy()


@triton.jit
def unwind(source, out):
    tl.store(out + tl.arange(0, 8)[None, :], ragged_tma.load_ragged(source, 2, 1, [0, 0]))


def test_a_descriptor_whose_addresses_wrap_round_is_left_whole():
    rows, out = rand(16, 8), zeros(8)
    with check_bounds() as report:
        unwind[(1,)](ragged_tma.create_ragged_descriptor(rows, [1, 8]), out)
    assert torch.equal(out, rows[2])
    assert report.checked == 0
    assert "wrap round" in report.unchecked[0]
