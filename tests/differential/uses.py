"""Ordinary uses of Triton. Each function is one case: what it returns or raises must not depend on the shim.

To add a case, add a function. They all run in one process, each on an empty cache.
"""

import copy
import hashlib
import inspect
import json
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import triton_winfix  # noqa: F401

# isort: split
import rig
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.runtime import build, cache

KEY = "ab" * 32
MODULE = """
#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "mine", "its docstring", -1, NULL};
PyMODINIT_FUNC PyInit_mine(void) { %s; return PyModule_Create(&definition); }
"""


@triton.jit
def _wrong(x_ptr, y_ptr, out_ptr, n, BLOCK_SIZE: tl.constexpr):
    tl.static_assert(BLOCK_SIZE < 0, "too large")


def _compile(kernel=rig.add, **options):
    signature = {"x_ptr": "*fp32", "y_ptr": "*fp32", "out_ptr": "*fp32", "n": "i32", "BLOCK_SIZE": "constexpr"}
    source = triton.compiler.ASTSource(kernel, signature, {"BLOCK_SIZE": 64})
    return triton.compile(source, target=GPUTarget("cuda", 89, 32), options=options)


def _facts(kernel):
    return kernel.hash, sorted(kernel.asm), hashlib.sha256(kernel.kernel).hexdigest(), kernel.metadata_group


def a_compile_then_a_hit():
    events = []
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.listener = lambda cache_hit, **_: events.append(cache_hit)
        return _facts(_compile()), _facts(_compile()), events


def a_launch():
    before = rig.driver_library.stand_in_launches()
    return rig.launch().name, rig.driver_library.stand_in_launches() - before


def an_autotuned_launch_with_its_results_kept():
    rig.tune()
    before = rig.driver_library.stand_in_launches()
    rig.tune()
    return rig.driver_library.stand_in_launches() - before


def compiles_on_threads():
    # On Windows, stock now and then raises PermissionError if both compile the same key.
    warps = (4, 2) if sys.platform == "win32" else (4, 4)
    with ThreadPoolExecutor(2) as pool:
        return [kernel.hash for kernel in pool.map(lambda count: _compile(num_warps=count), warps)]


def a_compile_from_a_file():
    Path("kernel.ttir").write_text(_compile().asm["ttir"])
    return sorted(triton.compile("kernel.ttir", target=GPUTarget("cuda", 89, 32)).asm)


def an_override_that_is_edited():
    first = _compile()
    with mock.patch.dict(os.environ, TRITON_KERNEL_OVERRIDE="1", TRITON_ALWAYS_COMPILE="1", TRITON_OVERRIDE_DIR="over"):
        folder = Path(cache.get_override_manager(first.src.hash()).cache_dir)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "add.ptx").write_text(first.asm["ptx"].replace("add.f32", "sub.f32"))
        return _compile().kernel != first.kernel


def a_listener_that_edits_the_kernels_file():
    def listener(metadata_group, **_):
        Path(metadata_group["add.ptx"]).write_text("edited")

    with triton.knobs.compilation.scope():
        triton.knobs.compilation.listener = listener
        return _compile().asm["ptx"]


def an_error_in_the_kernel():
    _compile(_wrong)


def the_manager_by_keyword_and_with_any_name_or_data():
    manager = cache.get_cache_manager(KEY)
    paths = [
        manager.put(filename="a.txt", data="one\ntwo"),
        manager.put(b"", "b.cubin", binary=False),
        manager.put(7, "c"),
    ]
    manager.put_group(filename="g", group={"a": paths[0], "script": __file__})
    found = [manager.get_group(filename="g"), manager.get_group("none"), manager.get_file(Path("c"))]
    return found, [Path(path).read_bytes() for path in paths]


def the_manager_with_a_folder_in_a_files_place():
    manager = cache.get_dump_manager(KEY)
    os.makedirs(os.path.join(manager.cache_dir, "name", "inside"), exist_ok=True)
    try:
        manager.put(b"data", "name")
    except OSError as error:
        print(error)
    return os.listdir(os.path.join(manager.cache_dir, "name"))


def a_subclass_that_hides_every_file():
    class Forgetful(cache.FileCacheManager):
        def has_file(self, filename):
            return False

    _compile()
    return [Forgetful(folder.name).get_group("add.json") for folder in Path(triton.knobs.cache.dir).glob("[A-Z0-9]*")]


def functions_pickle_copy_and_show_their_signatures():
    manager = cache.get_cache_manager(KEY)
    functions = [triton.compile, manager.put, cache.FileCacheManager.get_file, cache.triton_key, build._build]
    return [(each.__name__, inspect.signature(copy.deepcopy(pickle.loads(pickle.dumps(each))))) for each in functions]


def the_keys():
    return cache.triton_key(), build.platform_key(), triton.knobs.nvidia.ptxas


def a_module_of_the_programs_whose_start_up_code_runs_once():
    note = 'FILE *file = fopen("starts", "a"); fputs("x", file); fclose(file)'
    Path("starts").write_text("")
    return build.compile_module_from_src(MODULE % note, "mine").__doc__, Path("starts").read_text()


def a_module_that_does_not_compile():
    build.compile_module_from_src("#error wrong", "mine")


def a_builder_of_the_programs_that_raises():
    def builder(*_):
        raise ImportError("no builder today")

    with triton.knobs.build.scope():
        triton.knobs.build.impl = builder
        build.compile_module_from_src(MODULE % "", "mine")


def a_mock_of_the_compilers_call():
    with mock.patch("subprocess.check_call", wraps=__import__("subprocess").check_call) as spy:
        build.compile_module_from_src(MODULE % "", "mine")
    return spy.call_count, len(spy.call_args.args), sorted(spy.call_args.kwargs)


def a_mock_of_the_call_of_ptxas():
    _compile()
    with mock.patch("subprocess.run", side_effect=OSError("mocked")):
        _compile(num_warps=2)


def _outcome(name, case):
    os.environ["TRITON_CACHE_DIR"] = os.path.abspath(f"caches/{len(name)}{name[-8:]}")
    try:
        return repr(case())
    except Exception as error:
        return f"raises {type(error).__name__}"


if __name__ == "__main__":
    cases = {name: value for name, value in globals().items() if inspect.isfunction(value) and name[0] != "_"}
    Path(sys.argv[1]).write_text(json.dumps({name: _outcome(name, case) for name, case in cases.items()}))
