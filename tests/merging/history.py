"""A seeded history of one merge queue: people, a runner and two workers act in random order, and much goes wrong.

The service, its database, git and the stand-in GitHub are the real ones. What is true is tracked here, apart from them.
"""

import json
import random
import re
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from bot.engine.service import Service
from bot.engine.worker import Worker
from bot.store.database import LeaseLost
from pacegate.playground.builders import Builders
from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.faults import Race
from pacegate.playground.rehearsal import status_on
from runners.git import Git
from runners.protocol import JobResult

JOBS = {"unit": {"run": "make", "skip_if_only_changed": "docs/**"}, "e2e": {"run": "make", "level": "L2"}}


class Crash(BaseException):
    """As `kill -9` is, it is nothing that the worker handles."""


class MortalWorker:
    """It can die just before or after any write, to the database or to GitHub, and then makes no other."""

    def __init__(self, stage, name):
        service = Service(stage.settings.model_copy(update={"data_dir": stage.directory / name}), stage.clock)
        self.database, self.worker, self.fuse = service.store.database, Worker(service), None
        self.delay = None  # what happens while a request that it has sent is on its way
        writing, send = self.database.writing, service.github.transport.send

        @contextmanager
        def mortal_writing():
            self._burn()
            with writing() as connection:
                yield connection

        def mortal_send(verb, path, *rest, **more):
            is_write = verb != "GET" and not path.endswith(("graphql", "access_tokens"))
            self._burn(is_write)
            if self.delay and re.search(self.delay.pattern, f"{verb} {path}"):
                delay, self.delay = self.delay, None
                delay.action()
            answer = send(verb, path, *rest, **more)
            self._burn(is_write)
            return answer

        self.database.writing, service.github.transport.send = mortal_writing, mortal_send

    def _burn(self, counts=True):
        if self.fuse is not None:
            self.fuse -= counts
            if self.fuse <= 0:
                raise Crash


@dataclass
class Change:
    pull: Conversation
    kind: str
    is_approved: bool = False
    is_held: bool = False
    was_seen_merged: bool = False


