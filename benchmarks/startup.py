"""How long `pacegate --help` takes beside a Python that does nothing: python -m benchmarks.startup [RUNS]."""

import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

TARGET_SECONDS = 0.3
HELP = "pacegate --help"
COMMANDS = {
    "python -c pass": [sys.executable, "-c", "pass"],
    HELP: [str(Path(sys.executable).with_name("pacegate")), "--help"],
}


def _cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """Returns the wall time and the CPU time, which is nearer to what an idle machine takes."""
    began, used = time.perf_counter(), _cpu_seconds()
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began, _cpu_seconds() - used


def main(runs: str = "30") -> None:
    with TemporaryDirectory() as cache:  # of bytecode, which pip writes as it installs and the first round writes here
        environment = {**os.environ, "PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        rounds = [{name: measure(each, environment) for name, each in COMMANDS.items()} for _ in range(int(runs) + 1)]
    print(f"| Command | Median of {runs} | Fastest | CPU time, median |\n|---|--:|--:|--:|")
    medians = {}
    for name in COMMANDS:
        clock, cpu = zip(*(each[name] for each in rounds[1:]), strict=True)
        medians[name] = statistics.median(clock)
        figures = (f"{seconds * 1000:.0f} ms" for seconds in (medians[name], min(clock), statistics.median(cpu)))
        print(f"| `{name}` | {' | '.join(figures)} |")
    print(f"\nLoad average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    if medians[HELP] > TARGET_SECONDS:
        sys.exit(f"`{HELP}` is over its {TARGET_SECONDS} s.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
