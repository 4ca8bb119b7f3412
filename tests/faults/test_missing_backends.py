"""A backend that Triton still finds, though its files are gone."""

import pytest

from lab import installs, stacks

GONE = "No module named 'triton.backends.intel'"


def leave_entry_points(machine, **backends):
    site = machine.folder / "more"
    lines = "".join(f"{name} = {package}\n" for name, package in backends.items())
    installs.fake(
        site, "left-over", "1.0", files={"left_over-1.0.dist-info/entry_points.txt": f"[triton.backends]\n{lines}"}
    )
    machine.env["PYTHONPATH"] = site
    return site


def test_each_missing_backend_is_skipped_with_one_warning(machine):
    leave_entry_points(machine, intel="triton.backends.intel", other="no_such_package.backend")
    machine.stock().failed(GONE)
    run = machine.shim("rig.launch(); print(sorted(rig.triton.backends.backends))").launched()
    assert run.printed == ["['amd', 'nvidia']"]
    assert len(run.warnings) == 1
    assert "intel and other are gone" in run.warnings[0]
    assert run.states["missing-backends"] == "applied"
    assert "failed" not in run.states.values()
    machine.shim(env={"TRITON_WINFIX_DISABLE": "missing-backends"}).failed(GONE)


def test_a_backend_that_is_there_and_fails_is_left_to_stock(machine):
    site = leave_entry_points(machine, intel="triton.backends.intel", plugin="plugin")
    installs.replace(site / "plugin/__init__.py", "import its_dependency")
    machine.stock().failed(GONE)
    assert "passed over" not in machine.shim().failed(GONE).stderr


def test_the_import_still_fails_if_that_is_the_backend_for_torchs_gpu(machine):
    """A program may count on that, to do without Triton."""
    site = leave_entry_points(machine, intel="triton.backends.intel")
    installs.fake_torch(site, "2.9.0+xpu")
    program = "try:\n    import triton\nexcept ImportError:\n    print('fell back')"
    assert machine.shim(program, prelude="import triton_winfix").ok().printed == ["fell back"]


def test_a_triton_that_does_more_after_its_search_is_left_to_stock(machine):
    site = leave_entry_points(machine, intel="triton.backends.intel")
    installs.edited_triton(site, ("backends/__init__.py", r"\Z", "\nnames = list(backends)\n"))
    machine.shim().failed(GONE)


@pytest.mark.windows
@pytest.mark.parametrize("version", stacks.triton_versions(before="3.4"))
@pytest.mark.slow(keep=1)
def test_up_to_triton_3_3_a_left_over_backend_folder_is_skipped(machine, embedded, version):
    (embedded(version) / "Lib/site-packages/triton/backends/intel/__pycache__").mkdir(parents=True)
    machine.stock().failed("FileNotFoundError")
    assert "intel are gone" in machine.shim().launched().warnings[0]
