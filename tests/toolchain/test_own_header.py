"""Our Python.h against the real headers of each Python that it claims to be proven for."""

import ast
import re
import subprocess
from pathlib import Path

import pytest

from lab import installs, stacks
from lab.machine import compile_c
from triton_winfix.toolchain import headers

pytestmark = pytest.mark.windows

OURS = Path(headers.OWN, "Python.h").read_text()
MACROS = Path(__file__).with_name("macros.c").read_text()
STRUCTS = {
    name or "PyTypeObject": re.findall(r"^  (.*?)(?<!\w)(?!winfix)(\w+)(\[1\])?;$", body, re.MULTILINE)
    for body, name in re.findall(r"struct (?:\w+ )?\{\n(.*?)\n\} ?(\w*);", OURS, re.DOTALL)
}
NUMBERS = re.findall(r"^#define (?!WINFIX)(\w+) (?:\d|\(1UL|\(PY_VERSION|LLONG)", OURS, re.MULTILINE)
TYPES = re.findall(r"^typedef (?!struct|enum)(.*?)(\w+)(\)\(.*)?;$", OURS, re.MULTILINE)
VALUES = [
    *NUMBERS,
    *("PyGILState_LOCKED", "PyGILState_UNLOCKED", "sizeof(PyGILState_STATE)"),
    *(f"sizeof({name})" for name in STRUCTS),
    *(f"offsetof({name}, {field})" for name, fields in STRUCTS.items() for _, field, _ in fields),
]


def observe():
    import macros

    samples = [5, 2.5, "añb", b"abc", bytearray(b"abc"), (1, 2, 3), [4, 5], {1: 2}]
    samples += [type("Sub", (type(each),), {})(each) for each in samples]
    print(ascii([macros.METH_O, *macros.observe([*samples, None, True, False, int])]))


@pytest.fixture(params=headers.PROVEN, ids=lambda version: "{}.{}".format(*version))
def python(request):
    """A stack, and the compiler options for its real headers and for ours."""
    major, minor = request.param
    stack = "3.8" if minor == 12 else f"py{major}.{minor}"
    include, common = stacks.folder(stack) / "include", ["-std=c11", f"-lpython{major}{minor}"]
    micro = int(re.search(r"define PY_MICRO_VERSION\s+(\d+)", (include / "patchlevel.h").read_text())[1])
    ours = [f"-I{headers.OWN}", f"-DPY_VERSION_HEX=0x{major:02x}{minor:02x}{micro:02x}f0"]
    # Up to 3.11, the real ones take any compiler but MSVC for one of 32 bits.
    return stack, [*common, "-DPY_SSIZE_T_CLEAN=", "-DMS_WIN64=", f"-I{include}"], [*common, *ours]


def test_every_size_offset_and_constant_is_the_real_headers(python, tmp_path):
    lines = "".join(f'printf("%s = %lld\\n", "{value}", (long long)({value}));\n' for value in VALUES)
    source = f"#include <stddef.h>\n#include <Python.h>\nint main(void) {{ {lines} return 0; }}"
    real, ours = (
        subprocess.check_output(
            [compile_c(source, tmp_path / f"probe{index}.exe", *options)], stdin=subprocess.DEVNULL
        ).splitlines()
        for index, options in enumerate(python[1:])
    )
    assert ours == real
    assert len(real) == len(VALUES)


