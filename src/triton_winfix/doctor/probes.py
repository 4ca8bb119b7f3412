"""Runs as the child process in which the doctor tries Triton, torch, SageAttention or `torch.compile`."""

import ctypes
import dataclasses
import importlib.util
import json
import logging
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

# For each choice of `--backend`: Triton's name for it, the class that builds its helper, and that helper's driver.
_BACKENDS = {
    "cuda": ("nvidia", "CudaUtils", b"nvcuda.dll libcuda.so.1"),
    "amd": ("amd", "HIPUtils", b""),
    "xpu": ("intel", "XPUUtils", b"ze_loader.dll libze_loader.so.1"),
}


class Steps:
    """Runs the steps of one probe, and prints the result or the error of each for the parent."""

    def __init__(self, probe: str) -> None:
        self.probe, self.has_failed = probe, False

    def run(self, name: str, action: Callable[[], Any]) -> Any:
        self._tell(name, "started", None)  # in case it crashes
        try:
            result = action()
        except Exception as error:
            self.has_failed = True
            self._tell(name, "failed", describe(error))
            return None
        self._tell(name, "done", result)
        return result

    def _tell(self, *record: Any) -> None:
        print("\nANSWER", json.dumps([self.probe, *record]), flush=True)


def describe(error: Exception) -> dict[str, Any]:
    from triton_winfix.diagnosis import explaining

    findings, text = explaining.known_causes(error), f"{type(error).__name__}: {error}"
    for finding in findings:  # the doctor shows these in its own way
        text = text.replace(f"\n\ntriton_winfix: {finding}", "")
    return {"error": text, "findings": list(map(dataclasses.asdict, findings))}


