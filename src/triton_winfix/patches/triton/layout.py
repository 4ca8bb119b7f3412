"""Finds things in each version of Triton. It looks only at what is imported already."""

from __future__ import annotations

import gc
import os
import sys
from types import ModuleType
from typing import Literal, cast

from ...hooking import SeamMoved
from . import triton_shapes

CACHE = "triton.runtime.cache"
AUTOTUNER = "triton.runtime.autotuner"
TESTING = "triton.testing"
ASYNC_COMPILE = "triton.runtime._async_compile"


def module(*names: str) -> ModuleType:
    """Return the first of these modules that this version has."""
    for name in names:
        if sys.modules.get(name):
            return sys.modules[name]
    raise SeamMoved(f"{names[0]} is gone")


def _class(owner: ModuleType, name: str) -> type:
    found = vars(owner).get(name)
    if not isinstance(found, type):
        raise SeamMoved(f"{owner.__name__}.{name} is gone")
    return found


def manager_class() -> type:
    return _class(module(CACHE), "FileCacheManager")


def compiler_module() -> ModuleType:
    return module("triton.compiler.compiler")


def kernel_class() -> type:
    return _class(compiler_module(), "CompiledKernel")


def jit_class() -> type:
    return _class(module("triton.runtime.jit"), "JITFunction")


def autotuner_module() -> ModuleType:
    return module(AUTOTUNER)


def autotuner_class() -> type:
    return _class(autotuner_module(), "Autotuner")


def has_own_autotune_cache() -> bool:
    """Return whether the autotuner can keep its results on disk, as it can from 3.4."""
    return AUTOTUNER in sys.modules and hasattr(autotuner_class(), "check_disk_cache")


def is_safe_on_threads() -> bool:
    """Return whether the compiler may run on threads.

    From 3.5 it does so in a mode of Triton's own. A test holds the binaries from threads to those of serial compiles.
    """
    return ASYNC_COMPILE in sys.modules


def build_module() -> ModuleType:
    return module("triton.runtime.build", "triton.common.build")


def backend_modules(part: Literal["driver", "compiler"]) -> dict[str, ModuleType]:
    """Return the driver module or the compiler module of each backend, by the backend's name.

    Triton 3.1 to 3.3 run these from their files and keep them out of sys.modules, so only their methods lead to them.
    """
    found = {}
    for name, backend in getattr(sys.modules.get("triton.backends"), "backends", {}).items():
        cls = getattr(backend, part)
        home = sys.modules.get(cls.__module__)
        namespace = getattr(vars(cls).get("__init__"), "__globals__", None)
        if home and cls.__name__ in vars(home):
            found[name] = home
        elif namespace is not None:
            found[name] = cast(ModuleType, _Namespace(namespace))
    return found


def nvidia_compiler() -> triton_shapes.NvidiaCompiler | None:
    return cast("triton_shapes.NvidiaCompiler | None", backend_modules("compiler").get("nvidia"))


def predates_blackwell() -> bool:
    """Return whether this is Triton 3.2 or older, which does not know the architecture of RTX 50 GPUs."""
    nvidia = nvidia_compiler()
    return nvidia is not None and not hasattr(nvidia, "sm_arch_from_capability")


def helper_builders() -> list[ModuleType]:
    """Return each module with its own function that looks a C helper up, builds it on a miss, and loads it."""
    name, candidates = "compile_module_from_src", (build_module(), *backend_modules("driver").values())
    # From 3.4 the drivers import that of the build module.
    return [each for each in candidates if name in vars(each) and not _is_copy(vars(each)[name], each)]


def _is_copy(function: object, holder: ModuleType) -> bool:
    return holder is not build_module() and getattr(function, "__module__", None) != holder.__name__


def backend_of(helper_source: bytes) -> str:
    """Return the maker of the GPU that a helper is for: "nvidia", "amd" or "intel"."""
    if hasattr(build_module(), "is_xpu"):  # Intel's fork
        return "intel"
    return "amd" if b"hip/hip_runtime" in helper_source else "nvidia"


def extra_include_dirs() -> list[str | None]:
    settings = knobs()
    if settings:
        return list(settings.build.backend_dirs)
    return [os.environ.get("TRITON_CUDACRT_PATH"), os.environ.get("TRITON_CUDART_PATH")]


def forget_tools() -> None:
    """Empty Triton's own memory of where ptxas is, and of its version."""
    nvidia = vars(nvidia_compiler() or object)
    remembering = [nvidia.get(name) for name in ("_path_to_binary", "get_ptxas", "get_ptxas_version", "get_features")]
    settings = knobs()
    if settings:
        remembering.append(settings.NvidiaTool.from_path)
    for function in remembering:
        if function and hasattr(function, "cache_clear"):
            function.cache_clear()


def utils_classes() -> list[type]:
    """Return the class of each backend that loads a binary onto the GPU."""
    drivers = backend_modules("driver").values()
    return [_class(driver, name) for driver in drivers for name in ("CudaUtils", "HIPUtils") if name in vars(driver)]


def triton_key_module() -> ModuleType | None:
    """Return the module that defines `triton_key`, which moved from the compiler to the cache in 3.5."""
    for home in (module(CACHE), compiler_module()):
        if "triton_key" in vars(home):
            return home
    return None


def knobs() -> triton_shapes.Knobs | None:
    """Return the module of Triton's settings, or None before 3.4."""
    return cast("triton_shapes.Knobs | None", sys.modules.get("triton.knobs"))


def kernels_that_ran() -> list[object]:
    """Return the kernels that may have run already. From 3.1, such a kernel holds its own copy of `compile`."""
    triton = module("triton")
    kernel_type = vars(triton).get("JITFunction")
    if getattr(triton.__spec__, "_initializing", False) or not isinstance(kernel_type, type):
        return []
    return [candidate for candidate in gc.get_objects() if issubclass(type(candidate), kernel_type)]


class _Namespace:
    """Stands in for a module of which we have only the globals."""

    def __init__(self, namespace: dict[str, object]) -> None:
        self.__dict__ = namespace
