"""Which Pythons and packages the lab holds, and where."""

import os
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

WINDOWS = sys.platform == "win32"
HOME = Path(os.environ.get("WINFIX_LAB") or Path.home() / ".cache" / "triton-winfix-lab")
RELEASES = {"0.1.0": "357c709", "0.2.0": "dd24978", "0.3.0": "c4ff868"}  # each with its commit
DIST = HOME / "dist"
EVERYTHING = "WINFIX_LAB_EVERYTHING"
RUN = "WINFIX_LAB_RUN"  # names the folder through which this run of dev.py takes orders for stacks

TRITON_WINDOWS = {
    "3.1": "3.1.0.post17",
    "3.2": "3.2.0.post21",
    "3.3": "3.3.1.post21",
    "3.4": "3.4.0.post21",
    "3.5": "3.5.1.post24",
    "3.6": "3.6.0.post26",
    "3.7": "3.7.1.post27",
    "3.8": "3.8.0.post29",
}
# Each torch on which inductor compiles side by side, and its Triton.
THREADED_TORCH = {
    "2.9": ("2.9.1", "3.5"),
    "2.10": ("2.10.0", "3.6"),
    "2.11": ("2.11.0", "3.6"),
    "2.12": ("2.12.1", "3.7"),
    "2.13": ("2.13.0", "3.7"),
    "2.14": ("2.14.1", "3.8"),
    "2.15": ("2.15.0", "3.8"),
    "2.16": ("2.16.0", "3.8"),
}
EARLIER_TORCH = {"2.6": ("2.6.0", "3.2"), "2.7.1": ("2.7.1", "3.3"), "2.8": ("2.8.0", "3.4")}
EVERYDAY_TORCH = "2.14"
# One for each shape of the seams: backends outside sys.modules, a launcher per signature, the newest.
EVERYDAY_VERSIONS = ["3.1", "3.4", "3.8"]
# The main repairs and explanations. None needs torch, which is the largest download.
FIRST_TESTS = [
    "tests/faults/test_each_repair.py",
    "tests/faults/test_cache_root.py",
    "tests/faults/test_cc.py",
    "tests/faults/test_damage.py",
    "tests/faults/test_exit_advice.py",
    "tests/faults/test_folders.py",
    "tests/faults/test_held_files.py",
    "tests/faults/test_interrupted_writes.py",
    "tests/faults/test_many_builders.py",
    "tests/faults/test_ptxas.py",
    "tests/autotuning/test_kept.py",
    "tests/cache",
    "tests/diagnosis/test_explanation.py",
    "tests/diagnosis/test_table.py",
    "tests/differential",
    "tests/fs",
    "tests/hooking",
]
PYTHONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]
PYTEST = ("pytest", "pytest-xdist", "hypothesis", "setuptools")
LOWEST = (
    "charset-normalizer==3.0.0",
    "filelock==3.12.0",
    "packaging==21.0",
    "pefile==2023.2.7",
    "portalocker==2.7.0",
    "rich==12.6.0",
    "wrapt==1.14.0",
)


@dataclass(frozen=True)
class Stack:
    packages: tuple[str, ...]
    python: str = "3.12"
    windows: bool = True
    without_dependencies: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    has_us: bool = field(default=True, repr=False)


def _triton(version):
    return f"triton-windows=={TRITON_WINDOWS[version]}"


