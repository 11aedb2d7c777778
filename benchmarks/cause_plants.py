"""The slowdowns that `benchmarks.causes` plants. The ranking of causes was tuned on TUNED, and not on FRESH."""

from dataclasses import dataclass

from benchmarks import cause_projects as projects
from benchmarks.cause_projects import Edit, Project


@dataclass(frozen=True)
class Plant:
    name: str
    project: Project
    edit: Edit
    culprit: str  # part of the one line of the edit that the report should name


def _before(path: str, line: str, indent: int, *added: str) -> Edit:
    return Edit(path, line, f"\n{' ' * indent}".join([*added, line]))


TUNED = (
    Plant(
        "sync",
        projects.LLAMA,
        _before(
            "zoo/llama.py",
            "attn_output = torch.matmul(attn_weights, value_states)",
            4,
            "problem = 'the attention has overflowed'",
            "if not torch.isfinite(attn_weights).all():",
            "    raise FloatingPointError(problem)",
        ),
        "isfinite",
    ),
    Plant(
        "precision",
        projects.LLAMA,
        Edit(
            "zoo/llama.py",
            "softmax(attn_weights, dim=-1, dtype=torch.float32)",
            "softmax(attn_weights, dim=-1, dtype=torch.float64)",
        ),
        "float64",
    ),
    Plant(
        "graph-break",
        projects.COMPILED,
        _before("zoo/mixer.py", "x = torch.nn.functional.gelu(x)", 8, "x = x.contiguous()", "print(end='')"),
        "print",
    ),
    Plant(
        "python-in-torch",
        projects.TAGGER,
        _before(
            "zoo/training.py", "optimizer.step()", 4, "level = 'debug'", "log = [level + repr(model) for _ in tokens]"
        ),
        "repr",
    ),
    Plant(
        "loader-worker",
        projects.TAGGER_WITH_WORKER,
        Edit("zoo/data.py", "NUMBERS[word] for word in words", "sorted(WORDS).index(word) for word in words"),
        "sorted(WORDS)",
    ),
    Plant(
        "plain-script",
        projects.SCRIPT,
        _before("zoo/differences.py", "j2lenget = j2len.get", 12, "is_common = a[i] in b[blo:bhi][::-1]"),
        "is_common",
    ),
)

FRESH = (
    Plant(
        "dense-rotation",
        projects.LLAMA,
        _before(
            "zoo/llama.py",
            "k_embed = (k * cos) + (rotate_half(k) * sin)",
            4,
            "width = q.shape[-1]",
            "q_embed = (q_embed[..., None] * torch.eye(width)).sum(-2)",
        ),
        "torch.eye(width)",
    ),
    Plant(
        "second-forward",
        projects.TAGGER,
        _before("zoo/training.py", "optimizer.zero_grad()", 4, "model.guesses = model(tokens).argmax(-1)"),
        "guesses",
    ),
    Plant(
        "slow-read",
        projects.TAGGER,
        _before("zoo/data.py", "numbers = [NUMBERS", 8, "import time", "time.sleep(0.001)", "words = list(words)"),
        "sleep",
    ),
    Plant(
        "reads-in-a-loop",
        projects.TAGGER,
        _before(
            "zoo/training.py",
            "return self.tags(hidden)",
            8,
            "rows = hidden.detach().flatten(0, 1)",
            "self.largest = max(row.norm().item() + row.max().item() for row in rows)",
        ),
        "largest",
    ),
    Plant(
        "recompiles",
        projects.COMPILED,
        _before("zoo/mixer.py", "return self.second(", 8, "self.calls += 1", "x = x + 0 * len(str(self.calls))"),
        "self.calls += 1",
    ),
    Plant(
        "python-loop",
        projects.PYTHON_LOOP,
        Edit("zoo/differences.py", "j2len = newj2len", "j2len = dict(sorted(newj2len.items(), key=str))"),
        "key=str",
    ),
)
