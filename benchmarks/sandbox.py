"""What the sandbox costs the gate: python -m benchmarks.sandbox [IMAGE]. Both sides run the same code."""

import math
import statistics
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, field

from pacegate_runner.measure.gate import Gate
from pacegate_runner.protocol import Benchmark, JobSpec
from pacegate_runner.workspace.environment import Side
from pacegate_runner.workspace.folders import job_folder
from pacegate_runner.workspace.isolation import NO_ENGINE, Grants, Isolation
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.process import Watchdog
from pacegate_runner.workspace.python import MachinePython
from pacegate_runner.workspace.sandbox import open_sandbox

ROUNDS = 4  # the rooms take turns, since the machine's own noise comes and goes
SECONDS = 10
LOOP = "import pacegate_bench\nfor step in pacegate_bench.steps(workers=0): sum(range(50_000))"
IDLE_THREAD = "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n"
SCRIPTS = {"Direct hand-over": LOOP, "Frozen turns": IDLE_THREAD + LOOP}


@dataclass
class Figures:
    shares: list[float] = field(default_factory=list)
    log_ratios: list[float] = field(default_factory=list)
    command_seconds: list[float] = field(default_factory=list)


def measure(machine: Machine, image: str | None, script: str, figures: Figures) -> None:
    spec, watch = JobSpec(name="same", image=image, memory_bytes=2**30), Watchdog(lambda text: None, 600)
    with job_folder(None) as root:
        room = open_sandbox(machine, spec, root, watch)
        base, head = (Side(name, root, machine, {}, watch, room) for name in ("base", "head"))
        for side in (base, head):
            (side.checkout / "bench.py").write_text(script)
            side.make_ready()
            began = time.perf_counter()
            side.run("nothing", ":")
            figures.command_seconds.append(time.perf_counter() - began)
        gate = Gate(Benchmark(command="python bench.py", budget_seconds=SECONDS), base, head, machine)
        gate.uses_whole_budget = True
        result = gate.run()
    samples = result.metrics[0].samples
    figures.shares.append(result.measuring or 0)
    figures.log_ratios += [math.log(after / before) for before, after in zip(samples.base, samples.head, strict=True)]


def main(image: str | None = None) -> None:
    python, found = MachinePython.find(sys.executable), Isolation.find(Grants(), None if image else NO_ENGINE)
    if found.bubblewrap is None:
        sys.exit(found.why_unavailable)
    rooms: dict[str, tuple[Isolation, str | None]] = {"none": (Isolation(), None), "bubblewrap": (found, None)}
    if image:
        rooms[str(found.engine)] = found, image
    table: dict[tuple[str, str], Figures] = defaultdict(Figures)
    for _ in range(ROUNDS):
        for turns, script in SCRIPTS.items():
            for name, (isolation, chosen) in rooms.items():
                measure(Machine(python, (), isolation=isolation), chosen, script, table[turns, name])
    print("| Turns | Sandbox | An empty command | Time measuring | Noise between pairs | Pairs |")
    print("|---|---|--:|--:|--:|--:|")
    for (turns, name), each in table.items():
        start, share = statistics.median(each.command_seconds) * 1000, statistics.median(each.shares)
        noise = statistics.stdev(each.log_ratios)
        print(f"| {turns} | {name} | {start:.0f} ms | {share:.1%} | {noise:.2%} | {len(each.log_ratios)} |")


if __name__ == "__main__":
    main(*sys.argv[1:2])
