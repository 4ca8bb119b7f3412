"""The three trials, and the lines in which the doctor ends."""

import os

import pytest

from lab import installs
from triton_winfix.cli import doctor
from triton_winfix.diagnosis.checks.pc import TRIALS, Outcome, Pc
from triton_winfix.diagnosis.checks.probing import Probe
from triton_winfix.diagnosis.finding import Finding, Fix
from triton_winfix.shell import command

PC = {"torch": "2.8.0+cu128", "wants": "3.4.0", "triton": "3.4.0", "gpu": 89, "sageattention": "1.0.6"}


def with_probe(name, **facts):
    known = Pc(runs_probes=True)
    known.probes[name] = Probe({"import": {"is_supported": True}, **facts})
    return known


@pytest.mark.parametrize(
    ("result", "outcome", "text"),
    [
        ({"right": True, "torch_ms": 2.6, "sage_ms": 4.1}, Outcome.PASSED, "not faster than torch's own"),
        ({"right": True, "torch_ms": 4.5, "sage_ms": 2.5}, Outcome.PASSED, "1.8 times as fast"),
        ({"right": False, "torch_ms": 4.5, "sage_ms": 2.5}, Outcome.FAILED, "differs from torch's"),
        (None, Outcome.IN_PART, "loads, but torch has no GPU"),
    ],
)
def test_fixture_sageattentions_result_in_words(pc, result, outcome, text):
    pc.has(**PC)
    examined = with_probe("sage", run=result)
    assert examined.outcome("SageAttention") is outcome
    assert text in examined.findings("proof.sageattention")[0].cause


def test_fixture_a_gpu_that_torch_does_not_find_is_a_failure(pc):
    pc.has(**PC)
    found = with_probe("torch", launch=None).problem("proof")
    assert found.status == "fail"
    assert found.cause.startswith("torch sees no GPU")
    assert "torch.cuda.init()" in found.commands[0]


def test_problems_come_last_and_then_the_one_next_step(capsys):
    doctor.show(
        [
            Finding("The cause.", how_to_fix=Fix("Fix it.", (command("fix"),)), status="fail", id="cause"),
            Finding(
                "SageAttention does not work. Details.",
                how_to_fix=Fix("Later."),
                status="fail",
                id="proof.sageattention",
            ),
            Finding("A warning.", how_to_fix=Fix("Optional."), status="warn", id="minor"),
            Finding("Triton works.", status="ok", id="proof"),
            Finding("Fine.", status="ok", id="fine"),
        ]
    )
    lines = capsys.readouterr().out.splitlines()
    assert [line[:6] for line in lines if line.startswith("[")] == ["[ OK ]", "[WARN]", "[FAIL]", "[FAIL]"]
    assert lines[-5:] == [
        "Triton works.",
        "SageAttention does not work.",
        "Next step: The cause. Fix it.",
        "Run:",
        "    fix",
    ]


@pytest.mark.windows
@pytest.mark.parametrize(("triton", "verdict"), [("3.8", "does not work."), ("3.3", "was tried in part.")])
@pytest.mark.slow(keep=0)
def test_without_a_gpu_the_real_torch_still_shows_a_triton_that_it_cannot_use(machine, embedded, triton, verdict):
    site = embedded("torch-2.7") / "Lib/site-packages"
    installs.add(site, triton, "triton-windows")
    installs.add(site, "parts", "sageattention")
    report = machine.command("doctor").stdout
    assert "\nSageAttention was tried in part. Version 1.0.6 loads" in report
    assert f"\ntorch.compile {verdict}" in report


@pytest.mark.gpu
def test_the_trials_pass_on_a_gpu():
    """These tests need SageAttention."""
    assert set(map(Pc(runs_probes=True).outcome, TRIALS)) == {Outcome.PASSED}


WRONG_KERNELS = {
    "Triton": "from triton_winfix.bench import masked_add\nmasked_add.add.run = lambda *_, **__: None",
    "SageAttention": "import sageattention as s\nright = s.sageattn\ns.sageattn = lambda *qkv: right(*qkv) * 1.2",
    "torch.compile": "from torch._inductor.codegen.triton import TritonOverrides as ops\nops.tanh = vars(ops)['sin']",
}


@pytest.mark.gpu
@pytest.mark.parametrize("name", WRONG_KERNELS)
def test_a_kernel_that_returns_wrong_values_fails_its_trial(name, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(WRONG_KERNELS[name])
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    assert Pc(runs_probes=True).problem(TRIALS[name]).cause == f"{name} does not work. Its result differs from torch's."
