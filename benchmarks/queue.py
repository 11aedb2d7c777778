"""How long the merge queue takes for 100 ready pull requests, 5 of them bad, and how many builds, on eight runners.

The service and git are real, against the stand-in GitHub, and the clock is simulated. The one job runs before merging,
takes ten minutes, and passes unless a bad file is in its tree.
"""

import argparse
import json
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.harness import Harness, open_harness
from pacegate.playground.world import Setup
from pacegate_bot.store.database import LeaseLost
from pacegate_runner.protocol import Assignment
from tests.support.builders import Builders

_PULLS, _BAD, _RUNNERS = 100, 5, 8
_JOB_LENGTH, _STEP, _PATIENCE = timedelta(minutes=10), timedelta(seconds=15), timedelta(days=2)
_MODES: dict[str, dict[str, int]] = {"serial": {"batch": 1}, "default": {}, "batch": {"batch": 8}}


@dataclass(frozen=True)
class Outcome:
    time: timedelta
    builds: int  # that a runner started
    runner_time: timedelta


class Fleet:
    """Runners that take a job when they are free, and drop one that is cancelled."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self.builders = Builders(harness)
        self.running: list[tuple[Assignment, datetime]] = []
        self.time_used = timedelta(0)

    def step(self) -> None:
        harness = self._harness
        while len(self.running) < _RUNNERS and (claimed := self.builders.claim()):
            self.running.append((claimed, harness.clock() + _JOB_LENGTH))
        harness.clock.now += _STEP
        self.time_used += _STEP * len(self.running)
        self.running = [(job, end) for job, end in self.running if self._goes_on(job, end)]
        harness.settle(run_jobs=False)

    def _goes_on(self, job: Assignment, end: datetime) -> bool:
        try:
            if self._harness.clock() < end:
                self.builders.beat(job)
                return True
            self.builders.finish(job)
        except LeaseLost:
            pass
        return False


def play(mode: str, seed: int) -> Outcome:
    config = {"jobs": {"e2e": {"run": "make", "level": "L2"}}, "merge": _MODES[mode], "lgtm": {"required": 0}}
    files = {"OWNERS": "approvers: [ana]", ".github/pacegate.yaml": json.dumps(config)}
    bad = random.Random(seed).sample(range(_PULLS), _BAD)
    with TemporaryDirectory() as folder, open_harness(Setup({"ana": "write"}, files=files), Path(folder)) as harness:
        world, ana = harness.world, harness.world.hub.account("ana")
        blocker = Conversation.open_issue(world.hub, world.repository, ana, "Until all are ready")
        blocker.add_label(ana, "merge-blocker")
        pulls = []
        for index in range(_PULLS):
            name = f"{'bad' if index in bad else 'good'}{index}"
            pulls.append(world.branches.open_pull(ana, Edit({name: name}), name).pull)
            harness.wait(timedelta(seconds=20), run_jobs=False)  # which keeps it within GitHub's limits on writes
        blocker.set_open(ana, False)
        fleet, start = Fleet(harness), harness.clock()
        harness.settle(run_jobs=False)
        store = harness.service.store
        (repository,) = store.repositories.present()
        while store.queues.entries(repository, "main") and harness.clock() < start + _PATIENCE:
            fleet.step()
        if [pull.is_merged for pull in pulls] != [index not in bad for index in range(_PULLS)]:
            raise RuntimeError("the queue did not land exactly the good pull requests")
        return Outcome(harness.clock() - start, len({job.build_id for job in fleet.builders.taken}), fleet.time_used)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    seeds = range(parser.parse_args().seeds)
    # One at a time, it does not matter where the bad ones are.
    runs = [("serial", 0), *(("default", seed) for seed in seeds), ("batch", 0)]
    serial = None
    with ProcessPoolExecutor() as pool:
        for (mode, seed), each in zip(runs, pool.map(play, *zip(*runs, strict=True)), strict=True):
            serial = serial or each
            minutes, used = (span.total_seconds() / 60 for span in (each.time, each.runner_time))
            share = f"{each.time / serial.time:.2f} of serial"
            print(
                f"{mode}, seed {seed}: {minutes:.0f} min, {share}; {each.builds} builds, {used:.0f} runner-min",
                flush=True,
            )


if __name__ == "__main__":
    main()
