"""Everything that goes wrong in a run, by seed. A fault is counted only once it has struck."""

import copy
import random
import resource
import threading
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import flask
import psutil
import requests

from pacegate.playground.github.faults import HOURLY_LIMIT, Fault, Race
from tests.support import postgres

KINDS = (
    *("killed workers", "killed webs", "pauses", "database outages", "downtimes"),
    *("dropped", "repeated", "reordered", "stale reads", "502s after a write"),
    *("expired tokens", "primary limits", "secondary limits"),
)

_PAST_THE_LEASE = timedelta(seconds=35)
_LONGEST_LAG = timedelta(seconds=28)  # the manual promises to outwait 30
_COMMON = ("POST .*/comments", "POST .*/labels", "POST .*/statuses/", "POST /graphql")
_WRITES = (*_COMMON[:3], "DELETE .*/labels/", r"PATCH .*/issues/\d", "PATCH .*/comments/", "POST .*/check-runs")
_MERGE = "PUT .*/merge|POST .*/git-receive-pack"


class FaultInjector:
    """Injects faults. Each lasting fault is a generator that is resumed once a tick, so that several can overlap."""

    def __init__(self, seed, deployment):
        self.chance, self.deployment = random.Random(seed), deployment
        self.hub, self.clock, self.faults = deployment.world.hub, deployment.clock, deployment.world.hub.faults
        self._struck, self._late, self._outages, self._past = Counter(), [], [], None
        self._expired = set()
        self._stale_reads = Race("POST /graphql", self._count_a_stale_read, times=0)
        self.faults.races.append(self._stale_reads)
        outages = [self._kill_a_worker, self._kill_a_web, self._pause, self._stop_the_database, self._go_down]
        outages += [self._expire_tokens, self._exhaust_the_hour, self._slow_down]
        self._to_come = [each() for each in self.chance.sample(outages, len(outages))]
        self._to_come += [each() for each in self.chance.choices(outages[:4], k=4)]  # if the run lasts
        self._lost_answers = [Fault(pattern, after_acting=True, times=0) for pattern in (*_WRITES, _MERGE)]
        self._answers_to_lose, self._has_an_outage_planned = 0, False
        self.faults.planned += self._lost_answers
        self._lose_an_answer(self._lost_answers[-1])
        self._aim(_MERGE, self.chance.choice([self._kill, self._stop]))

    @property
    def struck(self):
        exchanges = list(self.deployment.world.exchanges)
        return self._struck + Counter(
            {
                "502s after a write": self._answers_to_lose - sum(each.times for each in self._lost_answers),
                "expired tokens": sum(each.status == 401 and _token_of(each) in self._expired for each in exchanges),
                "primary limits": sum("API rate limit exceeded" in str(each.answer)[:200] for each in exchanges),
                "secondary limits": sum(each.status == 429 for each in exchanges),
            }
        )

    @property
    def lurks(self):
        return bool(self._outages or self._late)

    @property
    def has_anything_down(self):
        return self.deployment.is_database_down or len(self.deployment.running()) < len(self.deployment.nodes)

    def end_the_tick(self, is_busy):
        """Advances the faults. New ones begin only while people are busy, since they would otherwise hit nothing."""
        if is_busy and self._to_come and len(self._outages) < 3:
            self._outages.append(self._to_come.pop(0))
        self._outages = [outage for outage in self._outages if next(outage, "over") != "over"]
        with self.hub.lock:
            if is_busy:
                self._lose_an_answer(self.chance.choice(self._lost_answers))
            self.faults.stale, self._stale_reads.times = {}, 0
            lags = is_busy and (self.chance.random() < 0.3 or not self._struck["stale reads"])
            self._past = copy.deepcopy(self.deployment.world.repository) if lags else None
            self.faults.stale_until = self.clock() + _LONGEST_LAG

    def revive(self):
        """Restarts killed processes and resumes paused ones, as a supervisor would."""
        for node in self.deployment.nodes:
            if node.state == "dead" and not self.deployment.is_database_down and self.clock() > node.since:
                self._start(node)
            elif node.state == "paused" and self.clock() >= node.since + _PAST_THE_LEASE:
                node.resume()

    def _start(self, node):
        try:
            node.start()
        except (AssertionError, requests.RequestException):
            if not self.deployment.is_database_down:  # which can happen meanwhile, and then nothing starts
                raise
            node.close()

    def begin_a_round(self, span):
        """Moves the clock. In some ticks, reads show GitHub as it was when the last tick ended."""
        with self.hub.lock:
            self.clock.now += span
            is_stale = self._past and self.chance.random() < 0.7
            self.faults.stale = {self._past.id: self._past} if is_stale else {}
            self._stale_reads.times = 100 if is_stale else 0

    # Webhooks and reads

    def mangle(self, events):
        """Drops, repeats and delays webhooks, and returns those to deliver now."""
        arriving = [each for each in self._late if self.chance.random() < 0.4]
        self._late = [each for each in self._late if each not in arriving]
        now = []
        for event in events:
            fate = self.chance.choices(["delivered", "dropped", "repeated", "reordered"], [70, 10, 10, 10])[0]
            self._struck[fate] += 1
            now += [event] * (fate in ("delivered", "repeated"))
            self._late += [event] * (fate in ("repeated", "reordered"))
        return now + arriving

    def _count_a_stale_read(self):
        self._struck["stale reads"] += 1

    # GitHub

    def _lose_an_answer(self, fault):
        fault.times += 1
        self._answers_to_lose += 1

    def _expire_tokens(self):
        before = self.struck["expired tokens"]
        while self.struck["expired tokens"] == before:  # a process that has just started has none to lose
            with self.hub.lock:
                self._expired.update(self.hub.tokens)
                self.hub.tokens.clear()
            yield

    def _exhaust_the_hour(self):
        before, self.faults.hourly_limit = self.struck["primary limits"], 0
        while self.struck["primary limits"] == before:
            yield
        self.faults.hourly_limit = HOURLY_LIMIT  # but the service was told to wait for the next hour

    def _slow_down(self):
        message = {"message": "You have exceeded a secondary rate limit"}
        headers = self.chance.choice([{}, {"Retry-After": "45"}])
        self.faults.planned.insert(0, Fault(self.chance.choice(_COMMON[:3]), 429, message, headers))
        yield

    # Processes

    def _aim(self, pattern, action):
        """Applies `action` to the next process that sends such a request. GitHub still carries the request out."""

        def strike():
            port = flask.request.environ["REMOTE_PORT"]
            if node := next((each for each in self.deployment.running("works") if _has_port(each, port)), None):
                action(node)
            else:
                race.times += 1

        self.faults.races.insert(0, race := Race(pattern, strike))

    def _kill(self, node):
        node.kill()
        self._struck["killed workers"] += 1

    def _stop(self, node):
        with self.deployment.calling:
            node.pause()
            self.deployment.end_abandoned_transactions()
        self._struck["pauses"] += 1

    def _kill_a_worker(self):
        yield self._aim(self.chance.choice(_COMMON), self._kill)

    def _pause(self):
        yield self._aim(self.chance.choice(_COMMON), self._stop)

    def _kill_a_web(self):
        """Kills a web process during a burst of repeated webhooks."""
        while not (self.deployment.running("listens") and len(self.hub.hooks.delivered) > 1):
            yield
        node = self.chance.choice(self.deployment.running("listens"))
        first, *others = (event for event, status in self.hub.hooks.delivered[-6:] if status)
        self.deployment.deliver(first)
        (burst := threading.Thread(target=lambda: list(map(self.deployment.deliver, others)))).start()
        node.kill()
        burst.join()
        self._struck["killed webs"] += 1

    def _go_down(self):
        while self.deployment.is_database_down:
            yield
        for node in self.deployment.nodes:
            node.close()
        self._struck["downtimes"] += 1
        for _ in range(2):  # people go on, and all their webhooks are lost
            for node in self.deployment.nodes:
                node.since = self.clock()
            yield
        with self.hub.lock:
            self.clock.now += (downtime := timedelta(minutes=self.chance.choice([3, 200, 1500, 1500])))
        self._struck["downtimes that outlast the checks"] += downtime > self.hub.roughness.check_retention

    def _stop_the_database(self):
        """Stops the database during a reconcile. SQLite has no server, so its disk refuses writes instead."""
        while self._has_an_outage_planned:
            yield
        folder, victims, self._has_an_outage_planned = self.deployment.postgres, [], True

        def stop(node):
            self.deployment.is_database_down = True
            postgres.crash(folder) if folder else _limit_files(node, 0)
            victims.append(node)

        self._aim(self.chance.choice(_COMMON), stop)
        while not victims:
            yield
        self._struck["database outages"] += 1
        yield
        postgres.start(folder) if folder else _limit_files(victims[0], resource.RLIM_INFINITY)
        self.deployment.is_database_down = self._has_an_outage_planned = False


def _token_of(exchange):
    return exchange.headers.get("Authorization", "").rpartition(" ")[2]


def _has_port(node, port):
    with suppress(psutil.Error):
        family = [leader := psutil.Process(node.process.pid), *leader.children(recursive=True)]
        return any(each.laddr.port == port for process in family for each in process.net_connections("tcp"))
    return False


def _limit_files(node, size):
    with suppress(psutil.NoSuchProcess, ProcessLookupError):
        for process in node.family:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
