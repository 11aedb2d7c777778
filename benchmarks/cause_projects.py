"""The projects in which `benchmarks.causes` plants slowdowns. Others' code is copied from this Python as it runs."""

import importlib.util
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Edit(NamedTuple):
    path: str
    old: str  # its first occurrence is replaced
    new: str


@dataclass(frozen=True)
class Project:
    files: Callable[[], Mapping[str, str]]
    innocent: tuple[Edit, ...]  # in every head: they shift, reword and move lines that run, and cost nothing


def _copied(package: str, path: str) -> str:
    """Return the source of an installed module, with its relative imports made absolute."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{package} is not installed")
    parents = [package, *Path(path).parts[:-1]]
    source = Path(spec.origin).parent.joinpath(path).read_text()
    return re.sub(
        r"^from (\.+)(\w*)",
        lambda found: "from " + ".".join([*parents[: len(parents) + 1 - len(found[1])], found[2]]).rstrip("."),
        source,
        flags=re.MULTILINE,
    )


_LLAMA_BENCH = """import torch, pacegate_bench
from zoo.llama import LlamaConfig, LlamaModel

sizes = {"hidden_size": 128, "intermediate_size": 344, "num_hidden_layers": 4, "num_attention_heads": 4}
model = LlamaModel(LlamaConfig(vocab_size=500, num_key_value_heads=2, attn_implementation="eager", **sizes))
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
tokens = torch.randint(500, (2, 96))
for _ in pacegate_bench.steps(warmup=2):
    loss = model(tokens, use_cache=False).last_hidden_state.square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
"""

LLAMA = Project(
    lambda: {"zoo/llama.py": _copied("transformers", "models/llama/modeling_llama.py"), "bench.py": _LLAMA_BENCH},
    (
        Edit("zoo/llama.py", "import torch\n", "import torch\n\nMAINTAINERS = (\n    'ana',\n    'ben',\n)\n"),
        Edit(
            "zoo/llama.py",
            "down_proj = self.down_proj(self.act_fn(self.gate_proj(x)) * self.up_proj(x))",
            "gate = self.act_fn(self.gate_proj(x))\n        down_proj = self.down_proj(gate * self.up_proj(x))",
        ),
        Edit("zoo/llama.py", "self.o_proj(attn_output)", "self.o_proj(input=attn_output)"),
        Edit("bench.py", ".square().mean()", ".pow(2).mean()"),
    ),
)

_DATA = """import torch

WORDS = [f"word{number}" for number in range(3000)]
NUMBERS = {word: number for number, word in enumerate(WORDS)}


class Sentences(torch.utils.data.Dataset):
    def __len__(self):
        return 10**6

    def __getitem__(self, index):
        words = [WORDS[(index * 31 + place * 97) % len(WORDS)] for place in range(48)]
        numbers = [NUMBERS[word] for word in words]
        return torch.tensor(numbers)
"""
_TRAINING = """import torch
from zoo.transformer import TransformerEncoderLayer


