"""A torch, a CUDA, a Triton and a GPU that are newer than any we know. Nothing crashes, and no advice is false."""

import re

import pytest

from lab import installs
from triton_winfix.diagnosis import damage, fixes, installed
from triton_winfix.diagnosis.checks.pc import Pc
from triton_winfix.diagnosis.checks.probing import Probe
from triton_winfix.diagnosis.error import Error
from triton_winfix.diagnosis.finding import Fix
from triton_winfix.diagnosis.table import GPUS, INSTALLS, LIBRARIES

COMPANIONS = ("torchvision", "torchaudio", "xformers")
# What we cannot know of such a computer, or know to be wrong.
FALSE = r"(?<!extension )has no code|torch has code|too old|no Windows wheel|newest driver|another torch|3\.2 or older"


@pytest.fixture(params=[None, "3.8.0.post29", "4.2.0.post50"])
def triton(request):
    return request.param


@pytest.fixture(params=["4.2.0", None], ids=["states its Triton", "states none"])
def wants(request):
    return request.param


@pytest.fixture(params=["2.30.0+cu142", "3.1.0+cu142", "3.1.0"], autouse=True)
def torch(request, environment, wants, triton, monkeypatch):
    monkeypatch.setattr("triton_winfix.diagnosis.dlls.packages.fault_in", lambda *_: None)
    environment.has(request.param, wants, triton, gpu=150, cuda=(14, 2))
    for name in COMPANIONS:
        installs.fake(environment.site, name, "1.0+cu130", "torch>=2.14")
    return request.param


def all_findings():
    frames = ("site-packages/xformers/a.py", "site-packages/triton/b.py")
    errors = [Error("Error", "a line", each, is_live) for each in ((), frames) for is_live in (False, True)]
    ids = {id for row in (INSTALLS | LIBRARIES | GPUS).values() for id in row.checks}
    pc = Pc()
    return list(filter(None, (pc.problem(id, error=error) for id in sorted(ids) for error in errors)))


def with_code_for(*architectures):
    pc = Pc(runs_probes=True)
    pc.probes["torch"] = Probe({"import": {"architectures": architectures}})
    return pc.problem("gpu.architectures")


def all_fixes():
    makers = (fixes.fitting_triton, fixes.triton_for_blackwell, fixes.torch_for_gpu, fixes.triton_outside_user_site)
    found = [make() for make in makers] + [Fix.by(*fixes.companion(name)) for name in COMPANIONS]
    return [*found, fixes.reinstall("torch"), *(each.how_to_fix for each in all_findings())]


def test_nothing_is_claimed_that_we_cannot_know():
    said = [each.cause for each in all_findings()] + [each.advice for each in all_fixes()]
    assert [text for text in said if re.search(FALSE, text)] == []


def test_every_command_keeps_torch_and_asks_only_for_what_can_exist(torch, wants):
    index = "https://download.pytorch.org/whl/cu142"
    triton = "triton-windows<4.3" if wants else "triton-windows"
    allowed = {f"torch=={torch}", triton, index, "https://pytorch.org/get-started/locally/"}
    commands = [each for fix in all_fixes() for each in fix.commands]
    assert commands
    for command in commands:
        words = {word for word in command.words[1:] if re.match(r"torch\b|triton-windows|https:|\w+==", word)}
        assert words <= allowed
        assert (index in words) is (f"torch=={torch}" in words and "+" in torch)


def test_a_future_gpu_and_torch_pass_the_checks():
    assert Pc().findings("gpu.capability")[0].status == "ok"
    assert damage.in_package("torch") is None
    assert with_code_for("sm_150") is None


def test_a_torch_that_lacks_the_gpu_is_sent_to_pytorchs_page(torch):
    finding = with_code_for("sm_100", "sm_120") or Pc().problem("packages.torch")
    assert "pytorch.org/get-started" in str(finding)
    assert fixes.index_for_gpu(installed.torch()) == (
        "https://download.pytorch.org/whl/cu142" if "+" in torch else None
    )


def test_a_turing_gpus_fix_keeps_such_a_torch():
    assert "torch==" not in " ".join(fixes.triton_for_turing().lines())
