"""Programs that change Triton themselves print the same on stock and with the shim.

Each case is a program that has imported `rig`, and that imports us where it chooses. To add one, add a function. A
later process on the same cache must not notice any of it.
"""

import pytest

LATER = "print(rig.launch(512).hash, rig.triton.runtime.cache.triton_key()[-20:])"
CASES = []


def case(program):
    CASES.append(program)
    return program


@case
def wrappers_get_stocks_arguments_as_often():
    import rig
    from triton.runtime import build
    from triton.runtime.cache import FileCacheManager

    def spy(owner, name):
        inner = getattr(owner, name)

        def wrapper(*args, **kwargs):
            print(name, len(args), sorted(kwargs))
            return inner(*args, **kwargs)

        setattr(owner, name, wrapper)

    for name in ("put", "get_file", "get_group"):
        spy(FileCacheManager, name)
    spy(build, "_build")
    import triton_winfix  # noqa: F401

    rig.launch()
    rig.add.device_caches.clear()
    rig.launch()


@case
def a_wrapper_salts_the_key():
    import functools

    from triton.runtime import cache

    cache.triton_key = functools.wraps(inner := cache.triton_key)(lambda: inner() + "salt")
    import triton_winfix  # noqa: F401

    print(cache.triton_key()[-8:])


@case
def a_mock_is_under_the_key():
    from unittest import mock

    from triton.runtime import build, cache

    import triton_winfix  # noqa: F401

    with mock.patch("pkgutil.walk_packages", return_value=[]), mock.patch("platform.machine", return_value="arm"):
        cache.triton_key()
        print(build.platform_key())


@case
def a_mock_answers_for_ptxas():
    from unittest import mock

    import rig
    import triton

    rig.use_stand_in()
    import triton_winfix  # noqa: F401

    with mock.patch("subprocess.check_output", return_value=b"release 11.8"):
        print(triton.knobs.nvidia.ptxas.version)


@case
def a_wrapper_turns_hits_into_misses():
    import rig
    from triton.runtime.cache import FileCacheManager

    rig.launch()
    rig.add.device_caches.clear()
    FileCacheManager.get_group = lambda self, filename: None
    import triton_winfix  # noqa: F401

    rig.launch()
    print(rig.tally["compiles"])


@case
def a_wrapper_refuses_to_build():
    from unittest import mock

    import rig
    from triton.runtime import build

    build._build = mock.Mock(side_effect=RuntimeError("not here"))
    import triton_winfix  # noqa: F401

    try:
        rig.launch()
    except RuntimeError as error:
        print(error, rig.tally["builds"])


@case
def a_subclass_writes_for_itself():
    import rig
    import triton
    from triton.runtime.cache import FileCacheManager

    class Plain(FileCacheManager):
        def put(self, data, filename, binary=True):
            with open(self._make_path(filename), "wb") as file:
                file.write(data if isinstance(data, bytes) else str(data).encode())
            return file.name

    triton.knobs.cache.manager_class = Plain
    import triton_winfix  # noqa: F401

    rig.launch()
    rig.add.device_caches.clear()
    triton.knobs.compilation.always_compile = True
    inner = triton.backends.backends["nvidia"].compiler.make_ptx
    triton.backends.backends["nvidia"].compiler.make_ptx = lambda *args: inner(*args) + "// new\n"
    print(rig.launch().asm["ptx"].split()[-1])


@case
def the_program_keeps_its_own_copies_and_hook():
    import sys

    import triton
    from triton import compile

    kept = [compile, sys.excepthook]
    import triton_winfix  # noqa: F401

    print(compile is kept[0], sys.excepthook is kept[1], hasattr(triton.compiler.compiler, "__getattr__"))


