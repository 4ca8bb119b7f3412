"""`triton-winfix explain`, on logs as people have them."""

import io
import json
import textwrap

import pytest

from lab import installs
from lab.environment import known
from triton_winfix import cli
from triton_winfix.diagnosis import log_text

DAMAGE = """Traceback (most recent call last):
  File "D:\\AI 绘图\\ComfyUI\\execution.py", line 496, in execute
    output = f(**inputs)
  File "D:\\AI 绘图\\python_embeded\\Lib\\site-packages\\triton\\compiler\\compiler.py", line 410, in __init__
    metadata = json.loads(metadata_path.read_text())
  File "json\\__init__.py", line 346, in loads
  File "json\\decoder.py", line 355, in raw_decode
json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)
"""
OFF_LOADED = "ValueError: Pointer argument (at 0) cannot be accessed from Triton (cpu tensor?)\n"
NOISE = "got prompt\n 50%|█████     | 10/20 [00:01<00:01,  9.1it/s]\r\n"
LOG = (NOISE + DAMAGE + NOISE + OFF_LOADED) * 3
JUPYTER = (
    "\x1b[0;31mJSONDecodeError\x1b[0m                           Traceback (most recent call last)\n"
    "File \x1b[0;32m~\\.venv\\Lib\\site-packages\\triton\\runtime\\cache.py:89\x1b[0m, in \x1b[0;36mget_group\x1b[0m\n"
    "\x1b[0;32m---> 89\x1b[0m     data = json.load(f)\n     90     raise OSError('0 active drivers')\n\n"
    "\x1b[0;31mJSONDecodeError\x1b[0m: Expecting value\n"
)


def each_line(change):
    return "\n".join(map(change, LOG.split("\n")))


SAVED = {
    "UTF-8": LOG.encode(),
    "Notepad": LOG.replace("\n", "\r\n").encode("utf-8-sig"),
    "carriage returns alone": LOG.replace("\n", "\r").encode(),
    "PowerShell": LOG.replace("\n", "\r\n").encode("utf-16"),
    "PowerShell, appended": NOISE.encode() + LOG.encode("utf-16-le"),
    "another machine's code page": LOG.encode("gbk", "replace"),
    "time stamps": each_line(lambda line: f"[2026-12-25 10:00:01.123] [rank0]: {line}").encode(),
    "colours": each_line(lambda line: "\x1b[1;35m" + line.replace(" ", "\x1b[0m ")).encode(),
    "wrapped": each_line(lambda line: textwrap.fill(line, 60, break_long_words=False)).encode(),
    "Jupyter": (JUPYTER + OFF_LOADED).encode(),
    "pytest": (
        "..\\site-packages\\triton\\runtime\\cache.py:89: in get_group\n    json.load(f)\n"
        f"E   JSONDecodeError: Expecting\n{OFF_LOADED}"
    ).encode(),
    "bytes that are no text": bytes(range(256)) * 9 + b"\n" + LOG.encode(),
}


def causes(data):
    return [each.cause.split(".")[0] for each in known(log_text.read(io.BytesIO(data))[0])]


BOTH = ["An entry of the cache is damaged", "A kernel was given a tensor that is not on the GPU"]


@pytest.mark.parametrize("how", SAVED)
def test_each_distinct_error_is_given_once(environment, how):
    assert causes(SAVED[how]) == BOTH


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("extra", [b"", b"!"])
def test_of_a_long_log_the_head_and_the_tail_are_read(environment, monkeypatch, encoding, extra):
    monkeypatch.setattr(log_text, "LIMIT", 10_000)
    middle = "." * 9000 + "\nRuntimeError: 0 active drivers\n" + "." * 9000
    data = f"{DAMAGE}\n{middle}\n{OFF_LOADED}".encode(encoding) + extra
    assert causes(data) == BOTH
    assert log_text.read(io.BytesIO(data))[1] is False
    assert log_text.read(io.BytesIO(data[:10_000]))[1] is True


@pytest.fixture
def explain(environment, tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "log").write_text(text, encoding="utf-8")
        arguments = cli.parse(["explain", str(tmp_path / "log"), *options])
        return arguments.run(arguments), "".join(capsys.readouterr())

    return run


PC = {"torch": "2.8.0+cu128", "wants": "3.4.0", "triton": "3.4.0", "gpu": 89}


@pytest.mark.parametrize(
    ("machine", "text", "said"),
    [
        (
            PC | {"triton": None},
            "Warning: torch.compile disabled - triton is not installed",
            "not installed. Our setup",
        ),
        (PC | {"triton": "3.8.0"}, "KeyError: 1", "do not pair"),
        (PC | {"torch": "2.8.0"}, "KeyError: 1", "CPU-only build, so it cannot use the GeForce. The doctor"),
        (PC, "RuntimeError: sageattention is not new enough", "setup --sage"),
        (PC | {"sageattention": "1.0.6"}, "RuntimeError: sageattention is not new enough", "but this is 1.0.6"),
        (PC, "MXFP4 quantization requires triton >= 3.4.0", "setup --alias"),
        (PC, "cannot connect to triton at port 8001", "triton 3.4.0 is installed.\n\nThe doctor"),
        (PC, "Install flash-attn first", "flash-attn is not installed"),
    ],
)
def test_after_an_unknown_error_it_lists_what_else_it_sees(environment, explain, machine, text, said):
    environment.has(**machine)
    for package in machine.keys() & {"sageattention"}:
        installs.replace(environment.site / package / "__init__.py", "")
    status, printed = explain(text)
    unknown, _, others = printed.partition("Also on this PC")
    assert status == 0
    assert "the cause is unknown" in unknown
    assert said in others
    assert "pip install" not in others
    assert "ause" not in others
    assert explain(text, "--json") == (0, json.dumps({"schema": 1, "findings": []}, indent=2) + "\n")


def test_the_json_has_the_fields_of_a_finding(environment, explain):
    environment.has(**PC | {"triton": None})
    status, printed = explain("ModuleNotFoundError: No module named 'triton'", "--json")
    (found,) = json.loads(printed)["findings"]
    assert status == 1
    assert found.pop("commands")[0].endswith('-m pip install "triton-windows==3.4.*"')
    assert found == {
        "id": "packages.triton",
        "cause": "Triton is not installed.",
        "fix": "Run the commands.",
        "certain": True,
    }


def test_it_says_that_a_log_was_cut(explain, monkeypatch):
    monkeypatch.setattr(log_text, "LIMIT", 10**6)
    assert "more than 1 MB, so only its start and its end" in explain("." * 1_000_001)[1]


def test_it_reads_a_file_or_a_pipe_and_says_if_it_knows_no_error(machine):
    (path := machine.folder / "my log.txt").write_bytes(SAVED["PowerShell"])
    named = machine.command("explain", f'"{path}"')
    piped = machine.finish(machine.spawn("-m", "triton_winfix", "explain"), typed=SAVED["UTF-8"])
    assert named.code == 1
    assert named.stdout.count("Cause:") == 2
    assert named.stderr == ""
    assert piped.stdout == named.stdout
    assert (
        "so the cause is unknown"
        in machine.finish(machine.spawn("-m", "triton_winfix", "explain"), b"KeyError").ok().stdout
    )


def test_what_cannot_be_read_is_refused_with_the_reason(machine):
    for path, reason in ((machine.temp, "It is a folder"), ("gone.log", "No such file")):
        run = machine.command("explain", path).failed(reason)
        assert run.code == 2
        assert run.stdout == ""
