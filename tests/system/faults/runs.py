"""Plays a seed's stories twice: without faults, to record each checkpoint, and with them, to meet each again."""

from contextlib import nullcontext
from datetime import timedelta

from pacegate.playground.harness import NeverSettles
from pacegate_bot.store.runners import RunnerStore
from tests.support.scene import is_idle
from tests.system.faults.deployment import next_due
from tests.system.faults.outcomes import difference, view_of, view_of_all, watch_statuses
from tests.system.faults.runner import LightRunner
from tests.system.faults.stories import CHECKPOINT

_ROUND = timedelta(seconds=3)
_ROUNDS_IN_A_TICK = 3
_REST = timedelta(seconds=16)  # so a tick is shorter than a lease, and than the lag that the service allows for
_PATIENCE = 60  # ticks in which no story moves on, most of which leap to the service's next appointment
_LURKING = 6  # ticks after which a fault that waits for a request no longer keeps the clock from leaping
_AFTERMATH = timedelta(minutes=11)  # two more sweeps must change nothing


class Run:
    def __init__(self, world, stories, runner):
        self.world, self.stories, self.runner = world, stories, runner
        self.steps = {story: story.steps() for story in stories}
        self.waiting = set()
        self.statuses = watch_statuses(world)

    def play_a_round(self):
        """Advances each story by a step, and returns whether anyone did anything."""
        has_moved = False
        for story in self.stories:
            with self.world.hub.lock:
                story.repeat_what_is_asked_for()
                if story in self.steps and (story not in self.waiting or self.has_caught_up(story)):
                    has_moved = True
                    self.waiting.discard(story)
                    if (step := next(self.steps[story], "over")) == "over":
                        del self.steps[story]
                    elif step == CHECKPOINT:
                        self.waiting.add(story)
        return has_moved

    def view_of_all(self):
        return view_of_all(self.world, self.statuses, self.runner)

    def view(self, story):
        return view_of(self.world, self.statuses, story.conversation.issue)


class CalmRun(Run):
    """The run without faults, in one thread. The bot works once everyone has reached a checkpoint."""

    def __init__(self, harness, stories):
        token = harness.service.store.runners.create_token("light")
        super().__init__(harness.world, stories, LightRunner(harness.world, lambda: nullcontext(harness), token))
        self.harness, self.checkpoints = harness, {story.name: [] for story in stories}

    def has_caught_up(self, story):
        return False

    def play(self):
        self._settle()
        while self.steps:
            self.runner.claim()
            while self.play_a_round():
                self.world.hub.hooks.deliver_all()
                self.harness.clock.now += _ROUND
            self._settle()
            for story in self.waiting:
                self.checkpoints[story.name].append(self.view(story))
            self.waiting.clear()
        self._check_against_the_stories(end := self.view_of_all())
        return self.checkpoints, end

    def _settle(self):
        """Lets the bot finish. Time passes with each reconcile, or most would be stopped by the write throttle."""
        worker, store, clock = self.harness.worker, self.harness.service.store, self.harness.clock
        for _ in range(2 * _PATIENCE):
            has_heard = self.world.hub.hooks.deliver_all() | worker.maintain_once()
            while worker.reconcile_once():
                clock.now += _ROUND
                has_heard = True
            if self.runner.claim():
                self.runner.finish()
            elif not has_heard:
                if is_idle(store):
                    return
                clock.now = max(clock.now + _ROUND, next_due(store.database))
        raise NeverSettles

    def _check_against_the_stories(self, end):
        """Checks the end state against the stories, since both runs could otherwise be wrong alike."""
        for story in self.stories:
            view = self.view(story)
            assert (view["state"], set(view["labels"]), view["flaws"]) == (story.state, story.labels, []), story.name
        landed = {path.partition("/")[0] for path, _ in end["main"] if path.endswith("/code")}
        assert landed == {story.name for story in self.stories if story.state == "merged"}
        assert end["main has passed"] == ["e2e", "unit"]
        assert end["merged twice"] == end["doubled check runs"] == end["unfinished check runs"] == []