STACKS = {
    # Triton 3.1 imports setuptools without declaring it.
    **{version: Stack((_triton(version), "setuptools")) for version in TRITON_WINDOWS},
    "3.8": Stack((_triton("3.8"), *PYTEST)),
    "py3.10": Stack((_triton("3.8"), *PYTEST, *LOWEST), "3.10"),
    "py3.11": Stack((_triton("3.8"),), "3.11"),
    "py3.13": Stack((_triton("3.8"),), "3.13"),
    "py3.14": Stack((_triton("3.8"), *PYTEST), "3.14"),
    # liger-kernel asks for the distribution `triton`, which has no Windows wheel.
    "torch-newest": Stack(
        (_triton("3.8"), "torch==2.14.1", "numpy", *PYTEST), without_dependencies=("liger-kernel==0.8.7",)
    ),
    "mingw": Stack((), conda=("m2w64-gcc",)),
    # Its Windows build runs no command under Wine 8.
    "powershell": Stack((), windows=False, conda=("powershell",)),
    "pyinstaller": Stack((_triton("3.8"), "pyinstaller")),
    "torch-oldest": Stack((_triton("3.1"), "torch==2.4.1", "numpy<2", "setuptools")),
    "torch-2.7": Stack(("torch==2.7.1", "numpy", "setuptools==70.2.0"), has_us=False),
    **{
        f"torch-{name}": Stack((_triton(triton), f"torch=={torch}", "numpy"))
        for name, (torch, triton) in (EARLIER_TORCH | THREADED_TORCH).items()
        if name != EVERYDAY_TORCH
    },
    # Tests put broken environments together from these.
    "parts": Stack(
        (),
        without_dependencies=(
            *("pip", "uv", "setuptools==65.5.0", "triton-windows==3.3.1.post19"),
            *("sageattention==1.0.6", "bitsandbytes==0.45.0", "xformers==0.0.29.post3"),
        ),
    ),
    "newest": Stack(("triton-windows", *PYTEST)),
    "linux": Stack(("triton==3.9.0", *PYTEST, "mypy", "ipython", "uv"), windows=False),
    "gradio": Stack(("gradio",), windows=False),
    "linux-newest": Stack(("triton", *PYTEST), windows=False),
    "linux-3.6": Stack(("triton==3.6.0",), windows=False),
    "linux-3.1": Stack(("triton==3.1.0", "setuptools"), windows=False),
    "linux-2.1": Stack(("triton==2.1.0", "setuptools"), "3.11", windows=False),
}


def triton_versions(since="3.1", before="4"):
    versions = TRITON_WINDOWS if os.environ.get(EVERYTHING) else EVERYDAY_VERSIONS
    return [version for version in versions if numbers(since) <= numbers(version) < numbers(before)]


def numbers(version):
    """As text, 3.10 would come before 3.4."""
    return tuple(map(int, version.split(".")[:2]))


def with_torch(version):
    return "torch-newest" if version == EVERYDAY_TORCH else f"torch-{version}"


def first_runs():
    """The stack that a plain `dev.py test` runs pytest on, with the tests that it runs."""
    return {"3.8": FIRST_TESTS}


def other_runs():
    """The stacks that run pytest, each with all its tests that `first_runs` leaves out."""
    runs = all_runs()
    return runs | {"3.8": [f"--ignore={path}" for path in FIRST_TESTS]}


def all_runs():
    """The stacks that run pytest, each with the tests that it runs."""
    # The oldest Python has the lowest dependencies too. Both run all that depends on either.
    core = [
        "tests/fs",
        "tests/hooking",
        "tests/test_errors.py",
        "tests/test_counters.py",
        "tests/cli/test_run.py",
        "tests/cli/test_cache.py",
    ]
    core += [
        "tests/diagnosis/test_dlls.py",
        "tests/diagnosis/test_table.py",
        "tests/diagnosis/test_commands.py",
        "tests/cli/test_explain.py",
        "tests/faults/test_many_builders.py",
        "tests/cache/test_entries.py",
        "tests/cache/test_store.py",
        "tests/faults/test_exit_advice.py",
        "-k",
        "not six_cold",
    ]
    selection = ["-m", "not brings_its_python"] if os.environ.get(EVERYTHING) else core
    runs = {"3.8": [], **dict.fromkeys(("py3.10", "py3.14"), selection)}
    return runs if WINDOWS else {"linux": [], **runs}


def release(version):
    """The folder in which that release is installed, with its manual."""
    return HOME / f"released-{RELEASES[version]}"


def venv_python(folder):
    return folder / ("Scripts/python.exe" if WINDOWS else "bin/python")


def place(name):
    return HOME / "stacks" / name


def executable(name):
    return place(name) / ("python.exe" if STACKS[name].windows else "bin/python")


def library(name):
    return place(name) / ("Lib" if STACKS[name].windows else f"lib/python{STACKS[name].python}")


def spare(path):
    """Where a stack keeps a second copy of this file, if it must not be linked to: a new link would end its memos."""
    name, *rest = Path(path).relative_to(HOME / "stacks").parts
    return place(name).joinpath("spares", *rest)


def folder(name):
    """A stack is made when a test first asks for it. Wine cannot do that, so dev.py is asked to, on the host."""
    if RUN in os.environ:
        order = HOME / os.environ[RUN] / name
        answer = order.with_name(f"{name}.answer")
        if not answer.exists():
            order.touch()
        while not answer.exists():
            assert order.exists(), "dev.py has ended"
            time.sleep(0.1)
        assert not answer.read_text(encoding="utf-8"), answer.read_text(encoding="utf-8")
    return place(name)


def python(name):
    folder(name)
    return executable(name)
