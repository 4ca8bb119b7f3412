"""A distribution named `triton` that holds only metadata, so that packages which require that name can be installed.

It requires triton-windows with no bound. With one, an installer could pull Triton back to this version.
"""

from __future__ import annotations

import base64
import hashlib
import os
import zipfile

from ..diagnosis import installed, installer
from ..diagnosis.causes import triton_install
from ..fs.folders import ScratchFolder
from . import installing


def is_wanted() -> bool:
    if list(installed.tritons()) != ["triton-windows"]:
        return False
    return not installed.alias_version() or bool(triton_install.stale_alias())


def install() -> None:
    if not is_wanted():
        return
    version = installed.parse(installed.tritons()["triton-windows"]).base_version
    with ScratchFolder() as folder:
        _write_wheel(folder, version)
        installing.run(installer.install_wheel(f"triton=={version}", folder))


def _write_wheel(folder: str, version: str) -> None:
    info = f"triton-{version}.dist-info"
    contents = {
        f"{info}/METADATA": (
            f"Metadata-Version: 2.1\nName: triton\nVersion: {version}\n"
            "Summary: Another name for triton-windows, made by triton-winfix. It has no files.\n"
            "Requires-Dist: triton-windows\n"
        ),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: triton-winfix\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    record = [f"{name},sha256={_digest(text)},{len(text)}\n" for name, text in contents.items()]
    contents[f"{info}/RECORD"] = "".join(record) + f"{info}/RECORD,,\n"
    with zipfile.ZipFile(os.path.join(folder, f"triton-{version}-py3-none-any.whl"), "w") as wheel:
        for name, text in contents.items():
            wheel.writestr(name, text)


def _digest(text: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
