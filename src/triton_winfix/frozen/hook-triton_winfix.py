"""PyInstaller sees neither the patches, which are imported by name, nor our Python.h."""

from triton_winfix.patches import CATALOGUE
from triton_winfix.toolchain import headers

hiddenimports = sorted({patch.module for patch in CATALOGUE})
datas = [(headers.OWN, "triton_winfix/toolchain/include")]
