"""The small torch project of the demo, and the two commits of its pull request."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pacegate.playground.github.bare import Edit
from pacegate_bot.settings.config import CONFIG_PATH

_FOLDER = Path(__file__).with_name("sample")
_MODEL = "tinynet/model.py"
# It runs on the runner's device. The slow commit doubles both the arithmetic and the kernel launches, so it shows on
# a CPU and on a GPU, which a network this small cannot keep busy.
BENCHMARK = (
    "python -m pacegate_bench.torch train --model tinynet.model:TinyNet --threads 1 "
    "--batch 4 --image-size 16 --seconds 1"
)
# The tolerance is the whole job's, since a GPU reports its peak memory too.
_CONFIG = """\
jobs:
  unit:
    run: python -m unittest
  training:
    benchmark: {benchmark}
    tolerance: 25%
    metrics:
      throughput:
        threshold: {{{device}: {threshold:g}}}
merge: {{method: squash}}
"""


def sources() -> dict[str, str]:
    return {name: (_FOLDER / name).read_text() for name in ("OWNERS", "test_model.py", _MODEL)}


def files(threshold: float, device: str = "cpu", *, with_history: bool = False) -> dict[str, str]:
    """The sources, and a config with a threshold for `device`, which is `cpu` or `gpu`."""
    config = _CONFIG.format(benchmark=BENCHMARK, device=device, threshold=threshold)
    return sources() | {CONFIG_PATH: config + "history: {when: merge}\n" * with_history}


def _with_forward(body: str, message: str) -> Edit:
    return Edit({_MODEL: (_FOLDER / _MODEL).read_text().replace("return self.layers(images)", body)}, message=message)


def slow_commit() -> Edit:
    twice = "return (self.layers(images) + self.layers(images.flip(-1))) / 2"
    return _with_forward(twice, "Also classify each image's mirror image")


def fixed_commit() -> Edit:
    once = "self.mirror = not getattr(self, 'mirror', False)\n        "
    once += "return self.layers(images.flip(-1) if self.training and self.mirror else images)"
    return _with_forward(once, "Mirror every second batch, instead of running the network twice")


def visitors_commits() -> dict[str, Callable[[], Edit]]:
    """Return the commits that a visitor can push. Each is numbered, so that it changes something even if repeated."""
    numbers = itertools.count(1)

    def numbered(edit: Edit) -> Edit:
        return replace(edit, files={_MODEL: f"{edit.files[_MODEL]!s}\n# Attempt {next(numbers)}\n"})

    return {
        "Push the slow commit": lambda: numbered(slow_commit()),
        "Push the fixed commit": lambda: numbered(fixed_commit()),
    }
