"""Training a transformer whose kernels take longer to run than to launch. The slowdown recomputes some layers."""

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from pacegate_bench.torch.workload import make_step

from . import ON_GPU, TORCH_DEVICE, Step

_LAYERS = 4
_BATCH, _TOKENS, _WIDTH, _HEADS = (16, 1024, 2048, 16) if ON_GPU else (2, 64, 128, 4)


class _Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.checkpointed = 0
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(_WIDTH, _HEADS, 4 * _WIDTH, 0, "gelu", batch_first=True, norm_first=True)
            for _ in range(_LAYERS)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        for index, layer in enumerate(self.layers):
            tokens = checkpoint(layer, tokens, use_reentrant=False) if index < self.checkpointed else layer(tokens)
        return tokens


def build() -> Step:
    torch.manual_seed(0)
    with torch.device(TORCH_DEVICE) as device:
        model, tokens = _Transformer(), torch.randn(_BATCH, _TOKENS, _WIDTH)
    run = make_step(model, device, train=True, dtype=torch.bfloat16 if ON_GPU else torch.float32)

    def step(checkpointed: int) -> None:
        model.checkpointed = checkpointed
        run((tokens, None))

    return step
