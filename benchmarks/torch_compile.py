"""On a GPU: torch.compile of a transformer block gives the same output with the shim as without it.

python benchmarks/torch_compile.py
"""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def work():
    import triton_winfix

    # isort: split
    import torch

    assert any(patch.state != "disabled" for patch in triton_winfix.status()) == (os.environ["TRITON_WINFIX"] == "1")
    torch.manual_seed(0)
    torch._inductor.config.deterministic = True  # or two runs may tune a reduction differently
    block = torch.nn.TransformerEncoderLayer(256, 8, 1024, dropout=0, activation="gelu", batch_first=True).cuda()
    x = torch.randn(4, 128, 256, device="cuda")
    compiled = torch.compile(block)(x).detach()
    torch.testing.assert_close(compiled, block(x).detach(), atol=1e-3, rtol=1e-3)
    assert not [patch for patch in triton_winfix.status() if patch.state == "failed"]
    print(hashlib.sha256(compiled.cpu().numpy().tobytes()).hexdigest()[:16])


def start(side, cache):
    env = {**os.environ, "TORCHINDUCTOR_CACHE_DIR": str(cache), "TORCHINDUCTOR_COMPILE_THREADS": "2"}
    env.update(TRITON_WINFIX=str(int(side == "patched")), TRITON_WINFIX_PORTABLE="1")
    env.pop("TRITON_CACHE_DIR", None)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, __file__, "work"], env=env, **pipes)


def result(process):
    output, errors = process.communicate()
    return f"failed: {errors.strip().splitlines()[-1][:150]}" if process.returncode else output.split()[-1]


def damage(cache):
    for path in cache.rglob("*"):
        if path.suffix in (".cubin", ".py", ".best_config", ".so", ".pyd"):
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def main():
    sides, outputs = ("stock", "patched"), set()
    with tempfile.TemporaryDirectory() as folder:
        for case in ("cold", "warm", "damaged", "four at once"):
            caches = {side: Path(folder, side + ("4" if case == "four at once" else "")) for side in sides}
            if case == "damaged":
                damage(Path(folder))
            count = 4 if case == "four at once" else 1
            started = {side: [start(side, caches[side]) for _ in range(count)] for side in sides}
            for side in sides:
                results = {result(process) for process in started[side]}
                print(f"{case:13} {side:8} {', '.join(results)}", flush=True)
                if side == "patched" or case == "cold":
                    outputs |= results
    return len(outputs) != 1 or any(output.startswith("failed") for output in outputs)


if __name__ == "__main__":
    sys.exit(work() if sys.argv[1:] == ["work"] else main())