class FaultyRun(Run):
    """The run with faults. The clock jumps only while the workers are idle, so a slow machine cannot fail it."""

    def __init__(self, deployment, injector, stories, checkpoints, end):
        token = RunnerStore(deployment.database, deployment.clock).create_token("light")
        super().__init__(deployment.world, stories, LightRunner(deployment.world, deployment.front_door, token))
        self.deployment, self.injector, self.end = deployment, injector, end
        self.checkpoints = {name: list(views) for name, views in checkpoints.items()}

    def has_caught_up(self, story):
        awaited = self.checkpoints[story.name]
        return self.view(story) == awaited[0] and bool(awaited.pop(0))

    def play(self):
        self.deployment.settle()
        idle_ticks = 0
        while self.steps or self.view_of_all() != self.end:
            idle_ticks = 0 if self._tick(idle_ticks) else idle_ticks + 1
            assert idle_ticks < _PATIENCE, self._what_differs()
        until = self.deployment.clock() + _AFTERMATH
        while self.deployment.clock() < until or self.view_of_all() != self.end:
            idle_ticks += not self._tick(idle_ticks)
            assert idle_ticks < 2 * _PATIENCE, self._what_differs()

    def _tick(self, idle_ticks):
        """Plays a few rounds, and only then waits for the workers. Returns whether a story moved on."""
        injector, has_moved = self.injector, False
        injector.revive()
        self.runner.finish()
        for _ in range(_ROUNDS_IN_A_TICK):
            injector.begin_a_round(_ROUND)
            has_moved |= self.play_a_round()
            self._deliver()
        self.runner.claim()
        self.deployment.settle()
        while not has_moved and self._deliver():  # otherwise the bot hears of its own writes in the next tick
            self.deployment.settle()
        has_jobs = self.runner.claim()
        injector.end_the_tick(is_busy=has_moved)
        clock = self.deployment.clock
        with self.world.hub.lock:  # queries move the clock too
            clock.now += _REST
        is_eventful = has_moved or has_jobs or injector.has_anything_down or (injector.lurks and idle_ticks < _LURKING)
        if not is_eventful and (due_at := next_due(self.deployment.database)):
            with self.world.hub.lock:
                clock.now = max(clock.now, due_at)
        return has_moved

    def _deliver(self):
        hub = self.world.hub
        with hub.lock:
            events = list(hub.hooks.waiting)
            hub.hooks.waiting.clear()
        for event in self.injector.mangle(events):
            if self.deployment.deliver(event) and event.name == "issue_comment":
                self._delete_if_regretted(event.payload["comment"]["id"])
        return bool(events)

    def _delete_if_regretted(self, comment_id):
        """Deletes a comment once its webhook is acknowledged, so that no sweep can make up for losing it."""
        with self.world.hub.lock:
            for story in self.stories:
                for text in [each for each in story.regretted if each.id == comment_id]:
                    story.regretted.remove(text)
                    story.conversation.erase(text.author, text)

    def _what_differs(self):
        stuck = [
            f"#{story.conversation.issue.number} never reached its checkpoint:\n"
            f"{difference(self.checkpoints[story.name][0], self.view(story))}\n{_history(story)}"
            for story in self.waiting
        ]
        ending = f"The end differs:\n{difference(self.end, self.view_of_all())}"
        logs = self.deployment.nodes[0].log.parent
        return "\n\n".join([*(stuck or [ending]), f"Struck: {dict(self.injector.struck)}. The logs are in {logs}."])


def _history(story):
    issue, head = story.conversation.issue, getattr(story.conversation.issue, "head_sha", None)
    lines = [(text.created_at, text.author.login, repr(text.body[:90])) for text in issue.comments]
    lines += [(each.created_at, each.actor.login, f"{each.kind} {each.label or ''}") for each in issue.timeline]
    statuses = story.world.repository.statuses.get(head, ())
    lines += [(each.created_at, each.creator.login, f"{each.state}: {each.description}") for each in statuses]
    return "\n".join(f"{at:%X} {login}: {what}" for at, login, what in sorted(lines, key=lambda line: line[0]))
