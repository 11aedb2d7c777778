"""The benchmark that `benchmarks.same_answer` gates. It runs in the job's Python, which has transformers and timm.

`MODEL MODE SEED ORDERS` runs the loop, with the code in `model_code.py`.
With no arguments it reads such runs from its input, and forks a process for each, which saves the imports.
"""

import functools
import gc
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
from pacegate_bench.torch.compiled_random import use_eager_random_if_asked

_MODULES = {"bert": "transformers.models.bert.modeling_bert", "resnet": "timm.models.resnet"}
_BATCH, _TOKENS, _PIXELS = 4, 16, 64


@functools.lru_cache(2)
def _model(name: str, source: Path) -> Any:
    """Make a pretrained model or, for a name such as `bert-small`, a narrow one with random weights."""
    name, _, is_small = name.partition("-")
    spec = importlib.util.spec_from_file_location(f"{_MODULES[name]}_copy", source)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[spec.name] = code = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(code)
    torch.manual_seed(0)
    if name == "resnet" and is_small:
        return code.ResNet(code.BasicBlock, (2, 2, 2, 2), 100, channels=(8, 16, 32, 64), zero_init_last=False)
    if name == "resnet":
        return code.resnet18(pretrained=True, pretrained_cfg="a1_in1k")
    options = {"attention_probs_dropout_prob": 0.0, "attn_implementation": "eager", "use_cache": False}
    if is_small:
        sizes = {"hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 4, "num_attention_heads": 4}
        model = code.BertModel(code.BertConfig(**sizes, **options))
    else:
        model = code.BertModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", **options)
    model.embeddings.requires_grad_(False)  # half the weights, which would only slow the optimizer
    return model


def _reorder_sums(model: Any, orders: int) -> None:
    """Sum each layer's inputs in an order that this process draws at random, as atomics or an autotuner would."""
    generator = torch.Generator().manual_seed(int.from_bytes(os.urandom(4)) % orders)

    def reordered(order: Any, dimension: int, layer: Any, inputs: Any) -> Any:
        return inputs[0].index_select(dimension, order)

    for layer in model.modules():
        if isinstance(layer, (torch.nn.Linear, torch.nn.Conv2d)):
            order = torch.randperm(layer.weight.shape[1], generator=generator)
            layer.weight.data = layer.weight.data.index_select(1, order)
            layer.register_forward_pre_hook(functools.partial(reordered, order, 1 if layer.weight.dim() > 2 else -1))


def run(name: str, mode: str, source: Path, seed: int, orders: int, count: int | None) -> None:
    model, trains = _model(name, source), mode.startswith("train")
    name = name.partition("-")[0]
    if orders > 1:
        _reorder_sums(model, orders)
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
    for module in (*_MODULES.values(), "torch._dynamo"):
        importlib.import_module(module)
    gc.freeze()  # or each fork would copy the pages of all the libraries' objects
    for line in sys.stdin:
        name, mode, source, seed, orders, variables = json.loads(line)
        _model(name, Path(source))
        if not (child := os.fork()):
            os.environ.update(variables)
            use_eager_random_if_asked()
            try:
                run(name, mode, Path(source), seed, orders, count=1)
            except Exception:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        print(os.waitpid(child, 0)[1], file=answers)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [model_name, mode_name, seed_text, orders_text]:
            run(model_name, mode_name, Path("model_code.py").absolute(), int(seed_text), int(orders_text), None)
        case _:
            _serve()
