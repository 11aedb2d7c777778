"""What people do in a run: a seeded story for each pull request and issue.

A story's outcome must not depend on how fast the bot is. So it is ready to merge only at its end, and where the order
of a person and the bot matters, as before a push, the person waits for the bot at a checkpoint.
"""

import json
import random
import re

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.world import Setup
from tests.support.scene import OWNERS, PEOPLE

CHECKPOINT = "checkpoint"
TOPICS = ("bug", "docs")
ASKS_AGAIN = "Please look at it and repeat the command"

_ANSWERED = (("rita", "/approve"), ("zed", "/lgtm"), ("rita", "/label nonesuch"), ("zed", "@pacegate help"))
_FATES = ("merged", "merged", "broken", "merged", "held", "merged", "closed", "merged", "broken late")


def setup_for(seed):
    chance = random.Random(seed)
    merge = {"fast_forward": True} if seed % 5 == 4 else {"method": chance.choice(["merge", "squash", "rebase"])}
    config = {
        "jobs": {"unit": {"run": "make"}, "e2e": {"run": "make", "level": "L2"}},
        "merge": merge | {"batch": chance.choice([1, 3, 8, 8]), "timeout": "3d"},  # longer than any downtime
        "builds": {"comments": "one"} if seed % 2 else {},
    }
    return Setup(people=PEOPLE, labels=TOPICS, files={**OWNERS, ".github/pacegate.yaml": json.dumps(config)})


def stories_for(seed, world, pulls, issues, length):
    fates = [_FATES[each % len(_FATES)] for each in range(pulls)] + [None] * issues
    random.Random(seed).shuffle(fates)
    return [
        (PullStory if fate else Story)(world, random.Random(f"{seed}/{place}"), place, length, fate)
        for place, fate in enumerate(fates)
    ]


class Story:
    """The story of an issue. `steps` yields after each action, and CHECKPOINT where the bot must catch up first."""

    def __init__(self, world, chance, place, length, fate):
        self.world, self.chance, self.length, self.fate = world, chance, length, fate
        self.name, self.begins_in = f"change-{place}", place
        self.author = chance.choice(["cy", "cy", "zed"])
        self.conversation = None
        self.labels, self.state = set(), "open"  # as they must be in the end
        self.regretted = []  # comments that are deleted as soon as their webhook is acknowledged
        self.repeated = set()

    def steps(self):
        yield from [None] * self.begins_in
        yield from self._open()
        for _ in range(self.length):
            actions = self._actions()
            yield from self.chance.choices(list(actions), actions.values())[0]()
        yield from self._end()

    def repeat_what_is_asked_for(self):
        for text in list(self.conversation.issue.comments) if self.conversation else ():
            if ASKS_AGAIN in text.body and (key := text.body.rpartition("<!--")[2]) not in self.repeated:
                self.repeated.add(key)
                self._comment(*re.match(r"@(\w+), about `(.*?)`", text.body).groups())

    def _who(self, login):
        return self.world.hub.account(login)

    def _comment(self, login, words):
        return self.conversation.comment(self._who(login), words)

    def _say(self, login, words):
        self._comment(login, words)
        yield

    def _wait_for_the_bot(self):
        """Posts a command and waits for its answer, which proves that all earlier commands were read."""
        yield from self._say("rita", "/retitle Mine")
        yield CHECKPOINT

    def _actions(self):
        return {self._relabel: 4, self._get_an_answer: 2, self._retitle: 0.5, self._close_and_reopen: 1}

    def _open(self):
        world = self.world
        self.conversation = Conversation.open_issue(world.hub, world.repository, self._who(self.author), self.name)
        yield

    def _relabel(self):
        topic = self.chance.choice(TOPICS)
        for _ in range(self.chance.choice([1, 1, 2])):
            self.labels ^= {topic}
            yield from self._say(self.author, f"/{'' if topic in self.labels else 'remove-'}label {topic}")

    def _get_an_answer(self):
        self.regretted += [self._comment(*self.chance.choice(_ANSWERED))] * (self.chance.random() < 0.5)
        yield

    def _retitle(self):
        for draft in range(self.chance.randint(1, 2)):
            yield from self._say("bo", f"/retitle {self.name}, version {self.chance.randrange(100)}.{draft}")

    def _close(self):
        yield from self._wait_for_the_bot()
        if self.chance.random() < 0.7:
            yield from self._say(self.author, "/close")
        else:
            yield self.conversation.set_open(self._who(self.author), False)

    def _close_and_reopen(self):
        yield from self._close()
        if self.chance.random() < 0.5:
            yield CHECKPOINT
        yield from self._say(self.author, "/reopen")
        yield CHECKPOINT

    def _end(self):
        if self.chance.random() < 0.5:
            self.state = "closed"
            yield from self._close()


