"""A plain loop over a DataLoader."""

import torch

import pacegate_bench

from .images import loader, network
from .plant import SECONDS

model = network()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for images, labels in pacegate_bench.steps(loader(), unit="images", seconds=SECONDS):
    optimizer.zero_grad()
    torch.autograd.backward(torch.nn.functional.cross_entropy(model(images), labels))
    optimizer.step()