@case
def two_listeners_meet():
    import threading

    import rig
    import triton

    rig.use_stand_in()
    import triton_winfix  # noqa: F401

    barrier = threading.Barrier(2, timeout=45)
    triton.knobs.compilation.listener = lambda **_: barrier.wait()
    threads = [threading.Thread(target=rig.launch) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(barrier.broken)


@case
def a_stub_takes_the_place_of_triton():
    import sys
    import types

    import rig

    rig.launch(128)
    import triton_winfix  # noqa: F401

    sys.modules["triton"] = types.ModuleType("triton")
    print(rig.launch().name)


@case
def a_library_is_built_and_not_run():
    import os

    from triton.runtime import build

    import triton_winfix  # noqa: F401

    code = 'fclose(fopen("ran", "w"));'
    start = "__attribute__((constructor)) void f(void) { %s }"
    if os.name == "nt":
        start = "int DllMain(void *a, int b, void *c) { %s return 1; }"
    build.compile_so_from_src("#include <stdio.h>\n" + start % code, "plugin")
    print(os.path.exists("ran"))


@case
def a_mock_of_the_compilers_call_succeeds():
    import os
    from unittest import mock

    from triton.runtime import build

    import triton_winfix  # noqa: F401

    open("k.c", "w").close()
    with mock.patch("subprocess.check_call", return_value=0) as check_call:
        path = build._build("k", "k.c", ".", [], [], [], [])
    print(os.path.exists(path), check_call.call_count)


@case
def a_mock_of_run_does_not_see_the_compiler():
    import subprocess
    from unittest import mock

    import rig
    from triton.runtime import build

    rig.use_stand_in()
    import triton_winfix  # noqa: F401

    with mock.patch("subprocess.run", wraps=subprocess.run) as run:
        build.compile_so_from_src("int f(void) { return 1; }", "plugin")
    print([call for call in run.call_args_list if "plugin" in str(call)])


@case
def a_kernels_error_passes_a_mock_by():
    from unittest import mock

    import rig
    import triton

    import triton_winfix  # noqa: F401

    rig.launch()
    with mock.patch("subprocess.check_output", return_value=b"release 11.8") as asked:
        try:
            rig.launch(3)
        except triton.CompilationError:
            print(asked.call_count)


@case
def a_wrapper_names_its_parameters_in_its_own_way():
    import rig
    from triton.runtime.cache import FileCacheManager

    inner = FileCacheManager.put
    FileCacheManager.put = lambda me, blob, name, binary=True: inner(me, blob, name, binary)
    import triton_winfix

    rig.launch()
    print([each.name for each in triton_winfix.status() if each.state == "failed"])


@case
def a_tool_replaces_a_member_of_a_group():
    from triton.runtime import cache

    import triton_winfix  # noqa: F401

    manager = cache.get_cache_manager("ab" * 32)
    manager.put_group("g.json", {"a.txt": manager.put("old", "a.txt")})
    manager.put("new", "a.txt")
    with open(manager.get_group("g.json")["a.txt"]) as file:
        print(file.read())


@case
def a_subclass_makes_paths_of_its_own_type():
    import pathlib

    from triton.runtime.cache import FileCacheManager

    class WithPaths(FileCacheManager):
        def _make_path(self, filename):
            return pathlib.Path(self.cache_dir, filename)

    import triton_winfix  # noqa: F401

    manager = WithPaths("AB")
    manager.put("text", "a.txt")
    with open(manager.get_file("a.txt")) as file:
        print(file.read())


@case
def the_compilers_warnings_are_shown():
    import os

    from triton.runtime import build

    import triton_winfix  # noqa: F401

    with open("errors", "w") as errors:
        os.dup2(errors.fileno(), 2)
        build.compile_so_from_src("#warning look here\nint f(void) { return 1; }", "plugin")
    with open("errors") as errors:
        print("look here" in errors.read())


@pytest.mark.parametrize("program", CASES)
@pytest.mark.slow(keep=1)
def test_the_shim_changes_nothing(machine, program):
    printed = {}
    for side in ("stock", "shim"):
        run, env = getattr(machine, side), {"TRITON_CACHE_DIR": machine.folder / side}
        printed[side] = run(program, prelude="import rig", env=env).ok().printed, run(LATER, env=env).ok().printed
    assert printed["shim"] == printed["stock"]
    assert [] not in printed["stock"]
