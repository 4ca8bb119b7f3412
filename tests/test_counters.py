import json

import pytest

from triton_winfix import counters


def test_no_count_is_lost_among_processes(machine):
    body = "from triton_winfix import counters\nfor _ in range(20): counters.add(repairs=1)"
    for process in [machine.start(body, prelude="") for _ in range(3)]:
        machine.finish(process).ok()
    assert machine.counts() == {"repairs": 60}


@pytest.mark.parametrize(
    "content", [b"", b"\0" * 99, b"[]", b'{"version": 1, "counts": {"repairs": "x"}}', b"[" * 9999]
)
def test_a_damaged_file_starts_again(private_folder, content):
    counters.add(repairs=5)
    (private_folder / "counters.json").write_bytes(content)
    counters.add(repairs=1)
    assert counters.totals() == {"repairs": 1}


def test_a_later_releases_file_is_left_alone(private_folder):
    counters.add(repairs=1)
    later = json.dumps({"version": 2, "other": []})
    (private_folder / "counters.json").write_text(later)
    counters.add(repairs=1)
    assert (private_folder / "counters.json").read_text() == later


def test_a_count_that_cannot_be_kept_is_no_error(private_folder):
    private_folder.parent.write_text("a file in the folder's place")
    counters.add(repairs=1)
    assert counters.totals() == {}
