"""The programs of waits.py. Each function prepares one, and returns the step that a user waits for."""

import torch

HALF = {"device": "cuda", "dtype": torch.half}


def matmul():
    import kernels

    launches = [kernels.matmul(rows, 1024, 1024) for rows in (512, 1024, 2048)]
    products = [a @ b for _, _, (a, b, *_) in launches]

    def step():
        for (kernel, grid, arguments), product in zip(launches, products, strict=True):
            kernel[grid](*arguments)
            assert (arguments[2] - product).abs().max() < 0.5

    assert (products[0] - products[0]).abs().max() < 0.5  # torch loads its own kernels here, and not in the step
    return step


def delta_rule():
    from fla.ops.gated_delta_rule import chunk_gated_delta_rule

    q, k, v = torch.randn(3, 1, 1024, 8, 128, device="cuda", dtype=torch.bfloat16)
    decay, beta = -torch.rand(1, 1024, 8, device="cuda"), torch.rand(1, 1024, 8, device="cuda", dtype=torch.bfloat16)
    return lambda: chunk_gated_delta_rule(q, k, v, decay, beta, use_qk_l2norm_in_kernel=True)


def max_autotune():
    block = torch.nn.TransformerEncoderLayer(1024, 16, 4096, 0, "gelu", batch_first=True, norm_first=True, **HALF)
    return _compiled(block.requires_grad_(False), torch.randn(2, 1024, 1024, **HALF), mode="max-autotune-no-cudagraphs")


def convnext():
    import timm

    model = timm.create_model("convnext_tiny").to(**HALF).eval().requires_grad_(False)
    return _compiled(model, torch.randn(4, 3, 224, 224, **HALF))


def llama():
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 512, "intermediate_size": 1408, "num_hidden_layers": 2, "num_attention_heads": 8}
    model = LlamaForCausalLM(LlamaConfig(**sizes, use_cache=False)).cuda().bfloat16()
    forward = _compiled(lambda ids: model(ids, labels=ids).loss, torch.randint(1000, (2, 256), device="cuda"))
    return lambda: forward().backward()


def _compiled(model, inputs, **options):
    import torch._inductor.config

    torch._inductor.config.compile_threads = 1  # as torch sets it on Windows
    return lambda: torch.compile(model, **options)(inputs)
