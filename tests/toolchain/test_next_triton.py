"""Our Python.h against helpers that are newer than any triton-windows of the lab."""

import json
import re
import subprocess
import sysconfig
from importlib.machinery import PathFinder
from pathlib import Path

import pytest

from lab import installs
from triton_winfix.toolchain import headers

HELPER = "triton/backends/nvidia/driver.c"
# The one function that 3.9's helper has gained, in our own words.
OF_3_9 = """
    CUstreamCaptureStatus status;
    cuStreamIsCapturing(0, &status);
    return PyBool_FromLong(status != CU_STREAM_CAPTURE_STATUS_NONE);
"""
EVERYDAY = """
    int *memory = PyMem_Malloc(sizeof(int));
    PyObject *found = PyDict_New(), *items = PyList_New(0), *capsule = PyCapsule_New(memory, "mine", NULL);
    *memory = 7;
    PyList_Append(items, PyLong_FromSsize_t(*(int *)PyCapsule_GetPointer(capsule, "mine")));
    PyList_Append(items, PyFloat_FromDouble(PyBytes_Size(PyBytes_FromString("abc")) / 2.0));
    PyList_Append(items, PyObject_CallMethod(PyUnicode_FromFormat("%s!", "hi"), "upper", NULL));
    PyDict_SetItemString(found, "items", PySequence_Tuple(items));
    if (!PyTuple_GetItem(args, 5) && PyErr_ExceptionMatches(PyExc_IndexError)) PyErr_Clear();
    PyDict_SetItem(found, PyObject_Str(Py_False), PyObject_IsTrue(items) && PyDict_Check(found) ? Py_True : Py_None);
    PyMem_Free(memory);
    return found;
"""
PAST_THE_END = {
    "a function": "return PySet_New(NULL);",
    "a macro": "return PyLong_FromLong(PySet_Check(args));",
    "a type": "PyFrameObject *frame = NULL; return PyLong_FromVoidPtr(frame);",
}


@pytest.mark.linux
@pytest.mark.parametrize("backend", ["nvidia", "amd"])
def test_it_declares_all_that_the_helpers_of_the_linux_wheel_use(backend):
    folder = Path(PathFinder.find_spec("triton").origin).parent / "backends" / backend
    sources = [path for path in folder.rglob("*.c") if "Python.h" in path.read_text("utf-8")]
    assert sources
    real = subprocess.check_output(["gcc", "-E", "-dM", f"{sysconfig.get_path('include')}/Python.h"], text=True)
    defined = [set(re.findall(r"#define (\w+)", text)) for text in (real, Path(headers.OWN, "Python.h").read_text())]
    conditions = " ".join(line for path in sources for line in re.findall(r"#\s*(?:el)?if.*", path.read_text("utf-8")))
    asked = {name for name in re.findall(r"\w+", conditions) if not name.startswith("__")}
    assert asked & defined[0] - defined[1] <= {"PY_VERSION_HEX"}  # a missing name would pass for 0 there
    for major, minor in headers.PROVEN:
        options = ["-D_WIN64", "-D__declspec(kind)=", f"-DPY_VERSION_HEX=0x{major:02x}{minor:02x}00f0"]
        options += ["-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types"]
        command = ["gcc", "-fsyntax-only", *options, f"-I{folder / 'include'}", f"-I{headers.OWN}", *sources]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def give_the_helper(folder, body):
    """Add the function `more` to the helper of this Python's Triton, as a later release would."""
    site, table = folder / "Lib" / "site-packages", "static PyMethodDef ModuleMethods[] = {"
    function = f"static PyObject *more(PyObject *self, PyObject *args) {{ {body} }}\n"
    text = (site / HELPER).read_text("utf-8").replace(table, f'{function}{table} {{"more", more, METH_VARARGS}},')
    installs.replace_as_recorded(site, "triton_windows", HELPER, text)


def launch_and_call():
    import rig

    rig.launch()
    print(rig.triton.runtime.driver.active.utils.launch.__self__.more())


@pytest.mark.windows
@pytest.mark.parametrize(
    ("body", "result"),
    [(OF_3_9, "False"), (EVERYDAY, "{'items': (7, 1.5, 'HI!'), 'False': True}")],
    ids=["3.9", "everyday"],
)
def test_a_helper_with_new_names_launches_on_an_embedded_python(machine, embedded, body, result):
    give_the_helper(embedded(), body)
    machine.stock().failed("Python.h")
    machine.released(version="0.3.0").failed("The cause is unknown")
    run = machine.shim(launch_and_call).launched()
    assert (run.printed, run.stderr) == ([result], "")


@pytest.mark.windows
@pytest.mark.parametrize("body", PAST_THE_END.values(), ids=PAST_THE_END)
@pytest.mark.slow(keep=1)
def test_if_our_header_lacks_a_name_the_advice_is_the_real_headers_and_they_help(machine, embedded, body):
    give_the_helper(folder := embedded(), body)
    fix = "then copy its `include` and `libs` folders into"
    assert "unknown" not in machine.shim().failed(f"{fix} {folder}").stderr
    report = machine.command("doctor", "--json").stdout
    checks = {check["id"]: check for check in json.loads(report)["checks"]}
    assert checks["toolchain.compiler"]["status"] == "fail"
    assert fix in checks["toolchain.compiler"]["evidence"][-1]
    assert "repairs this" not in report
    for name in ("include", "libs"):
        installs.link_tree(installs.site_packages("3.8").parents[1] / name, folder / name)
    machine.shim().launched()


@pytest.mark.windows
def test_another_failure_is_not_put_down_to_our_header(machine, embedded):
    give_the_helper(embedded(), "return PyLong_FromLong(cuOfALaterCuda());")
    assert "not enough" not in machine.shim().failed("The cause is unknown").stderr
