"""Damaged cache files: stock fails for good, and the shim rebuilds once."""

import shutil

import pytest

from lab.machine import compile_c

DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "zero-filled": lambda data: bytes(len(data)),
    "a list": lambda data: b"[]",
    "an object": lambda data: b"{}",
}


def damage(path, how):
    path.write_bytes(DAMAGE[how](path.read_bytes()))


@pytest.mark.parametrize(
    ("name", "how", "error"),
    [
        ("add.cubin", "empty", "image is invalid"),
        ("add.cubin", "cut short", "the driver gets {size} bytes"),  # it is not told the length, and reads on
        ("add.cubin", "zero-filled", "image is invalid"),
        ("add.json", "cut short", "JSONDecodeError"),
        ("add.json", "an object", "KeyError"),
        ("__grp__add.json", "a list", "'list' object has no attribute 'get'"),
    ],
)
@pytest.mark.slow(keep=1)
def test_a_damaged_kernel_of_stocks_is_compiled_once_more(warm_machine, name, how, error):
    body = """
        rig.use_stand_in()
        def load_binary(name, binary, *rest):
            if binary[:4] == b"\\x7fELF":
                sys.exit(f"the driver gets {len(binary)} bytes")
            return inner(name, binary, *rest)
        inner = inject(rig.triton.runtime.driver.active.utils, "load_binary", load_binary)
        rig.launch()
    """
    damage(path := warm_machine.cached(name), how)
    warm_machine.stock(body).failed(error.format(size=path.stat().st_size))
    run = warm_machine.shim().launched()
    assert (run.compiles, run.builds, run.stderr, warm_machine.counts()) == (1, 0, "", {"repairs": 1})
    assert warm_machine.stock().launched().compiles == 0


def test_any_change_to_any_file_of_ours_is_one_counted_rebuild(machine):
    body = """
        import os, pathlib
        rig.launch()
        (folder,) = {path.parent for path in pathlib.Path(os.environ["TRITON_CACHE_DIR"]).glob("*/add.cubin")}
        paths = sorted(folder.iterdir())
        for path in paths:
            data = bytearray(path.read_bytes())
            data[-20] ^= 1
            path.write_bytes(data)
            for _ in range(2):
                rig.add.device_caches.clear()
                rig.launch()
        print(len(paths))
    """
    run = machine.shim(body).launched()
    assert (run.printed, run.compiles, machine.counts()) == (["8"], 9, {"repairs": 8})


def test_a_damaged_helper_is_built_once_more(machine):
    machine.shim().launched()
    helper = next(path for path in machine.cache.glob("*/cuda_utils.*") if path.suffix != ".winfix")
    data = bytearray(helper.read_bytes())
    data[data.index(b"Triton Error")] ^= 1  # it would still load
    helper.write_bytes(data)
    assert [machine.shim().launched().builds for _ in range(2)] == [1, 0]
    assert machine.counts() == {"repairs": 1}


def test_a_helper_that_is_a_library_but_no_module_is_built_again(warm_machine):
    def spoil():
        compile_c("int other(void) { return 1; }", warm_machine.cached("cuda_utils.*"), "-shared")

    spoil()
    warm_machine.stock().failed("does not define module export function")
    spoil()
    assert [warm_machine.shim().launched().builds > 0 for _ in range(2)] == [True, False]


@pytest.mark.slow
def test_a_damaged_autotune_result_is_tuned_again(machine):
    tuned = machine.stock("rig.tune()").launched().launches
    damage(machine.cached("add.autotune.json"), "cut short")
    machine.stock("rig.tune()").failed("JSONDecodeError")
    assert [machine.shim("rig.tune()").launched().launches for _ in range(2)] == [tuned, 1]
    assert machine.counts() == {"repairs": 1}


def test_files_that_vanish_after_the_lookup_mean_a_recompile(warm_machine):
    body = """
        import os
        from triton.runtime.cache import FileCacheManager
        inner = FileCacheManager.get_group
        def get_group(self, name):
            group = inner(self, name)
            if group:
                os.remove(group["add.cubin"])
                group["add.cubin"] += ".gone.cubin"
            return group
        FileCacheManager.get_group = get_group
        rig.launch()
    """
    cubin = warm_machine.cached("add.cubin")
    data = cubin.read_bytes()
    warm_machine.stock(body).failed("FileNotFoundError")
    cubin.write_bytes(data)
    assert warm_machine.shim(body).launched().compiles == 1
    assert cubin.exists()


@pytest.mark.parametrize("how", ["moved", "copied"])
@pytest.mark.slow(keep=1)
def test_a_moved_or_copied_cache_hits_in_its_new_place(warm_machine, how):
    new = warm_machine.folder / "new"
    shutil.copytree(warm_machine.cache, new)
    warm_machine.cached("add.cubin").write_bytes(b"")
    if how == "moved":
        shutil.rmtree(warm_machine.cache)
    run = warm_machine.shim(env={"TRITON_CACHE_DIR": new}).launched()
    assert (run.compiles, run.builds) == (0, 0)
    stock = warm_machine.stock(env={"TRITON_CACHE_DIR": new})
    assert stock.compiles == 1 if how == "moved" else stock.failed("image is invalid")