def test_every_signature_and_type_is_the_real_headers(python, tmp_path):
    """C refuses a second declaration that differs from the first, and one of a name that it has not seen."""
    lines = ["#include <Python.h>"]
    for line in OURS.partition("#define WINFIX_API")[2].splitlines()[:-1]:
        if name := re.match(r"WINFIX_API .*?(\w+)[(;]", line):
            lines.append(f"void *get_{name[1]}(void) {{ return &{name[1]}; }}")  # it must link too
            lines.append(line.replace("WINFIX_API", "extern __declspec(dllimport)"))
        elif re.match("#(if|el|endif)", line):
            lines.append(line)
    lines += [f"extern {name} a_{name}; extern {start}a_{name}{end};" for start, name, end in TYPES]
    for struct, fields in STRUCTS.items():
        for kind, field, length in fields:
            name = f"{struct}_{field}"
            lines.append(f"extern __typeof__((({struct} *)0)->{field}) {name}; extern {kind}{name}{length};")
    source = "\n".join((*lines, ""))
    assert all(f"&{name};" in source for name in headers.declared_in_ours())
    compile_c(source, tmp_path / "same.dll", "-shared", *python[1])
    for right, wrong in (
        (" long PyLong_AsLong(", " long long PyLong_AsLong("),
        ("int Py_buffer_ndim", "char Py_buffer_ndim"),
    ):
        with pytest.raises(AssertionError, match="incompatible types"):
            compile_c(source.replace(right, wrong), tmp_path / "other.dll", "-shared", *python[1])


def test_every_other_macro_behaves_as_the_real_one(python, machine):
    def observed(options):
        compile_c(MACROS, machine.scripts / "macros.pyd", "-shared", *options)
        return ast.literal_eval(machine.use(python[0]).shim(observe, prelude="").ok().stdout)

    real, ours = map(observed, python[1:])
    assert ours == real
    assert len(real) > 500


def test_every_macro_and_member_of_our_header_is_tested():
    names = re.findall(r"^(?:#define |static inline .*?)\b(?!WINFIX|winfix)(\w+)[ (\n]", OURS, re.MULTILINE)
    assert "Py_DECREF" in names
    assert [name for name in names if name not in NUMBERS and not re.search(rf"\b{name}\b", MACROS)] == []
    members = re.findall(
        r"^  (?!.*winfix)[\w *]+(?:\[1\])?;$", re.sub(r"(?s)\nstatic inline.*?}\n", "", OURS), re.MULTILINE
    )
    assert len(members) == sum(map(len, STRUCTS.values()))
    assert OURS.count("\ntypedef ") == len(TYPES) + len(STRUCTS) + len(["PyLongObject", "PyThreadState", "PyGILState"])


@pytest.mark.slow(keep=1)
def test_the_helper_loads_and_launches_on_an_embedded_python_that_is_then_moved(python, machine, embedded):
    folder = embedded(python[0])
    machine.stock().failed("Python.h")
    before = sorted(folder.iterdir())
    body = "rig.launch()\nprint(rig.triton.runtime.driver.active.utils.get_device_properties(0)['warpSize'])"
    run = machine.shim(body).launched()
    assert run.printed == ["32"]
    assert run.stderr == ""
    assert sorted(folder.iterdir()) == before
    machine.python[0] = str(folder.rename(folder.with_name("moved")) / "python.exe")
    machine.shim().launched()


def test_our_header_is_refused_on_an_untested_python_with_the_fix(machine, embedded):
    folder = embedded()

    def program():
        import rig
        from triton.runtime.build import compile_module_from_src
        from windows_faults import inject

        from triton_winfix.toolchain import headers

        source = "#include <Python.h>\nPyMODINIT_FUNC PyInit_more(void) { return (PyObject *)PySet_New(0); }"

        def launch_on_an_unproven_python():
            inject(headers, "PROVEN", ())
            rig.launch()

        for step in (lambda: compile_module_from_src(source, "more"), launch_on_an_unproven_python):
            try:
                step()
            except Exception as error:
                print(error)

    text = machine.shim(program).ok().stdout
    assert "the source uses PySet_New, which our own Python.h does not declare" in text
    assert "has not been tested for Python 3.12" in text
    assert text.count(f"then copy its `include` and `libs` folders into {folder}") == 2
    installs.link_tree(stacks.folder("3.8") / "include", folder / "include")
    assert machine.shim(program).launched().builds
