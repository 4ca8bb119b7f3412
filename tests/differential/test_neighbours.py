"""Programs that change Triton themselves print the same on stock and with the shim.

Each case is what the program does before it imports us, and after. To add one, add an entry. A later process on the
same cache must not notice any of it.
"""

import textwrap

import pytest

START = """
    import functools, subprocess, threading, types
    from unittest import mock
    import rig, triton
    from triton.runtime import build, cache
    Manager = cache.FileCacheManager
    def spy(owner, name):
        inner = getattr(owner, name)
        def wrapper(*args, **kwargs):
            print(name, len(args), sorted(kwargs))
            return inner(*args, **kwargs)
        setattr(owner, name, wrapper)
"""
LATER = "print(rig.launch(512).hash, rig.triton.runtime.cache.triton_key()[-20:])"

CASES = {
    "wrappers get stock's arguments, as often": (
        """
        for name in ("put", "get_file", "get_group"): spy(Manager, name)
        spy(build, "_build")
        """,
        "rig.launch(); rig.add.device_caches.clear(); rig.launch()",
    ),
    "a wrapper salts the key": (
        "cache.triton_key = functools.wraps(inner := cache.triton_key)(lambda: inner() + 'salt')",
        "print(cache.triton_key()[-8:])",
    ),
    "a mock is under the key": (
        "",
        """
        with mock.patch("pkgutil.walk_packages", return_value=[]), mock.patch("platform.machine", return_value="arm"):
            cache.triton_key()
            print(build.platform_key())
        """,
    ),
    "a mock answers for ptxas": (
        "rig.use_stand_in()",
        """
        with mock.patch("subprocess.check_output", return_value=b"release 11.8"):
            print(triton.knobs.nvidia.ptxas.version)
        """,
    ),
    "a wrapper turns hits into misses": (
        "rig.launch(); rig.add.device_caches.clear(); Manager.get_group = lambda self, filename: None",
        "rig.launch(); print(rig.tally['compiles'])",
    ),
    "a wrapper refuses to build": (
        "build._build = mock.Mock(side_effect=RuntimeError('not here'))",
        """
        try: rig.launch()
        except RuntimeError as error: print(error, rig.tally["builds"])
        """,
    ),
    "a subclass writes for itself": (
        """
        class Plain(Manager):
            def put(self, data, filename, binary=True):
                with open(self._make_path(filename), "wb") as file:
                    file.write(data if isinstance(data, bytes) else str(data).encode())
                return file.name
        triton.knobs.cache.manager_class = Plain
        """,
        """
        rig.launch()
        rig.add.device_caches.clear()
        triton.knobs.compilation.always_compile = True
        inner = triton.backends.backends["nvidia"].compiler.make_ptx
        triton.backends.backends["nvidia"].compiler.make_ptx = lambda *args: inner(*args) + "// new\\n"
        print(rig.launch().asm["ptx"].split()[-1])
        """,
    ),
    "the program keeps its own copies and hook": (
        "from triton import compile\nkept = [compile, sys.excepthook]",
        "print(compile is kept[0], sys.excepthook is kept[1], hasattr(triton.compiler.compiler, '__getattr__'))",
    ),
    "two listeners meet": (
        "rig.use_stand_in()",
        """
        barrier = threading.Barrier(2, timeout=45)
        triton.knobs.compilation.listener = lambda **_: barrier.wait()
        threads = [threading.Thread(target=rig.launch) for _ in range(2)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        print(barrier.broken)
        """,
    ),
    "a stub takes the place of triton": (
        "rig.launch(128)",
        "sys.modules['triton'] = types.ModuleType('triton')\nprint(rig.launch().name)",
    ),
    "a library is built and not run": (
        "",
        """
        code = 'fclose(fopen("ran", "w"));'
        start = "int DllMain(void *a, int b, void *c) { %s return 1; }" if os.name == "nt" else "__attribute__((constructor)) void f(void) { %s }"
        build.compile_so_from_src("#include <stdio.h>\\n" + start % code, "plugin")
        print(os.path.exists("ran"))
        """,
    ),
    "a mock of the compiler's call succeeds": (
        "",
        """
        open("k.c", "w").close()
        with mock.patch("subprocess.check_call", return_value=0) as check_call:
            path = build._build("k", "k.c", ".", [], [], [], [])
        print(os.path.exists(path), check_call.call_count)
        """,
    ),
    "a mock of run does not see the compiler": (
        "rig.use_stand_in()",
        """
        with mock.patch("subprocess.run", wraps=subprocess.run) as run:
            build.compile_so_from_src("int f(void) { return 1; }", "plugin")
        print([call for call in run.call_args_list if "plugin" in str(call)])
        """,
    ),
    "a kernel's error passes a mock by": (
        "",
        """
        rig.launch()
        with mock.patch("subprocess.check_output", return_value=b"release 11.8") as asked:
            try: rig.launch(3)
            except triton.CompilationError: print(asked.call_count)
        """,
    ),
    "a wrapper names its parameters in its own way": (
        "inner = Manager.put\nManager.put = lambda me, blob, name, binary=True: inner(me, blob, name, binary)",
        "rig.launch()\nprint([each.name for each in triton_winfix.status() if each.state == 'failed'])",
    ),
    "a tool replaces a member of a group": (
        "",
        """
        manager = cache.get_cache_manager("ab" * 32)
        manager.put_group("g.json", {"a.txt": manager.put("old", "a.txt")})
        manager.put("new", "a.txt")
        print(open(manager.get_group("g.json")["a.txt"]).read())
        """,
    ),
    "a subclass makes paths of its own type": (
        """
        import pathlib
        class WithPaths(Manager):
            def _make_path(self, filename): return pathlib.Path(self.cache_dir, filename)
        """,
        "manager = WithPaths('AB')\nmanager.put('text', 'a.txt')\nprint(open(manager.get_file('a.txt')).read())",
    ),
    "the compiler's warnings are shown": (
        "",
        """
        with open("errors", "w") as errors:
            os.dup2(errors.fileno(), 2)
            build.compile_so_from_src("#warning look here\\nint f(void) { return 1; }", "plugin")
        print("look here" in open("errors").read())
        """,
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow(keep=1)
def test_the_shim_changes_nothing(machine, name):
    before, after = map(textwrap.dedent, CASES[name])
    prelude = f"{textwrap.dedent(START)}\n{before}\nimport triton_winfix"
    printed = {}
    for side in ("stock", "shim"):
        run, env = getattr(machine, side), {"TRITON_CACHE_DIR": machine.folder / side}
        printed[side] = run(after, prelude=prelude, env=env).ok().printed, run(LATER, env=env).ok().printed
    assert printed["shim"] == printed["stock"]
    assert all(printed["stock"])
