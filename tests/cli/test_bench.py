import json

import pytest


@pytest.mark.slow
def test_without_a_gpu_it_compiles_and_says_what_it_left_out(machine):
    document = json.loads(machine.command("bench", "--json", "--rounds", "1").ok().stdout)
    assert document["schema"] == 1
    assert document["gpu"] is None
    assert document["errors"] == {}
    for name in ("import", "cold", "warm"):
        row = document["seconds"][name]
        assert row["ratio"] == row["patched"]["median"] / row["stock"]["median"]
    assert document["seconds"]["steady"]["ratio"] is None
    assert document["values_right"] == {"stock": None, "patched": None}
    assert len(document["not_measured"]) == 2
    assert not machine.cache.exists()
    assert machine.litter() == []


@pytest.mark.windows
@pytest.mark.slow
@pytest.mark.parametrize("stack", ["torch-oldest", "torch-newest"])  # these have numpy
def test_with_numpy_the_values_are_checked_in_the_interpreter(machine, stack):
    text = machine.use(stack).command("bench", "--rounds", "1").ok().stdout
    assert "With triton_winfix: the result equals x + y in Triton's interpreter." in text
    assert "compile, warm cache" in text


@pytest.mark.parametrize("arguments", [["bench", "--rounds", "0"], ["nonsense"]])
def test_misuse_is_status_2(machine, arguments):
    assert machine.command(*arguments).code == 2
