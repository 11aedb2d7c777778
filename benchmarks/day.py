"""A busy day of 1,000 open pull requests and 10,000 events, for real web and worker processes on a hurried clock.

The service arrives a week before that day, so that it adopts them all and their reminders come due. At the busiest
hour the root OWNERS file changes, which concerns every pull request. The stand-in has GitHub's lags, refusals and
query times, and the organisation has 3,000 members.
"""

import argparse
import re
import statistics
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import requests
from sqlalchemy import ColumnElement, func, select

from benchmarks.traffic import HOLD, MAINTAINERS, OFFER, PROJECT, Traffic, owners_file
from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.roughness import Roughness
from pacegate.playground.github.site import Exchange
from pacegate.playground.processes import child_process, environment_for, service_process
from pacegate.playground.world import open_world
from pacegate_bot.model.builds import State
from pacegate_bot.store.migrations import migrate
from pacegate_bot.store.repositories import SWEEP_INTERVAL
from pacegate_bot.store.store import Store
from pacegate_bot.store.tables import jobs, nudges, repositories, subjects
from pacegate_runner.agent.client import Client
from pacegate_runner.protocol import JobResult
from tests.support.shared_clock import SharedClock, pacegate_on

MINUTE = timedelta(minutes=1)
# Thousandths of the day's events, by the hour.
_HOURS = (10, 10, 10, 10, 10, 15, 20, 35, 55, 75, 90, 100, 80, 80, 85, 80, 65, 50, 35, 25, 20, 15, 15, 10)
_PEAK = _HOURS.index(max(_HOURS)) * 60 + 10
_PATIENCE = 0.25  # seconds without a request, after which routine work is taken to be resting
_SWEEP_PATIENCE = 1.5  # seconds without a request, after which an unfinished sweep is taken to have paused or failed
# What is counted: the minutes of GitHub's window, and its limit.
_LIMITS = {
    "REST requests in an hour": (60, 5000),
    "GraphQL points in an hour": (60, 5000),
    "New comments in an hour": (60, 500),
    "Writes in a minute": (1, 80),
    "Milliseconds of GraphQL in a minute": (1, 60_000),
}


def _costs(exchange: Exchange) -> Iterator[tuple[str, int]]:
    rest, graphql, comments, writes, query_time = _LIMITS
    yield (graphql if exchange.path == "/graphql" else rest), exchange.points
    yield comments, exchange.verb == "POST" and exchange.path.endswith("/comments")
    yield writes, exchange.is_write
    yield query_time, round(1000 * exchange.seconds)


def _pull_read_by(exchange: Exchange) -> int | None:
    is_snapshot = exchange.path == "/graphql" and exchange.sent["operationName"] == "Snapshot"
    return int(exchange.sent["variables"]["number"]) if is_snapshot else None


def _memory_of(process: psutil.Process) -> dict[str, float]:
    totals = re.findall(r"(\w+): +(\d+) kB", Path(f"/proc/{process.pid}/smaps_rollup").read_text())
    return {kind: int(size) * 1024 / 1e6 for kind, size in totals}


