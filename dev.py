"""Set up whatever is missing, then test, lint or benchmark. Needs only Python 3.10 or newer.

python dev.py test [--quick | --rest | --all] [--on STACK] [PYTEST ARGS]
python dev.py lint
python dev.py bench [ARGS]            run `triton-winfix bench` on this machine
python dev.py dist                    put the wheel, the sdist and the ComfyUI node into dist/
python dev.py python STACK [ARGS]     run one of the lab's Pythons
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
sys.path.insert(0, str(PROJECT / "tests"))

from lab import stacks  # noqa: E402

TOOLS = stacks.HOME / "tools"
TOOL_PACKAGES = ["uv", "py-rattler==0.30.0", "ruff", "mypy", "import-linter", "twine"]
TOOL_PACKAGES += ["charset-normalizer", "filelock", "packaging", "portalocker", "rich", "wrapt"]  # for their types
# Three workers keep two cores busy, since a process under Wine often waits for Wine's server.
PYTEST = ["-m", "pytest", "-q", "-n3", "--dist=worksteal"]
NO_TEST_SELECTED = 5  # pytest's exit status
FIRST_NOTICE = f"""\
These tests take 5 to 10 minutes on two cores, and run the main repairs on the real triton-windows.
The first time, they download about 1 GB: Python for Windows, three versions of triton-windows, MinGW and test tools.
Off Windows, they also get Triton for Linux, and install Wine with apt. All else takes 5 GB in {stacks.HOME}."""
REST_NOTICE = "These tests take 20 to 30 minutes on two cores. They also download torch, and need 17 GB in all."
ALL_NOTICE = "These tests take up to two hours on two cores. They download each Triton and torch that we support."


def enter_tools_environment():
    """Run this script again in a private environment that holds the tools."""
    python, marker = stacks.venv_python(TOOLS), TOOLS / "packages.txt"
    if not (python.exists() and marker.exists() and marker.read_text().split() == TOOL_PACKAGES):
        print(f"Installing the tools in {TOOLS}", flush=True)
        venv.create(TOOLS, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", *TOOL_PACKAGES], check=True)
        marker.write_text("\n".join(TOOL_PACKAGES))
    sys.exit(subprocess.call([python, __file__, *sys.argv[1:]]))


def lint(_):
    tools = stacks.venv_python(TOOLS).parent
    commands = [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy"],
        ["lint-imports", "--no-cache", "--no-logo"],
    ]
    with tempfile.TemporaryDirectory() as built:
        commands += [
            ["uv", "build", "--quiet", "--out-dir", built],
            ["twine", "check", "--strict", f"{built}/*.whl", f"{built}/*.tar.gz"],
        ]
        env = {**os.environ, "PYTHONPATH": str(PROJECT / "src"), "TRITON_WINFIX": "0"}
        return max(subprocess.call([tools / tool, *words], cwd=PROJECT, env=env) for tool, *words in commands)


def parse_test(arguments):
    parser = argparse.ArgumentParser(prog="dev.py test", allow_abbrev=False)
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--quick", action="store_true", help="only the tests that launch no kernel, without Wine")
    extent.add_argument("--rest", action="store_true", help="the tests that CI runs after those of a plain run")
    extent.add_argument("--all", action="store_true", help="every test, with every case of the slow ones")
    parser.add_argument("--on", action="append", choices=stacks.STACKS, help="run pytest on this stack only")
    return parser.parse_known_args(arguments)


def picks_tests(pytest_arguments):
    return any(word.startswith(("-k", "-m")) or (PROJECT / word.split("::")[0]).exists() for word in pytest_arguments)


def choose_runs(options, pytest_arguments):
    """Return the stacks to run pytest on, each with its arguments."""
    if options.quick:
        return dict.fromkeys(options.on or ["3.8" if stacks.WINDOWS else "linux"], ["-m", "quick", *pytest_arguments])
    if picks_tests(pytest_arguments):
        return dict.fromkeys(options.on or stacks.all_runs(), pytest_arguments)
    runs = stacks.all_runs() if options.all or options.on else stacks.first_runs()
    if options.rest:
        runs = stacks.other_runs()
    return {name: [*runs.get(name, []), *pytest_arguments] for name in options.on or runs}


def announce_test(arguments):
    """Say how long these tests take and what they download, unless the user has picked some."""
    options, pytest_arguments = parse_test(arguments)
    if not (options.quick or options.on or picks_tests(pytest_arguments)):
        print(ALL_NOTICE if options.all else REST_NOTICE if options.rest else FIRST_NOTICE, flush=True)


def test(arguments):
    from lab import build, wine

    options, pytest_arguments = parse_test(arguments)
    if options.all:
        os.environ[stacks.EVERYTHING] = "1"
    if not stacks.WINDOWS and not shutil.which("gcc"):
        wine.install("gcc", "gcc", "libc6-dev")
    codes = {}
    with build.taking_orders():
        for name, selection in choose_runs(options, pytest_arguments).items():
            print(f"\n===== {name} =====", flush=True)
            codes[name] = build.run_python(name, [*PYTEST, *selection])
    if picks_tests(pytest_arguments):  # they may be for only some of the stacks
        codes = {name: code for name, code in codes.items() if code != NO_TEST_SELECTED}
    if not codes:
        return "No test was selected."
    if failed := [name for name, code in codes.items() if code]:
        return f"Tests failed on: {', '.join(failed)}"
    print("\nAll of these tests have passed.")
    return 0


def bench(arguments):
    from lab import build

    folder = stacks.HOME / "bench"
    python = stacks.venv_python(folder)
    if not python.exists():
        build.uv("venv", "--python", sys.executable, folder)
    # torch's CUDA build is a download of gigabytes, of use only with a GPU.
    torch = ["--torch-backend=auto", "torch"] if shutil.which("nvidia-smi") else []
    packages = [build.build_wheel(), "numpy", *torch]
    if not torch:
        packages.append("triton-windows" if stacks.WINDOWS else "triton")
    elif stacks.WINDOWS:  # on Linux, torch brings its Triton
        packages.append("pip")
    build.uv("pip", "install", "--python", python, "--reinstall-package", "triton-winfix", *packages)
    if torch and stacks.WINDOWS:
        subprocess.call([python, "-m", "triton_winfix", "setup", "--yes"])
    return subprocess.call([python, "-m", "triton_winfix", "bench", *arguments])


def dist(_):
    from lab import build, node

    wheel = build.build_wheel()
    folder = node.pack(wheel, PROJECT / "dist").parent
    shutil.copytree(wheel.parent, folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    print(*sorted(folder.iterdir()), sep="\n")


def python(arguments):
    from lab import build

    if not arguments or arguments[0] not in stacks.STACKS:
        return f"Name a stack: {', '.join(stacks.STACKS)}"
    with build.taking_orders():
        return build.run_python(arguments[0], arguments[1:])


if __name__ == "__main__":
    commands = {command.__name__: command for command in (test, lint, bench, dist, python)}
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    if Path(sys.prefix).resolve() != TOOLS.resolve():
        if sys.argv[1] == "test":
            announce_test(sys.argv[2:])
        enter_tools_environment()
    sys.exit(commands[sys.argv[1]](sys.argv[2:]))