class History:
    def __init__(self, seed, make_scene, database_url):
        self.chance = chance = random.Random(seed)
        self.fast_forward = chance.random() < 0.2
        merge = {"batch": chance.choice([1, 3, 8, 8]), "timeout": "20m", "fast_forward": self.fast_forward}
        merge |= {} if self.fast_forward else {"method": chance.choice(["merge", "squash", "rebase"])}
        self.is_batching = merge["batch"] > 1
        config = {"jobs": JOBS, "merge": merge, "builds": {"comments": "one"}}
        self.scene = make_scene({".github/pacegate.yaml": json.dumps(config)}, database_url=database_url)
        self.stage, self.hub, self.repository = self.scene.stage, self.scene.hub, self.scene.world.repository
        self.builders = Builders(self.stage)
        self.workers = [MortalWorker(self.stage, name) for name in "ab"]
        self.changes, self.running, self.hung = [], [], []
        self.seen = Counter()
        self.landings = []  # by the bot: the tips before and after, and how many jobs had passed by then
        self.raced = set()  # the tips that someone pushed between the bot's last read and its merge
        self._tip = self.repository.branches["main"]
        self._is_nested = False

    def close(self):
        for each in self.workers:
            each.database.close()

    def play(self):
        chance = self.chance
        for _ in range(chance.randint(2, 4)):
            self._open()
        self._work(30)
        for change in self.changes:
            self._approve(change)
        deeds = {
            self._run_jobs: 10,
            self._push: 1,
            self._hold: 1,
            self._withdraw: 0.5,
            self._commit_directly: 1,
            self._plan_a_fault: 4,
            self._mend: 2,
            self._let_time_pass: 0.5,
        }
        for _ in range(12):
            with self.hub.hooks.held() as events:
                chance.choices(list(deeds), deeds.values())[0]()
            is_lost = bool(events) and chance.random() < 0.25
            self.seen["lost webhooks"] += is_lost
            self.hub.hooks.waiting += () if is_lost else events
            self._work(chance.randint(1, 6))
        self._calm_down()
        self._check_the_end()

    # People

    def _open(self):
        kind, number = self.chance.choices(["good", "bad", "clash"], [7, 1, 2])[0], len(self.changes)
        self.changes.append(
            Change(self.scene.open("ana", {f"{kind}{number}": "1"}, f"Change {number}", settle=False), kind)
        )

    def _any_open(self):
        return self.chance.choice([each for each in self.changes if each.pull.issue.is_open] or self.changes)

    def _say(self, change, words):
        self.scene.act(change.pull.comment, "bo", words, settle=False)

    def _approve(self, change):
        self._say(change, "/lgtm")
        change.is_approved = True

    def _push(self):
        if (change := self._any_open()).pull.issue.is_open:
            edit = Edit({f"more{change.pull.issue.number}": str(self.stage.clock())})
            self.scene.act(self.scene.world.branches.push, "ana", change.pull.issue, edit, settle=False)
            change.is_approved = False
            self.seen["pushes"] += 1

    def _hold(self, change=None):
        self._say(change := change or self._any_open(), "/hold")
        change.is_held = True
        self.seen["holds"] += 1

    def _withdraw(self):
        self._say(change := self._any_open(), "/lgtm cancel")
        self.seen["withdrawals"] += 1
        change.is_approved = False

    def _commit_directly(self):
        self._watch()
        name = self.chance.choice(["docs/direct", "direct"])
        self._tip = self.scene.land({name: str(self.stage.clock())}, settle=False)
        self.seen["direct commits"] += 1
        return self._tip

    def _mend(self):
        """People do what the bot's status and issues ask of them, and no more."""
        for issue in self._freezes():
            if issue.is_open:
                self.scene.act(Conversation(self.hub, self.repository, issue).set_open, "root", False, settle=False)
        for change in (each for each in self.changes if each.pull.issue.is_open):
            asked = status.description if (status := status_on(change.pull)) else ""
            if change.is_held:
                self._say(change, "/unhold")
                change.is_held = False
            if "/lgtm" in asked:
                self._approve(change)
            if "/requeue" in asked:
                self._say(change, "/requeue")
            if "(failed)" in asked and not self._is_doomed(change):
                self._say(change, "/retest")

    def _is_doomed(self, change):
        rivals = (each for each in self.changes if each.kind == "clash" and each.pull.issue.is_merged)
        return change.kind == "bad" or (change.kind == "clash" and any(rivals))

    # The runner

    def _run_jobs(self, *, reliably=False):
        self.running += iter(self.builders.claim, None)
        while self.running and (reliably or self.chance.random() < 0.9):
            job, luck = self.running.pop(0), 1 if reliably else self.chance.random()
            if luck < 0.04 and job.source.tree:
                self.hung.append(job)
                self.seen["hung jobs"] += 1
                continue
            self.seen["flaky failures"] += luck < 0.1
            self.builders.judge = self._judge
            with suppress(LeaseLost):
                self.builders.finish(job, JobResult(problem="it is flaky") if luck < 0.1 else None)

    @staticmethod
    def _judge(job, files):
        is_broken = any(name.startswith("bad") for name in files) or sum(name.startswith("clash") for name in files) > 1
        return JobResult(problem="it is broken" if is_broken and job.spec.name == "e2e" else None)

    def _let_time_pass(self, minutes=6):
        self.scene.tick(60 * minutes)

    # The service

    def _plan_a_fault(self):
        chance, faults = self.chance, self.hub.faults
        merging = "POST .*/git-receive-pack" if self.fast_forward else "PUT .*/merge"
        match chance.choice(["502", "crash", "crash", "crash at the merge", "pause", "base", "hold"]):
            case "502":
                self.scene.fail(merging, after_acting=chance.random() < 0.8)
            case "crash":
                chance.choice(self.workers).fuse = chance.randint(1, 40)
            case "crash at the merge":
                faults.races.append(Race(merging, self._light_fuses))
            case "pause":
                chance.choice(self.workers).delay = Race(chance.choice([merging, "POST .*/statuses/"]), self._overtake)
            case "base":
                faults.races.append(Race(merging, lambda: self.raced.add(self._commit_directly())))
            case "hold" if not self.fast_forward:
                faults.races.append(Race(merging, self._hold_the_last))

    def _light_fuses(self):
        self._active.fuse = self.chance.randint(1, 6)

    def _overtake(self):
        """One worker's request is on its way for longer than its lease, and the other takes over."""
        if not self._is_nested:
            paused, self._is_nested = self._active, True
            self.scene.tick(31)
            self._work(4, [each for each in self.workers if each is not paused])
            self._active, self._is_nested = paused, False
            self.seen["overtaken workers"] += 1

    def _hold_the_last(self):
        """Not the one whose merge is on its way already, which nothing could stop."""
        self._watch()
        queue = self.scene.store.queues.read(self.repository, "main")
        if queue.trial and len(queue.trial.members) - len(queue.trial.landed) > 1:
            self._hold(next(each for each in self.changes if each.pull.issue.number == queue.trial.numbers[-1]))

    def _work(self, most, workers=None):
        for job in self.running + self.hung:
            with suppress(LeaseLost):
                self.builders.beat(job)
        for _ in range(most):
            self.hub.hooks.deliver_all()
            self._active = worker = self.chance.choice(workers or self.workers)
            try:
                had_work = worker.worker.pass_once() or worker.worker.chores_once()
            except Crash:
                worker.fuse, had_work = None, True
                self.seen["crashes"] += 1
            self._watch()
            if not had_work:
                return

    def _calm_down(self):
        self.seen["502s after a merge"] = sum(each.after_acting and not each.times for each in self.hub.faults.planned)
        self.hub.faults.planned.clear()
        self.hub.faults.races.clear()
        for worker in self.workers:
            worker.fuse = worker.delay = None
        idle_rounds = 0
        for _ in range(60):
            if not self._awaited():
                break
            if not self._get_on():
                self._mend()
                if not self._get_on():
                    self._let_time_pass(minutes=[1.1, 6, 21][min(idle_rounds, 2)])
                    idle_rounds += 1
        self._let_time_pass(minutes=1.1)
        self._work(100)

    def _get_on(self):
        """Whether there was a job to run."""
        self._work(100)
        done_before = len(self.builders.taken) - len(self.running)
        self._run_jobs(reliably=True)
        return len(self.builders.taken) > done_before

    # What must hold

    def _awaited(self):
        return [each for each in self.changes if each.pull.issue.is_open and not self._is_doomed(each)]

    def _freezes(self):
        return [issue for issue in self.repository.issues.values() if issue.title.startswith("Merging is frozen")]

    def _watch(self):
        """After every pass, and before any deed in the middle of one."""
        for change in (each for each in self.changes if each.pull.issue.is_merged and not each.was_seen_merged):
            change.was_seen_merged = True
            self.seen["merges"] += 1
            assert (change.is_approved, change.is_held, change.kind == "bad") == (True, False, False)
        if (tip := self.repository.branches["main"]) != self._tip:
            assert not [each for each in self._freezes() if each.is_open and f"freeze-{tip}" not in each.body]
            self.landings.append((self._tip, tip, len(self.builders.passed)))
            self._tip = tip

    def _is_tested(self, sha, passes):
        def seen_by(job, files):
            return {each for each in files if job == "e2e" or not each[0].startswith("docs/")}

        files = self.builders.files_at(sha)
        return all(
            any(name == job and seen_by(job, had) == seen_by(job, files) for name, had in self.builders.passed[:passes])
            for job in JOBS
        )

    def _check_the_end(self):
        assert [(each.pull.issue.number, status_on(each.pull).description) for each in self._awaited()] == []
        subjects = Git(self.hub.directory / "playground/project.git")("log", "--first-parent", "--format=%s", "main")
        titles = re.findall(r"Change \d+", subjects)
        assert len(titles) == len(set(titles))
        frozen = {tip for _, tip, _ in self.landings if any(f"freeze-{tip}" in issue.body for issue in self._freezes())}
        assert len(frozen) == len(self._freezes())
        assert not (frozen and self.fast_forward)
        following = {before: tip for before, tip, _ in self.landings}
        for before, tip, passes in self.landings:
            if tip in frozen and before in self.raced:
                self.seen["freezes after a racing push"] += 1
            elif tip in frozen:
                assert self.is_batching
                assert not self._is_tested(tip, passes)
                assert any(self.seen[deed] for deed in ("holds", "pushes", "withdrawals", "direct commits"))
                self.seen["freezes after an interruption"] += 1
            else:
                # An untested tree is only passed through, straight on to one that had passed by then, or to a freeze.
                while not self._is_tested(tip, passes) and tip not in frozen:
                    assert self.is_batching
                    tip = following[tip]