class Day:
    def __init__(self, folder: Path, stack: ExitStack, pulls: int) -> None:
        self.clock = SharedClock.starting(folder / "clock", datetime(2030, 1, 1, tzinfo=UTC))
        self.world = world = stack.enter_context(open_world(PROJECT, folder, self.clock, self.clock.sleep))
        self.traffic, self._pulls = Traffic(world), pulls
        with world.hub.hooks.held():
            for _ in range(pulls):
                self.traffic.open_one()
        self.clock.now += timedelta(days=1)
        world.hub.roughness = Roughness.typical()

        self.store = Store(f"sqlite:///{folder}/service/pacegate.db", self.clock)
        migrate(self.store.database)
        program = pacegate_on(self.clock.path)
        heap = {"MALLOC_ARENA_MAX": "1"}  # as the Procfile and the files in config/ set it
        web, self._url = stack.enter_context(service_process(world, folder, command="web", program=program, **heap))
        settings = environment_for(world) | {"PACEGATE_PUBLIC_URL": self._url, **heap}
        worker = stack.enter_context(child_process("worker", ["worker"], settings, folder, program=program))
        self._children = web, worker
        self._runner = stack.enter_context(closing(Client(self._url, self.store.runners.create_token("runner"))))

        self.spent: dict[str, Counter[datetime]] = {name: Counter() for name in _LIMITS}
        self.seen = Counter[str]()
        self.waits: list[float] = []
        self._awaited: list[tuple[Conversation, datetime]] = []
        self._failed_sweep: datetime | None = None  # by when the next is due

        found = self._count(subjects.c.number > 0)
        while found < pulls:  # until the first sweep has found them
            worker.check()
            time.sleep(1)
            found, before = self._count(subjects.c.number > 0), found
            if not (self._take_stock() or found > before):
                self.advance_to(self.clock.now + MINUTE / 4)  # it may be waiting for a token, or for query time

    def advance_to(self, moment: datetime) -> None:
        """Moves the clock forward. The stand-in moves it too, by the time that queries take."""
        with self.world.hub.lock:
            self.clock.now = max(self.clock.now, moment)

    def live_until(self, end: datetime, events: int = 0) -> None:
        with self.world.hub.lock:
            for _ in range(events):
                self.traffic.one_event(self._pulls)
        self._settle()
        while (moment := self._next_moment()) and moment < end:
            self.advance_to(min(max(moment, self.clock.now + MINUTE / 12), end))
            self._settle()
        self.advance_to(end)

    def _count(self, *which: ColumnElement[bool]) -> int:
        with self.store.database.reading() as connection:
            return connection.execute(select(func.count()).where(*which)).scalar_one()

    def backlog(self) -> int:
        return self._count(subjects.c.due_at.is_not(None), subjects.c.urgent_mark.is_(None))

    def reminders(self) -> int:
        return self._count(nudges.c.granted_at.is_not(None))

    def _next_moment(self) -> datetime | None:
        starts = func.max(subjects.c.due_at, func.coalesce(subjects.c.rests_until, subjects.c.due_at))
        with self.store.database.reading() as connection:
            moment: datetime | None = connection.scalar(select(starts).where(starts > self.clock.now).order_by(starts))
        return moment

    def _work_at_hand(self, quiet_for: float) -> tuple[bool, bool]:
        """Returns whether any work must be done now, and whether any may be if the rate limit allows."""
        now = self.clock.now
        with self.store.database.reading() as connection:
            home = connection.execute(select(repositories)).one()
            rows = select(*subjects.c["urgent_mark", "rests_until", "leased_until"]).where(subjects.c.due_at <= now)
            due = [row for row in connection.execute(rows) if row.leased_until or (row.rests_until or now) <= now]
        if home.paused_until and home.paused_until > now:
            return False, False
        is_sweeping = home.sweep_due_at > now and home.swept_at != home.sweep_due_at - SWEEP_INTERVAL
        if is_sweeping and quiet_for > _SWEEP_PATIENCE:
            self._failed_sweep = home.sweep_due_at
        is_sweeping = is_sweeping and home.sweep_due_at != self._failed_sweep
        is_urgent = any(row.leased_until or row.urgent_mark is not None for row in due)
        return is_sweeping or is_urgent, bool(due) or home.sweep_due_at <= now

    def _settle(self) -> None:
        stirred_at = heard_at = time.monotonic()
        while True:
            must, may = self._work_at_hand(time.monotonic() - heard_at)
            if self.world.hub.hooks.deliver_all() | self._take_stock() | self._run_jobs():
                stirred_at = heard_at = time.monotonic()
            elif must:
                stirred_at = time.monotonic()
            elif not may or time.monotonic() - stirred_at > _PATIENCE:
                return
            for child in self._children:
                child.check()
            time.sleep(0.05)

    def _run_jobs(self) -> bool:
        has_run = False
        while self._count(jobs.c.state == State.QUEUED) and (job := self._runner.claim(OFFER)):
            self._runner.send_log(job, 0, "a test passed\n" * 200)
            self._runner.report(job, JobResult())
            self.seen["jobs"] += 1
            has_run = True
        return has_run

    def _take_stock(self) -> bool:
        """Counts the requests since the last call, and returns whether there were any."""
        now, hub = self.clock.now, self.world.hub
        with hub.lock:
            exchanges, self.world.exchanges[:] = list(self.world.exchanges), []
            self.seen["webhooks"] += len(hub.hooks.delivered)
            self.seen["webhooks refused"] += sum(status != 202 for _, status in hub.hooks.delivered)
            hub.hooks.delivered.clear()
        for exchange in exchanges:
            self.seen["passes"] += _pull_read_by(exchange) is not None
            self.seen["refusals for a rate limit"] += "rate limit" in str(exchange.answer)[:200].lower()
            for name, cost in _costs(exchange):
                self.spent[name][exchange.at] += cost
        self._awaited += [(pull, now) for pull in self.traffic.holds]
        self.traffic.holds.clear()
        for pull, since in list(self._awaited):
            if not pull.issue.is_open or any(label.name == HOLD for label in pull.issue.labels):
                self._awaited.remove((pull, since))
                self.waits.append((now - since).total_seconds())
        return bool(exchanges)

    def unanswered(self) -> int:
        return len(self._awaited)

    def change_the_owners(self) -> tuple[int, int]:
        """Returns the backlog that it makes, and how many others were then read before a command's pull request."""
        hub, pull = self.world.hub, self.traffic.open_pulls()[-1]
        with hub.lock:
            self.world.branches.land(hub.account(MAINTAINERS[0]), Edit({"OWNERS": owners_file(MAINTAINERS[:4])}))
        hub.hooks.deliver_all()
        deadline = time.monotonic() + 120
        while self.backlog() < self._pulls / 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        with hub.lock:
            self.traffic.hold_or_release(pull)
        hub.hooks.deliver_all()
        since, backlog = len(self.world.exchanges), self.backlog()
        while pull.issue.number not in (read := list(filter(None, map(_pull_read_by, self.world.exchanges[since:])))):
            time.sleep(0.05)
            if not self._work_at_hand(0)[0]:  # its pass is held back, as for a token that does not work yet
                self.advance_to(self.clock.now + timedelta(seconds=1))
        return backlog, read.index(pull.issue.number)

    def megabytes(self) -> tuple[float, float]:
        """The memory of gunicorn's two processes and the worker: resident, and with shared pages counted once."""
        for page in ("", f"repos/{self.world.repository.full_name}", "runners", "metrics"):
            requests.get(f"{self._url}/{page}", timeout=60).raise_for_status()
        web, worker = (psutil.Process(each.process.pid) for each in self._children)
        sizes = [_memory_of(each) for each in (web, *web.children(), worker)]
        libraries = max(each["Rss"] - each["Anonymous"] for each in sizes)  # whole, though other programs share them
        return sum(each["Rss"] for each in sizes), sum(each["Pss_Anon"] for each in sizes) + libraries

    def worst(self, name: str) -> int:
        (moments, costs), window = zip(*sorted(self.spent[name].items()), strict=True), _LIMITS[name][0] * MINUTE
        return max(sum(costs[first : bisect_left(moments, start + window)]) for first, start in enumerate(moments))


