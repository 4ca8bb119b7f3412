"""`run --check` on whole programs, whose kernels run in Triton's interpreter."""

from functools import partial

import pytest

from lab.programs import source


def kernels():
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def overread(x):
        tl.store(x, tl.sum(tl.load(x + tl.arange(0, 16))))

    @triton.jit
    def overwrite(x):
        tl.store(x + tl.arange(0, 16), 1.0)

    def launch(kernel, length=10):
        kernel[(1,)](x := torch.ones(length))
        return x[0].item()


@pytest.fixture
def check(machine):
    machine.use("torch-newest").env["TRITON_INTERPRET"] = "1"
    (machine.folder / "kernels.py").write_text(source(kernels))

    def run(program, *words, name="app.py"):
        (machine.folder / name).write_text(source("from kernels import *", program))
        return machine.command("run", "--check", *(words or [name]))

    return run


@pytest.mark.windows
def test_a_fault_that_the_program_catches_still_fails_the_run(check):
    run = check("try: launch(overwrite)\nexcept Exception: print('carried on')")
    assert run.code == 1
    assert run.printed == ["carried on"]
    assert "Out-of-bounds store in kernel overwrite" in run.stderr
    assert [line.split()[-1] for line in run.stderr.splitlines() if line.startswith("  File")] == [
        "launch",
        "overwrite",
    ]


@pytest.mark.windows
def test_a_fault_that_ends_the_program_shows_none_of_our_frames(check):
    run = check("launch(overread)").failed("OutOfBoundsError: Out-of-bounds load")
    files = {line.split('"')[1].rpartition("\\")[2] for line in run.stderr.splitlines() if line.startswith("  File")}
    assert run.code == 1
    assert files == {"app.py", "kernels.py"}


@pytest.mark.windows
def test_an_ignored_fault_and_one_in_the_programs_own_block_do_not_fail_the_run(check):
    def program():
        from kernels import launch, overread, overwrite

        import triton_winfix

        print(launch(overread))
        with triton_winfix.check_bounds(keep_going=True):
            launch(overwrite)

    run = check(program, "--ignore", "none", "--ignore", "overr*", "app.py").ok()
    assert run.printed == ["10.0"]
    assert run.stderr.endswith(
        "Lines that you ignore went wrong once.\nFaulty lines: 0. Launches that were fully checked: 2.\n"
    )


@pytest.mark.windows
def test_a_test_with_a_fault_fails_and_pytests_workers_share_one_report(check, machine):
    program = "def test_read(): assert launch(overread) == 10\ndef test_write(): launch(overwrite)"
    program += "\ndef test_right(): launch(overwrite, 16)"
    run = check(program, "--keep-going", "pytest", "--junitxml=junit.xml", "-n2", "--dist=each", name="test_app.py")
    assert "4 failed, 2 passed" in run.stdout, run.stdout + run.stderr
    assert (machine.folder / "junit.xml").read_text().count("<failure") == 4
    assert run.code == 1
    found = [line for line in run.stderr.splitlines() if line.startswith(("Out-of-bounds", "  This line"))]
    assert found == [
        line
        for start in ("store in kernel overwrite", "load in kernel overread")
        for line in (f"Out-of-bounds {start}, program id (0, 0, 0)", "  This line went wrong 2 times.")
    ]


@pytest.mark.windows
def test_the_programs_own_status_wins_and_its_sudden_end_loses_no_fault(check):
    run = check("import os\nlaunch(overread)\nos._exit(7)", "--keep-going", "app.py")
    assert run.code == 7
    assert "Faulty lines: 1." in run.stderr


@pytest.mark.windows
def test_without_a_gpu_it_names_the_interpreter(check, machine):
    machine.env["TRITON_INTERPRET"] = None
    said = check("launch(overread)").failed("0 active drivers").stderr.partition("triton_winfix: ")[2]
    assert said.startswith("The bounds checker finds no GPU to run the kernels on.\nSet the variable TRITON_INTERPRET")
    assert "driver" not in said


def test_a_run_that_checked_nothing_says_so(machine):
    run = machine.command("run", "--check", machine.script("print(sys.argv[1:])"), "--keep-going").ok()
    assert run.printed == ["['--keep-going']"]
    assert "Nothing was checked" in run.stderr
    assert machine.litter() == []


def test_a_file_of_the_current_directory_is_not_taken_for_a_module(machine):
    (machine.folder / "glob.py").write_text("raise SystemExit('it ran')")
    command = machine.script("from triton_winfix.cli import main\nsys.exit(main())")
    machine.finish(machine.spawn(command, "run", "--check", machine.script(""))).ok()


def test_an_unchecked_launch_in_a_child_is_never_called_passed(machine):
    child = machine.script("import rig\nrig.launch()")
    parent = machine.script("import subprocess\nsubprocess.run([sys.executable, sys.argv[1]], check=True)")
    run = machine.command("run", "--check", parent, child, env={"TRITON_WINFIX_PORTABLE": None}).launched()
    assert "unchecked: add: its arguments are not torch tensors\nNo launch was fully checked" in run.stderr


@pytest.mark.parametrize("option", [["--keep-going"], ["--ignore", "x"]])
def test_the_checkers_options_are_refused_without_check(machine, option):
    assert machine.command("run", *option, machine.script("")).failed("need --check").code == 2


@pytest.mark.windows
@pytest.mark.parametrize("older", ["parent", "child"])
@pytest.mark.slow(keep=1)
def test_release_0_2_0_and_this_one_read_each_others_invitation_and_report(machine, older):
    def parent(path):
        import os
        import subprocess
        import sys

        subprocess.run([sys.executable, "child.py"], env={**os.environ, "PYTHONPATH": path})

    old = machine.release("0.2.0")
    (machine.folder / "child.py").write_text(source(kernels, "launch(overwrite)"))
    (machine.folder / "app.py").write_text(source(partial(parent, old["PYTHONPATH"] if older == "child" else "")))
    env = {"TRITON_INTERPRET": "1", **(old if older == "parent" else {})}
    machine.use("torch-newest").command("run", "--check", "app.py", env=env).failed("Faulty lines: 1.")
