"""Takes one measurement, in a fresh process. It is run by its path, so that the clock starts before we are imported."""

import importlib.util
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def main(mode: str) -> dict[str, Any]:
    patched = os.environ["TRITON_WINFIX"] != "0"
    names = ["triton_winfix", "triton"] if patched else ["triton"]
    result: dict[str, Any] = {"import": seconds(lambda: [importlib.import_module(name) for name in names])}

    import triton_winfix
    from triton_winfix.bench import masked_add

    if any(patch.state == "applied" for patch in triton_winfix.status() if patch.name != "exit-advice") != patched:
        raise RuntimeError("no patch was applied" if patched else "the stock side is patched")
    result["triton"] = sys.modules["triton"].__version__
    if mode == "interpret":
        return {**result, "right": masked_add.gives_right_values_in_interpreter()}
    if mode == "compile":
        return {**result, "first": seconds(masked_add.compile_without_gpu)}
    gpu = masked_add.gpu()
    if mode == "look" or not gpu:
        return {**result, "gpu": gpu and gpu[1], "numpy": importlib.util.find_spec("numpy") is not None}

    import torch

    x, y, out = (torch.rand(masked_add.SIZES[0], device=gpu[0]) for _ in range(3))

    def launch(count: int) -> None:
        for _ in range(count):
            masked_add.launch(x, y, out)
        getattr(torch, gpu[0]).synchronize()

    launch(0)
    result["first"] = seconds(lambda: launch(1))
    result["steady"] = sorted(seconds(lambda: launch(2000)) / 2000 for _ in range(9))[4]
    large = [torch.rand(2**22, device=gpu[0]) for _ in range(3)]
    result["tuned"] = seconds(lambda: masked_add.launch_autotuned(*large))
    return {**result, "right": masked_add.gives_right_values(gpu[0])}


if __name__ == "__main__":
    print("\nANSWER", json.dumps(main(sys.argv[1])))
