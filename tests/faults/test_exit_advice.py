"""Advice at exit, for the error that ended the program and for no other."""

import pytest

PRELUDE = "import triton_winfix, triton"
FAULT = "raise RuntimeError('CUDA error: an illegal memory access was encountered')"
ADVICE = "may be innocent"


@pytest.mark.parametrize(
    "body",
    [
        FAULT,
        f"try:\n    {FAULT}\nfinally:\n    print()",
        f"import asyncio\nasync def main():\n    {FAULT}\nasyncio.run(main())",
    ],
)
@pytest.mark.slow(keep=1)
def test_it_follows_the_traceback_and_no_hook_is_replaced(machine, body):
    body = f"assert sys.excepthook is sys.__excepthook__\n{body}"
    stock, ours = (side(body, prelude=PRELUDE).failed("illegal") for side in (machine.stock, machine.shim))
    assert ADVICE not in stock.stderr
    assert ours.stderr.index("RuntimeError: CUDA") < ours.stderr.index(ADVICE) < ours.stderr.index("run --check")


def test_run_gives_it_once(machine):
    assert machine.command("run", machine.script(f"import triton\n{FAULT}")).failed(ADVICE).stderr.count(ADVICE) == 1


@pytest.mark.parametrize("name", ["exit-advice", "illegal-access"])
@pytest.mark.slow
def test_either_switch_turns_it_off(machine, name):
    assert (
        ADVICE
        not in machine.shim(FAULT, prelude=PRELUDE, env={"TRITON_WINFIX_DISABLE": name}).failed("illegal memory").stderr
    )


@pytest.mark.parametrize(
    "body",
    [
        f"import code\ncode.InteractiveInterpreter().runsource({FAULT!r})",
        f"import pytest\n@pytest.mark.xfail\ndef test():\n    {FAULT}\nif __name__ == '__main__': pytest.main([__file__])",
        pytest.param(
            f"from IPython import InteractiveShell\nInteractiveShell().run_cell({FAULT!r})", marks=pytest.mark.linux
        ),
    ],
    ids=["code", "xfail", "IPython"],
)
def test_an_error_that_the_program_outlived_gets_none(machine, body):
    run = machine.shim(f"{body}\nif __name__ == '__main__': assert 'illegal' in str(sys.last_value)", prelude=PRELUDE)
    assert ADVICE not in run.ok().stderr


def test_an_error_at_the_prompt_gets_none(machine):
    run = machine.finish(machine.spawn("-i"), typed=f"{PRELUDE}\n{FAULT}\n".encode()).ok()
    assert ("illegal" in run.stderr, ADVICE in run.stderr) == (True, False)


def test_it_runs_no_file_of_the_users(machine):
    machine.script("")
    (machine.scripts / "csv.py").write_text("print('it ran')")
    run = machine.shim(
        "import importlib\nraise RuntimeError('Triton: Cannot find a working triton installation')",
        prelude="import triton_winfix",
    )
    assert run.failed("Cannot find a working triton").printed == []
