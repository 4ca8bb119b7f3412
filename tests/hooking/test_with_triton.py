"""Living with the real Triton, and with other tools that patch it."""

from functools import partial
from pathlib import Path

import pytest

from lab.programs import source
from triton_winfix.hooking import SPEED
from triton_winfix.patches import CATALOGUE


def test_the_import_loads_nothing_of_tritons_and_no_dependency(machine):
    def program():
        import sys

        before = set(sys.modules)
        import triton_winfix

        loaded = set(sys.modules) - before
        print(sorted(name for name in loaded if not name.startswith(("triton_winfix", "__future__", "atexit"))))
        print({patch.state for patch in triton_winfix.status() if patch.name != "exit-advice"} - {"not-needed"})

    assert machine.shim(program, prelude="").ok().printed == ["[]", "{'waiting'}"]


def test_a_healthy_warm_run_is_silent_takes_no_lock_and_counts_nothing(machine):
    cold = machine.shim().launched()
    assert cold.stderr == ""
    assert cold.printed == []
    assert cold.compiles == 1
    assert "failed" not in cold.states.values()
    warm = machine.shim().launched()
    assert warm.stderr == ""
    assert warm.compiles == 0
    assert warm.builds == 0
    assert warm.modules == []
    assert machine.counts() == {}
    stock = machine.stock().launched()
    assert stock.compiles == 0
    assert stock.builds == 0
    assert machine.litter() == []


def test_a_warm_launch_imports_nothing_that_only_a_miss_autotuning_or_an_error_needs(machine):
    def program():
        import sys

        import rig

        rig.launch()
        print(*(name.removeprefix("triton_winfix.") for name in sys.modules if name.startswith("triton_winfix.")))

    machine.shim().launched()
    loaded = machine.shim(program).launched().printed[0].split()
    unneeded = (
        "diagnosis",
        "bounds",
        "patches.autotuning",
        "toolchain.building",
        "cache.writing",
        "fs.locks",
        "notices",
    )
    assert "cache.store" in loaded
    assert [name for name in loaded if name.startswith(unneeded)] == []


def test_speed_turns_off_each_patch_that_the_catalogue_gives_that_purpose_and_no_other(machine):
    machine.env["TRITON_WINFIX_DISABLE"] = "speed"
    usual, run = machine.shim(env={"TRITON_WINFIX_DISABLE": None}).launched(), machine.shim().launched()
    changed = {name: state for name, state in run.states.items() if state != usual.states[name]}
    assert changed == {patch.name: "disabled" for patch in CATALOGUE if patch.purpose == SPEED}
    assert run.version_queries > usual.version_queries
    assert run.stderr == ""

    machine.cached("add.cubin").write_bytes(b"")
    assert machine.shim().launched().compiles == 1


def test_a_program_goes_on_as_stock_if_this_package_is_removed_while_it_runs(machine):
    def program():
        import sys

        import rig

        rig.launch()
        for name, module in list(sys.modules.items()):
            if name.startswith("triton_winfix") and hasattr(module, "__path__"):
                module.__path__ = []
        rig.launch(128)
        rig.tune()

    machine.shim().launched()
    run = machine.shim(program).launched()
    assert run.compiles == 1
    assert run.states["cache-files"] == "failed"


def test_no_frame_of_ours_is_on_a_launch(machine):
    def program():
        import sys

        import rig

        rig.launch()
        seen = set()
        sys.setprofile(lambda frame, *_: seen.add(frame.f_code.co_filename))
        rig.launch()
        sys.setprofile(None)
        ours = [name for name in seen if "triton_winfix" in name or "wrapt" in name]
        print(any("jit.py" in name for name in seen), ours)

    assert machine.shim(program).launched().printed == ["True []"]


def test_a_late_import_reaches_kernels_that_ran_and_deactivate_restores_everything(machine):
    def program():
        import pickle
        import sys

        import rig
        import triton
        from triton.runtime.cache import FileCacheManager

        rig.launch()

        def snapshot():
            owners = [module for name, module in sys.modules.items() if name.split(".")[0] == "triton"]
            return {
                (id(owner), name): id(value)
                for owner in (*owners, FileCacheManager)
                for name, value in vars(owner).items()
            }

        before, kept = snapshot(), rig.add.compile
        import triton_winfix

        assert rig.add.compile is triton.compile is not kept
        assert pickle.loads(pickle.dumps(rig.add.compile)) is triton.compile
        triton_winfix.deactivate()
        assert snapshot() == before
        assert rig.add.compile is kept
        triton_winfix.activate()
        rig.launch(128)

    machine.shim(program, prelude="import rig").launched()
    assert sorted("triton_winfix" in group.read_text() for group in machine.cache.glob("*/__grp__*")) == [False, True]


@pytest.mark.parametrize("first", ["theirs", "ours"])
@pytest.mark.slow
def test_another_tools_wrappers_still_see_every_call(machine, first):
    def theirs():
        from triton.runtime.cache import FileCacheManager

        calls = set()

        def spy(name, inner):
            def wrapper(*args, **kwargs):
                calls.add(name)
                return inner(*args, **kwargs)

            setattr(FileCacheManager, name, wrapper)

        for name in ("put", "put_group", "get_file", "get_group"):
            spy(name, getattr(FileCacheManager, name))

    ours = "import triton_winfix"
    prelude = source(theirs, ours) if first == "theirs" else source(ours, theirs)
    body = "import rig\nrig.launch()\nprint(len(calls))"
    assert machine.shim(body, prelude=prelude).launched().printed == ["4"]
    machine.cached("add.cubin").write_bytes(b"")
    assert machine.shim(body, prelude=prelude).launched().compiles == 1


