"""Where a benchmark process's time goes outside its turns, with and without what its side keeps between processes.

Each row runs one script on two sides, in alternation. One is prepared as the gate prepares it. The other has only its
own home and temporary folder. "No bytecode" uses a copy of this Python's packages without it, as uv installs them.
An image needs bash and this Python's version, and is given this Python's packages.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import sysconfig
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from benchmarks.scratch import commit
from pacegate_runner.measure.pacing import ONE_TURN
from pacegate_runner.measure.pair import PairPlan, PairRun
from pacegate_runner.protocol import Benchmark, JobSpec
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.folders import job_folder
from pacegate_runner.workspace.isolation import NO_ENGINE, Grants, Isolation
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import Watchdog
from pacegate_runner.workspace.python import MachinePython
from pacegate_runner.workspace.sandbox import open_sandbox
from pacegate_runner.workspace.start_up import StartUp, Timed

_SCRIPT = """import time
marks = [time.monotonic()]
import pacegate_bench
from project import step
marks.append(time.monotonic())
for _ in pacegate_bench.steps(warmup=2, workers=0):
    step()
print("marks", [*marks, time.monotonic()])
"""
_NETWORK = """import torch
model = torch.nn.Sequential(*(layer for _ in range(4) for layer in (torch.nn.Linear(128, 128), torch.nn.GELU())))
inputs = torch.randn(64, 128)
"""
WORKLOADS = {
    "empty": "def step(): pass",
    "torch": _NETWORK + "def step(): model(inputs).sum().backward()",
    "transformers": """import torch, transformers
model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=2, n_embd=64, n_head=2, vocab_size=512))
tokens = torch.randint(512, (2, 32))
def step(): model(tokens, labels=tokens).loss.backward()
""",
    "compile": _NETWORK + "compiled = torch.compile(model)\ndef step(): compiled(inputs).sum().backward()",
    "max-autotune": _NETWORK
    + """from torch._inductor import config
config.freezing = True
compiled = torch.compile(model.eval(), mode="max-autotune")
step = torch.no_grad()(lambda: compiled(inputs))
""",
    "jax": """import jax, numpy
def loss(weights, tokens):
    for query, key, value in weights:
        tokens += jax.nn.gelu(jax.nn.softmax(tokens @ query @ (tokens @ key).T) @ jax.nn.standardize(tokens) @ value)
    return (tokens**2).mean()
weights, tokens = [[numpy.eye(32, dtype="float32")] * 3] * 24, numpy.ones((16, 32), "float32")
gradient = jax.jit(jax.grad(loss))
def step(): gradient(weights, tokens)
""",
}
PLACES = ("compare", "bubblewrap", "image")
_BENCHMARK = Benchmark(command="python bench.py")
_PHASES = ("Launch", "Imports and model", "Warm-up", "Exit")


class _KeepsNothing(StartUp):
    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return dict(inherited)

    def prepare(self) -> None:
        pass


@dataclass(frozen=True)
class Timing:
    phases: list[float]  # seconds
    autotunes: int

    @property
    def seconds(self) -> float:
        return sum(self.phases)


def _time(side: Side) -> Timing:
    began = time.monotonic()
    outcome = PairRun(_BENCHMARK, PairPlan({}, ONE_TURN)).run([side])
    ended, output = time.monotonic(), outcome.records[side.name].output
    if outcome.broken:
        sys.exit(output)
    marks = [began, *json.loads(output.rpartition("marks")[2].splitlines()[0]), ended]
    return Timing([after - before for before, after in pairwise(marks)], output.count("AUTOTUNE "))


def measure(machine: Machine, spec: JobSpec, workload: str, rounds: int) -> tuple[list[Timing], list[Timing]]:
    """Returns the timings of the side that keeps nothing and of the gate's, each with its first process first."""
    with job_folder(None) as root:
        watchdog = Watchdog(lambda text: None, 3600)
        sandbox = open_sandbox(machine, spec, root, watchdog)
        plain, kept = (Side(name, root, machine, spec.env, watchdog, sandbox) for name in ("base", "head"))
        plain.start_up = _KeepsNothing(sandbox, plain.folder)
        timings: dict[Side, list[Timing]] = {plain: [], kept: []}
        for side in timings:
            files = {
                "bench.py": _SCRIPT,
                "project.py": WORKLOADS[workload],
                "pyproject.toml": '[project]\nname = "project"',
            }
            commit(side.checkout, files, "only")
            side.enable_import_check()
            side.make_ready()
        for number in range(1 + rounds):
            for side in (plain, kept) if number % 2 else (kept, plain):
                timings[side].append(_time(side))
            kept.start_up.timed = Timed.LOOPS
    return timings[plain], timings[kept]


def _without_bytecode(packages: Path, folder: Path) -> Path:
    def link(source: str, target: str) -> None:
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)

    folder.chmod(0o755)
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(packages, folder / "site-packages", ignore=ignore, copy_function=link)


def _setting(place: str, packages: Path, image: str | None) -> tuple[Machine, JobSpec]:
    python = replace(MachinePython.find(sys.executable), sites=[str(packages)])
    spec = JobSpec(name="start", benchmark=_BENCHMARK)
    if place == "compare":
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # as many shells and images have it
        return Machine(python, (), ("*",)), spec
    if place == "image":
        spec = spec.model_copy(update={"image": image, "env": {"PYTHONPATH": str(packages)}})
    isolation = Isolation.find(Grants(mounts=(packages,)), None if place == "image" else NO_ENGINE)
    if place == "bubblewrap" and isolation.bubblewrap is None:
        sys.exit(isolation.why_unavailable)
    return Machine(python, (), isolation=isolation), spec


def _cells(plain: list[Timing], kept: list[Timing]) -> Iterator[str]:
    yield f"{plain[0].seconds:.2f} → {kept[0].seconds:.2f}"
    for phase in range(len(_PHASES)):
        yield " → ".join(f"{statistics.median(each.phases[phase] for each in side[1:]):.2f}" for side in (plain, kept))
    before, after = (statistics.median(each.seconds for each in side[1:]) for side in (plain, kept))
    yield from (f"{before:.2f} → {after:.2f}", f"{after / before:.2f}")
    yield " → ".join(f"{sum(bool(each.autotunes) for each in side)} of {len(side)}" for side in (plain, kept))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"default: {', '.join(WORKLOADS)}")
    parser.add_argument("--in", dest="places", action="append", choices=PLACES, help="default: bubblewrap")
    parser.add_argument("--image", help="for `--in image`")
    parser.add_argument("--no-bytecode", action="store_true")
    parser.add_argument("--rounds", type=int, default=3, help="processes after the first, on each side")
    options = parser.parse_args()
    if "image" in (options.places or ()) and not options.image:
        parser.error("`--in image` needs --image")
    headings = "Script", "In", "First process", *_PHASES, "A later process", "Ratio", "Processes that autotune"
    print(f"| {' | '.join(headings)} |\n|---|---|{'--:|' * (len(headings) - 2)}")
    with job_folder(None) as scratch:
        packages = Path(sysconfig.get_path("purelib"))
        packages = _without_bytecode(packages, scratch) if options.no_bytecode else packages
        for workload in options.workloads or WORKLOADS:
            for place in options.places or ["bubblewrap"]:
                cells = _cells(*measure(*_setting(place, packages, options.image), workload, options.rounds))
                print(
                    f"| {workload} | {place}{', no bytecode' * options.no_bytecode} | {' | '.join(cells)} |", flush=True
                )


if __name__ == "__main__":
    main()
