"""Says where to get a compiled package that we do not install, and which of its wheels fits this PC."""

from __future__ import annotations

import sys
import sysconfig
from typing import NamedTuple

from . import installed
from .finding import Fix


class Package(NamedTuple):
    title: str
    page: str  # its maker's
    remark: str = ""


PACKAGES = {
    "flash_attn": Package("flash-attn", "https://github.com/Dao-AILab/flash-attention"),
    "nunchaku": Package(
        "Nunchaku",
        "https://github.com/nunchux-ai/nunchaku/releases",
        "On PyPI, the name nunchaku is an unrelated project, so do not install it from there.",
    ),
    "spas_sage_attn": Package("SpargeAttn", "https://github.com/woct0rdho/SpargeAttn/releases"),
    "sageattn3": Package("SageAttention 3", "https://github.com/thu-ml/SageAttention", "It is for RTX 50 GPUs."),
}


def fix(name: str) -> Fix | None:
    """Return how to get the package `name`, or None if it is not one of these."""
    package, torch = PACKAGES.get(name.replace("-", "_")), installed.torch()
    if not package:
        return None
    parts = [
        f"cp{sys.version_info.major}{sys.version_info.minor} (or abi3)",
        sysconfig.get_platform().replace("-", "_"),
    ]
    parts += ["torch{}.{}".format(*installed.release(torch.version))] if torch else []
    parts += [f"cu{installed.release(torch.cuda)[0]} if it names a CUDA"] if torch and torch.cuda else []
    advice = (
        f"Our setup does not install {package.title}. See {package.page} for a wheel whose name has {', '.join(parts)}."
    )
    return Fix(f"{advice} Or run without it. {package.remark}".strip())
