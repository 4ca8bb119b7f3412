"""The cache's faults with AMD's backend, which compiles without a GPU. Nothing is launched."""

import pytest

from lab.programs import source


def compile_for_amd():
    import hashlib

    import rig
    from triton.backends.compiler import GPUTarget

    signature = {"x_ptr": "*fp32", "y_ptr": "*fp32", "out_ptr": "*fp32", "n": "i32", "BLOCK_SIZE": "constexpr"}
    kernel_source, compiles = rig.triton.compiler.ASTSource(rig.add, signature, {"BLOCK_SIZE": 256}), []
    rig.triton.knobs.compilation.listener = lambda cache_hit, **_: compiles.append(not cache_hit)
    kernel = rig.triton.compile(kernel_source, target=GPUTarget("hip", "gfx1100", 32))
    print(hashlib.sha256(kernel.kernel).hexdigest(), sum(compiles))


def compiled(run):
    """The binary's digest, and the number of compiles."""
    digest, count = run.ok().printed[-1].split()
    return digest, int(count)


@pytest.mark.parametrize(
    ("name", "error"), [("add.hsaco", None), ("add.json", "JSONDecodeError")], ids=["binary", "metadata"]
)
@pytest.mark.slow(keep=1)
def test_a_file_that_is_cut_short_is_compiled_once_more(machine, name, error):
    good, _ = compiled(machine.stock(compile_for_amd))
    path = machine.cached(name)
    path.write_bytes(path.read_bytes()[:200])
    stock = machine.stock(compile_for_amd)
    assert stock.failed(error) if error else compiled(stock)[0] != good  # it would hand the GPU half a kernel
    assert [compiled(side(compile_for_amd)) for side in (machine.shim, machine.stock)] == [(good, 1), (good, 0)]


@pytest.mark.windows
def test_an_antivirus_is_waited_out(machine):
    antivirus = "import windows_faults\nwindows_faults.scan_every_write([os.environ['TRITON_CACHE_DIR']], seconds=0.4)"
    scanned = source(antivirus, compile_for_amd)
    machine.stock(scanned, env={"TRITON_CACHE_DIR": machine.folder / "stock"}).failed("PermissionError")
    assert [compiled(machine.shim(scanned))[1] for _ in range(2)] == [1, 0]


def test_a_root_that_is_a_file_gives_way_to_the_fallback(machine):
    machine.cache.write_text("mine")
    machine.stock(compile_for_amd).failed("NotADirectoryError", "[WinError 3]")
    assert [compiled(machine.shim(compile_for_amd))[1] for _ in range(2)] == [1, 0]


def test_processes_that_start_together_compile_once(machine):
    started = [machine.start(compile_for_amd) for _ in range(3)]
    digests, counts = zip(*(compiled(machine.finish(process)) for process in started), strict=True)
    assert len(set(digests)) == 1
    assert sum(counts) == 1
    assert machine.litter() == []
