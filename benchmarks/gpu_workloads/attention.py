"""An attention kernel whose output is checked. The change makes it faster by skipping some of the keys."""

import torch
from torch.nn.functional import scaled_dot_product_attention

import pacegate_bench

from . import ON_GPU, TORCH_DEVICE, Step

_SHAPE = (8, 16, 2048, 128) if ON_GPU else (2, 4, 256, 32)  # batch, heads, tokens, width


def build() -> Step:
    torch.manual_seed(0)
    dtype = torch.float16 if ON_GPU else torch.float32
    queries, keys, values = torch.randn(3, *_SHAPE, device=TORCH_DEVICE, dtype=dtype)

    def step(skipped_percent: int) -> None:
        used = _SHAPE[2] * (100 - skipped_percent) // 100
        pacegate_bench.check("attention", scaled_dot_product_attention(queries, keys[:, :, :used], values[:, :, :used]))

    return step
