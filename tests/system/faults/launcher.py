"""Starts the real command line in a process of its own, on a clock that the test moves."""

import ctypes
import multiprocessing
import os
import signal
import threading
from functools import partialmethod

from pacegate.cli import app
from pacegate_bot.github.query_time import FOR_ROUTINE_RECONCILES
from pacegate_bot.service.service import Service
from pacegate_bot.worker.loop import Worker
from tests.support.shared_clock import SharedClock

# A run starts dozens of processes. Forking each from one that has only done the imports saves most of its time.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [__name__, "pacegate_bot.web.server", "pacegate_bot.store.migrations", "psycopg", "pytest"]
)


class Activity(ctypes.Structure):
    """Counts of a worker's steps: those under way, those that found work, and its looks for a sweep.

    `is_throttled` is set while its routine work waits for GraphQL time.
    """

    _fields_ = tuple((name, ctypes.c_long) for name in ("under_way", "fruitful", "rounds", "is_throttled"))


def launch(arguments, environment, log, clock_file, activity, listener, prepare):
    os.setsid()  # so that one signal reaches gunicorn's child and git too
    if prepare:
        prepare()
    threading.Thread(target=_end_with_the_test, daemon=True).start()
    os.environ.clear()
    os.environ.update(environment)
    with log.open("ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    Service.__init__ = partialmethod(Service.__init__, clock=SharedClock(clock_file))
    _count_steps(activity)
    app([*arguments, "--bind", f"fd://{listener.detach()}"] if listener else arguments)


def _end_with_the_test():
    multiprocessing.parent_process().join()
    os.killpg(0, signal.SIGKILL)


def _count_steps(activity):
    lock = threading.Lock()

    def counted(step, rounds):
        def run(worker):
            with lock:
                activity.under_way += 1
            found_work = True
            try:
                return (found_work := step(worker))
            finally:
                with lock:
                    activity.fruitful += found_work
                    activity.rounds += rounds
                    activity.is_throttled = bool(
                        worker._service.github.transport.query_time.over(FOR_ROUTINE_RECONCILES)
                    )
                    activity.under_way -= 1

        return run

    Worker.reconcile_once, Worker.sweep_once = counted(Worker.reconcile_once, 0), counted(Worker.sweep_once, 1)
