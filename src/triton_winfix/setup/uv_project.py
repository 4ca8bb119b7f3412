"""Writes the lines that a uv project needs, since `uv sync` undoes whatever its pyproject.toml does not ask for."""

from __future__ import annotations

from ..diagnosis import fixes, installed
from ..diagnosis.finding import Finding, Fix
from ..diagnosis.installed import Release

_ON_WINDOWS = "sys_platform == 'win32'"


def note(triton: Release | None) -> Finding | None:
    """Return the lines that give a uv project this Triton and a torch for the GPU, and change only Windows.

    Return None if this is no uv project, or it needs no such lines.
    """
    pyproject, torch = installed.uv_project(), installed.torch()
    if not (pyproject and triton and torch) or torch.brings_its_triton or b"triton-windows" in pyproject.read_bytes():
        return None
    versions = {name: installed.version(name) for name in ("torch", "torchvision", "torchaudio")}
    torches = {name: installed.parse(version).public for name, version in versions.items() if version}
    lines = [
        "[project]",
        "dependencies = [",
        *(f'    "{name}=={version}",' for name, version in torches.items()),
        f'    "triton-windows=={fixes.dotted(triton)}.*; {_ON_WINDOWS}",',
        "]",
        "[tool.uv]",
        f'override-dependencies = ["{_triton_on_linux(triton)}"]',
    ]
    advice = "Also add triton-winfix, with `uv add` and its folder."
    index = fixes.index_for_gpu(torch)
    if index:
        lines += [
            "[tool.uv.sources]",
            *(f'{name} = {{ index = "pytorch-windows", marker = "{_ON_WINDOWS}" }}' for name in torches),
            "[[tool.uv.index]]",
            'name = "pytorch-windows"',
            f'url = "{index}"',
            "explicit = true",
        ]
    elif torch.is_for_cpu:
        advice += " On Windows, PyPI's torch cannot use a GPU. For that, name PyTorch's index in [tool.uv.sources]."
    cause = f"This is a uv project, so `uv sync` undoes what setup installs. Merge these lines into {pyproject}:"
    return Finding(cause, Fix(advice), tuple(lines))


def _triton_on_linux(release: Release) -> str:
    """Return the requirement that replaces each package's own for `triton`, which has wheels only for Linux.

    It replaces torch's too, so it repeats that one if this wheel of torch states it.
    """
    stated = [each for each in installed.requirements("torch") if each.name == "triton" and each.marker]
    if len(stated) == 1:
        return str(stated[0]).replace('"', "'")
    return f"triton=={fixes.dotted(release)}.*; sys_platform == 'linux'"
