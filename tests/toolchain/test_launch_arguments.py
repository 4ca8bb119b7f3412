"""What reaches the driver from a helper that we have built. The stand-in driver records it."""

import json
import os
import struct
from functools import partial

import pytest

from lab import stacks
from triton_winfix.toolchain import msvc_tools

pytestmark = pytest.mark.windows

# Each value, with its bytes. Triton gives an integer the narrowest type that holds it.
BY_TYPE = {"i": (-7, 2**31 - 1), "q": (2**31, -(2**40) - 3), "Q": (2**63 + 5,), "f": (-1.5, 1e30), "?": (True, False)}
VALUES = [(value, struct.pack(f"<{code}", value)) for code, values in BY_TYPE.items() for value in values]
ADDRESS = 0x7F12_3456_7890
OUR_HEADER = r"triton_winfix\toolchain\include"
EXPECTED = [[70000, 3, 2], struct.pack("<Q", ADDRESS).hex(), *(data.hex() for _, data in VALUES)]


def pass_values(address, values):
    import json

    import rig
    import triton

    @triton.jit(do_not_specialize=range(10))
    def take(pointer, a, b, c, d, e, f, g, h, i):
        pass

    rig.use_stand_in()
    tensor = rig.Tensor()
    tensor.data_ptr = lambda: address
    take[(70000, 3, 2)](tensor, *values)
    grid, parameters = rig.last_launch()
    print(json.dumps([grid, *(each.hex() for each in parameters[:10])]))


def launch(machine, **env):
    """Returns the commands that built the helpers."""
    run = machine.shim(partial(pass_values, ADDRESS, [value for value, _ in VALUES]), env=env).launched()
    assert json.loads(run.printed[-1]) == EXPECTED
    return [command for command in run.programs if "-shared" in command or "/LD" in command]


@pytest.mark.parametrize("stack", [*stacks.TRITON_WINDOWS, *(f"py{each}" for each in stacks.PYTHONS if each != "3.12")])
def test_a_helper_from_our_header_passes_the_right_values(machine, embedded, stack):
    embedded(stack)
    builds = launch(machine)
    assert builds
    assert all(OUR_HEADER in command for command in builds)


@pytest.mark.native
@pytest.mark.parametrize("header", ["Python's", "ours"])
def test_a_helper_that_msvc_has_built_passes_the_right_values(machine, embedded, header):
    installed = msvc_tools.installations()
    assert installed, "this test needs Visual Studio's C++ tools"
    if header == "ours":
        embedded()
    program_files = {name: os.environ[name] for name in ("PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432")}
    last = launch(machine, CC=installed[0].cl, **program_files)[-1]
    assert installed[0].cl in last
    assert (OUR_HEADER in last) == (header == "ours")
