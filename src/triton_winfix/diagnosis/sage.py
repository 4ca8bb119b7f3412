"""Says which wheel of SageAttention fits this torch and this GPU.

Version 2 for Windows is on no index, so no installer can be asked. Each wheel's version names the torch and the
major version of CUDA that it is built for.
"""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import quote

from . import compatibility, installed
from .driver import Gpu
from .finding import Finding, Fix
from .installed import Torch

NAME, ON_PYPI = "sageattention", "1.0.6"
RELEASES = "https://github.com/woct0rdho/SageAttention/releases"
OLDEST_GPU = compatibility.TURING  # the first with tensor cores for int8
GPUS_OF_THE_WHEELS = (75, 80, 86, 87, 89, 90, 120)
WITHOUT = Fix(
    "Run without SageAttention. In ComfyUI, leave out --use-sage-attention, and choose sdpa in a node that offers it."
)
SAFE_MODE = "choose sageattn_qk_int8_pv_fp16_cuda in KJNodes' node Patch Sage Attention KJ"  # of version 2
_OLDEST_PYTHONS = {"post3": "cp39", "post6": "cp310"}
_BUILT_FOR = re.compile(r"cu(\d+)\dtorch(\d+)\.(\d+)[\d.]*(andhigher)?")


class Wheel(NamedTuple):
    """One file on the maker's page of releases."""

    build: str
    sha256: str

    @property
    def version(self) -> str:
        return f"2.2.0+{self.build}"

    @property
    def address(self) -> str:
        post = self.build.rpartition(".")[2]
        file = f"{NAME}-{self.version}-{_OLDEST_PYTHONS[post]}-abi3-win_amd64.whl"
        return f"{RELEASES}/download/v2.2.0-windows.{post}/{quote(file)}"


# Two unrelated public sources on GitHub agree on these hashes:
# cowneko/MokkaUI (src-tauri/src/attention.rs) and 1314521gjy/ComfyUI-Local-Infinite-Canvas (resources/index.json).
# The two for torch 2.9.0 are in the first alone. A wrong hash could only make us refuse the maker's own file.
WHEELS = (
    Wheel("cu124torch2.5.1.post3", "b8dc7014d4046f3ee1db774acf8a0f956e5b6620e33cec2d02ab57427e0ed31a"),
    Wheel("cu126torch2.6.0.post3", "04cc82fbac669e3958650deea8a04843dd0dea005603c4e7241d01bdfce27ab6"),
    Wheel("cu128torch2.7.1.post3", "7acbe7e274282e1ca9927e9e123bcdd512875492640fe55dce3c8b992506ec91"),
    Wheel("cu128torch2.8.0.post3", "7dabcd00e63229b28f046c5a69ec37cf4756afb375dbadd1975dadec045ae21c"),
    Wheel("cu128torch2.9.0.post3", "eb555644b49eacb26f336bbdf0701779a24c5639a620c963f48a14ab65c2c29c"),
    Wheel("cu130torch2.9.0.post3", "5d6b5799379e3ae66ffd9acd5dcce4a7a17f4e9114a9c24d4e09b69aead20068"),
    Wheel("cu128torch2.9.1.post6", "867862a3c582a058caf825bedeff6e36cabafe6ca954236db5544b78c626f9e9"),
    Wheel("cu130torch2.9.1.post6", "5ee9c3fe060481f27bb001b32d8983c468c9b6b03095d84344d4cc4ec44fd74a"),
    Wheel("cu128torch2.10.0andhigher.post6", "103e06df49486daa87c3338bf2490ada2b074da1422f2b90566a8f2f81a6b76e"),
    Wheel("cu130torch2.10.0andhigher.post6", "1635283f5c01ec3cda58a784d0d7eabbcaffaf9511d1b263db4750e1ed7958bb"),
)


def wheel_for(torch: Torch) -> Wheel | None:
    """Return the wheel for exactly this torch, or else one for the same minor version, which a trial must then test."""
    fitting = [wheel for wheel in WHEELS if not why_it_does_not_fit(wheel.version, torch)]
    exact = [wheel for wheel in fitting if f"torch{installed.parse(torch.version).base_version}." in wheel.build]
    return next(iter(exact or fitting), None)


def has_version_2() -> bool:
    return installed.release(installed.version(NAME) or "0") >= (2, 0)


def names_its_torch(version: str) -> bool:
    """Return whether that version of SageAttention names the torch that it is built for."""
    return bool(_BUILT_FOR.search(version))


def why_it_does_not_fit(version: str, torch: Torch) -> str | None:
    """Return why that version is not for `torch`. Return None if it is, or if it does not say."""
    built = _BUILT_FOR.search(version)
    if not built:
        return None
    cuda, major, minor = map(int, built.groups()[:3])
    release = installed.release(torch.version)
    is_for_this_torch = release >= (major, minor) if built[4] else release == (major, minor)
    if is_for_this_torch and installed.parse(torch.cuda or "0").major == cuda:
        return None
    target = f"torch {major}.{minor}{' or later' if built[4] else ''} with CUDA {cuda}"
    return f"SageAttention {version.partition('+')[0]} is built for {target}, but this is torch {torch.version}."


def too_old(gpu: Gpu) -> Finding | None:
    """Return a finding if no version of SageAttention runs on `gpu`, with any Triton."""
    cause = f"The {gpu} has no int8 tensor cores, which every version of SageAttention needs."
    return Finding(cause, WITHOUT) if gpu.capability < OLDEST_GPU else None


def by_setup() -> Fix:
    return Fix.by_setup("Our setup installs the SageAttention that fits, and tries it.", "--sage")
