"""Merges the members of a trial that has passed, each just after reading it afresh, and checks what landed.

Only a success is believed. After a refusal or a lost answer, `Batch.called_at` stays set, and each later pass first
looks whether the call took effect. If it did not, the call is repeated as `Batch.retry` allows. Since GitHub's reads
can trail a merge, the trial is not stopped until `LAG` after the last call.
"""

from collections.abc import Callable, Iterator, Sequence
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
from pacegate_bot.merge_queue.context import PAUSE, QueueContext
from pacegate_bot.merge_queue.state import LAG
from pacegate_bot.model.merge_queue import Batch, BatchGroup, BatchMember, Freeze, QueueEntry
from pacegate_bot.model.retries import Retry
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.service.service import RetryLater
from pacegate_bot.settings.merge import MergeConfig
from pacegate_bot.store.database import LeaseLost, StoreError
from pacegate_bot.store.work_queue import Claim

_ATTEMPTS = 8  # which the worker's backoff spreads over four minutes


@dataclass
class _Stop(Exception):
    """The rest of the trial must not land."""

    cause: str
    to_set_aside: int | None = None
    raced_tip: str | None = None  # the result of a merge that gave an unexpected tree


@dataclass(frozen=True)
class _Ready:
    applicant: QueueEntry
    title: str
    body: str


