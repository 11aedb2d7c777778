"""Builds a training or inference step with the usual tuning: channels-last, autocast and a fused optimizer."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from pacegate_bench.checks import check
from pacegate_bench.position import Step
from pacegate_bench.torch.probes import Group

Batch = tuple[Any, Any]  # inputs, and targets or None


class WorkloadError(Exception):
    """The model or the loader cannot be used as given."""


def to_device(value: Any, device: torch.device) -> Any:
    if isinstance(value, Tensor):
        layout = torch.channels_last if value.dim() == 4 else torch.preserve_format
        return value.to(device, non_blocking=True, memory_format=layout)
    if isinstance(value, Mapping):
        return {key: to_device(item, device) for key, item in value.items()}
    return value


def synthetic_batches(size: int, image_size: int, device: torch.device) -> Iterator[Batch]:
    """Repeat one random batch that stays on the device. Its targets fit any model with two classes or more."""
    images = to_device(torch.randn(size, 3, image_size, image_size), device)
    return itertools.repeat((images, torch.randint(2, (size,), device=device)))


def loaded_batches(loader: Iterable[Any], device: torch.device) -> Iterator[Batch]:
    """Yield the loader's batches, epoch after epoch. A batch is the inputs alone, or inputs and targets."""
    while True:
        is_empty = True
        for batch in loader:
            is_empty = False
            inputs, targets, *_ = (*batch, None) if isinstance(batch, (tuple, list)) else (batch, None)
            yield to_device(inputs, device), to_device(targets, device)
        if is_empty:
            raise WorkloadError("the loader ran out; return something that can be iterated again, such as a DataLoader")


def drive(loop: Iterable[Step], step: Callable[[Batch], Any], batches: Iterator[Batch], result: str = "output") -> None:
    """Run the loop. What a step returns is compared with the base under the name `result`, but cannot fail."""
    for current in loop:
        inputs, _ = batch = next(batches)
        current.work = len(next(iter(inputs.values())) if isinstance(inputs, Mapping) else inputs)  # may be short
        check(result, step(batch), gate=False)


def make_step(model: nn.Module, device: torch.device, *, train: bool, dtype: torch.dtype) -> Callable[[Batch], Any]:
    model.to(device).train(train)
    for parameter in model.parameters():
        if parameter.dim() == 4:  # Module.to(memory_format=…) would refuse a model that also has 3D convolutions
            parameter.data = parameter.data.to(memory_format=torch.channels_last)
    if train and Group.joined():
        model = nn.parallel.DistributedDataParallel(model, device_ids=[device] if device.type == "cuda" else None)
    is_mixed = dtype != torch.float32
    autocast = torch.autocast(device.type, dtype=dtype if is_mixed else None, enabled=is_mixed)

    def forward(inputs: Any) -> Any:
        return model(**inputs) if isinstance(inputs, Mapping) else model(inputs)

    def infer(batch: Batch) -> Any:
        with torch.inference_mode(), autocast:
            return forward(batch[0])

    if not train:
        return infer

    # A small rate keeps the weights finite on random data; NaNs and denormals would change the speed.
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9, fused=True)
    # Zero the momentum: the fused step leaves it uninitialised if fp16's first gradients overflow.
    for parameter in (each for each in model.parameters() if each.requires_grad):
        optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    scaler = torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)

    def learn(batch: Batch) -> Tensor:
        with autocast:
            loss = _loss(forward(batch[0]), batch[1])
        scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad(set_to_none=True)
        return loss

    return learn


def _loss(output: Any, targets: Tensor | None) -> Tensor:
    own_loss: Tensor | None = getattr(output, "loss", None)
    if own_loss is not None:
        return own_loss
    scores = getattr(output, "logits", output)
    if not isinstance(scores, Tensor):
        raise WorkloadError(f"the model returned a {type(output).__name__}; training needs a tensor, .logits or .loss")
    if scores.dim() == 0:
        return scores
    if targets is not None and targets.is_floating_point():
        return nn.functional.mse_loss(scores.float(), targets.float())
    if (
        targets is not None
        and scores.dim() == targets.dim() + 1
        and scores.shape[1] > 1
        and scores.shape[2:] == targets.shape[1:]
    ):
        return nn.functional.cross_entropy(scores, targets)
    return scores.float().square().mean()  # any loss sends gradients through the whole model
