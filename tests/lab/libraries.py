"""Real DLLs and security descriptors, made to order."""

import ctypes
import struct

from .machine import compile_c


def library(path, export, imports=()):
    """A DLL that exports one function, and calls one in each DLL of `imports`."""
    definitions = []
    path.parent.mkdir(parents=True, exist_ok=True)
    for dll, function in dict(imports).items():
        definitions.append(path.with_name(f"{dll}.def"))
        definitions[-1].write_text(f"LIBRARY {dll}\nEXPORTS\n{function}\n")
    calls = "".join(f"{{ int {function}(void); {function}(); }}" for function in dict(imports).values())
    return compile_c(f"__declspec(dllexport) int {export}(void) {{ {calls} return 0; }}", path, "-shared", *definitions)


def with_version(data, major, minor):
    """A DLL's bytes, with another file version in its resources."""
    fixed = data.index(struct.pack("<II", 0xFEEF04BD, 0x10000))
    return data[: fixed + 8] + struct.pack("<HH", minor, major) + data[fixed + 12 :]


def descriptor(dacl):
    pointer, size = ctypes.c_void_p(), ctypes.c_ulong()
    convert = ctypes.WinDLL("advapi32").ConvertStringSecurityDescriptorToSecurityDescriptorW
    assert convert(f"O:SYG:SYD:{dacl}", 1, ctypes.byref(pointer), ctypes.byref(size))
    return ctypes.string_at(pointer, size.value)
