"""Files of two torches, mixed in one folder."""

import shutil

import pytest

from lab import installs, libraries
from lab.environment import known, problem
from triton_winfix.diagnosis.error import Error

KERNEL = "torch/_inductor/kernel"
OWN = ("torch/__init__.py", f"{KERNEL}/mm.py", "torch/_inductor/heuristics.py", "torch/lib/notes.txt")


def install_torch(site, version, *more):
    files = dict.fromkeys((*OWN, *more), "") | {"torch/version.py": f"__version__ = '{version}'"}
    installs.fake(site, "torch", version, files=files)


@pytest.fixture
def site(environment):
    install_torch(environment.site, "2.9.1")
    return environment.site


@pytest.mark.parametrize(
    ("left", "moved"),
    [
        (f"{KERNEL}/old.py", f"{KERNEL}/old.py"),
        ("torch/_inductor/heuristics/__init__.py", "torch/_inductor/heuristics"),
    ],
)
def test_what_torch_would_import_is_moved_aside(site, left, moved):
    installs.replace(site / left, "")
    assert problem("files.torch-strays").how_to_fix.aside.paths == (str(site / moved),)


@pytest.mark.parametrize(
    "left",
    [f"{KERNEL}/_old.py", f"{KERNEL}/mm.py.bak", "torch/_inductor/old.py", "torch/_inductor/heuristics/__pycache__/a"],
)
def test_what_torch_would_not_import_is_no_stray(site, left):
    installs.replace(site / left, "")
    assert problem("files.torch-strays") is None


def test_a_file_of_another_package_is_no_stray(site):
    installs.fake(site, "plugin", "1", files={f"{KERNEL}/plugin.py": ""})
    assert problem("files.torch-strays") is None


def test_the_record_of_another_version_is_not_trusted(site):
    install_torch(site, "2.8.0", f"{KERNEL}/own.py")
    shutil.rmtree(site / "torch-2.8.0.dist-info")
    assert problem("files.torch-strays") is None


def test_a_file_that_a_second_record_lists_is_named_and_not_moved(site):
    install_torch(site, "2.8.0", f"{KERNEL}/old.py")
    install_torch(site, "2.9.1")
    found = problem("files.torch-strays")
    assert "old.py" in found.cause
    assert found.how_to_fix.aside is None


@pytest.mark.parametrize(("raised_in", "is_blamed"), [(f"{KERNEL}/old.py", True), ("torch/serialization.py", False)])
def test_a_missing_name_is_blamed_on_a_stray_only_if_that_takes_part(site, raised_in, is_blamed):
    installs.replace(site / KERNEL / "old.py", "")
    log = f"File \"{site / raised_in}\", line 1\n  x\nImportError: cannot import name 'a' from 'torch._inductor.ir'\n"
    assert bool(known(log)) is is_blamed


@pytest.fixture
def old_dll(tmp_path):
    """It must come before `environment`, which hides the compiler."""
    return libraries.library(tmp_path / "old.dll", "f", {"gone.dll": "g"})


@pytest.mark.windows
def test_a_left_over_dll_that_does_not_load_is_moved_aside(old_dll, site):
    stray = old_dll.rename(site / "torch/lib/old.dll")
    assert problem("dll.torch", error=Error()).how_to_fix.aside.paths == (str(stray),)


@pytest.mark.windows
@pytest.mark.slow(keep=0)
def test_a_kernel_of_torch_2_8_in_torch_2_9(machine, embedded):
    site, real = embedded("torch-2.9") / "Lib/site-packages", installs.site_packages("torch-2.9")
    installs.link_tree(real / "torch", site / "torch", without=("include", "share", "bin"))
    (record,) = real.glob("torch-*.dist-info")
    shutil.copytree(record, site / record.name)
    stray = site / KERNEL / "mm_scaled_grouped.py"
    shutil.copyfile(installs.site_packages("torch-2.8") / KERNEL / stray.name, stray)

    def program():
        import sys

        try:
            import torch._inductor.compile_fx  # noqa: F401
        except AssertionError as error:
            sys.exit(str(error))

    bare = {"prelude": "import triton_winfix"}
    stock, shim = machine.start(program, **bare, env={"TRITON_WINFIX": "0"}), machine.start(program, **bare)
    assert "triton_winfix" not in machine.finish(stock).failed("duplicate template name").stderr
    machine.finish(shim).failed(str(stray))
    fixed = machine.command("doctor", "--fix", "--yes")
    assert (stray.parent / "__moved_aside_1" / stray.name).is_file(), fixed.stdout
    assert "torch.compile was tried in part" in fixed.stdout
