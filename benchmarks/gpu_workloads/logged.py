"""Training a small network whose loss is summed on the device. The change reads it on the host in every step."""

import torch
from torch import nn

from . import ON_GPU, TORCH_DEVICE, Step

_BATCH, _WIDTH = (4096, 2048) if ON_GPU else (64, 128)


def build() -> Step:
    torch.manual_seed(0)
    with torch.device(TORCH_DEVICE):
        model = nn.Sequential(*(layer for _ in range(4) for layer in (nn.Linear(_WIDTH, _WIDTH), nn.GELU())))
        inputs, total = torch.randn(_BATCH, _WIDTH), torch.zeros(())
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step(reads_loss: int) -> None:
        loss = (model(inputs) - inputs).square().mean()
        if reads_loss:
            total.add_(loss.item())
        else:
            total.add_(loss.detach())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step