def live_through(day: Day, events: int) -> None:
    start, minutes = day.clock.now, 0
    while minutes < 2 or day.backlog():
        minutes += 1
        day.live_until(start + minutes * MINUTE)
    print(f"Adopting them took {minutes} minutes.", flush=True)
    day.advance_to(start := day.clock.now + timedelta(days=7))
    day.seen.clear()

    memory, done = [], 0
    for minute in range(24 * 60):
        hour, into = divmod(minute, 60)
        if minute == _PEAK:
            backlog, ahead = day.change_the_owners()
        due = round(events * (sum(_HOURS[:hour]) + _HOURS[hour] * (into + 1) / 60) / sum(_HOURS))
        day.live_until(start + (minute + 1) * MINUTE, due - done)
        done = due
        if into == 59:
            memory.append(day.megabytes())
            held = "{1:.0f} MB ({0:.0f} MB resident)".format(*memory[-1])
            print(f"{hour + 1:2}:00 {done:6,} events, {day.backlog():4} routine passes wait, {held}", flush=True)

    merged = sum(getattr(each, "is_merged", False) for each in day.world.repository.issues.values())
    counts = day.seen | Counter({"merges": merged, "reminders": day.reminders()})
    print(", ".join(f"{what}: {counts[what]:,}" for what in (*day.seen, "merges", "reminders")))
    print("\n| At its worst, in any window | Used | GitHub's limit | Share |\n|---|--:|--:|--:|")
    for name, (_, limit) in _LIMITS.items():
        print(f"| {name} | {(worst := day.worst(name)):,} | {limit:,} | {worst / limit:.2f} |")
    print(
        f"\n{len(day.waits)} holds got their label after a median of {statistics.median(day.waits):.0f} s and at most "
        f"{max(day.waits):.0f} s on that clock, and {day.unanswered()} did not. "
        f"With {backlog} routine passes waiting, {ahead} began between a command and its own."
    )
    resident, shared_once = zip(*memory, strict=True)
    print(
        f"Memory: at most {max(shared_once):.0f} MB, or {max(resident):.0f} MB if each process counts what it shares. "
        f"At the day's end it is {resident[-1] / resident[0]:.2f} of that after an hour, "
        f"and {resident[-1] / resident[11]:.2f} of that at noon."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulls", type=int, default=1000)
    parser.add_argument("--events", type=int, default=10_000)
    options = parser.parse_args()
    with TemporaryDirectory() as folder, ExitStack() as stack:
        live_through(Day(Path(folder), stack, options.pulls), options.events)


if __name__ == "__main__":
    main()
