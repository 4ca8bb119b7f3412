"""Asks NVIDIA's driver about itself and the GPUs. It also runs as a script, with nothing but the standard library."""

import ctypes
import json
import sys
from typing import Any

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_MAJOR, _MINOR = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*


def query() -> tuple[int, int, list[tuple[str, int]]]:
    """Return the result of cuInit, the driver's CUDA version, and each GPU's name and compute capability."""
    cuda = ctypes.CDLL(LIBRARY)
    status, gpus = cuda.cuInit(0), []
    for index in range(0 if status else _number(cuda.cuDeviceGetCount)):
        device, name = _number(cuda.cuDeviceGet, index), ctypes.create_string_buffer(256)
        cuda.cuDeviceGetName(name, len(name), device)
        major, minor = (_number(cuda.cuDeviceGetAttribute, attribute, device) for attribute in (_MAJOR, _MINOR))
        gpus.append((name.value.decode(errors="replace"), major * 10 + minor))
    return status, _number(cuda.cuDriverGetVersion), gpus


def _number(function: Any, *arguments: int) -> int:
    value = ctypes.c_int()
    function(ctypes.byref(value), *arguments)
    return value.value


if __name__ == "__main__":
    if sys.platform == "win32":
        ctypes.WinDLL("kernel32").SetErrorMode(0x8003)  # no dialog box for a bad DLL or a crash
    print("\nANSWER", json.dumps(query()))