class Tagger(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = torch.nn.Embedding(3000, 96)
        self.layers = torch.nn.ModuleList(TransformerEncoderLayer(96, 4, 256, 0.0, batch_first=True) for _ in range(3))
        self.tags = torch.nn.Linear(96, 16)

    def forward(self, tokens):
        hidden = self.embed(tokens)
        for layer in self.layers:
            hidden = layer(hidden)
        return self.tags(hidden)


def train_step(model, optimizer, tokens):
    scores = model(tokens)
    loss = torch.nn.functional.cross_entropy(scores.flatten(0, 1), tokens.flatten() % 16)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss
"""
_TAGGER_BENCH = """import torch, pacegate_bench
from zoo.data import Sentences
from zoo.training import Tagger, train_step

model = Tagger()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
batches = iter(torch.utils.data.DataLoader(Sentences(), batch_size=8, num_workers={workers}))
for _ in pacegate_bench.steps():
    train_step(model, optimizer, next(batches))
"""


def _tagger(workers: int) -> Project:
    """torch's own encoder layer, trained on a data loader."""
    own = {"zoo/data.py": _DATA, "zoo/training.py": _TRAINING, "bench.py": _TAGGER_BENCH.format(workers=workers)}
    return Project(
        lambda: {"zoo/transformer.py": _copied("torch", "nn/modules/transformer.py"), **own},
        (
            Edit("zoo/transformer.py", "import copy\n", '"""Layers.\n\nCopied from torch.\n"""\n\nimport copy\n'),
            Edit(
                "zoo/transformer.py",
                "x = self.linear2(self.dropout(self.activation(self.linear1(x))))\n        return self.dropout2(x)",
                "x = self.linear2(self._widened(x))\n        return self.dropout2(x)\n\n"
                "    def _widened(self, x):\n        return self.dropout(self.activation(self.linear1(x)))",
            ),
            Edit("zoo/training.py", "scores = model(tokens)", "scores = model(tokens=tokens)"),
            Edit("zoo/data.py", "return torch.tensor(numbers)", "return torch.tensor(numbers, dtype=torch.long)"),
        ),
    )


TAGGER, TAGGER_WITH_WORKER = _tagger(0), _tagger(1)

_MIXER = """import torch


def normalise(x):
    centred = x - x.mean(-1, keepdim=True)
    return centred / (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt()


class Mixer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = torch.nn.Linear(16, 16), torch.nn.Linear(16, 16)
        self.calls = 0

    def forward(self, x):
        x = self.first(normalise(x))
        x = torch.nn.functional.gelu(x)
        return self.second(normalise(x))
"""
_MIXER_BENCH = """import torch, pacegate_bench
from zoo.mixer import Mixer

model, x = torch.compile(Mixer(), backend="aot_eager"), torch.randn(8, 16)
with torch.no_grad():
    for _ in pacegate_bench.steps():
        model(x)
"""

COMPILED = Project(
    lambda: {"zoo/mixer.py": _MIXER, "bench.py": _MIXER_BENCH},
    (
        Edit("zoo/mixer.py", "import torch\n", "import torch\n\nEPSILON = 1e-5\n"),
        Edit("zoo/mixer.py", "+ 1e-5)", "+ EPSILON)"),
        Edit("bench.py", "        model(x)", "        y = model(x)"),
    ),
)

_DIFF_INPUT = """import random, time
from zoo.differences import SequenceMatcher

chance = random.Random(1)
old = [str(chance.randrange(150)) for _ in range(1500)]
new = [word if chance.random() < 0.9 else str(chance.randrange(150)) for word in old]
"""
_DIFF_SCRIPT = """started = time.perf_counter()
for _ in range(12):
    SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
print('PACEGATE_METRIC {"name": "diff", "unit": "s", "better": "lower", "value": %f}' % (time.perf_counter() - started))
"""
_DIFF_LOOP = """import pacegate_bench
for _ in pacegate_bench.steps(warmup=1):
    SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
"""


def _differences(bench: str) -> Project:
    """The standard library's difflib."""
    return Project(
        lambda: {"zoo/differences.py": _copied("difflib", "difflib.py"), "bench.py": _DIFF_INPUT + bench},
        (
            Edit("zoo/differences.py", "\n__all__", "\nVERSION = 2\nAUTHORS = []\n\n__all__"),
            Edit("zoo/differences.py", "if k > bestsize:", "if bestsize < k:"),
            Edit("zoo/differences.py", "matching_blocks.sort()", "matching_blocks = sorted(matching_blocks)"),
            Edit("bench.py", "SequenceMatcher(None, old, new,", "SequenceMatcher(a=old, b=new,"),
        ),
    )


SCRIPT, PYTHON_LOOP = _differences(_DIFF_SCRIPT), _differences(_DIFF_LOOP)
