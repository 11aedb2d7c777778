"""What checks and counts cost: how far they move a measured rate, and how many seconds they add to a build.

`rate` runs pairs in the gate's own turns. Each process has two loops of the same step. In the second, one side checks
its values and has a step counted, as in a build, so that whatever those leave behind is timed. The first loop gives
the two processes' own difference in speed, which is divided out: it alone would hide a change of 0.5%. So would
glibc's allocator, which returns a step's large tensors to the kernel or keeps them according to all that was allocated
before. Its thresholds are therefore fixed, unless `--default-heap` is given.

`build` runs the gate on unchanged code for its whole budget. It adds up the processes' CPU time in the loop, outside
the model's ordinary steps, and all the time outside the judged pairs. That includes switching turns and judging.
"""

import argparse
import math
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from unittest.mock import patch

from scipy import stats

from benchmarks.scratch import commit
from pacegate_runner.figures import percent, span
from pacegate_runner.measure.gate import Gate
from pacegate_runner.measure.pacing import LoopBudget
from pacegate_runner.measure.pair import PairPlan, PairResult, PairRun
from pacegate_runner.protocol import Benchmark
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.folders import job_folder
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import Watchdog
from pacegate_runner.workspace.python import MachinePython

RATE_LIMIT, BUILD_LIMIT = 0.005, 0.1
_COMMAND = "python bench.py"
_WARMUP = 5
_STEADY_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}

_SMALL_STEP = """
model = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 32))
inputs, optimizer = torch.randn(16, 32), torch.optim.SGD(model.parameters(), lr=1e-4)
def step():
    optimizer.zero_grad()
    loss = model(inputs).square().mean()
    loss.backward()
    optimizer.step()
    return loss
"""
_GPT2 = """
from transformers import GPT2Config, GPT2LMHeadModel
model = GPT2LMHeadModel(GPT2Config(n_layer={layers}, n_embd={width}, n_head=2))
tokens = torch.randint(50257, {shape})
"""
RATE_WORKLOADS = {
    "small-step": _SMALL_STEP,
    "gpt2": _GPT2.format(layers=2, width=16, shape=(1, 64))
    + "model.eval()\nstep = torch.no_grad()(lambda: model(tokens).logits)",
}
_BUILD_WORKLOAD = (
    _GPT2.format(layers=12, width=64, shape=(2, 128))
    + """optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
def step():
    optimizer.zero_grad()
    output = model(tokens, labels=tokens)
    output.loss.backward()
    optimizer.step()
    return output.loss, output.logits, {name: each.grad for name, each in model.named_parameters()}
"""
)

_TWO_LOOPS = f"""
checks = "PACEGATE_CHECKS" in os.environ
for _ in pacegate_bench.steps("before", warmup={_WARMUP}, workers=0):
    value = step()
for _ in pacegate_bench.steps("after", warmup={_WARMUP}, workers=0):
    value = step()
    if checks:
        pacegate_bench.check("value", value)
"""
_ACCOUNTED_LOOP = """
added = -time.process_time()
for _ in pacegate_bench.steps(workers=0):
    began = time.process_time()
    value = step()
    added -= 0 if torch.autograd.profiler._is_profiler_enabled else time.process_time() - began
    pacegate_bench.check("value", value)
print("added", added + time.process_time())
"""


@contextmanager
def _sides(machine: Machine, workload: str, loop: str, variables: dict[str, str]) -> Iterator[list[Side]]:
    script = (
        f"import os, time, torch, pacegate_bench\ntorch.set_num_threads(1)\ntorch.manual_seed(0)\n{workload}\n{loop}"
    )
    watchdog = Watchdog(lambda text: None, 24 * 3600)
    with job_folder(None) as root:
        sides = [Side(name, root, machine, variables, watchdog) for name in ("base", "head")]
        for side in sides:
            commit(side.checkout, {"bench.py": script}, "only")
            side.enable_import_check()
            side.make_ready()
        yield sides


