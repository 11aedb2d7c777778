"""How soon the gate finds 5% more work in one of a pytest-benchmark suite's benchmarks, in turns and in whole runs.

The suite and the gate have their default settings, and a neighbour loads each core in bursts. Each trial slows another
benchmark. A trial is right if it fails that benchmark and no other or, with `--unchanged`, none at all.
"""

import argparse
import random
import statistics
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.live import neighbours
from benchmarks.scratch import commit, compare

COMMANDS = {"turns": "python -m pytest -q", "whole": "python -m pytest -q -p no:pacegate"}
KINDS = "squares", "table", "text", "words", "ordered"
REPEATS = 20, 40, 60, 100, 160, 260, 400, 700, 1200, 2000  # multiples of 20, so that 5% more is a whole number

WORK = """import re
MORE = {more!r}
NUMBERS = [number * 7919 % 101 for number in range(60)]
def squares(): return sum(number * number for number in range(30))
def table(): return {{number: [number] for number in range(20)}}
def text(): return ",".join(map(str, range(20)))
def words(): return re.findall(r"\\w+", "a few words to split into a list")
def ordered(): return sorted(NUMBERS)
def run(case, kind, repeats):
    unit = globals()[kind]
    for _ in range(repeats * MORE.get(case, 100) // 100):
        result = unit()
    return result
"""
SUITE = """import pytest, work
CASES = {cases!r}
@pytest.mark.parametrize("case", CASES)
def test_work(benchmark, case):
    assert benchmark(work.run, case, *CASES[case])
"""


class Trial(NamedTuple):
    is_right: bool
    seconds: float


def run_trial(number: int, way: str, arguments: argparse.Namespace) -> Trial:
    kinds = [(kind, repeats) for repeats in REPEATS for kind in KINDS]
    cases = {f"{index:03}": kinds[index % len(kinds)] for index in range(arguments.benchmarks)}
    slowed = [] if arguments.unchanged else [random.Random(number).choice(list(cases))]
    with TemporaryDirectory() as name:
        folder = Path(name)
        files = {"test_work.py": SUITE.format(cases=cases), "work.py": WORK.format(more=dict.fromkeys(slowed, 100))}
        commit(folder, files, "base")
        commit(folder, {"work.py": WORK.format(more=dict.fromkeys(slowed, 105))}, "head")
        started = time.monotonic()
        result = compare(folder, "head", arguments.budget, f"{COMMANDS[way]} {arguments.options}")
        seconds = time.monotonic() - started
    verdicts: dict[str, list[str]] = defaultdict(list)
    for metric in result["metrics"]:
        verdicts[metric["verdict"]].append(metric["name"])
    counts = ", ".join(f"{len(names)} {verdict}" for verdict, names in sorted(verdicts.items()))
    print(f"trial {number}, {way}: slowed {slowed}, failed {verdicts['fail']}; {counts}; ", end="")
    print(f"{result['pairs']} pairs in {seconds:.0f} s", flush=True)
    return Trial(verdicts["fail"] == [f"test_work[{case}]" for case in slowed], seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[1, 2, 3], help="their numbers, which seed them")
    parser.add_argument("--ways", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--benchmarks", type=int, default=50)
    parser.add_argument("--budget", type=float, default=300, help="in seconds")
    parser.add_argument("--options", default="", help="for pytest, as in --options=--benchmark-max-time=0.1")
    parser.add_argument("--unchanged", action="store_true", help="slow nothing")
    arguments = parser.parse_args()
    trials: dict[str, list[Trial]] = defaultdict(list)
    with neighbours():
        for number in arguments.trials:
            for way in arguments.ways:
                trials[way].append(run_trial(number, way, arguments))
    print("| Way | Right | Median seconds |\n|---|--:|--:|")
    for way, results in trials.items():
        right, seconds = sum(each.is_right for each in results), statistics.median(each.seconds for each in results)
        print(f"| {way} | {right} of {len(results)} | {seconds:.0f} |")


if __name__ == "__main__":
    main()
