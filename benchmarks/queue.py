"""How many builds the merge queue takes for 100 ready pull requests, 5 of them bad, in batches and one at a time.

The service and git are real, against the stand-in GitHub. The runner passes a job unless a bad file is in its tree.
"""

import argparse
import json
import random
import statistics
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from pacegate.playground.builders import Builders
from pacegate.playground.github.bare import Edit
from pacegate.playground.stage import open_stage
from pacegate.playground.world import Setup

_PULLS, _BAD = 100, 5


def builds_taken(seed: int, batch: int) -> int:
    config = {
        "jobs": {"e2e": {"run": "make", "level": "L2"}},
        "merge": {"batch": batch},
        "lgtm": {"required": 0},
        "builds": {"comments": "one"},
    }
    setup = Setup({"ana": "write"}, files={"OWNERS": "approvers: [ana]", ".github/pacegate.yaml": json.dumps(config)})
    bad = random.Random(seed).sample(range(_PULLS), _BAD)
    with TemporaryDirectory() as folder, open_stage(setup, Path(folder)) as stage:
        builders, world = Builders(stage), stage.world
        pulls = []
        for index in range(_PULLS):
            name = f"{'bad' if index in bad else 'good'}{index}"
            pulls.append(world.branches.open_pull(world.hub.account("ana"), Edit({name: name}), name).pull)
            stage.wait(timedelta(seconds=20), run_jobs=False)
        for _ in range(10 * _PULLS):
            if all(pull.is_merged == (index not in bad) for index, pull in enumerate(pulls)) and not builders.run():
                return len({job.build_id for job in builders.taken})
            for job in list(iter(builders.claim, None)):
                builders.finish(job)
            stage.wait(timedelta(seconds=40), run_jobs=False)  # which keeps it within GitHub's limits on writes
    raise RuntimeError("the queue did not land exactly the good pull requests")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    with ProcessPoolExecutor() as pool:  # one at a time, it does not matter where the bad ones are
        alone, *batched = pool.map(builds_taken, [0, *seeds], [1, *(8 for _ in seeds)])
    mean = statistics.mean(batched)
    print(f"One at a time: {alone} builds. In batches: {batched}; mean {mean:.1f}, or {mean / alone:.2f} as many.")


if __name__ == "__main__":
    main()
