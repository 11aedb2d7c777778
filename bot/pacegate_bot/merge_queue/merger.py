"""Merges the members of a trial that has passed, each just after reading it afresh, and checks what landed.

Only a success is believed. After a refusal or a lost answer, `Batch.called_at` stays set, and each later pass first
looks whether the call took effect. If it did not, the call is repeated as `Batch.retry` allows. Since GitHub's reads
can trail a merge, the trial is not stopped until `LAG` after the last call.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NoReturn

from pacegate_bot.features.merge import queue_text as say
from pacegate_bot.git.mirror import PushRefused
from pacegate_bot.git.speculative_merge import chain
from pacegate_bot.github.errors import RateLimited, Refused, Throttled
from pacegate_bot.github.snapshot import read_snapshot
from pacegate_bot.github.writes import Writes
from pacegate_bot.merge_queue import ordering
from pacegate_bot.merge_queue.commit_message import message_of
from pacegate_bot.merge_queue.context import LAG, PAUSE, QueueContext
from pacegate_bot.model.merge_queue import Batch, BatchGroup, BatchMember, Freeze, Queue, QueueEntry
from pacegate_bot.model.retries import Retry
from pacegate_bot.reconciler.reconcile import Reconciler
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.service.service import RetryLater
from pacegate_bot.settings.merge import MergeConfig
from pacegate_bot.store.database import LeaseLost, StoreError
from pacegate_bot.store.work_queue import Claim

_ATTEMPTS = 8  # which the worker's backoff spreads over four minutes


class _Stop(Exception):
    """The rest of the trial must not land."""

    def __init__(self, cause: str, to_set_aside: int | None = None) -> None:
        self.cause = cause
        self.to_set_aside = to_set_aside


@dataclass(frozen=True)
class _Ready:
    applicant: QueueEntry
    title: str
    body: str


class Merger:
    def __init__(self, desk: QueueContext, trial: Batch) -> None:
        self._desk = desk
        self._service = desk.service
        self._trial = trial
        self._config = desk.config_at(trial.base_sha)
        self._merging = self._config.merge or MergeConfig()
        self._at_hand = trial.members[0]

    def run(self) -> None:
        try:
            self._push_all() if self._merging.fast_forward else self._merge_each()
        except _Stop as stop:
            self._stop(stop)
        except (RetryLater, LeaseLost, StoreError, RateLimited, Throttled):
            raise
        except Exception as error:
            self._save(replace(self._trial, errors=self._trial.errors + 1))
            if self._trial.errors < _ATTEMPTS:
                raise
            self._give_up(error)

    def _merge_each(self) -> None:
        """GitHub's merge call pins the head but not the base, so each result is checked afterwards."""
        if not (self._trial.landed or self._trial.called_at):
            self._read_all(self._trial.members[1:])  # which spares most batches an interruption
        for member in self._trial.members[len(self._trial.landed) :]:
            self._at_hand = member
            if not (tip := self._outcome_of_call(member)):
                with self._minding_a_lost_answer():
                    self._await_retry(member)
            with self._leased(member) as claim:
                tip = tip or self._merge(member, claim)
                self._service.store.queues.apply(claim, self._desk.branch, None)
            self._desk.mirror.fetch(tip)
            if self._desk.mirror.tree_of(tip) != member.tree:
                self._trial = replace(self._trial, landed=(*self._trial.landed, tip))
                raise _Stop(say.RACED)
            self._note_landed([member], tip)

    def _merge(self, member: BatchMember, claim: Claim) -> str:
        """Returns the branch's tip once the member is merged."""
        with self._minding_a_lost_answer():
            situation, applicant = self._read(claim)
            pull = situation.pull
            if pull.is_merged and pull.merge_commit and self._has_tree(pull.merge_commit, member.tree):
                return pull.merge_commit  # as auto-merge does, once the status is green
            ready = self._ready(member, situation, applicant)
            self._check_branch()

            def guard() -> None:
                self._desk.guard()
                self._service.store.work.renew(claim)

            self._save(replace(self._trial, called_at=self._service.clock()))
            try:
                writes = Writes(self._desk.remote, member.number, guard)
                return writes.merge(member.head_sha, ready.applicant.method, ready.title, ready.body)
            except Refused as refusal:
                self._note_refusal(refusal.reason)

    def _outcome_of_call(self, member: BatchMember) -> str | None:
        """The tip that it left, if it merged. The branch can show that before the pull request does, or instead."""
        pull = read_snapshot(self._desk.remote, member.number).pull if self._trial.called_at else None
        if pull and pull.is_merged and pull.merge_commit:
            return pull.merge_commit
        tip = pull.base_sha if pull and pull.base_ref == self._desk.branch else None
        is_new = tip not in (self._trial.base_sha, *self._trial.landed)
        return tip if tip and is_new and self._has_tree(tip, member.tree) else None

    def _has_tree(self, sha: str, tree: str) -> bool:
        self._desk.mirror.fetch(sha)
        return self._desk.mirror.tree_of(sha) == tree

    def _note_refusal(self, reason: str) -> NoReturn:
        """The next pass comes at once, to see whether the call took effect."""
        now = self._service.clock()
        self._save(replace(self._trial, retry=Retry.after(self._trial.retry, reason, now)))
        raise RetryLater(now)

    def _await_retry(self, member: BatchMember) -> None:
        if (retry := self._trial.retry) and retry.is_exhausted:
            raise _Stop(say.refused(retry.reason), member.number)
        if retry and self._service.clock() < retry.at:
            raise RetryLater(retry.at)

    @contextmanager
    def _minding_a_lost_answer(self) -> Iterator[None]:
        """What looks like a reason to stop may be our own merge, of which GitHub shows only a part so far."""
        try:
            yield
        except _Stop:
            now = self._service.clock()
            if (called_at := self._trial.called_at) and now < called_at + LAG:
                raise RetryLater(min(now + max(PAUSE, now - called_at), called_at + LAG)) from None
            raise

    def _push_all(self) -> None:
        """One push that is not forced, so the branch gets exactly the tested tree or stays as it is."""
        desk, trial = self._desk, self._trial
        if trial.called_at and (view := desk.look_at_branch()) and view.sha != trial.base_sha:
            desk.mirror.fetch(view.sha, *trial.heads)
            if any(desk.mirror.commits(view.sha, head) for head in trial.heads):
                raise _Stop(say.MOVED)
            self._note_landed(list(trial.members), view.sha)
            return
        with self._minding_a_lost_answer():
            self._await_retry(trial.members[0])
            messages = [f"{each.title}\n\n{each.body}" for each in self._read_all(trial.members)]
            self._check_branch()
        tip = chain(desk.mirror, trial.base_sha, zip(trial.members, messages, strict=True), desk.signature())
        self._save(replace(trial, called_at=self._service.clock()))
        desk.guard()
        try:
            desk.mirror.push(tip, desk.branch, force=False)
        except PushRefused as refusal:
            self._note_refusal(refusal.reason)
        self._note_landed(list(trial.members), tip)

    def _read_all(self, members: Sequence[BatchMember]) -> list[_Ready]:
        found = []
        for member in members:
            with self._leased(member) as claim:
                found.append(self._ready(member, *self._read(claim)))
        return found

    @contextmanager
    def _leased(self, member: BatchMember) -> Iterator[Claim]:
        work, self._at_hand = self._service.store.work, member
        if (claim := work.claim_one(self._desk.claim.repository, member.number)) is None:
            raise RetryLater(self._service.clock() + PAUSE / 4)
        try:
            yield claim
        finally:
            work.postpone(claim, self._service.clock() + PAUSE)  # its own pass tidies up, whatever came of this one

    def _read(self, claim: Claim) -> tuple[RuleContext, QueueEntry | None]:
        self._desk.guard()
        return Reconciler(self._service, claim, afresh=True).run()

    def _ready(self, member: BatchMember, situation: RuleContext, applicant: QueueEntry | None) -> _Ready:
        trial, is_alone = self._trial, len(self._trial.members) == 1
        if applicant is None:
            # Or a worker's cache could put it back in line.
            self._service.store.repositories.note_access_change(self._desk.claim.repository.owner)
        if applicant is None or (applicant.head_sha, situation.pull.base_ref) != (member.head_sha, self._desk.branch):
            raise _Stop(say.left(member.number))
        if not (applicant.tested_on == trial.base_sha if is_alone else set(applicant.jobs) <= set(trial.jobs)):
            raise _Stop(say.left(member.number))
        if trial.lands_at_once and not is_alone and applicant.company is BatchGroup.NOBODY:
            raise _Stop(say.left(member.number))
        self._desk.mirror.fetch(trial.tip, member.head_sha)
        commits = self._desk.mirror.commits(trial.tip, member.head_sha)
        if applicant.method == "rebase" and any(len(each.parents) > 1 for each in commits):
            raise _Stop(say.HAS_MERGE_COMMITS, member.number)
        return _Ready(applicant, *message_of(situation, self._merging, applicant.method, commits))

    def _check_branch(self) -> None:
        view = self._desk.look_at_branch()
        if view is None or view.sha != self._trial.tip:
            raise _Stop(say.MOVED)
        if ordering.blocker_of(self._desk.branch, view.blockers):
            raise _Stop(say.FROZEN)

    def _save(self, trial: Batch) -> None:
        self._trial = trial
        self._desk.save(replace(self._desk.queue, trial=trial))

    def _note_landed(self, members: list[BatchMember], tip: str) -> None:
        old, numbers = self._trial, [each.number for each in members]
        self._trial = replace(old, landed=(*old.landed, *[tip] * len(members)), called_at=None, retry=None, errors=0)
        queue, now = self._desk.queue, self._service.clock()
        just_merged = {number: until for number, until in queue.just_merged.items() if until > now}
        queue = replace(queue, just_merged=just_merged | dict.fromkeys(numbers, now + LAG))
        suspects = {number: head for number, head in queue.suspects.items() if number not in numbers}
        trial = self._trial if len(self._trial.landed) < len(old.members) else None
        self._desk.save(self._after_merging(replace(queue, trial=trial, suspects=suspects)), *numbers)

    def _after_merging(self, queue: Queue) -> Queue:
        """For a while, GitHub may still show one of the tips that the trial has left behind."""
        trial = self._trial
        left_behind = (trial.base_sha, *(tip for tip in trial.landed if tip != trial.tip))
        return replace(queue, outdated_tips=left_behind, merged_at=self._service.clock())

    def _give_up(self, error: Exception) -> None:
        """If the branch cannot be read either, the fault is not this pull request's, and the error stands."""
        view = self._desk.look_at_branch()
        if self._trial.called_at and view and view.sha != self._trial.tip:
            raise error  # our merge may be what moved it, which only the pull request can tell
        self._stop(_Stop(f"merging it kept failing: {error}"[:300], self._at_hand.number))

    def _stop(self, stop: _Stop) -> None:
        desk, trial = self._desk, self._trial
        queue = replace(desk.queue, trial=None)
        waiting = self._service.store.queues.applicants(desk.claim.repository, desk.branch)
        for applicant in (each for each in waiting if each.number == stop.to_set_aside):
            queue = ordering.set_aside(queue, applicant, stop.cause)
        if self._merging.retest and (trial.jobs or self._merging.outside_checks) and self._has_left_untested_tree():
            freeze = Freeze(trial.tip, *say.freeze(desk.branch, trial, stop.cause, desk.links))
            queue = self._after_merging(replace(queue, freeze=freeze))
        desk.save(queue)

    def _has_left_untested_tree(self) -> bool:
        """By the trees alone, whatever stopped the trial. Someone may have merged the rest of it by hand."""
        trial = self._trial
        tested = [trial.tree, *([trial.members[0].tree] if trial.is_first_proven else [])]
        if not trial.landed or any(self._has_tree(trial.tip, tree) for tree in tested):
            return False
        view = self._desk.look_at_branch()
        return not (view and view.sha != trial.base_sha and self._has_tree(view.sha, trial.tree))
