"""Throw-away installs, linked from the stacks. Replace their files, never edit them: they are hard links."""

import contextlib
import csv
import hashlib
import os
import re
import shutil
import subprocess
import time
import zipfile
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
from pathlib import Path

from . import stacks
from .machine import compile_c

# Thousands of files that no test imports.
_UNUSED = ("_pytest", "pygments", "hypothesis", "execnet", "xdist", "bin", "tests")
ONLY_US = "mingw"  # the stack whose site-packages holds nothing but us and our dependencies


def _link(source, target):
    spare = stacks.spare(source)
    try:
        os.link(spare if spare.exists() else source, target)
    except OSError:  # another volume
        shutil.copyfile(source, target)


def link_tree(source, target, without=()):
    return shutil.copytree(
        source,
        target,
        copy_function=_link,
        ignore=lambda parent, _: without if parent == str(source) else (),
        dirs_exist_ok=True,
    )


def site_packages(stack):
    stacks.folder(stack)
    return stacks.library(stack) / "site-packages"


def embedded(stack, folder, with_us=True):
    """As ComfyUI's portable build has it: a ._pth, a zipped standard library, and no include, libs or Scripts."""
    source, tag = stacks.folder(stack), "python" + stacks.STACKS[stack].python.replace(".", "")
    folder.mkdir(parents=True)
    for pattern in ("python.exe", "*.dll", "DLLs/*.pyd", "Library/bin/*.dll"):
        for path in source.glob(pattern):
            if not path.name.startswith("api-ms-") and not (folder / path.name).exists():
                _link(path, folder / path.name)
    _link(source / "stdlib.zip", folder / f"{tag}.zip")
    (folder / f"{tag}._pth").write_text(f"{tag}.zip\n.\n\nimport site\n")
    packages = folder / "Lib" / "site-packages"
    if stack.startswith("torch"):  # too many files to link
        packages.mkdir(parents=True)
        (packages / "stack.pth").write_text(f"import site; site.addsitedir(r'{site_packages(stack)}')\n")
        if with_us and not stacks.STACKS[stack].has_us:
            link_tree(site_packages(ONLY_US), packages, without=_UNUSED)
    else:
        ours = [] if with_us else [each.name for each in site_packages(stack).glob("*triton_winfix*")]
        link_tree(site_packages(stack), packages, without=(*_UNUSED, *ours))
    return folder


def venv(stack, folder, packages=True):
    subprocess.run([stacks.python(stack), "-m", "venv", "--without-pip", folder], check=True, capture_output=True)
    if packages:
        relative = site_packages(stack).relative_to(stacks.folder(stack))
        link_tree(site_packages(stack), folder / relative, without=_UNUSED)
    return stacks.venv_python(folder)


def add(site, stack, *names):
    """Install in `site` these distributions of a stack's, over whatever is there."""
    for name in names:
        (distribution,) = metadata.distributions(name=name, path=[str(site_packages(stack))])
        paths = [row[0] for row in csv.reader(distribution.read_text("RECORD").splitlines())]
        for path in (*paths, *(cache_from_source(path) for path in paths if path.endswith(".py"))):
            source, target = site_packages(stack) / path, site / path
            if source.is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                remove(target)
                # Installers rewrite these in place.
                (shutil.copyfile if ".dist-info" in path else _link)(source, target)


def uv(folder):
    """Puts Windows' uv.exe in `folder`. Wine 8 lacks the DLL from which Rust takes its random numbers."""
    folder.mkdir(parents=True, exist_ok=True)
    _link(site_packages("parts") / "bin" / "uv.exe", folder / "uv.exe")
    if not os.path.exists(os.path.expandvars(r"%SYSTEMROOT%\system32\bcryptprimitives.dll")):
        source = """#include <windows.h>
            __declspec(dllexport) int ProcessPrng(void *data, size_t size) {
              void *generate = GetProcAddress(LoadLibraryA("advapi32"), "SystemFunction036");
              return ((char (*)(void *, long))generate)(data, size);
            }"""
        compile_c(source, folder / "bcryptprimitives.dll", "-shared")
    return folder / "uv.exe"


def fake(site, name, version, *requires, files=(), installer="pip"):
    """A distribution that has `files`, as {path: text}, and a true RECORD of them."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    files = {**dict(files), f"{info}/METADATA": _metadata(name, version, requires), f"{info}/INSTALLER": installer}
    record = [f"{info}/RECORD,,"]
    for path, content in files.items():
        replace(site / path, content)
        data = (site / path).read_bytes()
        record.append(f"{path},sha256={hashlib.sha256(data).hexdigest()},{len(data)}")
    replace(site / info / "RECORD", "\n".join(record))


def _metadata(name, version, requires):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    return "\n".join((*lines, *(f"Requires-Dist: {each}" for each in requires)))


def wheel(folder, name, version, tag="py3-none-any", files=(), requires=()):
    """Return a new wheel in `folder`, which holds `files`, as {path: text}."""
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    files = {
        **dict(files),
        f"{info}/METADATA": _metadata(name, version, requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    with zipfile.ZipFile(path := folder / f"{name}-{version}-{tag}.whl", "w") as archive:
        for member, text in {**files, f"{info}/RECORD": "".join(f"{each},,\n" for each in files)}.items():
            archive.writestr(member, text)
    return path


def fake_torch(site, version, triton=None, more="", **options):
    """It has the metadata and the version.py of a real one. `triton` is what it requires on Linux."""
    build = re.search(r"\+cu(\d+)(\d)", version)
    builds = {"cuda": build and f"{build[1]}.{build[2]}", "hip": "7.1" if "rocm" in version else None}
    files = {
        "torch/version.py": "".join(f"{name}: str = {value!r}\n" for name, value in builds.items()),
        "torch/__init__.py": f"import types\nfrom . import version\n__version__ = '{version}'\n"
        f"cuda = types.SimpleNamespace(is_available=bool, get_arch_list=list)\n{more}",
    }
    requires = [f'triton=={triton}; platform_system == "Linux"'] if triton else []
    fake(site, "torch", version, *requires, files=files, **options)


def remove(path):
    """Remove a linked file or folder. Another test may hold it open through another link, so it may be only renamed."""
    for _ in range(100):
        with contextlib.suppress(PermissionError, IsADirectoryError):
            return path.unlink(missing_ok=True)
        with contextlib.suppress(PermissionError):
            return path.rename(path.with_name(f"removed-{os.urandom(4).hex()}"))
        time.sleep(0.1)
    return path.unlink()


def replace(path, content):
    remove(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def replace_as_recorded(site, distribution, name, content):
    """Change a file of an installed package and its row in the RECORD, as if it had been published so."""
    replace(site / name, content)
    (record,), data = site.glob(f"{distribution}-*.dist-info/RECORD"), (site / name).read_bytes()
    rows = [row for row in record.read_text().splitlines() if not row.startswith(f"{name},")]
    replace(record, "\n".join((*rows, f"{name},sha256={hashlib.sha256(data).hexdigest()},{len(data)}")))


def edited_triton(folder, *edits):
    """Put in `folder` a copy of this Python's Triton, as a later release might be. Returns `folder`.

    Each edit is a file of the package, a regular expression that must be in it, and its replacement.
    """
    package = link_tree(Path(PathFinder.find_spec("triton").origin).parent, folder / "triton")
    for name, pattern, replacement in edits:
        text, count = re.subn(pattern, replacement, (package / name).read_text(encoding="utf-8"))
        assert count, f"{name} has no {pattern}"
        replace(package / name, text.encode())
    return folder
