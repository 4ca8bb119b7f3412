"""Real pip runs our commands against a folder that stands for PyTorch's index. Its wheels are empty, but each states
the torch that the real one of that version does."""

import subprocess
import venv
import zipfile
from importlib import metadata

import pytest

from lab import installs
from triton_winfix.diagnosis import fixes

pytestmark = [pytest.mark.linux, pytest.mark.slow]

STATES = {
    "torch": dict.fromkeys(["2.7.0", "2.7.1", "2.14.1", "2.16.0"]),
    "torchvision": {"0.22.0": "==2.7.0", "0.22.1": "==2.7.1", "0.29.1": ">=2.14.0", "0.29.2": ">=2.14.0"},
    "torchaudio": {"2.7.0": "==2.7.0", "2.7.1": "==2.7.1", "2.11.0": None, "2.11.1": ">=2.11"},
    "xformers": {"0.0.30": "==2.7.0", "0.0.31.post1": "==2.7.1", "0.0.35": ">=2.10"},
}


def requirements(name, version):
    stated = STATES[name][version.partition("+")[0]]
    return [f"torch{stated}"] if stated else []


def publish(index, name, version):
    info = f"{name}-{version}.dist-info"
    fields = [
        f"Name: {name}",
        f"Version: {version}",
        *(f"Requires-Dist: {each}" for each in requirements(name, version)),
    ]
    with zipfile.ZipFile(index / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "\n".join(["Metadata-Version: 2.1", *fields]))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
        wheel.writestr(f"{info}/RECORD", "")
        wheel.writestr(f"{name}/from_the_index", "")


@pytest.fixture
def run(environment, tmp_path):
    """Runs commands in the fixture's environment, and returns the versions that it then has."""
    (index := tmp_path / "index").mkdir()
    for name, versions in STATES.items():
        for version in versions:
            publish(index, name, version if name == "xformers" else f"{version}+cu128")
    (index / "xformers-0.0.99.tar.gz").write_text("A source release, which must not be opened.")
    venv.create(tmp_path / "venv", symlinks=True)
    (site,) = (tmp_path / "venv").glob("lib/*/site-packages")
    environment.site.rename(site)
    environment.site.symlink_to(site)
    installs.add(site, "parts", "pip")

    def run(commands):
        for command in commands:
            *words, option, url = command.words[1:]
            assert f"{option} {url}" == "--index-url https://download.pytorch.org/whl/cu128"
            words = [tmp_path / "venv/bin/python", *words, "--no-index", "--find-links", index]
            subprocess.run(words, check=True, env={"PIP_CONFIG_FILE": "/dev/null"})
        return {each.name: each.version for each in metadata.distributions(path=[str(site)]) if each.name != "pip"}

    return run


@pytest.mark.parametrize(
    ("torch", "name", "old", "new"),
    [
        ("2.7.0", "torchvision", "0.29.2+cu128", "0.22.0+cu128"),
        ("2.7.1", "torchvision", "0.22.1+cu130", "0.22.1+cu128"),
        ("2.7.1", "torchvision", "0.22.1", "0.22.1+cu128"),
        ("2.16.0", "torchvision", "0.22.1+cu128", "0.29.2+cu128"),
        ("2.7.0", "torchaudio", "2.11.0+cu128", "2.7.0+cu128"),
        ("2.16.0", "torchaudio", "2.7.1", "2.11.1+cu128"),
        ("2.7.1", "xformers", "0.0.30", "0.0.31.post1"),
        ("2.7.1", "xformers", "0.0.31.post1", "0.0.31.post1"),  # built for another CUDA, which its version hides
    ],
)
def test_the_companion_is_replaced_and_torch_stays(environment, run, torch, name, old, new):
    environment.has(f"{torch}+cu128")
    installs.fake(environment.site, name, old, *requirements(name, old))
    assert run(fixes.companion(name)) == {"torch": f"{torch}+cu128", name: new}
    assert (environment.site / name / "from_the_index").exists()


def test_the_companions_follow_torch_to_another_build(environment, run):
    environment.has("2.7.1+cu126", gpu=120, torchvision="0.22.1+cu126", torchaudio="2.7.1")
    expected = {"torch": "2.7.1+cu128", "torchvision": "0.22.1+cu128", "torchaudio": "2.7.1+cu128"}
    assert run(fixes.torch_for_gpu().commands) == expected
