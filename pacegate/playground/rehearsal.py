"""Plays a script on a stage, a step at a time."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import timedelta

from bot.messages.status import CONTEXT
from pacegate.playground.github.bare import Edit, Entry
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.state import Account, CommitStatus, Pull, Refusal, Text
from pacegate.playground.script import Commit, Expectation, Script, Step
from pacegate.playground.stage import Stage
from pacegate.playground.world import Setup

STEP_LENGTH = timedelta(seconds=10)
_REVIEW_STATES = {"approve": "APPROVED", "request_changes": "CHANGES_REQUESTED", "comment": "COMMENTED"}


@dataclass(frozen=True)
class Played:
    number: int
    step: Step
    conversation: Conversation | None
    refusal: str | None  # why GitHub did not let the person do it
    misses: list[str]


def setup_of(script: Script, starting_files: Mapping[str, Entry]) -> Setup:
    return Setup(script.people, script.members, script.labels, {**starting_files, **script.files})


def status_on(conversation: Conversation) -> CommitStatus | None:
    issue = conversation.issue
    return conversation.repository.latest_statuses(issue.head_sha).get(CONTEXT) if isinstance(issue, Pull) else None


def _edit(commit: Commit, default_message: str = "Change files") -> Edit:
    return Edit(commit.files, commit.rename, commit.delete, commit.message or default_message)


class Rehearsal:
    """Steps act on the pull request or issue that was opened last."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._world = stage.world
        self._conversation: Conversation | None = None
        self._written: dict[int, tuple[Conversation, Text]] = {}

    def play(self, script: Script) -> Iterator[Played]:
        stage = self._stage
        stage.runner_labels = script.runner_labels
        stage.settle()
        for number, step in enumerate(script.steps, start=1):
            stage.clock.now += STEP_LENGTH
            refusal = None
            if step.who:
                try:
                    with self._world.hub.hooks.held() if step.webhook else nullcontext():
                        self._act(number, step, self._world.hub.account(step.who))
                except Refusal as error:
                    refusal = str(error)
            stage.settle()
            if step.wait:
                stage.wait(step.wait)
            yield Played(
                number, step, self._conversation, refusal, list(self._misses(step.expect)) if step.expect else []
            )

    @property
    def _current(self) -> Conversation:
        if self._conversation is None:
            raise Refusal(404, "no pull request or issue is open")
        return self._conversation

    def _act(self, number: int, step: Step, who: Account) -> None:
        branches = self._world.branches
        if text := self._write(step, who):
            self._written[number] = self._current, text
        elif step.push:
            branches.push(who, self._current.pull, _edit(step.push))
        elif step.land:
            branches.land(who, _edit(step.land))
        elif step.rebase:
            branches.rebase(who, self._current.pull)
        elif step.label:
            self._current.add_label(who, step.label)
        elif step.unlabel:
            self._current.remove_label(who, step.unlabel)
        elif step.close or step.reopen:
            self._current.set_open(who, step.reopen)
        elif target := step.edit.step if step.edit else step.erase:
            if target not in self._written:
                raise Refusal(404, f"step {target} wrote nothing")
            conversation, text = self._written[target]
            conversation.edit(who, text, step.edit.to) if step.edit else conversation.erase(who, text)

    def _write(self, step: Step, who: Account) -> Text | None:
        world = self._world
        if new := step.open:
            self._conversation = world.branches.open_pull(who, _edit(new, new.title), new.title, new.body)
            return self._conversation.issue
        if issue := step.issue:
            self._conversation = Conversation.open_issue(world.hub, world.repository, who, issue.title, issue.body)
            return self._conversation.issue
        if step.review:
            return self._current.review(who, _REVIEW_STATES[step.review], step.comment or "")
        if step.inline:
            return self._current.review(who, "COMMENTED", inline=[step.inline]).comments[0]
        return None if step.comment is None else self._current.comment(who, step.comment)

    def _misses(self, expected: Expectation) -> Iterator[str]:
        if self._conversation is None:
            yield "GitHub refused to open the pull request"
            return
        issue, status = self._conversation.issue, status_on(self._conversation)
        labels = {label.name.lower() for label in issue.labels}
        said = "\n".join(text.body for text in issue.comments if text.author == self._world.bot)
        yield from (f"the label '{name}' is missing" for name in expected.labels if name.lower() not in labels)
        yield from (f"the label '{name}' is present" for name in expected.no_labels if name.lower() in labels)
        yield from (f"the bot has not said '{words}'" for words in expected.says if words not in said)
        yield from (f"the bot has said '{words}'" for words in expected.never_says if words in said)
        if expected.status and expected.status != (state := status.state if status else "absent"):
            yield f"the status is {state}, not {expected.status}"