def _log_change(sides: Sequence[Side], checked: Side, seconds: float) -> tuple[float, float]:
    """Runs a pair. Returns the logarithm of the change in the checked side's rate, and the seconds of a step."""
    (plain,) = set(sides) - {checked}
    checked.check_variables = {}
    request = {"checkout": str(checked.inside), "packages": [], "sampled": [], "samples_whole_run": False}
    checked.observed.ask(request | {"counted": {"after": "after"}})
    plan = PairPlan({}, LoopBudget(seconds, steps=0, limit=seconds), starts_together=True)
    outcome = PairRun(Benchmark(command=_COMMAND), plan).run(sides)
    records = list(checked.folder.glob(f"{checked.checks_prefix}*"))
    if outcome.broken or not (records and checked.observed.names("steps.jsonl")):
        sys.exit(
            "No value was checked, or no step counted.\n" + "".join(each.output for each in outcome.records.values())
        )
    checked.check_variables = None
    checked.observed.clear()

    def step_seconds(side: Side, loop: str) -> float:
        turns = outcome.records[side.name].turns[loop]
        return sum(turn.seconds for turn in turns) / sum(turn.steps for turn in turns)

    before, after = (step_seconds(plain, loop) / step_seconds(checked, loop) for loop in ("before", "after"))
    return math.log(after / before), step_seconds(plain, "after")


def rate(machine: Machine, name: str, pairs: int, seconds: float, variables: dict[str, str]) -> bool:
    with _sides(machine, RATE_WORKLOADS[name], _TWO_LOOPS, variables) as sides:
        found = [_log_change(sides, sides[number % 2], seconds) for number in range(pairs)]
    changes, steps = zip(*found, strict=True)
    mean, half = statistics.mean(changes), stats.t.ppf(0.975, pairs - 1) * stats.sem(changes)
    low, high = math.expm1(mean - half), math.expm1(mean + half)
    print(
        f"{name}, {statistics.median(steps) * 1000:.2f} ms a step: the rate moves by {math.expm1(mean):+.2%}",
        f"({low:+.2%} to {high:+.2%} at 95%). The pairs: {' '.join(f'{each:+.2%}' for each in changes)}",
        flush=True,
    )
    return max(-low, high) < RATE_LIMIT


def build(machine: Machine, budget: float) -> bool:
    pairs: list[tuple[float, PairResult]] = []
    run_pair = PairRun.run

    def timed(self: PairRun, sides: Sequence[Side]) -> PairResult:
        began, outcome = time.monotonic(), run_pair(self, sides)
        pairs.append((time.monotonic() - began, outcome))
        return outcome

    with _sides(machine, _BUILD_WORKLOAD, _ACCOUNTED_LOOP, {}) as (base, head), patch.object(PairRun, "run", timed):
        gate = Gate(Benchmark(command=_COMMAND, budget_seconds=budget), base, head, machine)
        gate.uses_whole_budget = True
        began, result = time.monotonic(), gate.run()
        elapsed = time.monotonic() - began
    if not (result.checks and any(each.head for each in result.diagnoses)):
        sys.exit(f"No value was checked, or no step counted: {result.problem}\n{result.log_tail}")
    judged = pairs[: result.pairs]
    outputs = [record.output for _, outcome in judged for record in outcome.records.values()]
    inside = sum(float(output.rpartition("added")[2].split()[0]) for output in outputs)
    outside = elapsed - sum(seconds for seconds, _ in judged)
    share = (inside + outside) / (elapsed - inside - outside)
    print(
        f"A build of {span(elapsed)} and {result.pairs} pairs, {result.checks[0].pairs} of them checked:",
        f"{inside:.1f} s in the processes, {outside:.1f} s in the runner and {len(pairs[result.pairs :])} more pairs.",
        f"That adds {percent(share)}.",
    )
    return share <= BUILD_LIMIT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=[*RATE_WORKLOADS, "build"])
    parser.add_argument("--pairs", type=int, default=12, help="for a rate")
    parser.add_argument("--seconds", type=float, default=3, help="for a rate: in each loop of each process")
    parser.add_argument("--budget", type=float, default=300, help="of the build, in seconds")
    parser.add_argument("--default-heap", action="store_true", help="for a rate: leave the allocator as it is")
    options = parser.parse_args()
    heap = {} if options.default_heap else _STEADY_HEAP
    machine = Machine(MachinePython.find(sys.executable), ())
    held = [
        build(machine, options.budget) if name == "build" else rate(machine, name, options.pairs, options.seconds, heap)
        for name in ([options.only] if options.only else [*RATE_WORKLOADS, "build"])
    ]
    if not all(held):
        sys.exit(f"Not shown to be within {percent(RATE_LIMIT)} of the rate and {percent(BUILD_LIMIT)} of the build.")


if __name__ == "__main__":
    main()
