"""The short form of benchmarks/stress.py."""

from lab.stress import stress


def test_patched_processes_beside_a_stock_one_an_antivirus_prune_and_kills(machine):
    totals, left = stress(machine, "1110", operations=60, kills=2)
    assert totals["1"] == {"operations": 720, "torn": 0, "failed": 0, "errors": set()}
    assert totals["0"]["operations"] == 240
    assert left == []
