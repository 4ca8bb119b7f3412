"""The real uv locks the recipe of docs/pinning.md, and the lines that setup prints, and installs them for each system.

The two indexes are folders of wheels that hold only metadata. They have the real ones' names, platforms and markers.
"""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from triton_winfix.setup import uv_project

PAGE = (Path(__file__).parents[2] / "docs/pinning.md").read_text(encoding="utf-8")
PYTORCH = "https://download.pytorch.org/whl"
WINDOWS, LINUX, MACOS = "win_amd64", "manylinux_2_28_x86_64", "macosx_11_0_arm64"
UV_NAMES = {WINDOWS: "x86_64-pc-windows-msvc", LINUX: "x86_64-manylinux_2_28", MACOS: "aarch64-apple-darwin"}
TORCHS_TRITON = 'triton==3.8.0; platform_system == "Linux"'


def publish(index, name, version, platforms=("any",), requires=()):
    """Add a wheel for each platform to the index in that folder, and return the last."""
    (folder := index / name).mkdir(parents=True, exist_ok=True)
    stem = f"{name.replace('-', '_')}-{version}"
    metadata = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
    metadata += [f"Requires-Dist: {each}" for each in requires]
    for platform in platforms:
        with zipfile.ZipFile(path := folder / f"{stem}-py3-none-{platform}.whl", "w") as wheel:
            wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(metadata))
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{stem}.dist-info/RECORD", "")
    links = (f'<a href="{each.name}">{each.name}</a>' for each in folder.glob("*.whl"))
    (folder / "index.html").write_text("\n".join(links))
    return path


class Project:
    """A uv project that needs liger-kernel, which asks for `triton` on every system."""

    def __init__(self, folder):
        self.folder, self.pypi, self.pytorch = folder / "project", folder / "pypi", folder / "pytorch"
        self.folder.mkdir()
        self.our_wheel = publish(folder / "downloads", "triton-winfix", "1.0")
        publish(self.pypi, "triton-winfix", "666")  # a stranger's
        publish(self.pypi, "liger-kernel", "0.8.7", requires=["torch", "triton>=2.3.1"])
        for version in ("3.8.0", "3.8.1", "3.9.0"):
            publish(self.pypi, "triton", version, [LINUX])
            publish(self.pypi, "triton-windows", f"{version}.post1", [WINDOWS])
        for index, tag, platforms in (
            (self.pypi, "", [WINDOWS, LINUX, MACOS]),
            (self.pytorch / "cu126", "+cu126", [WINDOWS, LINUX]),
            (self.pytorch / "cu130", "+cu130", [WINDOWS, LINUX]),
        ):
            publish(index, "torch", f"2.14.1{tag}", platforms, [TORCHS_TRITON])
            publish(index, "torchvision", f"0.29.1{tag}", platforms, ["torch==2.14.1"])

    def lock(self, lines):
        start = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.10"'
        text = lines.replace("[project]", start).replace("\ndependencies = [", '\ndependencies = ["liger-kernel",')
        text = text.replace(PYTORCH, self.pytorch.as_uri()).replace("<URL>", self.our_wheel.as_uri())
        (self.folder / "pyproject.toml").write_text(text)
        self.uv("lock")

    def install_for(self, platform):
        """Return the version of each package that the lock file gives that system, but for liger-kernel."""
        self.uv("sync", "--frozen", "--python-platform", UV_NAMES[platform])
        versions = dict(each.stem.split("-") for each in self.folder.glob(".venv/lib/*/site-packages/*.dist-info"))
        assert versions.pop("liger_kernel")
        return versions

    def uv(self, *words):
        env = {
            "HOME": str(self.folder.parent),
            "UV_DEFAULT_INDEX": self.pypi.as_uri(),
            "UV_PYTHON": sys.executable,
            **dict.fromkeys(("UV_OFFLINE", "UV_NO_CACHE"), "1"),
        }
        command = [sys.executable, "-m", "uv", *words]
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def note(environment, monkeypatch, tmp_path):
    """Returns what setup says in a uv project, on a fixture of a Windows machine."""
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    for name in ("uv.lock", "pyproject.toml"):
        (tmp_path / name).touch()
    return lambda: uv_project.note((3, 8))


@pytest.mark.linux
def test_the_recipe_in_the_docs_serves_every_system(project):
    (recipe,) = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    project.lock(recipe)
    windows = {"torch": "2.14.1+cu130", "triton_windows": "3.8.1.post1", "triton_winfix": "1.0"}
    assert project.install_for(WINDOWS) == windows
    assert project.install_for(LINUX) == {"torch": "2.14.1", "triton": "3.8.1"}
    assert project.install_for(MACOS) == {"torch": "2.14.1"}


@pytest.mark.linux
def test_the_requirements_line_in_the_docs_installs_our_wheel_on_windows_alone(project):
    (line,) = re.findall(r"```text\n(triton-winfix @.*)", PAGE)
    (project.folder / "requirements.txt").write_text(line.replace("<URL>", project.our_wheel.as_uri()))
    for platform, name in UV_NAMES.items():
        project.uv("pip", "install", "-r", "requirements.txt", "--python-platform", name, "--target", platform)
    found = [path.relative_to(project.folder) for path in project.folder.glob("*/*.dist-info")]
    assert found == [Path(WINDOWS, "triton_winfix-1.0.dist-info")]


@pytest.mark.linux
@pytest.mark.parametrize("platform", [WINDOWS, MACOS])
def test_without_the_override_only_linux_can_install(project, platform):
    project.lock('[project]\ndependencies = ["torch==2.14.1"]')
    with pytest.raises(AssertionError, match="`triton==3.8.0 .* can't be installed"):
        project.install_for(platform)


@pytest.mark.linux
@pytest.mark.parametrize(
    ("torch", "wants", "gpu", "build", "linuxs_triton"),
    [
        ("2.14.1", "3.8.0", 89, "cu130", "3.8.0"),  # PyPI's, as `uv add torch` leaves it
        ("2.14.1+cu126", "3.8.0", 89, "cu126", "3.8.0"),
        ("2.14.1+cu126", "3.8.0", 120, "cu130", "3.8.0"),  # it has no code for the GPU
        ("2.14.1+cu130", None, None, "cu130", "3.8.1"),
    ],
)
def test_the_lines_that_setup_prints_serve_every_system(
    project, environment, note, torch, wants, gpu, build, linuxs_triton
):
    environment.has(torch, wants, gpu=gpu, torchvision="0.29.1")
    project.lock("\n".join(note().evidence))
    windows = {"torch": f"2.14.1+{build}", "torchvision": f"0.29.1+{build}", "triton_windows": "3.8.1.post1"}
    from_pypi = {"torch": "2.14.1", "torchvision": "0.29.1"}
    assert project.install_for(WINDOWS) == windows
    assert project.install_for(LINUX) == {**from_pypi, "triton": linuxs_triton}
    assert project.install_for(MACOS) == from_pypi


def test_with_no_gpu_to_choose_a_build_for_it_says_what_is_left_to_do(environment, note):
    environment.has("2.14.1", "3.8.0")
    assert PYTORCH not in str(note())
    assert "PyPI's torch cannot use a GPU" in note().how_to_fix.advice


def test_intels_torch_is_not_given_triton_windows(environment, note):
    environment.has("2.14.1+xpu", triton_xpu="3.8.0")
    assert note() is None
