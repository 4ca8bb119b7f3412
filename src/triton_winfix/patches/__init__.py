"""Every patch, as data. The files of this folder are the only ones that touch Triton's or torch's internals."""

from ..patching import Patch


def _patch(name: str, target: str, *, portable: bool = False, explains: tuple[str, ...] = ()) -> Patch:
    code = f"{__name__}.{name.replace('-', '_')}"
    return Patch(name, target, code, portable=portable, explains=explains, needs="triton")


# Where several wrap one function, the later wrapper is outside the earlier.
CATALOGUE = (
    _patch("cache-files", "triton", portable=True),
    _patch("cache-root", "triton", portable=True),
    _patch("read-back", "triton", portable=True),
    _patch("helpers", "triton", portable=True),
    _patch("build-once", "triton", portable=True),
    _patch("compiler", "triton", portable=True),
    _patch("ptxas", "triton", portable=True),
    _patch("start-up", "triton", portable=True),
    _patch("folder-settings", "triton"),
    _patch("illegal-access", "triton", portable=True),
    _patch("import-errors", "triton", explains=("triton", "torch")),
    _patch("cuda-tools", "triton.windows_utils"),
    _patch("inductor-folders", "torch._inductor.runtime"),
    _patch("inductor-files", "torch._inductor.codecache", portable=True),
    _patch("inductor-bundles", "torch._inductor.triton_bundler", portable=True),
    _patch("inductor-launcher", "torch._inductor.config"),
    _patch("inductor-msvc", "torch._inductor.cpp_builder"),
)
