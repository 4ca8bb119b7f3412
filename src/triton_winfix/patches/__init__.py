"""The catalogue of patches, and their state. Beside it lie the adapters to Triton and to inductor."""

from ..hooking import Patch
from ..hooking.registry import Registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    # The switches that code reads, because it serves several.
    Switch = Literal[
        "build-once",
        "cache-files",
        "cache-root",
        "compile-errors",
        "compiler",
        "exit-advice",
        "helpers",
        "kept-tunings",
        "parallel-compile",
        "quick-tuning",
        "read-back",
    ]


def _patch(
    name: str,
    target: str,
    apply: str,
    *,
    portable: bool = False,
    package: str | None = "triton",
    needs: str | None = None,
    without: dict[str, str] | None = None,
    explains: tuple[str, ...] = (),
) -> Patch:
    code = f"{__name__}.{apply}"
    return Patch(
        name, target, code, portable=portable, package=package, needs=needs, without=without, explains=explains
    )


CATALOGUE = (
    _patch(
        "cache-files",
        "triton",
        "switches:cache_files",
        portable=True,
        without={"read-back": "a file that is held or removed after its check still fails the compile"},
    ),
    _patch(
        "cache-root",
        "triton",
        "switches:cache_root",
        portable=True,
        without={"cache-files": "a write that Triton drops in silence does not go to the fallback"},
    ),
    _patch(
        "read-back",
        "triton",
        "switches:read_back",
        portable=True,
        without={"cache-files": "a damaged kernel that still loads is not compiled again"},
    ),
    _patch(
        "helpers",
        "triton",
        "switches:helpers",
        portable=True,
        without={
            "compiler": "a helper cannot be built from other headers than Triton finds",
            "cache-files": "a damaged helper that still loads is not built again",
        },
    ),
    _patch("build-once", "triton", "switches:build_once", portable=True),
    _patch(
        "compiler",
        "triton",
        "switches:compiler",
        portable=True,
        without={"helpers": "a helper that is in the cache already is used, even if it is another Python's"},
    ),
    _patch("ptxas", "triton", "triton.ptxas:apply", portable=True),
    _patch("start-up", "triton", "switches:start_up", portable=True),
    _patch("kept-tunings", "triton", "switches:kept_tunings", portable=True),
    _patch("quick-tuning", "triton", "switches:quick_tuning", portable=True),
    _patch("parallel-compile", "triton", "switches:parallel_compile", portable=True),
    _patch("wait-notices", "triton", "switches:wait_notices", portable=True),
    _patch("folder-settings", "triton", "triton.folder_settings:apply"),
    _patch(
        "illegal-access",
        "triton",
        "triton.illegal_access:apply",
        portable=True,
        without={"exit-advice": "an illegal access that torch reports gets no advice"},
    ),
    _patch(
        "import-errors",
        "triton",
        "import_errors:apply",
        explains=("triton", "torch", "sageattention", "flash_attn", "xformers", "xformers.ops", "bitsandbytes"),
        without={"exit-advice": "a wrong pair of torch and Triton is not named when torch.compile fails"},
    ),
    _patch("compile-errors", "triton", "switches:compile_errors", portable=True),
    _patch("cuda-tools", "triton.windows_utils", "triton.cuda_tools:apply"),
    _patch("dynamo-frames", "torch._dynamo.trace_rules", "dynamo_frames:apply", portable=True),
    _patch("inductor-folders", "torch._inductor.runtime", "inductor.folders:apply"),
    _patch("inductor-files", "torch._inductor.codecache", "inductor.files:apply", portable=True),
    _patch("inductor-bundles", "torch._inductor.triton_bundler", "inductor.bundles:apply", portable=True),
    _patch(
        "inductor-threads",
        "torch._inductor.compile_fx",  # by then, none of the modules that it changes is half imported
        "inductor.threads:apply",
        portable=True,
        needs="parallel-compile",
    ),
    _patch("inductor-launcher", "torch._inductor.config", "inductor.launcher:apply"),
    _patch("inductor-msvc", "torch._inductor.cpp_builder", "inductor.msvc:apply"),
    _patch("inductor-workers", "torch._inductor.compile_worker.subproc_pool", "inductor.workers:apply", package=None),
    _patch("inductor-templates", "torch._inductor.utils", "inductor.templates:apply", package=None),
    Patch("exit-advice", None, f"{__name__}.exit_advice:apply", portable=True),
)

registry = Registry(CATALOGUE, packages=("triton", "torch"))


def is_on(name: "Switch") -> bool:
    return registry.is_applied(name)
