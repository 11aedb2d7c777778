"""The service as real processes that can be killed, paused and started again."""

import itertools
import os
import signal
import socket
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime

import psutil
import psycopg
import requests
from sqlalchemy import func, select

from pacegate.playground.processes import environment_for
from pacegate.playground.world import open_world
from pacegate_bot.store.database import Database, StoreError
from pacegate_bot.store.migrations import migrate
from pacegate_bot.store.tables import repositories, subjects
from tests.support.postgres import postgres_server
from tests.support.shared_clock import SharedClock
from tests.support.waiting import eventually
from tests.system.faults.launcher import FORKS, Activity, launch

START = datetime(2030, 1, 7, 9, tzinfo=UTC)


def next_due(database):
    """When a worker will next have something to do. None if the database is down."""
    waiting = select(*subjects.c["due_at", "leased_until", "rests_until"]).where(subjects.c.due_at.is_not(None))
    sweeping = select(func.min(repositories.c.sweep_due_at), func.max(repositories.c.paused_until))
    with suppress(StoreError), database.reading() as connection:
        sweep_at, paused_until = connection.execute(sweeping).one()
        soonest = sweep_at and min([sweep_at, *(max(filter(None, row)) for row in connection.execute(waiting))])
        return soonest and max(soonest, paused_until or soonest)
    return None


class Node:
    """One `pacegate web`, `worker` or `serve`."""

    def __init__(self, name, environment, folder, clock, prepare=None):
        self.name, self.command, self.log = name, name.partition("-")[0], folder / f"{name}.log"
        self.environment = environment | {"PACEGATE_DATA_DIR": str(folder / name), "PGAPPNAME": name}
        self.state, self.since = "dead", clock()
        self._clock, self._prepare = clock, prepare

    def start(self):
        self.activity = FORKS.RawValue(Activity)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            given = self.environment, self.log, self._clock.path, self.activity, self.listens and listener
            self.process = FORKS.Process(target=launch, args=([self.command], *given, self._prepare))
            self.process.start()
        if self.listens:
            requests.get(f"{self.url}/healthz", timeout=120).raise_for_status()
        eventually(lambda: self.check() or self.activity.rounds or not self.works, pause=0.02)
        self.state = "running"

    @property
    def listens(self):
        return self.command != "worker"

    @property
    def works(self):
        return self.command != "web"

    @property
    def family(self):
        leader = psutil.Process(self.process.pid)
        return [leader, *leader.children()] if self.listens else [leader]

    def check(self):
        assert self.process.is_alive(), f"{self.name} ended by itself:\n{self.log.read_text()[-2000:]}"

    def kill(self):
        self._signal(signal.SIGKILL, "dead")

    def pause(self):
        self._signal(signal.SIGSTOP, "paused")

    def resume(self):
        self._signal(signal.SIGCONT, "running")

    def _signal(self, number, state):
        self.state, self.since = state, self._clock()
        os.killpg(self.process.pid, number)

    def close(self):
        if hasattr(self, "process"):
            with suppress(ProcessLookupError):
                self.kill()
            self.process.join()


class Deployment:
    def __init__(self, world, clock, nodes, database, postgres):
        self.world, self.clock, self.nodes, self.database, self.postgres = world, clock, nodes, database, postgres
        self.calling = threading.Lock()  # held during a call to the service, which a pause would leave hanging
        self.is_database_down = False
        self._calls = 0

    def running(self, role="process"):
        return [node for node in self.nodes if node.state == "running" and getattr(node, role)]

    @contextmanager
    def front_door(self):
        """Yields the next web process that is up, as a load balancer would choose it, or None."""
        with self.calling:
            self._calls += 1
            listening = self.running("listens")
            yield listening[self._calls % len(listening)] if listening else None

    def deliver(self, event):
        """Delivers a webhook, and returns whether it was acknowledged."""
        hooks = self.world.hub.hooks
        with self.front_door() as node:
            if node is None:
                return False
            hooks.url = f"{node.url}/webhook"
            hooks.deliver(event)
            status = hooks.delivered[-1][1]
        assert status in (202, 503, None), f"{node.name} answered {status} to a webhook"
        return status == 202

    def settle(self):
        """Waits until the workers have done all that they can do at this moment."""

        looks = itertools.count()

        def is_busy():
            return any(node.activity.under_way for node in self.running("works"))

        def is_quiet():
            if next(looks) % 20 == 19:  # a statement that was on its way at the pause may have taken a lock since
                self.end_abandoned_transactions()
            if not (workers := self.running("works")) or is_busy():
                return not workers
            before = [node.activity.fruitful for node in workers]
            due_at = None if self.is_database_down else next_due(self.database)
            is_due = due_at and due_at <= self.clock() and not all(node.activity.is_throttled for node in workers)
            return not (is_due or is_busy()) and before == [node.activity.fruitful for node in workers]

        eventually(is_quiet, lambda: f"the workers never came to rest\n{self.logs()}", pause=0.1)
        for node in self.running():
            node.check()

    def end_abandoned_transactions(self):
        """Ends paused processes' transactions. PostgreSQL would too, but after a timeout on the real clock."""
        paused = [node.name for node in self.nodes if node.state == "paused"]
        if self.postgres and paused:
            ending = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ANY(%s)"
            place = {"host": self.postgres, "user": "pacegate", "dbname": "postgres"}
            with suppress(psycopg.OperationalError), psycopg.connect(**place, autocommit=True) as connection:
                connection.execute(f"{ending} AND backend_xid IS NOT NULL", [paused])

    def logs(self):
        return "\n".join(f"{node.log}:\n{node.log.read_text()[-1500:]}" for node in self.nodes)


@contextmanager
def open_deployment(layout, setup, folder, prepare=None):
    """`layout` is `postgresql`, with two web and two worker processes, or `sqlite`, with one `serve`."""
    with ExitStack() as stack:
        clock = SharedClock.starting(folder / "clock", START)
        world = stack.enter_context(open_world(setup, folder, clock, clock.sleep))
        postgres = stack.enter_context(postgres_server()) if layout == "postgresql" else None
        home = folder / "service"
        url = f"postgres://pacegate@/postgres?host={postgres}" if postgres else f"sqlite:///{home}/state.db"
        database = stack.enter_context(closing(Database(url)))
        home.mkdir(exist_ok=True)
        if postgres:
            migrate(database)
        environment = environment_for(world) | {"DATABASE_URL": url, "PACEGATE_PUBLIC_URL": "https://pacegate.test"}
        names = ("worker-1", "worker-2", "web-1", "web-2") if postgres else ("serve",)
        nodes = [stack.enter_context(closing(Node(name, environment, home, clock, prepare))) for name in names]
        for node in nodes:
            node.start()
        yield Deployment(world, clock, nodes, database, postgres)
