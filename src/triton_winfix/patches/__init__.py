"""Lists the patches. The code that they name lies beside this file.

In all of it, "stock" is Triton or torch without us, a "helper" is a small C module that Triton builds to talk to the
driver, and "an antivirus" stands for any program that briefly holds a file open.
"""

from ..hooking import EXPLAIN, REPAIR, SPEED, Patch
from ..hooking.registry import Registry

# Several patches need these seams. Each function gets one wrapper, whoever asks for it.
_FILES = "triton.kernel_cache:wrap_files"
_GROUPS = "triton.kernel_cache:wrap_groups"
_COMPILES = "triton.compiling:wrap_compile"
_HELPERS = "triton.helper:wrap_lookup"
_AUTOTUNING = "autotuner:wrap_timing"

# `upstream=None` says that we know of no issue or commit for it.
CATALOGUE = (
    Patch(
        "cache-files",
        REPAIR,
        target="triton",
        seams=["triton.kernel_cache:wrap_paths", _FILES, _GROUPS],
        upstream="triton-lang/triton#8923 survives a group file that is not JSON, and no other damage",
        portable=True,
        without={"read-back": "a file that is held or removed after its check still fails the compile"},
    ),
    Patch(
        "cache-root",
        REPAIR,
        target="triton",
        seams=[_FILES, _GROUPS],
        upstream=None,
        portable=True,
        without={"cache-files": "a write that Triton drops in silence does not go to the fallback"},
    ),
    Patch(
        "read-back",
        REPAIR,
        target="triton",
        seams=[_FILES, _GROUPS, _COMPILES, "triton.compiling:wrap_load", "autotuner:wrap_disk_cache"],
        upstream="triton-lang/triton#1662 reports a file that is gone after its lookup",
        portable=True,
        without={"cache-files": "a damaged kernel that still loads is not compiled again"},
    ),
    Patch(
        "helpers",
        REPAIR,
        target="triton",
        seams=["triton.helper:wrap_temp_files", _FILES, _HELPERS],
        upstream=None,
        portable=True,
        without={
            "compiler": "a helper cannot be built from other headers than Triton finds",
            "cache-files": "a damaged helper that still loads is not built again",
        },
    ),
    Patch(
        "build-once",
        SPEED,
        target="triton",
        seams=[_FILES, _GROUPS, _COMPILES, _HELPERS],
        upstream=None,
        portable=True,
    ),
    Patch(
        "compiler",
        REPAIR,
        target="triton",
        seams=[_FILES, _HELPERS, "triton.c_build:apply"],
        upstream="woct0rdho/triton-windows#156 reports the missing Python.h",
        portable=True,
        without={"helpers": "a helper that is in the cache already is used, even if it is another Python's"},
    ),
    Patch("ptxas", REPAIR, target="triton", seams=["triton.ptxas:apply"], upstream=None, portable=True),
    Patch(
        "start-up",
        SPEED,
        target="triton",
        seams=["triton.start_up:apply", _COMPILES],
        upstream="triton-lang/triton#2008 reports the time that hashing libtriton takes",
        portable=True,
    ),
    Patch(
        "kept-tunings",
        SPEED,
        target="triton",
        seams=[_AUTOTUNING],
        upstream="triton-lang/triton#6261 added an autotuning cache, which is off by default",
        portable=True,
    ),
    Patch(
        "quick-tuning",
        SPEED,
        target="triton",
        seams=[_AUTOTUNING, _FILES],  # Triton's own autotune results get a record that says whether they were quick
        upstream=None,
        portable=True,
    ),
    Patch(
        "parallel-compile",
        SPEED,
        target="triton",
        seams=["triton.compiling:prepare_for_workers", _GROUPS, _COMPILES, _AUTOTUNING],
        upstream="triton-lang/triton#11847 proposes it, off by default",
        portable=True,
    ),
    Patch(
        "wait-notices", EXPLAIN, target="triton", seams=[_GROUPS, _COMPILES, _AUTOTUNING], upstream=None, portable=True
    ),
    Patch("folder-settings", REPAIR, target="triton", seams=["triton.locations:wrap_settings"], upstream=None),
    Patch(
        "illegal-access",
        EXPLAIN,
        target="triton",
        seams=["triton.kernel_errors:wrap_loaders"],
        upstream=None,
        portable=True,
        without={"exit-advice": "an illegal access that torch reports gets no advice"},
    ),
    Patch(
        "import-errors",
        EXPLAIN,
        target="triton",
        seams=["advice:at_import"],
        upstream=None,
        catches=(
            *("triton", "torch", "torch._inductor.compile_fx", "torch._inductor.lowering"),
            *("sageattention", "flash_attn", "xformers", "xformers.ops", "bitsandbytes"),
        ),
        without={"exit-advice": "a wrong pair of torch and Triton is not named when torch.compile fails"},
    ),
    Patch("compile-errors", EXPLAIN, target="triton", seams=[_COMPILES], upstream=None, portable=True),
    Patch(
        "missing-backends",
        REPAIR,
        target="triton",
        seams=["triton.missing_backends:at_import"],
        upstream=None,
        portable=True,
        catches=("triton.backends",),
    ),
    Patch(
        "hip-runtime",
        REPAIR,
        target="triton",
        seams=["triton.hip_runtime:apply"],
        upstream="triton-lang/triton-windows@38588667d chooses the loaded runtime, from 3.7",
    ),
    Patch("cuda-tools", REPAIR, target="triton.windows_utils", seams=["triton.locations:wrap_cuda"], upstream=None),
    Patch(
        "dynamo-frames",
        REPAIR,
        target="torch._dynamo.trace_rules",
        seams=["dynamo_frames:apply"],
        upstream=None,  # it is needed as long as we wrap anything
        portable=True,
        package="triton",
    ),
    Patch(
        "inductor-folders",
        REPAIR,
        target="torch._inductor.runtime",
        seams=["inductor.folder_settings:apply"],
        upstream=None,
        package="triton",
    ),
    Patch(
        "inductor-files",
        REPAIR,
        target="torch._inductor.codecache",
        seams=["inductor.cache_files:apply"],
        upstream="pytorch/pytorch#138331 made write_atomic work on Windows by a copy, which is not atomic",
        portable=True,
        package="triton",
    ),
    Patch(
        "inductor-bundles",
        REPAIR,
        target="torch._inductor.triton_bundler",
        seams=["inductor.bundles:apply"],
        upstream="pytorch/pytorch#146481 made the bundler delete a kernel's folder",
        portable=True,
        package="triton",
    ),
    Patch(
        "inductor-threads",
        SPEED,
        target="torch._inductor.compile_fx",  # by then, the module that it changes is wholly imported
        seams=["inductor.threads:apply"],
        upstream=None,
        portable=True,
        package="triton",
        needs="parallel-compile",
    ),
    Patch(
        "inductor-launcher",
        REPAIR,
        target="torch._inductor.config",
        seams=["inductor.launcher:apply"],
        upstream="pytorch/pytorch#166886 reports the OverflowError",
        package="triton",
    ),
    Patch(
        "inductor-msvc",
        REPAIR,
        target="torch._inductor.cpp_builder",
        seams=["inductor.msvc:apply"],
        upstream=None,
        package="triton",
    ),
    Patch(
        "inductor-no-cxx",
        REPAIR,
        target="torch._inductor.compile_fx",
        seams=["inductor.no_cxx:apply"],
        upstream=None,
        portable=True,
        package="triton",
    ),
    Patch(
        "lasting-cache",
        SPEED,
        target="torch._inductor.runtime.cache_dir_utils",
        seams=["inductor.lasting_cache:apply"],
        upstream=None,
        portable=True,
    ),
    Patch(
        "compile-notices",
        EXPLAIN,
        target="torch._dynamo.convert_frame",
        seams=["inductor.reasons:apply"],
        upstream=None,
        portable=True,
        package="triton",
        needs="wait-notices",
    ),
    Patch(
        "inductor-workers",
        REPAIR,
        target="torch._inductor.compile_worker.subproc_pool",
        seams=["inductor.workers:apply"],
        upstream="unslothai/unsloth#2641 reports the error. We know of no issue of torch's own",
    ),
    Patch(
        "inductor-templates",
        REPAIR,
        target="torch._inductor.utils",
        seams=["inductor.templates:apply"],
        upstream="torch 2.14 no longer has the fault. We do not know the commit",
    ),
    Patch("exit-advice", EXPLAIN, target=None, seams=["advice:at_exit"], upstream=None, portable=True),
)

registry = Registry(CATALOGUE, packages=("triton", "torch"), prefix=f"{__name__}.")
