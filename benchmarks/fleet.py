"""How soon an idle runner starts a job, and whether 200 runners drain a long queue without losing a job.

Both use the real service as a process, against the stand-in GitHub.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from sqlalchemy import func, select

from pacegate.playground.github.bare import Edit
from pacegate.playground.processes import runner_process, service_process
from pacegate.playground.world import Setup, World, open_world
from pacegate_bot.model.builds import State
from pacegate_bot.model.clock import system_clock
from pacegate_bot.store import logs, tables
from pacegate_bot.store.store import Store
from pacegate_runner.agent.client import Client, JobGone, Unreachable
from pacegate_runner.protocol import Device, JobResult, Offer

T = TypeVar("T")

_AUTHORS = [f"author{number}" for number in range(10)]
_JOBS_IN_A_BUILD = 50


@contextmanager
def installation(jobs: dict[str, Any], database_url: str | None) -> Iterator[tuple[World, str, Store, Path]]:
    files = {".github/pacegate.yaml": json.dumps({"jobs": jobs})}
    with TemporaryDirectory() as name:
        folder = Path(name)
        url = database_url or f"sqlite:///{folder}/service/pacegate.db"
        with (
            open_world(Setup(dict.fromkeys(_AUTHORS, "write"), files=files), folder, system_clock) as world,
            service_process(world, folder, DATABASE_URL=url) as (_, address),
        ):
            yield world, address, Store(url, system_clock), folder


def open_pull(world: World, number: int) -> float:
    """Returns the time at which its webhook was sent."""
    world.hub.hooks.waiting.clear()
    author = world.hub.account(_AUTHORS[number % len(_AUTHORS)])
    world.branches.open_pull(author, Edit({"change": str(number)}), "A change")
    sent = time.time()
    world.hub.hooks.deliver_all()
    return sent


def eventually(look: Callable[[], T | None], seconds: float) -> T:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.25)
    return found


def start_up(trials: int) -> None:
    with installation({"clock": {"run": "date +began=%s.%N"}}, None) as (world, url, store, folder):
        delays, clones = [], []
        with runner_process(world, url, folder):
            eventually(store.runners.online, 60)
            for job_id in range(1, trials + 2):
                time.sleep(5 + random.random())  # until all is idle, at any point of the runner's polling
                sent = open_pull(world, job_id)
                time.sleep(2)
                began = eventually(partial(_first_words, store, job_id), 60)
                delays.append(float(began[1]) - sent)
                clones.append(_bare_clone(world, folder / f"clone{job_id}"))
    first, *warm = delays
    print(
        f"From the webhook to the job's first command, checkout and sandbox included: median "
        f"{statistics.median(warm):.2f} s and worst {max(warm):.2f} s of {trials}, or "
        f"{statistics.median(warm) / statistics.median(clones):.1f} times a bare git clone. The first: {first:.2f} s."
    )


def _first_words(store: Store, job_id: int) -> re.Match[str] | None:
    return re.search(r"began=(\d+\.\d+)", logs.read(store.database, job_id))


def _bare_clone(world: World, target: Path) -> float:
    started = time.perf_counter()
    subprocess.run(["git", "clone", "--quiet", f"{world.hub.url}/{world.repository.full_name}.git", target], check=True)
    return time.perf_counter() - started


class Crowd:
    """Simulated runners that take about a second a job. Some hand theirs back, and some stop responding."""

    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url, token
        self._lock = threading.Lock()
        self._running: set[int] = set()
        self.done = threading.Event()
        self.seen = Counter[str]()
        self.reported = Counter[int]()

    def run(self, number: int) -> None:
        chance, name = random.Random(number), f"runner{number}"
        offer = Offer(instance=name, name=name, device=Device(kind="gpu", name="NVIDIA H200"))
        with closing(Client(self._url, self._token)) as client:
            while not self.done.is_set():
                try:
                    self._one_job(client, offer, chance)
                except (JobGone, Unreachable) as error:
                    self._count(type(error).__name__)

    def _one_job(self, client: Client, offer: Offer, chance: random.Random) -> None:
        if (job := client.claim(offer)) is None:
            self.done.wait(1)
            return
        with self._lock:
            self.seen["run twice at once"] += job.job_id in self._running
            self._running.add(job.job_id)
        try:
            client.send_log(job, 0, "working\n")
            time.sleep(chance.uniform(0.5, 1.5))
        finally:
            with self._lock:
                self._running.discard(job.job_id)
        if (fate := chance.random()) < 0.005:
            self._count("abandoned")
        elif fate < 0.025:
            client.release(job)
            self._count("handed back")
        else:
            client.report(job, JobResult())
            with self._lock:
                self.reported[job.job_id] += 1

    def _count(self, what: str) -> None:
        with self._lock:
            self.seen[what] += 1


def drain(runners: int, count: int, database_url: str | None) -> bool:
    jobs = {f"job{number}": {"run": "true"} for number in range(_JOBS_IN_A_BUILD)}
    with installation(jobs, database_url) as (world, url, store, _), ThreadPoolExecutor(runners) as pool:

        def in_state(*states: State) -> int:
            with store.database.reading() as connection:
                return connection.scalar(select(func.count()).where(tables.jobs.c.state.in_(states))) or 0

        for number in range(count // _JOBS_IN_A_BUILD):
            open_pull(world, number)
        eventually(lambda: in_state(State.QUEUED) == count, 300)
        crowd, started = Crowd(url, store.runners.create_token("crowd")), time.monotonic()
        working = [pool.submit(crowd.run, number) for number in range(runners)]
        with suppress(TimeoutError):
            eventually(lambda: not in_state(State.QUEUED), 600)
            emptied = time.monotonic() - started
            print(f"{runners} runners emptied a line of {count:,} in {emptied:.0f} s: {count / emptied:.0f} a second.")
            eventually(lambda: not in_state(State.QUEUED, State.RUNNING), 600)
        crowd.done.set()
        for each in working:
            each.result()
        faults = {
            "lost": count - in_state(State.PASSED),
            "reported twice": sum(times > 1 for times in crowd.reported.values()),
            "run twice at once": crowd.seen.pop("run twice at once"),
        }
    print(", ".join(f"{what}: {number}" for what, number in (faults | crowd.seen).items()))
    return not any(faults.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["start", "drain"])
    parser.add_argument("--database-url", help="of an empty PostgreSQL database, for the drain. Default: SQLite")
    options = parser.parse_args()
    if options.case == "start":
        start_up(trials=15)
    elif not drain(200, 2000, options.database_url):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
