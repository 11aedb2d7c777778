"""The benchmark that `benchmarks.same_answer` gates. It runs in the job's Python, which has transformers and timm.

`MODEL MODE SEED ORDERS` runs the loop, with the code in `model_code.py`. `source MODEL` prints the installed code.
With no arguments it reads such runs from its input, and forks a process for each, which saves the imports.
"""

import functools
import importlib.util
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

import pacegate_bench

_MODULES = {"bert": "transformers.models.bert.modeling_bert", "resnet": "timm.models.resnet"}
_BATCH, _TOKENS, _PIXELS = 4, 16, 64


@functools.lru_cache(2)
def _model(name: str, source: Path) -> Any:
    spec = importlib.util.spec_from_file_location(f"{_MODULES[name]}_copy", source)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[spec.name] = code = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(code)
    if name == "resnet":
        return code.resnet18(pretrained=True, pretrained_cfg="a1_in1k")
    options = {"attention_probs_dropout_prob": 0.0, "attn_implementation": "eager", "use_cache": False}
    model = code.BertModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", **options)
    model.embeddings.requires_grad_(False)  # half the weights, which would only slow the optimizer
    return model


def _reorder_sums(orders: int) -> None:
    """Sum each layer's inputs in an order that this process draws at random, as atomics or an autotuner would."""
    generator = torch.Generator().manual_seed(int.from_bytes(os.urandom(4)) % orders)
    order_of = functools.cache(lambda count: torch.randperm(count, generator=generator))

    def linear(layer: Any, inputs: Any) -> Any:
        order = order_of(layer.in_features)
        return functional.linear(inputs.index_select(-1, order), layer.weight.index_select(1, order), layer.bias)

    def convolution(layer: Any, inputs: Any) -> Any:
        order = order_of(layer.in_channels)
        return layer._conv_forward(inputs.index_select(1, order), layer.weight.index_select(1, order), layer.bias)

    torch.nn.Linear.forward, torch.nn.Conv2d.forward = linear, convolution  # type: ignore[assignment,method-assign]


def run(name: str, mode: str, source: Path, seed: int, orders: int, count: int | None) -> None:
    model, trains = _model(name, source), mode.startswith("train")
    if orders > 1:
        _reorder_sums(orders)
    torch.manual_seed(seed)
    model.train(trains)
    if name == "bert":
        optimizer: Any = torch.optim.AdamW(model.parameters(), 2e-5, fused=True) if trains else None
    else:
        optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9) if trains else None
    for _ in pacegate_bench.steps(count=count):
        inputs = (
            torch.randint(1000, 30000, (_BATCH, _TOKENS)) if name == "bert" else torch.randn(_BATCH, 3, *[_PIXELS] * 2)
        )
        with torch.set_grad_enabled(trains), torch.autocast("cpu", torch.bfloat16, enabled=mode.endswith("bf16")):
            output = model(inputs)
            if trains:
                scores = output.last_hidden_state.flatten(0, 1) if name == "bert" else output
                loss = functional.cross_entropy(scores, torch.randint(scores.shape[1], scores.shape[:1]))
        if trains:
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            optimizer.zero_grad()
            pacegate_bench.check("loss", loss.item())
        pacegate_bench.check("output", output)


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    for line in sys.stdin:
        name, mode, source, seed, orders, variables = json.loads(line)
        _model(name, Path(source))
        if not (child := os.fork()):
            os.environ.update(variables)
            try:
                run(name, mode, Path(source), seed, orders, count=1)
            except Exception:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        print(os.waitpid(child, 0)[1], file=answers)


if __name__ == "__main__":
    torch.set_num_threads(1)
    match sys.argv[1:]:
        case ["source", model_name]:
            found = importlib.util.find_spec(_MODULES[model_name])
            print(Path(str(found and found.origin)).read_text())
        case [model_name, mode_name, seed_text, orders_text]:
            run(model_name, mode_name, Path("model_code.py").absolute(), int(seed_text), int(orders_text), None)
        case _:
            _serve()
