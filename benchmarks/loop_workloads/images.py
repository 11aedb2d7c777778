"""A small convolutional network, and a loader of random images."""

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from .plant import slow_down


def network() -> nn.Module:
    blocks = [(nn.Conv2d(a, b, 3, 2, 1), nn.BatchNorm2d(b), nn.ReLU()) for a, b in ((3, 32), (32, 64), (64, 64))]
    model = nn.Sequential(*(layer for block in blocks for layer in block), nn.Flatten(), nn.Linear(1024, 10))
    model.register_forward_pre_hook(slow_down)
    return model


def loader() -> DataLoader[tuple[Tensor, ...]]:
    return DataLoader(TensorDataset(torch.randn(2000, 3, 32, 32), torch.randint(10, (2000,))), 16, shuffle=True)
