"""Trains or runs a model, and reports its throughput."""

from __future__ import annotations

import argparse
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

try:
    import torch
except ImportError:
    sys.exit(f"pacegate_bench.torch needs torch, which {sys.executable} cannot import")

from pacegate_bench import steps
from pacegate_bench.torch.models import BUILT_IN
from pacegate_bench.torch.workload import Batch, WorkloadError, drive, loaded_batches, make_step, synthetic_batches

_PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, found {text!r}")
    return int(text)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m pacegate_bench.torch", description=__doc__)
    add = parser.add_argument
    add("mode", choices=("train", "infer"))
    add("--model", default="resnet50", help=f"{', '.join(BUILT_IN)}, or MODULE:FUNCTION that returns a torch module")
    add("--loader", help="MODULE:FUNCTION that returns batches; given the batch size if it takes an argument")
    add("--batch", type=_positive, help="for each rank; default: 128 on CUDA, 8 on the CPU")
    add("--image-size", type=_positive, default=224, help="side of the synthetic images (default: 224)")
    add("--device", help="default: cuda where present, else cpu")
    add("--precision", choices=_PRECISIONS, help="default: bf16 on CUDA (fp16 before Ampere), fp32 on the CPU")
    add("--threads", type=_positive, help="CPU threads (default: torch's choice)")
    add("--warmup", type=_positive, help="steps before timing starts (default: 10 on CUDA, 2 on the CPU)")
    add("--seconds", type=float, default=3, help="how long to time when run alone (default: 3)")
    add("--steps", type=_positive, help="time exactly this many steps, alone or under a runner")
    add("--name", default="throughput", help="the metric's name (default: throughput)")
    add("--unit", default="images", help="what a batch is made of (default: images)")
    return parser.parse_args()


def _imported(flag: str, reference: str) -> Callable[..., Any]:
    module_name, _, attribute = reference.partition(":")
    if not module_name or not attribute:
        known = f"one of {', '.join(BUILT_IN)}, or " if flag == "--model" else ""
        raise WorkloadError(f"{flag} must be {known}MODULE:FUNCTION, not {reference!r}")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise WorkloadError(f"{flag} {reference}: {error}") from error
    function: Callable[..., Any] | None = getattr(module, attribute, None)
    if not callable(function):
        raise WorkloadError(f"{flag} {reference}: {module.__file__} has no function or class {attribute!r}")
    return function


def _model(reference: str) -> torch.nn.Module:
    model = (BUILT_IN.get(reference.lower().replace("-", "_")) or _imported("--model", reference))()
    if not isinstance(model, torch.nn.Module):
        raise WorkloadError(f"--model {reference} returned a {type(model).__name__}, not a torch.nn.Module")
    return model


def _batches(arguments: argparse.Namespace, device: torch.device) -> Iterator[Batch]:
    size = arguments.batch or (128 if device.type == "cuda" else 8)
    if arguments.loader is None:
        return synthetic_batches(size, arguments.image_size, device)
    make = _imported("--loader", arguments.loader)
    return loaded_batches(make(size) if inspect.signature(make).parameters else make(), device)


def _precision(name: str | None, device: torch.device) -> torch.dtype:
    if name or device.type != "cuda":
        return _PRECISIONS[name or "fp32"]
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def main() -> None:
    arguments = _arguments()
    # A GPU runner's results are compared with a GPU threshold, so never fall back to its CPU silently.
    expects_cuda = os.environ.get("PACEGATE_DEVICE") == "gpu" or torch.cuda.is_available()
    device = torch.device(arguments.device or ("cuda" if expects_cuda else "cpu"))
    if device.type == "cuda" and not torch.cuda.is_available():
        raise WorkloadError(f"torch {torch.__version__} finds no CUDA device; pass --device cpu to measure the CPU")
    if os.environ.get("WORLD_SIZE", "1") == "1":
        _measure(arguments, device)
    else:
        _measure(arguments, _join_other_ranks(device))
        torch.distributed.destroy_process_group()


def _join_other_ranks(device: torch.device) -> torch.device:
    """Join the process group, and return this rank's device."""
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    torch.distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return device


def _measure(arguments: argparse.Namespace, device: torch.device) -> None:
    on_cuda = device.type == "cuda"
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    torch.manual_seed(int(os.environ.get("RANK", 0)))  # ranks get different data; DDP broadcasts the weights
    torch.backends.cudnn.benchmark = True
    dtype = _precision(arguments.precision, device)
    step = make_step(_model(arguments.model), device, train=arguments.mode == "train", dtype=dtype)
    batches = _batches(arguments, device)
    print(f"{arguments.mode} {arguments.model} on {torch.cuda.get_device_name(device) if on_cuda else device}, {dtype}")
    warmup = arguments.warmup or (10 if on_cuda else 2)
    loop = steps(arguments.name, unit=arguments.unit, count=arguments.steps, warmup=warmup, seconds=arguments.seconds)
    drive(loop, step, batches, "loss" if arguments.mode == "train" else "output")


if __name__ == "__main__":
    try:
        main()
    except WorkloadError as error:
        sys.exit(f"pacegate_bench.torch: {error}")
