"""Runs the gate on planted changes on a GPU, or scaled down on the CPU. Each group of cases takes under ten minutes.

Each result is printed as it comes, with what was expected. The exit status is 1 unless all of that held. A case that
overruns its time limit is stopped, and one that ends early leaves its time to the next.

Nothing is downloaded. This Python needs Pacegate's dependencies, torch and JAX (both built for CUDA, for a GPU).
The machine needs git and, for torch.compile, a C++ compiler and Python's headers; on the CPU, bubblewrap 0.7 too.
"""

import argparse
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.gpu_cases import GROUPS, ON_CPU, ON_GPU, SMALLEST, Case, Outcome
from benchmarks.gpu_smallest import AIM, SLOWDOWNS, planted, search
from benchmarks.gpu_trial import NotMeasured, Trial
from pacegate.cli.common import unwind_on_stop_signal
from pacegate_runner.figures import percent, signed, span
from pacegate_runner.workspace.hardware import device_of, find_gpus

_HEADINGS = ("Case", "True change", "The gate reads", "Verdict", "Pairs", "Time measuring", "Took", "As expected")


def _figures(seen: Outcome) -> list[str]:
    change, low, high = ("?" if seen.rate[key] is None else signed(seen.rate[key]) for key in ("change", "low", "high"))
    counts = str(seen.found["pairs"]), percent(seen.found["measuring"])
    return [f"{signed(seen.truth)}%", f"{change}% ({low} to {high})", seen.found["verdict"], *counts]


def _show(trial: Trial) -> tuple[bool, str]:
    """Runs a case and prints it. Returns whether all that was expected held, and its row of the summary."""
    case, started = trial.case, time.monotonic()
    print(f"\n## {case.name}: {case.title}\n", flush=True)
    try:
        seen = trial.run()
        text, figures, held = seen.report, _figures(seen), [each.holds(seen) for each in case.expected]
    except Exception as error:  # whatever it is, the other cases still run
        text = str(error) if isinstance(error, NotMeasured) else traceback.format_exc()
        figures, held = ["–", "–", "not measured", "–", "–"], [False] * len(case.expected)
    row = _row([case.name, *figures, span(time.monotonic() - started), "yes" if all(held) else "NO"])
    checks = (
        f"- {'Held' if ok else 'DID NOT HOLD'}: {each.text}" for each, ok in zip(case.expected, held, strict=True)
    )
    print(text.strip(), _table([row]), "\n".join(checks), sep="\n\n", flush=True)
    return all(held), row


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(rows: Sequence[str]) -> str:
    return "\n".join([_row(_HEADINGS), "|---|--:|--:|---|--:|--:|--:|---|", *rows])


def _show_smallest(trial: Trial, slowdowns: Sequence[float]) -> tuple[bool, str]:
    """Runs a case with one slowdown after another. Returns whether the aim was met, and their rows of the summary."""
    rows = []

    def catches(slowdown: float) -> bool:
        case = planted(trial.case, slowdown)
        is_caught, row = _show(replace(trial, case=case, folder=trial.folder / case.name))
        rows.append(row)
        return is_caught

    smallest, summary = search(catches, lambda: trial.deadline - time.monotonic(), slowdowns)
    print(f"\n{summary}", flush=True)
    return smallest is not None and smallest <= max(AIM, min(slowdowns)), "\n".join(rows)


def run(cases: Sequence[Case], gpu: str | None, slowdowns: Sequence[float] = SLOWDOWNS) -> bool:
    """Runs the cases within their time limits, and returns whether all came out as expected."""
    started = deadline = time.monotonic()
    results = []
    with TemporaryDirectory(prefix="pacegate-gpu-") as folder:
        for case in cases:
            deadline += case.limit
            trial = Trial(case, Path(folder, case.name), gpu, deadline)
            results.append(_show_smallest(trial, slowdowns) if case.name == SMALLEST else _show(trial))
    print(f"\n## All cases, in {span(time.monotonic() - started)}\n\n{_table([row for _, row in results])}", flush=True)
    return all(has_held for has_held, _ in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    names = list(dict.fromkeys([*GROUPS, *(case.name for case in ON_GPU)]))
    parser.add_argument("--case", action="append", choices=names, help="a group or a case; default: all")
    parser.add_argument("--cpu", action="store_true", help="scale down and use the CPU, even where there is a GPU")
    parser.add_argument("--seconds", type=float, help="the budget of each comparison; the time limits grow with it")
    parser.add_argument("--slowdown", type=float, metavar="PERCENT", help=f"the only one that `{SMALLEST}` tries")
    arguments = parser.parse_args()
    if arguments.slowdown is not None and not 0 < arguments.slowdown <= 50:
        parser.error("--slowdown must be above 0 and at most 50")
    gpus = () if arguments.cpu else find_gpus()[:1]
    chosen = {name for each in arguments.case or () for name in GROUPS.get(each, [each])}
    cases = [case for case in (ON_GPU if gpus else ON_CPU) if case.name in chosen or not chosen]
    if budget := arguments.seconds:
        cases = [replace(case, budget=budget, limit=case.limit * max(1, budget / case.budget)) for case in cases]
    unwind_on_stop_signal()
    print(f"# The gate on {device_of(gpus)}, in at most {span(sum(case.limit for case in cases))}", flush=True)
    slowdowns = [arguments.slowdown / 100] if arguments.slowdown else SLOWDOWNS
    raise SystemExit(0 if run(cases, gpus[0].uuid if gpus else None, slowdowns) else 1)


if __name__ == "__main__":
    main()
