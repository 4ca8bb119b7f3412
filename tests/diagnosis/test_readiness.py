"""What ComfyUI's line says, on a fixture of a Windows machine."""

import sys
from pathlib import Path

import pytest

from lab import installs
from triton_winfix.diagnosis import readiness, tried

TORCH = {"torch": "2.8.0+cu128", "wants": "3.4.0"}


@pytest.mark.parametrize(
    ("machine", "ready", "problem"),
    [
        ({}, [], "Triton is not installed."),
        ({"triton": "3.4.0"}, ["Triton", "torch.compile"], ""),
        ({"triton": "3.2.0"}, ["Triton"], "torch 2.8.0+cu128 and Triton 3.2.0 do not pair"),
        ({"triton": "3.2.0", "gpu": 75}, ["Triton"], ""),
        ({"triton": "3.4.0", "sageattention": "1.0.6"}, ["Triton", "SageAttention", "torch.compile"], ""),
        ({"triton": "3.4.0", "sageattention": "2.2.0+cu128torch2.7.1"}, ["Triton", "torch.compile"], "for torch 2.7"),
        ({"triton": "3.4.0", "triton_xpu": "3.4.0"}, [], "over each other"),
    ],
)
def test_readiness_is_judged_by_the_installed_versions(environment, machine, ready, problem):
    environment.has(**TORCH, **machine)
    found = readiness.now()
    assert found.ready == ready
    assert [problem in each for each in found.problems] == [True] * bool(problem)


def test_what_setup_has_tried_counts_until_a_package_changes(environment):
    environment.has(**TORCH, triton="3.2.0")
    tried.write_note(tried.Readiness(["Triton"], ["A problem."]))
    assert readiness.now()[:2] == (["Triton"], ["A problem."])
    environment.has(sageattention="1.0.6")
    assert "do not pair" in readiness.now().problems[0]


@pytest.mark.parametrize("change", ["sageattention-2.1.1.dist-info", "triton-winfix.backup"])
def test_a_change_that_versions_cannot_judge_is_not_called_ready(environment, change):
    environment.has(**TORCH, triton="3.4.0")
    tried.write_note(tried.Readiness(["Triton"], []))
    installs.replace(environment.site / change / "METADATA", "Name: sageattention\nVersion: 2.1.1")
    assert "has changed" in readiness.now().problems[0]


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2}'])
def test_a_note_that_cannot_be_used_counts_for_nothing(environment, text):
    Path(tried.note_path()).write_text(text)
    assert tried.as_tried() is None


def test_a_dependency_that_a_snapshot_has_removed_is_named(environment, monkeypatch):
    environment.has(**TORCH, triton="3.4.0")
    monkeypatch.setitem(sys.modules, "wrapt", None)
    assert readiness.now().problems == ["It needs wrapt, which this Python no longer has."]