def with_warnings(action: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Return the result of `action`, with the warnings that triton_winfix logged while it ran."""
    said: list[str] = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: said.append(record.getMessage().removeprefix("triton_winfix: "))  # type: ignore[method-assign]
    logging.getLogger("triton_winfix").addHandler(handler)
    return {**action(), "warnings": list(said)}


def import_triton() -> dict[str, Any]:
    import triton_winfix

    # isort: split
    import triton

    failed = {patch.name: patch.reason for patch in triton_winfix.status() if patch.state == "failed"}
    return {"version": triton.__version__, "failed_patches": failed}


def state_of_patch(name: str) -> list[str]:
    from triton_winfix.hooking import REGISTRY

    registry = vars(sys)[REGISTRY]
    for module in filter(None, (registry.patch(name).package, registry.patch(name).target)):
        importlib.import_module(module)
    return [registry.status_of(name).state, registry.status_of(name).reason]


def build_helper(backend: str) -> dict[str, Any]:
    """Have Triton build and load its real helper, and return how it was built. Without a driver it cannot load."""
    from triton_winfix.patches.triton import layout
    from triton_winfix.toolchain import building, loading

    name, utils, drivers = _BACKENDS[backend]
    module = layout.backend_modules("driver").get(name)
    if backend != "cuda" and importlib.util.find_spec("torch"):
        importlib.import_module("torch")  # as Triton does. It loads the DLLs that these runtimes need.
    try:
        if module and utils in vars(module):
            vars(module)[utils]()
    except (ImportError, AssertionError):  # on Linux, Triton asserts that there is a driver before it builds
        if not loading.missing_driver(drivers):
            raise
    job = building.last_job
    attempts = [[each.compiler, each.failure, each.python_include] for each in job.attempts] if job else []
    return {"attempts": attempts, "header_problem": job and job.header_problem}


def compile_kernel() -> dict[str, Any]:
    from triton_winfix.bench import masked_add
    from triton_winfix.patches.triton import layout

    nvidia = layout.backend_modules("compiler").get("nvidia")
    if not nvidia or type(masked_add.add).__name__ == "InterpretedFunction":
        return {"ptxas": None}
    masked_add.compile_without_gpu()
    if knobs := sys.modules.get("triton.knobs"):
        return {"ptxas": [knobs.nvidia.ptxas.path, knobs.nvidia.ptxas.version]}
    return {"ptxas": nvidia._path_to_binary("ptxas")}


def import_torch() -> dict[str, Any]:
    import torch

    architectures = torch.cuda.get_arch_list() if getattr(torch.version, "cuda", None) else []
    return {"version": str(torch.__version__), "architectures": architectures}


def operation() -> bool:
    """Return whether torch's own code gives a right result on an NVIDIA GPU, and its companions import."""
    import torch

    for name in filter(importlib.util.find_spec, ("torchvision", "torchaudio")):
        importlib.import_module(name)
    return bool(torch.cuda.is_available() and (torch.ones(8, device="cuda") * 2).sum().item() == 16)


def launch() -> dict[str, Any] | None:
    import torch

    if not (torch.cuda.is_available() or (hasattr(torch, "xpu") and torch.xpu.is_available())):
        return None
    import triton_winfix  # noqa: F401
    from triton_winfix.bench import masked_add

    device, name = masked_add.gpu() or ("", "")
    return {"gpu": name, "right": masked_add.gives_right_values(device)}


def import_sage() -> str:
    import triton_winfix  # noqa: F401

    # isort: split
    import torch  # noqa: F401

    return importlib.import_module("sageattention").__name__


def run_sage() -> dict[str, Any] | None:
    """Return whether SageAttention agrees with torch's attention, and the time of each. None without a GPU."""
    import torch

    if not torch.cuda.is_available():
        return None
    sides = {"torch": torch.nn.functional.scaled_dot_product_attention, "sage": sys.modules["sageattention"].sageattn}
    torch.manual_seed(0)
    length = 16384 if torch.version.cuda else 2048  # as in a video. On AMD's GPUs torch may need the square of it.
    q, k, v = (torch.randn(1, 12, length, 128, device="cuda", dtype=torch.float16) for _ in range(3))
    expected, found = (attention(q, k, v).float() for attention in sides.values())
    times: dict[str, list[float]] = {name: [] for name in sides}
    while len(times["torch"]) < 3 or sum(times["torch"]) < 300:
        for name, attention in sides.items():
            torch.cuda.synchronize()
            started = time.perf_counter()
            attention(q, k, v)
            torch.cuda.synchronize()
            times[name].append((time.perf_counter() - started) * 1000)
    is_close = (found - expected).norm() < 0.1 * expected.norm()  # its 8 bits cost up to 4%
    return {"right": bool(is_close), **{f"{name}_ms": statistics.median(each) for name, each in times.items()}}


def import_inductor() -> dict[str, Any]:
    import triton_winfix  # noqa: F401

    # isort: split
    import torch

    if not (hasattr(torch, "compile") and importlib.import_module("torch._dynamo").is_dynamo_supported()):
        return {"is_supported": False}
    importlib.import_module("torch._inductor.compile_fx")
    # Every compile asks this, and here an older torch finds out that it cannot use a newer Triton.
    base = getattr(importlib.import_module("torch._inductor.codecache"), "CacheBase", None)
    getattr(base, "get_system", dict)()
    return {"is_supported": True}


def run_compiled() -> dict[str, Any]:
    """Return whether a compiled model agrees with the plain one. Without a GPU it is only traced."""
    import torch

    from triton_winfix.bench import masked_add

    device, name = masked_add.gpu() or ("cpu", None)
    # A model of torch's own parts, since dynamo is told to trace no function of ours.
    model = torch.nn.Sequential(torch.nn.LayerNorm(1000), torch.nn.Tanh()).to(device).requires_grad_(False)
    compiled = torch.compile(model, fullgraph=True, backend="inductor" if name else "aot_eager")
    x = torch.rand(64, 1000, device=device)
    return {"gpu": name, "right": torch.allclose(compiled(x), model(x), atol=1e-3)}


def run_probe(probe: str, backend: str, step: Callable[[str, Callable[[], Any]], Any]) -> None:
    if probe == "torch":
        if step("import", import_torch):
            step("launch", launch)
    elif probe == "operation":
        step("run", operation)
    elif probe == "sage":
        if step("import", import_sage):
            step("run", run_sage)
    elif probe == "compile":
        if (step("import", import_inductor) or {}).get("is_supported"):
            step("run", run_compiled)
    elif probe.startswith("patch "):
        step("import", lambda: state_of_patch(probe.removeprefix("patch ")))
    elif step("import", import_triton):
        step("helper", lambda: with_warnings(lambda: build_helper(backend)))
        step("compile", lambda: with_warnings(compile_kernel))


def main(backend: str, *probes: str) -> None:
    if os.path.dirname(__file__) in sys.path:  # its modules must shadow none of the user's
        sys.path.remove(os.path.dirname(__file__))
    if sys.platform == "win32":
        ctypes.WinDLL("kernel32").SetErrorMode(0x8003)  # no dialog box for a bad DLL or a crash
    for steps in map(Steps, probes):
        run_probe(steps.probe, backend, steps.run)
        if steps.has_failed:  # which may have spoilt this process for the others
            break


if __name__ == "__main__":
    main(*sys.argv[1:])
