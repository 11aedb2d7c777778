"""`Fleet`: a pull request whose jobs are taken by real runner processes, running alongside the test."""

import sys
from contextlib import contextmanager

from sqlalchemy import select

from pacegate.playground.processes import child_process
from pacegate_bot.store import tables
from pacegate_bot.store.jobs import LEASE
from pacegate_bot.store.runners import TICKET_PREFIX
from tests.support.scene import config
from tests.support.tools import clean_environment
from tests.support.waiting import eventually

SECRET = "hunter2-hunter2"


class Fleet:
    """Every job is manual. One whose command ends in `&& pause` waits there until the test calls `finish`."""

    def __init__(self, make_scene, folder, jobs, files=(), author="ana"):
        self.folder = folder
        self.signs = folder / "signs"
        self.signs.mkdir()
        pause = f"echo paused && until [ -e {self.signs}/$JOB_NAME ]; do sleep 0.1; done"
        jobs = {
            name: {"manual": True, **job} | ({"run": job["run"].replace("pause", pause)} if "run" in job else {})
            for name, job in jobs.items()
        }
        self.scene = make_scene(config(**jobs) | dict(files))
        self.scene.open(author)
        assert self.scene.said("is broken") == []
        self.token = self.scene.store.runners.create_token("fleet")

    @contextmanager
    def runner(self, *options, **variables):
        """Start `pacegate runner` as a child process."""
        arguments = ["runner", f"--server={self.scene.harness.url}", f"--python={sys.executable}", *options]
        arguments += [f"--mount={self.signs}", f"--work-dir={self.folder / 'work'}", "--secret=HF_TOKEN"]
        own = {"PACEGATE_RUNNER_TOKEN": self.token, "HF_TOKEN": SECRET, "XDG_CACHE_HOME": str(self.folder / "cache")}
        with child_process("runner", arguments, clean_environment(**own, **variables), self.folder) as child:
            yield child

    def start(self, *names):
        self.scene.comment("ana", "\n".join(f"/test {name}" for name in names))

    def finish(self, name):
        (self.signs / name).touch()
        self.shows(name, "success")

    def check(self, name):
        """Return the job's newest check run on GitHub."""
        self.scene.settle()
        *_, run = (run for run in self.scene.world.repository.check_runs if run.name == f"pacegate/{name}")
        return run

    def shows(self, name, words):
        def shown():
            run = self.check(name)
            return f"{run.conclusion or run.status}: {run.output}"

        self.until(lambda: words in shown(), lambda: f"{shown()}\n{self.log(name)}")

    def number(self, name):
        return int(self.check(name).external_id)

    def log(self, name):
        return self.scene.log(self.number(name))

    def pauses(self, name):
        self.until(lambda: "\npaused\n" in self.log(name), lambda: self.log(name))

    def outlasts_its_lease(self, name):
        """Advance the clock by more than a lease, with a heartbeat in between, and assert that the job still runs."""
        number = self.number(name)

        def lease_end():
            with self.scene.store.database.reading() as connection:
                return connection.scalar(select(tables.jobs.c.leased_until).filter_by(id=number))

        for _ in range(2):
            self.scene.tick(40)
            self.until(lambda: lease_end() == self.scene.harness.clock.now + LEASE)
        assert self.check(name).status == "in_progress"

    def secrets_in(self, text):
        return [each for each in (self.token, TICKET_PREFIX, SECRET) if each in text]

    def until(self, condition, explain=str):
        logs = (self.folder / "runner.log", *self.folder.glob("shared/*/runner.log"))
        return eventually(condition, lambda: explain() + "".join(log.read_text() for log in logs if log.exists()))
