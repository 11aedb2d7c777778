"""`Scene`: a conversation on one pull request, for what a rehearsal cannot express: faults, races, request counts."""

import json
from datetime import timedelta

from sqlalchemy import select

from pacegate.playground.fake_ci import FakeCI
from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.faults import Fault
from pacegate.playground.rehearsal import status_on
from pacegate.playground.script import Step
from pacegate_bot.store import logs
from pacegate_bot.store.tables import repositories, subjects
from pacegate_runner.agent.client import Client
from pacegate_runner.protocol import Device, Offer

PEOPLE = {"ana": "write", "bo": "write", "cy": "write", "root": "admin", "rita": "read", "zed": "none"}
OWNERS = {"OWNERS": "approvers: [ana]\nreviewers: [bo]"}
H200 = Device(kind="gpu", name="NVIDIA H200")


def config(**jobs):
    return configured(jobs=jobs)


def configured(**sections):
    return {".github/pacegate.yaml": json.dumps(sections)}


def reporting(**values):
    lines = (
        f'PACEGATE_METRIC {{"name": "{name}", "value": {value}, "unit": "images/s", "better": "higher"}}'
        for name, value in values.items()
    )
    return {"result": "\n".join(lines)}


def is_idle(store):
    """Whether no reconcile is due, now or later."""
    due = select(subjects.c.id).join(repositories).where(subjects.c.due_at.is_not(None), store.repositories.is_served)
    with store.database.reading() as connection:
        return connection.execute(due).first() is None


class Scene:
    def __init__(self, harness, run_jobs):
        self.harness, self.world, self.hub = harness, harness.world, harness.world.hub
        self.run_jobs = run_jobs
        self.pull = None
        self._clients = []
        self.settle()

    def close(self):
        for client in self._clients:
            client.close()

    def who(self, login):
        return self.hub.account(login)

    def tick(self, seconds=10):
        self.harness.clock.now += timedelta(seconds=seconds)

    def settle(self):
        self.harness.settle(run_jobs=self.run_jobs)

    def is_idle(self):
        return is_idle(self.store)

    def wait(self, **span):
        self.harness.wait(timedelta(**span), run_jobs=self.run_jobs)

    def act(self, action, login, *arguments, settle=True, **options):
        self.tick()
        result = action(self.who(login), *arguments, **options)
        if settle:
            self.settle()
        return result

    def open(self, login="zed", files=None, title="A change", **options):
        self.pull = self.act(
            self.world.branches.open_pull, login, Edit(files or {"src/x.py": "x = 1"}), title, **options
        )
        return self.pull

    def open_issue(self, login, title):
        self.tick()
        return Conversation.open_issue(self.hub, self.world.repository, self.who(login), title)

    def press_rerun(self, login, name):
        self.tick()
        FakeCI(self.pull).press(Step(who=login, rerun_check=name), self.who(login))
        self.settle()

    def comment(self, login, body, **options):
        return self.act(self.pull.comment, login, body, **options)

    def push(self, files=None, **options):
        edit = Edit(files or {"src/x.py": f"x = '{self.harness.clock.now}'"})
        self.act(self.world.branches.push, self.pull.issue.author.login, self.pull.issue, edit, **options)

    def land(self, files, **options):
        return self.act(self.world.branches.land, "root", Edit(files), **options)

    def fail(self, pattern, **how):
        self.hub.faults.planned.append(Fault(pattern, **how))

    def remote_runner(self, name, device=H200, labels=()):
        """Return a client and an offer, for a runner whose calls the test makes itself."""
        self._clients.append(Client(self.harness.url, self.store.runners.create_token(name)))
        return self._clients[-1], Offer(instance=name, name=name, device=device, labels=labels, takes_strangers=True)

    @property
    def store(self):
        return self.harness.service.store

    @property
    def head(self):
        return self.pull.issue.head_sha

    @property
    def labels(self):
        return {label.name for label in self.pull.issue.labels}

    @property
    def status(self):
        status = status_on(self.pull)
        return status and (status.state, status.description)

    @property
    def check_runs(self):
        return [(run.name, run.conclusion or run.status) for run in self.world.repository.check_runs]

    def check(self, name):
        runs = self.world.repository.check_runs
        return next(run for run in reversed(runs) if (run.name, run.head_sha) == (name, self.head))

    def said(self, words=""):
        own = (text for text in self.pull.issue.comments if text.author == self.world.bot)
        return [text.body for text in own if words in text.body]

    def log(self, job_id=1):
        return logs.read(self.store.database, job_id)

    def requests_during(self, action):
        before = len(self.world.exchanges)
        action()
        return self.world.exchanges[before:]

    def look_again(self):
        """Trigger a reconcile, with a webhook that changes nothing."""
        self.pull.announce(self.who("root"), "edited", changes={})
        self.settle()
