"""A gated layer under `torch.compile`. The slowdown is a graph break, which splits one fused kernel into two."""

import torch
from torch import Tensor

from . import ON_GPU, TORCH_DEVICE, Step

_ROWS, _WIDTH = (262_144, 1024) if ON_GPU else (16_384, 32)


def _layer(inputs: Tensor, weights: Tensor, breaks_graph: bool) -> Tensor:
    hidden = inputs @ weights
    gate, scaled = hidden.relu(), hidden * inputs
    if breaks_graph:
        torch._dynamo.graph_break()
    return gate * scaled + inputs


def build() -> Step:
    dtype = torch.bfloat16 if ON_GPU else torch.float32
    inputs, weights = (torch.randn(rows, _WIDTH, device=TORCH_DEVICE, dtype=dtype) for rows in (_ROWS, _WIDTH))
    layer = torch.compile(_layer)
    return lambda breaks: layer(inputs, weights, bool(breaks))
