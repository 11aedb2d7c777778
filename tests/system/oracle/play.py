"""What random conversations and merge histories share: seeds, people, stale reads, and detecting a stall."""

import copy
import os
import random
from collections import Counter
from datetime import timedelta

from pacegate.playground.github.graph.timing import TIME_LIMIT
from pacegate.playground.github.roughness import Roughness
from pacegate.playground.rehearsal import status_on
from tests.system.oracle.fleet import Fleet, passes
from tests.system.oracle.people import People
from tests.system.oracle.record import ROLES, Record
from tests.system.oracle.trees import command_of
from tests.system.oracle.verdict import Promise
from tests.system.oracle.watch import Watch


def seeds(variable):
    first = int(os.environ.get("FIRST_SEED", "0"))
    return range(first, first + int(os.environ.get(variable, "3")))


class Play:
    def __init__(self, chance, make_scene, files, **options):
        self.chance, self.seen = chance, Counter()
        random.seed(chance.random())  # the service draws its delays between retries
        self.scene = make_scene(files, people=ROLES, **options)
        self.hub, self.repository = self.scene.hub, self.scene.world.repository
        self.record = Record(self.scene)
        self.watch, self.fleet = Watch(self.scene, self.record, self.seen), Fleet(self.scene, self.record)
        self.people = People(self.scene, self.record, chance, self.seen)
        self.calm_since = -1  # the last action that a fault may have touched

    def roughen(self):
        self.hub.roughness = Roughness.typical(self.chance.getrandbits(32), check_retention=timedelta(minutes=15))

    def tick(self, seconds):
        self.scene.tick(seconds)
        if self.hub.faults.stale_until and self.hub.now() > self.hub.faults.stale_until:
            self.end_lag()

    def lag(self, *_):
        """Freezes what GraphQL shows for some seconds. The manual promises to cope with 30."""
        if not self.hub.faults.stale_until:
            self.hub.faults.stale[self.repository.id] = copy.deepcopy(self.repository)
            self.watch.stale_since = len(self.record.actions)
            self.hub.faults.stale_until = self.hub.now() + timedelta(seconds=self.chance.choice([12, 25]))
            self.seen["spells of stale reads"] += 1

    def end_lag(self):
        self.hub.faults.stale.clear()
        self.watch.stale_since = self.hub.faults.stale_until = None

    def switch_runner(self, *_):
        self.fleet.switch("H100")
        self.seen["runners gone offline"] += "H100" not in self.fleet.online

    def finish_job(self, job, *, is_flaky):
        self.fleet.finish(job, is_flaky=is_flaky)
        definition = self.record.base.jobs.get(job.spec.name, {})
        self.seen["flaky failures"] += is_flaky
        self.seen["optional jobs run"] += bool(definition.get("optional"))
        self.seen["manual jobs run"] += bool(definition.get("manual"))

    def promise(self, pull):
        return Promise(self.record, pull.issue.number, self.calm_since)

    def is_doomed(self, pull):
        """Whether it cannot go on without another push."""
        promise = self.promise(pull)
        if not (promise.patch and promise.merged and promise.merged.is_valid):
            return True
        return not all(passes(command_of(job), promise.base, promise.merged) for job in promise.awaited_jobs().values())

    def asked(self, pull):
        return status.description if (status := status_on(pull)) else ""

    def give(self, pull, word):
        """Comments the least that the manual calls for to meet one requirement."""
        for login, words in self.promise(pull).owed().get(word, ()):
            self.tick(2)
            self.people.say(pull, login, words)

    def oblige(self, pull):
        """People do what the status asks of them, if the manual agrees that it may be needed, and no more."""
        asked, promise = self.asked(pull), self.promise(pull)
        for word in promise.owed():
            if word in asked.lower():
                self.give(pull, word)
        self.tick(2)
        if f"/lgtm from {promise.author}" in asked and "approv" in promise.owed():
            self.people.say(pull, promise.author, "/lgtm")  # which makes their own approval cover others' pushes
        if "/requeue" in asked:
            self.people.say(pull, "bo", "/requeue")
        if "failed" in asked and promise.failed_jobs():
            self.people.say(pull, "bo", "/retest")
        for name, job in promise.awaited_jobs().items():
            if f"/test {name} (did not finish)" in asked:  # someone asked for it, and a push ended it
                self.people.say(pull, "bo", f"/test {name}")
            if not self.fleet.can_run(job):
                self._do_without_runner(pull, name)

    def _do_without_runner(self, pull, name):
        """Mostly the runner stays offline, and the job is overridden, moved, made optional or removed."""
        ways = [{"runs_on": "cpu"}, {"optional": True}, {}]
        match self.chance.choice(["override", "override", "edit", "edit", "edit", "online"]):
            case "override":
                self.people.override(pull, name)
            case "edit":
                edit = self.people.job_edit(self.record.base, name, **self.chance.choice(ways))
                self.people.commit_directly(edit, "config edits on the base")
            case "online":
                self.switch_runner()

    def require_progress(self, holds, pull):
        self.watch.require(holds, f"#{pull.issue.number} stalls at {self.asked(pull)!r}, runners {self.fleet.online}")
        self.watch.check()

    def report(self, record_property):
        for each in self.scene.world.exchanges:
            self.seen["refused merges"] += each.verb == "PUT" and each.status == 405
            self.seen["tokens refused"] += each.status == 401
            self.seen["queries timed out"] += each.seconds >= TIME_LIMIT
        record_property("drawn", dict(self.seen))
