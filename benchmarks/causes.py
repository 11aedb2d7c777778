"""How often the first cause in the report of `pacegate compare` is the line in which a slowdown was planted."""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cause_plants import FRESH, TUNED, Plant
from benchmarks.cause_projects import Edit
from benchmarks.scratch import commit, compare

_FIRST_CAUSE = re.compile(r"^(?:Likely causes|The likely cause).*?^\| *`([^`]+:\d+)`", re.MULTILINE | re.DOTALL)
_NEEDED = 5 / 6


def _edited(files: Mapping[str, str], edits: Iterable[Edit]) -> dict[str, str]:
    edited = dict(files)
    for path, old, new in edits:
        if old not in edited[path]:
            raise LookupError(f"{path} has no {old!r}; the library that it is copied from has changed")
        edited[path] = edited[path].replace(old, new, 1)
    return edited


def is_found(plant: Plant, folder: Path, seconds: float, shows_report: bool) -> bool:
    base = plant.project.files()
    head = _edited(base, [*plant.project.innocent, plant.edit])
    lines = enumerate(head[plant.edit.path].splitlines(), start=1)
    (right,) = (f"{plant.edit.path}:{number}" for number, text in lines if plant.culprit in text)
    commit(folder, base, "base")
    commit(folder, head, "head")
    found = compare(folder, "head", seconds, "python bench.py", "--markdown", str(folder / "report.md"))
    report = (folder / "report.md").read_text()
    first = named[1] if (named := _FIRST_CAUSE.search(report)) else "none"
    outcome = f"{found['verdict']} at {found['metrics'][0]['change']:+.0%} in {found['seconds']:.0f} s"
    places = f"planted {right:26} first cause {first:26}"
    print(f"{plant.name:18} {outcome:24} {places} {'right' if first == right else 'WRONG'}")
    if shows_report:
        print(report)
    return first == right


def main() -> None:
    plants = {plant.name: plant for plant in (*TUNED, *FRESH)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fresh", action="store_true", help="use the plants that the ranking was not tuned on")
    parser.add_argument("--plant", action="append", choices=plants, help="only this one; repeatable")
    parser.add_argument("--seconds", type=float, default=60, help="each comparison's budget (default: 60)")
    parser.add_argument("--reports", action="store_true", help="print each report")
    arguments = parser.parse_args()
    chosen = [plants[name] for name in arguments.plant or ()] or (FRESH if arguments.fresh else TUNED)
    os.environ["OMP_NUM_THREADS"] = "1"
    right = 0
    for plant in chosen:
        with TemporaryDirectory() as folder:
            right += is_found(plant, Path(folder), arguments.seconds, arguments.reports)
        sys.stdout.flush()
    print(f"The first cause is the right line in {right} of {len(chosen)}.")
    sys.exit(right < _NEEDED * len(chosen) - 1e-9)


if __name__ == "__main__":
    main()
