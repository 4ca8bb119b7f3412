"""Advice at exit, for the error that ended the program and for no other."""

from functools import partial

import pytest

from lab import installs
from lab.programs import source

PRELUDE = "import triton_winfix, triton"
MESSAGE = "CUDA error: an illegal memory access was encountered"
FAULT = f"raise RuntimeError({MESSAGE!r})"
ADVICE = "may be innocent"


def at_the_top_level(message):
    raise RuntimeError(message)


def through_a_finally(message):
    try:
        raise RuntimeError(message)
    finally:
        print()


def in_a_coroutine(message):
    import asyncio

    async def main():
        raise RuntimeError(message)

    asyncio.run(main())


@pytest.mark.parametrize("program", [at_the_top_level, through_a_finally, in_a_coroutine])
@pytest.mark.slow(keep=1)
def test_advice_follows_the_traceback_and_no_hook_is_replaced(machine, program):
    body = source("assert sys.excepthook is sys.__excepthook__", partial(program, MESSAGE))
    stock, ours = (side(body, prelude=PRELUDE).failed("illegal") for side in (machine.stock, machine.shim))
    assert ADVICE not in stock.stderr
    assert ours.stderr.index("RuntimeError: CUDA") < ours.stderr.index(ADVICE) < ours.stderr.index("run --check")


def test_the_command_run_gives_the_advice_once(machine):
    assert machine.command("run", machine.script(f"import triton\n{FAULT}")).failed(ADVICE).stderr.count(ADVICE) == 1


@pytest.mark.parametrize("name", ["exit-advice", "illegal-access"])
@pytest.mark.slow
def test_either_switch_turns_the_advice_off(machine, name):
    run = machine.shim(FAULT, prelude=PRELUDE, env={"TRITON_WINFIX_DISABLE": name}).failed("illegal memory")
    assert ADVICE not in run.stderr


def in_an_interpreter(fault):
    import code

    code.InteractiveInterpreter().runsource(fault)


def in_an_xfail(fault):
    import pytest

    @pytest.mark.xfail
    def test():
        exec(fault)

    if __name__ == "__main__":
        pytest.main([__file__])


def in_ipython(fault):
    from IPython import InteractiveShell

    InteractiveShell().run_cell(fault)


@pytest.mark.parametrize("program", [in_an_interpreter, in_an_xfail, pytest.param(in_ipython, marks=pytest.mark.linux)])
def test_an_error_that_the_program_outlived_gets_no_advice(machine, program):
    check = "if __name__ == '__main__': assert 'illegal' in str(sys.last_value)"
    run = machine.shim(source(partial(program, FAULT), check), prelude=PRELUDE)
    assert ADVICE not in run.ok().stderr


def test_an_error_at_pythons_prompt_gets_no_advice(machine):
    run = machine.finish(machine.spawn("-i"), typed=f"{PRELUDE}\n{FAULT}\n".encode()).ok()
    assert "illegal" in run.stderr
    assert ADVICE not in run.stderr


def test_it_runs_no_file_of_the_users(machine):
    machine.module("csv", "print('it ran')")
    run = machine.shim(
        "import importlib\nraise RuntimeError('Triton: Cannot find a working triton installation')",
        prelude="import triton_winfix",
    )
    assert run.failed("Cannot find a working triton").printed == []


@pytest.mark.parametrize(
    ("wants", "said"), [("3.3.1", "may be the cause: torch 2.7.1"), (None, "cause of this error is unknown")]
)
def test_an_unknown_error_that_ends_the_program_is_examined_without_torch_or_triton(machine, wants, said):
    def program():
        import atexit
        import sys

        atexit.register(lambda: print({"torch", "triton"} & {*sys.modules}))
        import triton_winfix  # noqa: F401

        exec(compile("raise ValueError('new')", "site-packages/torch/_inductor/graph.py", "exec"))

    if wants:
        installs.fake_torch(site := machine.folder / "site", "2.7.1+cu128", wants)
        machine.env["PYTHONPATH"] = site
    assert machine.shim(program, prelude="").failed(said).printed == ["set()"]


@pytest.mark.windows
def test_the_answer_does_not_depend_on_a_slow_driver(machine, embedded, driver):
    folder = embedded(installs.ONLY_US)
    installs.replace(folder / "nvcuda.dll", driver.read_bytes())
    program = "import triton_winfix\nexec(compile('1 / 0', 'site-packages/sageattention/core.py', 'exec'))"
    machine.shim(program, prelude="", env={"RIG_SLOW_START": 4}).failed("may be the cause: Triton is not installed")


def test_another_packages_error_loads_no_check(machine):
    def program():
        import atexit
        import sys

        atexit.register(lambda: print([name for name in sys.modules if "diagnosis.checks" in name]))
        import triton_winfix  # noqa: F401

        raise ConnectionError("cannot connect to triton at port 8001")

    run = machine.shim(program, prelude="").failed("port 8001")
    assert run.printed == ["[]"]
    assert "triton_winfix:" not in run.stderr
