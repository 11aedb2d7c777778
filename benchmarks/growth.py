"""What ten times the pull requests, comments or history cost the worker: its own CPU time and that of its git."""

import resource
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import insert, select

from benchmarks.traffic import MAINTAINERS, OFFER, PROJECT, Traffic, author_of
from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.harness import Harness, open_harness
from pacegate_bot.store.tables import subjects
from pacegate_runner.agent.client import Client
from pacegate_runner.git import Git
from pacegate_runner.protocol import JobResult

_REPEATS = 9


def _cpu_seconds() -> float:
    """The CPU time of this thread and its children. The stand-in answers from other threads."""
    return time.thread_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


class Project:
    def __init__(self, harness: Harness) -> None:
        self.harness, self.world, self.traffic = harness, harness.world, Traffic(harness.world)
        self.world.hub.faults.hourly_limit = 10**9
        self.maintainer = self.world.hub.account(MAINTAINERS[0])
        self.settle()
        self.pull = self.traffic.open_one()
        self.settle()

    def settle(self, seconds: float = 10) -> None:
        self.harness.clock.now += timedelta(seconds=seconds)
        self.harness.settle(run_jobs=False)
        self.world.exchanges.clear()

    def cost(self, event: Callable[[], object], work: Callable[[], object]) -> tuple[float, int]:
        """The median seconds and requests."""
        found = []
        for _ in range(_REPEATS):
            event()
            self.world.hub.hooks.deliver_all()
            before = _cpu_seconds()
            work()
            found.append((_cpu_seconds() - before, len(self.world.exchanges)))
            self.settle()
        seconds, counts = zip(*found, strict=True)
        return statistics.median(seconds), statistics.median_high(counts)

    def of_a_sweep(self) -> tuple[float, int]:
        def land() -> None:
            self.world.branches.land(self.maintainer, Edit({"area0/news": str(self.harness.clock.now)}))

        return self.cost(land, self.harness.worker.sweep_once)

    def of_a_comment(self) -> tuple[float, int]:
        return self.cost(lambda: self.pull.comment(self.maintainer, "I see."), self.harness.worker.reconcile_once)

    def of_a_new_pull(self) -> tuple[float, int]:
        return self.cost(self.traffic.open_one, self.harness.worker.reconcile_once)

    def add_open_pulls(self, count: int) -> None:
        for _ in range(count):
            self.traffic.open_one()
            self.settle()
        self.settle(600)

    def add_comments(self, count: int) -> None:
        for number in range(count):
            self.pull.comment(self.maintainer, "/label bug" if number % 10 == 0 else "A *thought*, with `code`. " * 8)
        self.settle()

    def add_builds(self, count: int) -> None:
        client = Client(self.harness.url, self.harness.service.store.runners.create_token(f"runner{count}"))
        for _ in range(count):
            self._push(self.pull)
            self.settle(60)
            if job := client.claim(OFFER):
                client.report(job, JobResult())
            self.settle()
        client.close()

    def _push(self, pull: Conversation) -> None:
        self.world.branches.push(author_of(pull), pull.pull, Edit({"area1/x": str(self.harness.clock.now)}))

    def add_past(self, count: int) -> None:
        """Adds this many commits and closed pull requests."""
        repository, now = self.world.repository, int(self.harness.clock.now.timestamp())
        git, header = Git(self.world.hub.bares[repository.full_name].directory), "commit refs/past\ncommitter a <a@b>"
        commits = [f"{header} {now - count + number} +0000\ndata 0\n" for number in range(count)]
        commits[0] += f"from {repository.branches['main']}\n"
        git.output("fast-import", "--quiet", "--force", given="".join(commits).encode())
        self.world.branches.move(self.maintainer, "main", git("rev-parse", "refs/past"))
        with self.harness.service.store.database.writing() as connection:
            row = dict(connection.execute(select(subjects).filter_by(number=1)).one()._mapping)
            closed = {name: row[name] for name in row.keys() - {"id"}} | {"open_head_sha": None, "due_at": None}
            connection.execute(insert(subjects), [closed | {"number": count * 100 + each} for each in range(count)])
        self.settle()


@contextmanager
def new_project() -> Iterator[Project]:
    with TemporaryDirectory() as folder, open_harness(PROJECT, Path(folder)) as harness:
        yield Project(harness)


_Cost = Callable[[Project], tuple[float, int]]
_CASES: dict[str, tuple[Callable[[Project, int], None], int, dict[str, _Cost]]] = {
    "Open pull requests": (
        Project.add_open_pulls,
        100,
        {"A sweep after a push": Project.of_a_sweep, "A comment's pass": Project.of_a_comment},
    ),
    "Comments on one": (Project.add_comments, 100, {"Its pass": Project.of_a_comment}),
    "Pushes to one, each built": (Project.add_builds, 10, {"Its pass": Project.of_a_comment}),
    "Commits and closed pull requests": (
        Project.add_past,
        5_000,
        {"A sweep after a push": Project.of_a_sweep, "A new one's pass": Project.of_a_new_pull},
    ),
}


def main() -> None:
    print("| Ten times the | From | Work | CPU before | After | Ratio | Requests |\n|---|--:|---|--:|--:|--:|--:|")
    for what, (add, size, costs) in _CASES.items():
        with new_project() as project:
            add(project, size)
            before = {work: cost(project) for work, cost in costs.items()}
            add(project, 9 * size)
            for work, cost in costs.items():
                (small, few), (large, many) = before[work], cost(project)
                figures = f"{small * 1000:.0f} ms | {large * 1000:.0f} ms | {large / small:.1f} | {few} to {many}"
                print(f"| {what} | {size:,} | {work} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
