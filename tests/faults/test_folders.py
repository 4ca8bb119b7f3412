"""Folder settings that stock fails on."""

import pytest

pytestmark = pytest.mark.windows


@pytest.mark.parametrize(("name", "error"), [("José Müller", "UnicodeDecodeError"), ("缓存", "WinError 123")])
@pytest.mark.slow(keep=1)
def test_a_cache_folder_in_another_script(machine, name, error):
    env = {"TRITON_CACHE_DIR": machine.folder / name}
    machine.stock(env=env).failed(error)
    assert machine.shim(env=env).launched().stderr == ""
    assert len(list(machine.folder.glob(f"{name}/*/add.cubin"))) == 1


@pytest.mark.parametrize(
    ("version", "variable", "typed", "meant"),
    [
        ("3.8", "TRITON_CACHE_DIR", '"{folder}\\my cache" ', "my cache"),
        ("3.8", "TRITON_HOME", '"$env:TEMP\\mine"', "temp/mine/.triton/cache"),
        ("3.1", "TRITON_CACHE_DIR", '"{folder}\\my cache"', "my cache"),
    ],
)
@pytest.mark.slow(keep=1)
def test_a_folder_as_typed_in_a_shell(machine, version, variable, typed, meant):
    env = {"TRITON_CACHE_DIR": None, variable: typed.format(folder=machine.folder)}
    machine.use(version).stock(env=env).failed("[WinError 123]")
    assert len(machine.shim(env=env).launched().warnings) == 1
    assert len(list(machine.folder.glob(f"{meant}/*/add.cubin"))) == 1


@pytest.mark.slow
def test_a_cache_on_a_unc_path(machine, share):
    env = {"TRITON_CACHE_DIR": share(machine.folder) + "\\" + "\\".join(["deep" * 20] * 3)}
    runs = [
        machine.use("3.4").shim("import windows_faults\nwindows_faults.enforce_max_path()\nrig.launch()", env=env)
        for _ in range(2)
    ]
    assert [(run.launched().compiles, run.stderr) for run in runs] == [(1, ""), (0, "")]


@pytest.fixture
def share():
    """Windows shares each drive with its administrators. The lab gives Wine the same name for drive C."""
    return lambda path: f"\\\\localhost\\{path.drive[0].lower()}${str(path)[2:]}"