@pytest.mark.slow
def test_a_cache_manager_of_the_users_is_used(machine):
    def mine():
        from triton.runtime.cache import FileCacheManager

        class Renaming(FileCacheManager):
            def __init__(self, key, **options):
                super().__init__("mine-" + key, **options)

    machine.module("mine", mine)
    runs = [machine.shim(env={"TRITON_CACHE_MANAGER": "mine:Renaming"}).launched() for _ in range(2)]
    assert [run.compiles for run in runs] == [1, 0]
    assert machine.cached("add.cubin").parent.name.startswith("mine-")


@pytest.mark.slow
def test_a_remote_cache_fills_an_empty_local_one(machine):
    def mine():
        from pathlib import Path

        from triton.runtime.cache import RemoteCacheBackend

        class Folder(RemoteCacheBackend):
            def __init__(self, key):
                self.path = Path("remote", key)
                self.path.mkdir(parents=True, exist_ok=True)

            def get(self, names):
                return {name: (self.path / name).read_bytes() for name in names if (self.path / name).exists()}

            def put(self, name, data):
                (self.path / name).write_bytes(data)

    machine.module("mine", mine)
    env = {
        "TRITON_CACHE_MANAGER": "triton.runtime.cache:RemoteCacheManager",
        "TRITON_REMOTE_CACHE_BACKEND": "mine:Folder",
    }
    runs = [machine.shim(env={**env, "TRITON_CACHE_DIR": machine.folder / name}).launched() for name in "ab"]
    assert [(run.compiles, run.builds) for run in runs] == [(1, 1), (0, 0)]


@pytest.mark.linux
def test_off_windows_nothing_is_applied_unless_asked(machine):
    run = machine.shim(
        "import sys\nrig.launch()\nprint('triton_winfix.hooking.wrappers' in sys.modules)",
        env={"TRITON_WINFIX_PORTABLE": None},
    )
    assert set(run.launched().states.values()) == {"not-needed"}
    assert run.printed == ["False"]


def test_without_triton_the_import_wraps_nothing(machine):
    def program():
        import sys

        sys.modules["triton"] = None
        import triton_winfix

        print([patch.name for patch in triton_winfix.status() if patch.state in ("applied", "failed")])

    run = machine.shim(program, prelude="").ok()
    assert run.printed == ["['exit-advice']"]
    assert run.stderr == ""


def test_each_function_has_one_wrapper_with_its_own_signature(machine):
    def program():
        import inspect
        import sys

        import triton
        import wrapt
        from triton.runtime.cache import FileCacheManager

        def functions():
            owners = [module for name, module in sys.modules.items() if name.split(".")[0] == "triton"]
            owners += [FileCacheManager, triton.compiler.CompiledKernel, triton.backends.backends["nvidia"].compiler]
            return {(id(owner), name): value for owner in owners for name, value in vars(owner).items()}

        before = functions()
        import triton_winfix  # noqa: F401

        wrappers = {
            key: value
            for key, value in functions().items()
            if isinstance(value, wrapt.FunctionWrapper) and key in before
        }
        assert all(value.__wrapped__ is before[key] for key, value in wrappers.items())
        assert all(inspect.signature(value) == inspect.signature(before[key]) for key, value in wrappers.items())
        print(sorted({name for _, name in wrappers} & {"compile", "put", "get_file", "get_group", "_build"}))

    assert machine.shim(program, prelude="").ok().printed == ["['_build', 'compile', 'get_file', 'get_group', 'put']"]


@pytest.mark.parametrize("target", ["triton", "triton.runtime.cache"])
def test_the_import_beside_a_thread_that_is_importing_a_target(machine, target):
    def program(target):
        import faulthandler
        import sys
        import threading
        import time

        faulthandler.dump_traceback_later(120, exit=True)
        thread = threading.Thread(target=__import__, args=("triton",))
        thread.start()
        while target not in sys.modules:
            time.sleep(0.001)
        import triton_winfix  # noqa: F401

        thread.join()
        import rig

        rig.launch()

    body = partial(program, target=target)
    states = machine.shim(body, prelude="").launched().states
    assert "failed" not in states.values()
    assert states["cache-files"] == "applied"


def test_a_second_copy_of_this_package_takes_over(machine):
    def program():
        import sys

        import rig

        import triton_winfix as first

        for name in [name for name in sys.modules if name.startswith("triton_winfix")]:
            del sys.modules[name]
        import triton_winfix  # noqa: F401

        rig.launch()
        print({patch.reason for patch in first.status()}, hasattr(rig.triton.compile.__wrapped__, "__wrapped__"))

    run = machine.shim(program).launched()
    assert run.printed == ["{'another copy of triton_winfix has taken over'} False"]
    assert machine.counts() == {}


@pytest.mark.parametrize("strict", ["0", "1"])
def test_the_import_never_raises_beside_a_placeholder_and_the_real_triton_is_patched_later(machine, strict):
    program = Path(__file__).with_name("placeholders.py").read_text(encoding="utf-8")
    run = machine.shim(program, prelude="", env={"TRITON_WINFIX_STRICT": strict}).launched()
    assert run.printed == ["[]"] * 7
    assert run.states["compiler"] == "applied"
    assert run.stderr == ""
