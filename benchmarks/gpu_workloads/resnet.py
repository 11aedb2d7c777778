"""ResNet-50 in the kit's ready-made loop. The slowdown is a forgotten check for NaN after some convolutions."""

import itertools

import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from pacegate_bench.torch.models import resnet50
from pacegate_bench.torch.workload import make_step, synthetic_batches

from . import ON_GPU, TORCH_DEVICE, Step, committed_amount


def _refuse_nan(module: nn.Module, inputs: object, output: Tensor) -> None:
    if output.isnan().any().item():
        raise FloatingPointError(f"{module} gave NaN")


def _add_checks(model: nn.Module, count: int) -> list[RemovableHandle]:
    """Adds the NaN checks. On a CPU they are so cheap that each convolution may need several."""
    convolutions = itertools.cycle(each for each in model.modules() if isinstance(each, nn.Conv2d))
    return [each.register_forward_hook(_refuse_nan) for each in itertools.islice(convolutions, count)]


def network() -> nn.Module:
    """For the ready-made loop's `--model`."""
    model = resnet50()
    _add_checks(model, committed_amount())
    return model


def build() -> Step:
    """The step that the ready-made loop runs, given the options that `gpu_cases` has for it."""
    torch.backends.cudnn.benchmark = True
    model, device = resnet50(), torch.device(TORCH_DEVICE)
    has_bf16 = ON_GPU and torch.cuda.get_device_capability()[0] >= 8
    dtype = torch.bfloat16 if has_bf16 else torch.float16 if ON_GPU else torch.float32
    run = make_step(model, device, train=ON_GPU, dtype=dtype)
    batch = next(synthetic_batches(128, 224, device) if ON_GPU else synthetic_batches(2, 32, device))
    hooks: list[RemovableHandle] = []

    def step(checks: int) -> None:
        if len(hooks) != checks:
            for hook in hooks:
                hook.remove()
            hooks[:] = _add_checks(model, checks)
        run(batch)

    return step