class Merger:
    def __init__(
        self, context: QueueContext, reconcile: Callable[[Claim], tuple[RuleContext, QueueEntry | None]]
    ) -> None:
        self._context, self._state, self._reconcile = context, context.state, reconcile
        self._merging = context.config_at(self._state.batch.base_sha).merge or MergeConfig()
        self._at_hand = self._state.batch.members[0]

    def run(self) -> None:
        try:
            self._push_all() if self._merging.fast_forward else self._merge_each()
        except _Stop as stop:
            self._stop(stop)
        except (RetryLater, LeaseLost, StoreError, RateLimited, Throttled):
            raise
        except Exception as error:
            self._state.update_batch(errors=self._state.batch.errors + 1)
            if self._state.batch.errors < _ATTEMPTS:
                raise
            self._give_up(error)

    def _merge_each(self) -> None:
        """GitHub's merge call pins the head but not the base, so each result is checked afterwards."""
        if not (self._state.batch.landed or self._state.batch.called_at):
            self._read_all(self._state.batch.members[1:])  # which spares most batches an interruption
        for member in self._state.batch.members[len(self._state.batch.landed) :]:
            self._at_hand = member
            if not (tip := self._outcome_of_call(member)):
                with self._minding_a_lost_answer():
                    self._await_retry(member)
            with self._leased(member) as claim:
                tip = tip or self._merge(member, claim)
                self._context.store.queues.apply(claim, self._context.branch, None)
            self._context.mirror.fetch(tip)
            if self._context.mirror.tree_of(tip) != member.tree:
                raise _Stop(say.RACED, raced_tip=tip)
            self._state.record_merge([member.number], tip)

    def _merge(self, member: BatchMember, claim: Claim) -> str:
        """Returns the branch's tip once the member is merged."""
        with self._minding_a_lost_answer():
            context, entry = self._read(claim)
            pull = context.pull
            if pull.is_merged and pull.merge_commit and self._has_tree(pull.merge_commit, member.tree):
                return pull.merge_commit  # as auto-merge does, once the status is green
            ready = self._ready(member, context, entry)
            self._check_branch()

            def guard() -> None:
                self._context.guard()
                self._context.store.work_queue.renew(claim)

            self._state.update_batch(called_at=self._context.clock())
            try:
                writes = Writes(self._context.remote, member.number, guard)
                return writes.merge(member.head_sha, ready.applicant.method, ready.title, ready.body)
            except Refused as refusal:
                self._note_refusal(refusal.reason)

    def _outcome_of_call(self, member: BatchMember) -> str | None:
        """The tip that it left, if it merged. The branch can show that before the pull request does, or instead."""
        pull = read_snapshot(self._context.remote, member.number).pull if self._state.batch.called_at else None
        if pull and pull.is_merged and pull.merge_commit:
            return pull.merge_commit
        tip = pull.base_sha if pull and pull.base_ref == self._context.branch else None
        is_new = tip not in (self._state.batch.base_sha, *self._state.batch.landed)
        return tip if tip and is_new and self._has_tree(tip, member.tree) else None

    def _has_tree(self, sha: str, tree: str) -> bool:
        self._context.mirror.fetch(sha)
        return self._context.mirror.tree_of(sha) == tree

    def _note_refusal(self, reason: str) -> NoReturn:
        """The next pass comes at once, to see whether the call took effect."""
        now = self._context.clock()
        self._state.update_batch(retry=Retry.after(self._state.batch.retry, reason, now))
        raise RetryLater(now)

    def _await_retry(self, member: BatchMember) -> None:
        if (retry := self._state.batch.retry) and retry.is_exhausted:
            raise _Stop(say.refused(retry.reason), member.number)
        if retry and self._context.clock() < retry.at:
            raise RetryLater(retry.at)

    @contextmanager
    def _minding_a_lost_answer(self) -> Iterator[None]:
        """What looks like a reason to stop may be our own merge, of which GitHub shows only a part so far."""
        try:
            yield
        except _Stop:
            now = self._context.clock()
            if (called_at := self._state.batch.called_at) and now < called_at + LAG:
                raise RetryLater(min(now + max(PAUSE, now - called_at), called_at + LAG)) from None
            raise

    def _push_all(self) -> None:
        """One push that is not forced, so the branch gets exactly the tested tree or stays as it is."""
        context, batch = self._context, self._state.batch
        if batch.called_at and (view := context.look_at_branch()) and view.sha != batch.base_sha:
            context.mirror.fetch(view.sha, *batch.heads)
            if any(context.mirror.commits(view.sha, head) for head in batch.heads):
                raise _Stop(say.MOVED)
            self._state.record_merge(batch.numbers, view.sha)
            return
        with self._minding_a_lost_answer():
            self._await_retry(batch.members[0])
            messages = [f"{each.title}\n\n{each.body}" for each in self._read_all(batch.members)]
            self._check_branch()
        tip = chain(context.mirror, batch.base_sha, zip(batch.members, messages, strict=True), context.signature())
        self._state.update_batch(called_at=self._context.clock())
        context.guard()
        try:
            context.mirror.push(tip, context.branch, force=False)
        except PushRefused as refusal:
            self._note_refusal(refusal.reason)
        self._state.record_merge(batch.numbers, tip)

    def _read_all(self, members: Sequence[BatchMember]) -> list[_Ready]:
        found = []
        for member in members:
            with self._leased(member) as claim:
                found.append(self._ready(member, *self._read(claim)))
        return found

    @contextmanager
    def _leased(self, member: BatchMember) -> Iterator[Claim]:
        work, self._at_hand = self._context.store.work_queue, member
        if (claim := work.claim_one(self._context.claim.repository, member.number)) is None:
            raise RetryLater(self._context.clock() + PAUSE / 4)
        try:
            yield claim
        finally:
            work.postpone(claim, self._context.clock() + PAUSE)  # its own pass tidies up, whatever came of this one

    def _read(self, claim: Claim) -> tuple[RuleContext, QueueEntry | None]:
        self._context.guard()
        return self._reconcile(claim)

    def _ready(self, member: BatchMember, context: RuleContext, entry: QueueEntry | None) -> _Ready:
        batch, is_alone = self._state.batch, len(self._state.batch.members) == 1
        if entry is None:
            # Or a worker's cache could put it back in line.
            self._context.store.repositories.note_access_change(self._context.claim.repository.owner)
        if entry is None or (entry.head_sha, context.pull.base_ref) != (member.head_sha, self._context.branch):
            raise _Stop(say.left(member.number))
        if not (entry.tested_on == batch.base_sha if is_alone else set(entry.jobs) <= set(batch.jobs)):
            raise _Stop(say.left(member.number))
        if batch.lands_at_once and not is_alone and entry.company is BatchGroup.NOBODY:
            raise _Stop(say.left(member.number))
        self._context.mirror.fetch(batch.tip, member.head_sha)
        commits = self._context.mirror.commits(batch.tip, member.head_sha)
        if entry.method == "rebase" and any(len(each.parents) > 1 for each in commits):
            raise _Stop(say.HAS_MERGE_COMMITS, member.number)
        return _Ready(entry, *message_of(context, self._merging, entry.method, commits))

    def _check_branch(self) -> None:
        view = self._context.look_at_branch()
        if view is None or view.sha != self._state.batch.tip:
            raise _Stop(say.MOVED)
        if ordering.blocker_of(self._context.branch, view.blockers):
            raise _Stop(say.FROZEN)

    def _give_up(self, error: Exception) -> None:
        """If the branch cannot be read either, the fault is not this pull request's, and the error stands."""
        view = self._context.look_at_branch()
        if self._state.batch.called_at and view and view.sha != self._state.batch.tip:
            raise error  # our merge may be what moved it, which only the pull request can tell
        self._stop(_Stop(f"merging it kept failing: {error}"[:300], self._at_hand.number))

    def _stop(self, stop: _Stop) -> None:
        context, batch, freeze = self._context, self._state.batch, None
        batch = replace(batch, landed=(*batch.landed, stop.raced_tip)) if stop.raced_tip else batch
        entries = context.store.queues.applicants(context.claim.repository, context.branch)
        ejected = next((each for each in entries if each.number == stop.to_set_aside), None)
        if self._merging.retest and (batch.jobs or self._merging.outside_checks) and self._left_untested_tree(batch):
            freeze = Freeze(batch.tip, *say.freeze(context.branch, batch, stop.cause, context.links))
        self._state.abort_batch(batch, stop.cause, ejected, freeze)

    def _left_untested_tree(self, batch: Batch) -> bool:
        """By the trees alone, whatever stopped the trial. Someone may have merged the rest of it by hand."""
        tested = [batch.tree, *([batch.members[0].tree] if batch.is_first_proven else [])]
        if not batch.landed or any(self._has_tree(batch.tip, tree) for tree in tested):
            return False
        view = self._context.look_at_branch()
        return not (view and view.sha != batch.base_sha and self._has_tree(view.sha, batch.tree))
