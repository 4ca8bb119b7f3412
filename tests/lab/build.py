"""Build the stacks on this machine and keep them. Runs on the host, in dev.py's tools environment."""

import asyncio
import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import zipfile
from pathlib import Path

from . import stacks, wine

PROJECT = Path(__file__).resolve().parents[2]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


def build_wheel():
    dist = stacks.DIST
    shutil.rmtree(dist, ignore_errors=True)
    uv("build", "--out-dir", dist, PROJECT)  # by way of the sdist, or setuptools would keep stale files in build/
    return next(dist.glob("*.whl"))


@contextlib.contextmanager
def taking_orders():
    """While this lasts, `stacks.folder` gets each stack made, or brought up to date, when it is first asked for."""
    for version in stacks.RELEASES:
        _install_release(version)
    wheel, is_over = build_wheel(), threading.Event()

    def serve(orders):
        while not is_over.wait(0.1):
            for name in stacks.STACKS:
                answer = orders / f"{name}.answer"
                if (orders / name).exists() and not answer.exists():
                    (orders / "draft").write_text(_failure_of(_prepare, name, wheel), encoding="utf-8")
                    (orders / "draft").rename(answer)

    with tempfile.TemporaryDirectory(prefix="orders-", dir=stacks.HOME) as orders:
        os.environ[stacks.RUN] = Path(orders).name
        server = threading.Thread(target=serve, args=(Path(orders),))
        server.start()
        try:
            yield
        finally:
            is_over.set()
            server.join()


def _failure_of(function, *arguments):
    try:
        function(*arguments)
    except (Exception, SystemExit):
        return traceback.format_exc()
    return ""


def _prepare(name, wheel):
    """Make the stack if it is missing or its recipe changed, and install a fresh wheel of the project in it."""
    stack, marker = stacks.STACKS[name], stacks.place(name) / "recipe.txt"
    needs_wine = stack.windows and not stacks.WINDOWS
    if needs_wine:
        wine.prepare()
    if not marker.exists() or marker.read_text() != recipe(stack):
        if needs_wine and not (stacks.place("linux") / "recipe.txt").exists():
            _prepare("linux", wheel)  # it compiles the others' bytecode
        print(f"Building the stack {name}", flush=True)
        shutil.rmtree(stacks.place(name), ignore_errors=True)
        _install_python(stack, stacks.place(name))
        _install_packages(name, *[wheel] * stack.has_us, *stack.packages)
        if stack.without_dependencies:
            _install_packages(name, "--no-deps", *stack.without_dependencies)
        if "pytest" in stack.packages:
            _copy_inputs_of_memos(name)
        if stack.windows:
            _add_bytecode(name)
        marker.write_text(recipe(stack))
    elif stack.has_us:
        _install_packages(name, "--no-deps", "--reinstall", wheel)


def recipe(stack):
    dependencies = re.search(
        r"^dependencies = \[.*?\]", (PROJECT / "pyproject.toml").read_text(), re.DOTALL | re.MULTILINE
    )
    return f"{stack!r}\n{dependencies[0]}"


def run_python(name, arguments):
    environment = {**os.environ, "PYTHONIOENCODING": "utf-8", "PY_COLORS": "0"}
    for variable in ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "VIRTUAL_ENV"):
        environment.pop(variable, None)
    command = [str(stacks.python(name)), *arguments]
    if stacks.STACKS[name].windows and not stacks.WINDOWS:
        return wine.run(command, {**environment, "WINFIX_LAB": wine.windows_path(stacks.HOME)}, cwd=PROJECT)
    return subprocess.call(command, env={**environment, "WINFIX_LAB": str(stacks.HOME)}, cwd=PROJECT)


def _install_release(version):
    """Install a release, for the tests of what it promised. This needs the repository's history."""
    if stacks.release(version).exists():
        return
    try:
        archive = subprocess.check_output(["git", "archive", "--format=zip", stacks.RELEASES[version]], cwd=PROJECT)
    except (OSError, subprocess.CalledProcessError):
        sys.exit("The tests also run our earlier releases, so they need git, and a clone with its whole history.")
    with tempfile.TemporaryDirectory(dir=stacks.HOME) as folder:
        source, target = Path(folder, "source"), Path(folder, "target")
        zipfile.ZipFile(io.BytesIO(archive)).extractall(source)
        uv("pip", "install", "--python", sys.executable, "--no-deps", "--target", target, source)
        shutil.copytree(source / "docs", target / "docs")
        shutil.copy(source / "README.md", target / "docs")
        for node in source.glob("integrations"):  # the first release had none
            shutil.copytree(node, target / node.name)
        target.rename(stacks.release(version))


def _install_python(stack, folder):
    """conda-forge has CPython with its headers and import libraries, for any platform from any platform."""
    import rattler

    system = ("__win", "10") if stack.windows else ("__glibc", "2.28")
    virtual = rattler.GenericVirtualPackage(
        rattler.PackageName(system[0]), rattler.Version(system[1]), rattler.BuildString("0")
    )
    platform = rattler.Platform("win-64") if stack.windows else rattler.Platform.current()
    specs = [f"python={stack.python}", f"python_abi * *_cp{stack.python.replace('.', '')}", *stack.conda]

    async def install():
        platforms = [platform, "noarch"]
        records = await rattler.solve(["conda-forge"], specs, platforms=platforms, virtual_packages=[virtual])
        await rattler.install(records, folder, platform=platform, show_progress=False)

    asyncio.run(install())
    if stack.windows and not stacks.WINDOWS:
        wine.adapt_python(folder)


def _copy_inputs_of_memos(name):
    """Installers make hard links, so building another stack would count as a change of these files."""
    python, triton = stacks.executable(name), stacks.library(name) / "site-packages" / "triton"
    for path, copy in ((python.with_name(python.resolve().name), shutil.copy2), (triton, shutil.copytree)):
        os.renames(path, stacks.spare(path))
        copy(stacks.spare(path), path)
    time.sleep(2)  # no memo is made of a file that has just changed


def _add_bytecode(name):
    """Zips the standard library, for the embedded layout. Wine would take seconds to compile it in every process."""
    folder, python = stacks.place(name), stacks.executable(name if stacks.WINDOWS else "linux")
    library = folder / "Lib"
    skipped = ("site-packages", "test", "idlelib", "tkinter")
    sources = [path for path in library.rglob("*.py") if path.relative_to(library).parts[0] not in skipped]
    packages = [
        path for package in ("triton", "pip", "setuptools") for path in library.glob(f"site-packages/{package}/**/*.py")
    ]
    if stacks.WINDOWS or (python.exists() and stacks.STACKS[name].python == stacks.STACKS["linux"].python):
        listing = "\n".join(map(str, sources + packages)).encode()
        subprocess.run([python, "-m", "compileall", "-qq", "-i", "-"], input=listing, capture_output=True)
    with zipfile.ZipFile(folder / "stdlib.zip", "w") as archive:  # under this name, the stack's Python ignores it
        for path in sources:
            compiled = next(path.parent.glob(f"__pycache__/{path.stem}.cpython-3??.pyc"), None)
            relative = path.relative_to(library)
            archive.write(compiled or path, relative.with_suffix(".pyc") if compiled else relative)


def _install_packages(name, *requirements):
    stack = stacks.STACKS[name]
    if stack.windows:
        where = ["--python", sys.executable, "--python-platform", "x86_64-pc-windows-msvc"]
        where += ["--python-version", stack.python, "--target", stacks.place(name) / "Lib" / "site-packages"]
    else:
        where = ["--python", stacks.executable(name)]
    uv("pip", "install", "--only-binary", ":all:", *where, *requirements)