class PullStory(Story):
    def _actions(self):
        reviewing = {self._review: 4, self._approve: 2, self._hold: 2, self._push: 2}
        return super()._actions() | reviewing

    def _open(self):
        self._is_head_known = False  # to the bot, for sure
        self._flaw = self.chance.choice([None, None, None, "unit"])
        self.conversation = self.world.branches.open_pull(self._who(self.author), self._edit(None), self.name)
        yield
        yield from self._let_it_run()

    def _edit(self, old_flaw):
        files = {f"{self.name}/code": str(self.chance.random())}
        files |= {f"{self.name}/breaks-{self._flaw}": ""} if self._flaw else {}
        return Edit(files, delete=[f"{self.name}/breaks-{old_flaw}"] * (old_flaw not in (None, self._flaw)))

    def _let_it_run(self):
        if self.author == "zed":
            yield CHECKPOINT
            self._is_head_known = True
            self.labels.add("ok-to-test")
            yield from self._say("ana", "/ok-to-test")

    def _wait_for_the_bot(self):
        yield from super()._wait_for_the_bot()
        self._is_head_known = True

    def _push(self, flaw="any"):
        yield from self._wait_for_the_bot()
        old_flaw, self._flaw = self._flaw, self.chance.choice([None, None, "unit"]) if flaw == "any" else flaw
        yield self.world.branches.push(self._who(self.author), self.conversation.issue, self._edit(old_flaw))
        self._is_head_known = "lgtm" in self.labels
        if "lgtm" in self.labels:
            self.labels.remove("lgtm")
            yield CHECKPOINT  # the reviewer hears that it has lapsed
        yield from self._let_it_run()

    def _toggle(self, label, login, on, off, *, may_merge=False):
        labels = self.labels ^ {label}
        if may_merge or not ({"lgtm", "approved"} <= labels and "do-not-merge/hold" not in labels):
            self.labels = labels
            yield from self._say(login, on if label in labels else off)

    def _review(self, **how):
        if "lgtm" in self.labels and not self._is_head_known:
            yield from self._wait_for_the_bot()  # which may ask for it again
        yield from self._toggle("lgtm", "bo", "/lgtm", "/lgtm cancel", **how)

    def _approve(self, **how):
        yield from self._toggle("approved", "ana", "/approve", "/approve cancel", **how)

    def _hold(self, **how):
        yield from self._toggle("do-not-merge/hold", "bo", "/hold", "/unhold", **how)

    def _end(self):
        if (flaw := {"broken": "unit", "broken late": "e2e"}.get(self.fate)) != self._flaw:
            yield from self._push(flaw)
        if self.fate == "closed":
            self.state = "closed"
            yield from self._close()
            return
        if self.fate == "held" and "do-not-merge/hold" not in self.labels:
            yield from self._hold()
        for label, grant in (("approved", self._approve), ("lgtm", self._review)):
            if label not in self.labels:
                yield from grant(may_merge=True)
        if self.fate != "held" and "do-not-merge/hold" in self.labels:
            yield from self._hold(may_merge=True)
        if self.fate == "merged":
            self.state = "merged"
            yield CHECKPOINT
            yield from self._relabel()
