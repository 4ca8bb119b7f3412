"""From no Triton, or a wrong one, to a running kernel, by the README's commands, with Windows' real pip and uv."""

import json
import re
import shutil
import subprocess
import zipfile
from functools import partial
from pathlib import Path

import pytest

from lab import installs, node, stacks

pytestmark = pytest.mark.windows

ROOT = Path(__file__).parents[2]
UNEDITED = {"prelude": "import rig"}


def readme(first_word):
    blocks = re.findall(r"```bat\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    return next(block.splitlines() for block in blocks if block.startswith(first_word) and "setup" in block)


def download(folder):
    """The project's folder, as a user has it."""
    shutil.copytree(
        ROOT / "src", folder / "triton-winfix/src", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder / "triton-winfix")


def state(site):
    return {path.name: path.stat().st_mtime_ns for path in (*site.iterdir(), *site.glob("triton*/RECORD"))}


@pytest.fixture
def portable(machine, embedded):
    """torch 2.7.1, which brings setuptools 70.2 here, and pip. Returns site-packages."""

    def make(**options):
        site = embedded("torch-2.7", "AI 绘图/python_embeded", **options) / "Lib/site-packages"
        installs.add(site, "parts", "pip")
        return site

    return make


def add_wrong_triton(site):
    installs.add(site, "3.8", "triton-windows")
    library = site / "triton/_C/libtriton.pyd"  # another test may have loaded it through another link
    installs.replace(library, library.read_bytes())


def test_the_readme_on_a_portable_python_with_no_triton(machine, portable):
    site = portable(with_us=False)
    download(home := machine.folder / "AI 绘图")
    run = machine.paste(readme("python_embeded"), typed=b"y\n", cwd=home)
    assert "3. Install triton-windows==3.3.*" in run.stdout
    assert run.printed[-1] == "No problem found."
    assert {"triton_winfix.pth", "triton_winfix.start"} <= {path.name for path in site.iterdir()}
    machine.shim(**UNEDITED).launched()

    before = state(site)
    assert "nothing for setup to change" in machine.command("setup", "--yes").ok().stdout
    assert state(site) == before
    assert frozen_as_triton(machine) == []

    assert "torch 2.13 and later" in add_alias(machine).stdout
    assert frozen_as_triton(machine) == ["triton==3.3.1"]
    pip(machine, "install", "liger-kernel")
    assert "Removed the name `triton`" in machine.command("disable").ok().stdout
    assert frozen_as_triton(machine) == []
    machine.shim().launched()


def frozen_as_triton(machine):
    return [line for line in pip(machine, "freeze").printed if re.match("triton[ =]", line)]


def add_alias(machine):
    return machine.command("setup", "--alias", "--yes").ok()


def pip(machine, *words):
    return machine.finish(machine.spawn("-m", "pip", *words), timeout=1200).ok()


@pytest.mark.slow(keep=0)
def test_from_a_wrong_triton_through_the_comfyui_node(machine, portable):
    site = portable(with_us=False)
    add_wrong_triton(site)
    machine.finish(machine.spawn("-m", "pip", "install", "liger-kernel==0.8.7")).failed(
        "No matching distribution found for triton"
    )
    nodes = machine.folder / "AI 绘图/ComfyUI/custom_nodes"
    zipfile.ZipFile(node.pack(next(stacks.DIST.glob("*.whl")), machine.temp)).extractall(nodes)
    run = machine.paste(["install-triton.bat"], typed=b"\ny\n", cwd=nodes / node.NAME)
    assert "Replace triton-windows 3.8.0.post29 with triton-windows==3.3.*" in run.stdout
    machine.shim(**UNEDITED).launched()

    # The name `triton` neither pulls a newer Triton back, nor takes a file along.
    add_alias(machine)
    pip(machine, "install", "triton-windows==3.4.*")
    pip(machine, "install", "liger-kernel")
    checks = {check["id"]: check for check in json.loads(machine.command("doctor", "--json").stdout)["checks"]}
    assert checks["packages.alias"]["status"] == "warn"
    assert "packages.triton" not in checks
    machine.command("setup", "--yes").ok()
    assert frozen_as_triton(machine) == ["triton==3.4.0"]
    pip(machine, "uninstall", "-y", "triton")
    assert machine.shim("rig.launch()\nprint(rig.triton.__version__)", **UNEDITED).launched().printed == ["3.4.0"]


@pytest.mark.slow(keep=0)
def test_the_readme_in_a_venv_that_uv_made(machine):
    uv = installs.uv(machine.folder / "tools")
    machine.env["PATH"] += f";{uv.parent}"
    machine.paste([subprocess.list2cmdline([uv, "venv", "--python", stacks.python("3.8")])])
    site, torch = machine.folder / ".venv/Lib/site-packages", installs.site_packages("torch-2.7")
    for info in torch.glob("*.dist-info"):  # uv sees these, and Python finds the files
        shutil.copytree(info, site / info.name, ignore=shutil.ignore_patterns("RECORD"))
    (site / "torch.pth").write_text(str(torch))
    download(machine.folder)
    machine.paste(readme("uv "), typed=b"y\n")
    machine.python = [str(stacks.venv_python(machine.folder / ".venv"))]
    machine.shim(**UNEDITED).launched()
    add_alias(machine)
    frozen = machine.paste(["uv pip install liger-kernel", "uv pip freeze"]).printed
    assert {"torch==2.7.1", "triton==3.3.1"} < {*frozen}


def interrupted_setup(library, is_killed):
    """Run setup, which gets Ctrl-C or is killed once pip has taken Triton's `library` away."""
    import os
    import subprocess
    import sys
    import time

    from windows_faults import inject

    from triton_winfix import cli

    def poll(process):
        if "install" in process.args and process.returncode is None and not vars(process).get("was_interrupted"):
            process.was_interrupted = True
            while os.path.exists(library):
                time.sleep(0.005)
            if is_killed:
                os._exit(9)
            raise KeyboardInterrupt
        return inner(process)

    inner = inject(subprocess.Popen, "poll", poll)
    sys.argv[1:] = ["setup", "--yes"]
    sys.exit(cli.main())


@pytest.mark.slow(keep=0)
def test_the_old_triton_stays_whatever_stops_setup(machine, portable):
    site = portable()
    add_wrong_triton(site)

    def describe_triton():
        from triton_winfix.diagnosis import damage, installed

        print(installed.tritons(), damage.in_package("triton"))

    def is_as_it_was():
        printed = machine.shim(describe_triton, prelude="").ok().printed
        litter = [*site.glob("~*"), *site.glob("triton-winfix.*")]
        return printed == ["{'triton-windows': '3.8.0.post29'} None"] and not litter

    assert "Replace" in machine.command("setup", "--dry-run").ok().stdout
    declined = machine.command("setup")
    assert declined.code == 1
    assert "Nothing was changed" in declined.stdout
    machine.command("setup", "--yes", env={"PIP_NO_INDEX": "1"}).failed("setup could not do everything")
    program = machine.start("print(flush=True); input()", prelude="import triton")
    program.stdout.readline()
    machine.command("setup", "--yes").failed("A running program has loaded")
    machine.finish(program, typed=b"\n").ok()
    assert is_as_it_was()

    interrupted = partial(interrupted_setup, library=site / "triton/_C/libtriton.pyd")
    assert machine.shim(partial(interrupted, is_killed=False), prelude="").code == 130
    assert is_as_it_was()
    assert machine.shim(partial(interrupted, is_killed=True), prelude="").code == 9
    assert not is_as_it_was()
    machine.command("setup", "--yes", env={"PIP_NO_INDEX": "1"}).failed("setup could not do everything")
    assert is_as_it_was()
