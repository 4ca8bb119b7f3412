"""Real DLLs, built here. Where Wine enforces the fault, Windows' loader first shows that the DLL does not load."""

import ctypes
import getpass
import os
import struct
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import installs
from lab.libraries import descriptor, library
from triton_winfix.diagnosis import dlls
from triton_winfix.diagnosis.checks import extensions, libraries
from triton_winfix.diagnosis.checks.pc import Pc
from triton_winfix.diagnosis.dlls import acl, packages

pytestmark = pytest.mark.windows


@pytest.fixture
def chain(tmp_path, request):
    """top imports middle, which imports leaf. The names differ for each test, as Windows remembers what it loaded."""
    tag = f"{abs(hash(request.node.name)):x}"
    leaf = library(tmp_path / f"leaf{tag}.dll", "leaf")
    middle = library(tmp_path / f"middle{tag}.dll", "middle", {leaf.name: "leaf"})
    return library(tmp_path / "top.dll", "top", {middle.name: "middle"}), leaf


def for_x86(data):
    header = struct.unpack_from("<I", data, 0x3C)[0]
    return data[: header + 4] + b"\x4c\x01" + data[header + 6 :]


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("absent", lambda path: path.unlink()),
        ("architecture", lambda path: path.write_bytes(for_x86(path.read_bytes()))),
        ("damaged", lambda path: path.write_bytes(path.read_bytes()[:1100])),
        ("damaged", lambda path: path.write_bytes(path.read_bytes()[:100])),
        ("damaged", lambda path: path.write_bytes(b"")),
        ("damaged", lambda path: os.truncate(path.write_bytes(b"") or path, 2**31)),
    ],
    ids=["absent", "x86", "truncated", "headers only", "empty", "huge"],
)
def test_the_first_dll_that_cannot_load_is_named(chain, kind, spoil):
    top, leaf = chain
    assert dlls.first_fault(str(top)) is None
    spoil(leaf)
    with pytest.raises(OSError):
        ctypes.CDLL(str(top))
    fault = dlls.first_fault(str(top))
    assert fault.kind.value == kind
    assert leaf.name in fault.text
    leaf.unlink(missing_ok=True)


def test_a_missing_entry_point(chain):
    """Wine loads such a DLL, and fails only at the call."""
    top, leaf = chain
    library(leaf, "renamed")
    assert f"{leaf} has no entry point leaf" in dlls.first_fault(str(top)).text


def test_path_is_not_searched_but_added_folders_are(chain, tmp_path, monkeypatch):
    top, leaf = chain
    (other := tmp_path / "other").mkdir()
    leaf.rename(other / leaf.name)
    monkeypatch.setenv("PATH", str(other))
    assert "does not look for DLLs on PATH" in dlls.first_fault(str(top)).text
    assert dlls.first_fault(str(top), [str(other)]) is None


@pytest.fixture
def built(tmp_path):
    """The bytes of a CUDA runtime, of a library of torch's that needs it, and of an extension for each CUDA."""
    import pefile  # noqa: F401  # before `environment` takes it off the path

    cuda = {"cudart64_13.dll": "cudaMalloc"}
    paths = [
        library(tmp_path / "built/cudart64_13.dll", "cudaMalloc"),
        library(tmp_path / "built/c10_cuda.dll", "device", cuda),
        library(tmp_path / "built/13.pyd", "init", {"c10_cuda.dll": "device", **cuda}),
        library(tmp_path / "built/12.pyd", "init", {"c10_cuda.dll": "device", "cudart64_12.dll": "cudaMalloc"}),
    ]
    return {path.name: path.read_bytes() for path in paths}


@pytest.fixture
def cuda_apart(built, environment):  # in this order, since `environment` hides the compiler
    """A torch that has CUDA's runtime from another package, as 2.16 does, and an extension."""

    def make(folder, cuda=13):
        site = environment.site
        files = {"torch/__init__.py": "", "torch/lib/c10_cuda.dll": built["c10_cuda.dll"]}
        installs.fake(site, "torch", "2.16.0+cu132", "cuda-toolkit[cudart]; platform_system == 'Windows'", files=files)
        installs.fake(site, "cuda-toolkit", "13.2", "nvidia-cuda-runtime; extra == 'cudart'")
        installs.fake(
            site, "nvidia-cuda-runtime", "13.2", files={f"{folder}/cudart64_13.dll": built["cudart64_13.dll"]}
        )
        installs.fake(site, "sageattention", "2.2.0", files={"sageattention/_fused.pyd": built[f"{cuda}.pyd"]})
        (extension,) = [each for each in Pc().extensions if each.distribution != "torch"]
        return extension

    return make


@pytest.mark.parametrize("folder", ["nvidia/cu13/bin/x86_64", "nvidia/cuda_runtime/bin", "some/later/place"])
def test_cudas_dlls_are_found_in_what_torch_requires(cuda_apart, folder):
    extension = cuda_apart(folder)
    assert packages.fault_in("torch", "") is None
    assert dlls.first_fault(extension.path, packages.added_folders(extension.path)) is None
    assert extensions.misfit(Pc(), extension) is None


def test_an_extension_for_another_cuda_is_still_found_out(cuda_apart):
    assert "built for another" in extensions.misfit(Pc(), cuda_apart("nvidia/cu13/bin", cuda=12)).cause


def test_a_dll_that_torch_misses_too_is_not_the_extensions_fault(cuda_apart, environment):
    extension = cuda_apart("nvidia/cu13/bin")
    (environment.site / "nvidia/cu13/bin/cudart64_13.dll").unlink()
    assert extensions.misfit(Pc(), extension) is None
    assert packages.fault_in("torch", "").path == "cudart64_13.dll"


def test_a_circle_of_imports_ends(tmp_path):
    library(tmp_path / "second.dll", "second", {"first.dll": "first"})
    assert dlls.first_fault(str(library(tmp_path / "first.dll", "first", {"second.dll": "second"}))) is None


@given(at=st.integers(0, 2000), junk=st.binary(min_size=4, max_size=4))
def test_no_mangled_header_raises(chain, at, junk):
    data = chain[0].read_bytes()
    (path := chain[0].with_name(f"{at}-{junk.hex()}.dll")).write_bytes(data[:at] + junk + data[at + 4 :])
    dlls.first_fault(str(path))  # any answer will do, but no exception


@pytest.mark.parametrize(
    ("dacl", "allowed"),
    [
        ("(A;;FA;;;WD)", True),
        ("(A;;FRFX;;;WD)", True),
        ("(A;;FRFW;;;WD)", False),
        ("(D;;0x20;;;WD)(A;;FA;;;WD)", False),
        ("(A;;FA;;;AN)", False),
    ],
)
def test_the_execute_right_in_real_security_descriptors(dacl, allowed):
    assert acl.allows_execute(descriptor(dacl)) is allowed


@pytest.mark.native
def test_a_real_acl_without_the_execute_right(chain):
    top, leaf = chain
    subprocess.run(["icacls", leaf, "/inheritance:r", "/grant:r", f"{getpass.getuser()}:(R,W,D,WDAC)"], check=True)
    with pytest.raises(PermissionError):
        ctypes.CDLL(str(leaf))
    fault = dlls.first_fault(str(top))
    assert fault.kind.value == "no-execute"
    for command in libraries.finding(Pc(), fault).how_to_fix.commands:
        subprocess.run(str(command), shell=True, check=True)
    ctypes.CDLL(str(top))
