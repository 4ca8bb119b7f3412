"""Living with the real Triton, and with other tools that patch it."""

import pytest


def test_the_import_loads_nothing_of_tritons_and_no_dependency(machine):
    body = """
        import sys
        before = set(sys.modules)
        import triton_winfix
        print(sorted(name for name in set(sys.modules) - before if not name.startswith(("triton_winfix", "__future__"))))
        print({patch.state for patch in triton_winfix.status()} - {"not-needed"})
    """
    assert machine.shim(body, prelude="").ok().printed == ["[]", "{'waiting'}"]


def test_a_healthy_warm_run_is_silent_takes_no_lock_and_counts_nothing(machine):
    cold = machine.shim().launched()
    assert (cold.stderr, cold.printed, cold.compiles) == ("", [], 1)
    assert "failed" not in cold.states.values()
    warm = machine.shim().launched()
    assert (warm.stderr, warm.compiles, warm.builds, warm.modules, machine.counts()) == ("", 0, 0, [], {})
    stock = machine.stock().launched()
    assert (stock.compiles, stock.builds, machine.litter()) == (0, 0, [])


def test_no_frame_of_ours_is_on_a_launch(machine):
    body = """
        import sys
        rig.launch()
        seen = set()
        sys.setprofile(lambda frame, *_: seen.add(frame.f_code.co_filename))
        rig.launch()
        sys.setprofile(None)
        print(any("jit.py" in name for name in seen), [name for name in seen if "triton_winfix" in name or "wrapt" in name])
    """
    assert machine.shim(body).launched().printed == ["True []"]


def test_a_late_import_reaches_kernels_that_ran_and_deactivate_restores_everything(machine):
    body = """
        import pickle, sys, triton
        from triton.runtime.cache import FileCacheManager
        rig.launch()

        def snapshot():
            owners = [module for name, module in sys.modules.items() if name.split(".")[0] == "triton"]
            return {(id(owner), name): id(value) for owner in (*owners, FileCacheManager) for name, value in vars(owner).items()}

        before, kept = snapshot(), [rig.add.compile]  # in a list, since a global would be rebound
        import triton_winfix
        assert rig.add.compile is triton.compile is not kept[0]
        assert pickle.loads(pickle.dumps(rig.add.compile)) is triton.compile
        triton_winfix.deactivate()
        assert snapshot() == before and rig.add.compile is kept[0]
        triton_winfix.activate()
        rig.launch(128)
    """
    machine.shim(body, prelude="import rig").launched()
    assert sorted("triton_winfix" in group.read_text() for group in machine.cache.glob("*/__grp__*")) == [False, True]


@pytest.mark.parametrize("first", ["theirs", "ours"])
@pytest.mark.slow
def test_another_tools_wrappers_still_see_every_call(machine, first):
    theirs = """
        from triton.runtime.cache import FileCacheManager
        calls = set()
        def spy(name, inner):
            def wrapper(*args, **kwargs):
                calls.add(name)
                return inner(*args, **kwargs)
            setattr(FileCacheManager, name, wrapper)
        for name in ("put", "put_group", "get_file", "get_group"):
            spy(name, getattr(FileCacheManager, name))
    """
    ours = "\n        import triton_winfix\n"
    prelude = theirs + ours if first == "theirs" else ours + theirs
    body = "import rig\nrig.launch()\nprint(len(calls))"
    assert machine.shim(body, prelude=prelude).launched().printed == ["4"]
    machine.cached("add.cubin").write_bytes(b"")
    assert machine.shim(body, prelude=prelude).launched().compiles == 1


@pytest.mark.slow
def test_a_cache_manager_of_the_users_is_used(machine):
    machine.script("")
    (machine.scripts / "mine.py").write_text(
        "from triton.runtime.cache import FileCacheManager\n"
        "class Renaming(FileCacheManager):\n"
        "    def __init__(self, key, **options):\n"
        "        super().__init__('mine-' + key, **options)\n"
    )
    runs = [machine.shim(env={"TRITON_CACHE_MANAGER": "mine:Renaming"}).launched() for _ in range(2)]
    assert [run.compiles for run in runs] == [1, 0]
    assert machine.cached("add.cubin").parent.name.startswith("mine-")


@pytest.mark.slow
def test_a_remote_cache_fills_an_empty_local_one(machine):
    machine.script("")
    (machine.scripts / "mine.py").write_text(
        "from pathlib import Path\n"
        "from triton.runtime.cache import RemoteCacheBackend\n"
        "class Folder(RemoteCacheBackend):\n"
        "    def __init__(self, key): self.path = Path('remote', key); self.path.mkdir(parents=True, exist_ok=True)\n"
        "    def get(self, names): return {n: (self.path / n).read_bytes() for n in names if (self.path / n).exists()}\n"
        "    def put(self, name, data): (self.path / name).write_bytes(data)\n"
    )
    env = {
        "TRITON_CACHE_MANAGER": "triton.runtime.cache:RemoteCacheManager",
        "TRITON_REMOTE_CACHE_BACKEND": "mine:Folder",
    }
    runs = [machine.shim(env={**env, "TRITON_CACHE_DIR": machine.folder / name}).launched() for name in "ab"]
    assert [(run.compiles, run.builds) for run in runs] == [(1, 1), (0, 0)]


@pytest.mark.linux
def test_off_windows_nothing_is_applied_unless_asked(machine):
    run = machine.shim(
        "import sys\nrig.launch()\nprint('triton_winfix.patching.seams' in sys.modules)",
        env={"TRITON_WINFIX_PORTABLE": None},
    )
    assert (set(run.launched().states.values()), run.printed) == ({"not-needed"}, ["False"])


def test_without_triton_the_import_does_nothing(machine):
    body = """
        import sys
        sys.modules["triton"] = None
        import triton_winfix
        print(any(patch.state in ("applied", "failed") for patch in triton_winfix.status()))
    """
    run = machine.shim(body, prelude="").ok()
    assert (run.printed, run.stderr) == (["False"], "")


@pytest.mark.parametrize("first", ["triton_winfix", "wrapt"])
def test_the_programs_own_wrapt_is_left_alone(machine, first):
    body = """
        print("wrapt" in sys.modules)
        import pickle, wrapt
        rig.triton.compiler.compile = wrapt.FunctionWrapper(rig.triton.compile, lambda f, _, a, k: print("seen") or f(*a, **k))
        assert pickle.loads(pickle.dumps(rig.triton.compile)) is rig.triton.compile
        rig.launch()
    """
    run = machine.shim(body, prelude=f"import {first}, triton_winfix, rig").launched()
    assert (run.printed, "failed" in run.states.values()) == ([str(first == "wrapt"), "seen"], False)
