"""Merges a batch that has passed, and checks that the branch got the tested tree.

Each member is reconciled again, bypassing caches, just before its merge. If the batch stops part-way, or a direct push
races a merge, the branch may be left with an untested tree and is frozen.

A merge can take effect although GitHub refuses it or the response is lost. In both cases `Batch.called_at` stays set,
and later reconciles first check whether it took effect, then repeat it as `Batch.retry` allows. GitHub's reads can
trail a merge, so the batch is not aborted until `LAG` after the last call.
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
from pacegate_bot.model.merge_queue import Batch, BatchGroup, BatchMember, Freeze, Method, QueueEntry
from pacegate_bot.model.retries import Retry
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.service.service import RetryLater
from pacegate_bot.settings.merge import MergeConfig
from pacegate_bot.store.database import LeaseLost, StoreError
from pacegate_bot.store.work_queue import Claim

_ATTEMPTS = 8  # the worker's backoff spreads these over four minutes
_Reconcile = Callable[[Claim], tuple[RuleContext, QueueEntry | None]]  # bypasses caches


@dataclass(eq=False)
class _Abort(Exception):
    """Raised when the rest of the batch must not be merged."""

    reason: str
    eject: int | None = None
    raced_tip: str | None = None  # the result of a merge that gave an unexpected tree


@dataclass(frozen=True)
class _MergeRequest:
    method: Method
    title: str
    body: str


class Merger:
    def __init__(self, context: QueueContext, reconcile: _Reconcile) -> None:
        self._context, self._state, self._reconcile = context, context.state, reconcile
        self._merging = context.config_at(self._state.batch.base_sha).merge or MergeConfig()
        self._current = self._state.batch.members[0]

    def run(self) -> None:
        try:
            self._push_all() if self._merging.fast_forward else self._merge_each()
        except _Abort as abort:
            self._abort(abort)
        except (RetryLater, LeaseLost, StoreError, RateLimited, Throttled):
            raise
        except Exception as error:
            self._state.update_batch(errors=self._state.batch.errors + 1)
            if self._state.batch.errors < _ATTEMPTS:
                raise
            self._give_up(error)

    def _merge_each(self) -> None:
        """Merge the members through GitHub's API. It pins the head but not the base, so each result is checked."""
        if not (self._state.batch.landed or self._state.batch.called_at):
            self._prepare_all(self._state.batch.members[1:])  # so that most problems show before the first merge
        for member in self._state.batch.members[len(self._state.batch.landed) :]:
            self._current = member
            if not (tip := self._tip_after_lost_call(member)):
                with self._allowing_for_lag():
                    self._await_retry(member)
            with self._leased(member) as claim:
                tip = tip or self._merge(member, claim)
                self._context.store.queues.apply(claim, self._context.branch, None)
            if not self._has_tree(tip, member.tree):
                raise _Abort(say.RACED, raced_tip=tip)
            self._state.record_merge([member.number], tip)

    def _merge(self, member: BatchMember, claim: Claim) -> str:
        """Merge one member, and return the branch's new tip."""
        with self._allowing_for_lag():
            context, entry = self._reconcile(claim)
            pull = context.pull
            if pull.is_merged and pull.merge_commit and self._has_tree(pull.merge_commit, member.tree):
                return pull.merge_commit  # GitHub's auto-merge got there first
            request = self._prepare(member, context, entry)
            self._check_branch()

            def guard() -> None:
                self._context.guard()
                self._context.store.work_queue.renew(claim)

            self._state.update_batch(called_at=self._context.clock())
            try:
                writes = Writes(self._context.remote, member.number, guard)
                return writes.merge(member.head_sha, request.method, request.title, request.body)
            except Refused as refusal:
                self._record_refusal(refusal.reason)

    def _tip_after_lost_call(self, member: BatchMember) -> str | None:
        """Return the new tip if an earlier merge call took effect. The branch may show it before the pull request."""
        pull = read_snapshot(self._context.remote, member.number).pull if self._state.batch.called_at else None
        if pull and pull.is_merged and pull.merge_commit:
            return pull.merge_commit
        tip = pull.base_sha if pull and pull.base_ref == self._context.branch else None
        is_new = tip not in (self._state.batch.base_sha, *self._state.batch.landed)
        return tip if tip and is_new and self._has_tree(tip, member.tree) else None

    def _has_tree(self, sha: str, tree: str) -> bool:
        self._context.mirror.fetch(sha)
        return self._context.mirror.tree_of(sha) == tree

    def _record_refusal(self, reason: str) -> NoReturn:
        """Record the refusal, and reconcile again at once to see whether the call took effect anyway."""
        now = self._context.clock()
        self._state.update_batch(retry=Retry.after(self._state.batch.retry, reason, now))
        raise RetryLater(now)

    def _await_retry(self, member: BatchMember) -> None:
        if (retry := self._state.batch.retry) and retry.is_exhausted:
            raise _Abort(say.refused(retry.reason), member.number)
        if retry and self._context.clock() < retry.at:
            raise RetryLater(retry.at)

    @contextmanager
    def _allowing_for_lag(self) -> Iterator[None]:
        """Postpone an abort soon after a merge call: its cause may be our own merge, not yet fully visible."""
        try:
            yield
        except _Abort:
            now = self._context.clock()
            if (called_at := self._state.batch.called_at) and now < called_at + LAG:
                raise RetryLater(min(now + max(PAUSE, now - called_at), called_at + LAG)) from None
            raise

    def _push_all(self) -> None:
        """Merge all members with one fast-forward push, so the branch gets exactly the tested tree or is unchanged."""
        context, batch = self._context, self._state.batch
        if batch.called_at and (view := context.read_branch_tip()) and view.sha != batch.base_sha:
            context.mirror.fetch(view.sha, *batch.heads)
            if any(context.mirror.commits(view.sha, head) for head in batch.heads):
                raise _Abort(say.MOVED)
            self._state.record_merge(batch.numbers, view.sha)
            return
        with self._allowing_for_lag():
            self._await_retry(batch.members[0])
            messages = [f"{each.title}\n\n{each.body}" for each in self._prepare_all(batch.members)]
            self._check_branch()
        tip = chain(context.mirror, batch.base_sha, zip(batch.members, messages, strict=True), context.signature())
        self._state.update_batch(called_at=self._context.clock())
        context.guard()
        try:
            context.mirror.push(tip, context.branch, force=False)
        except PushRefused as refusal:
            self._record_refusal(refusal.reason)
        self._state.record_merge(batch.numbers, tip)

    def _prepare_all(self, members: Sequence[BatchMember]) -> list[_MergeRequest]:
        found = []
        for member in members:
            with self._leased(member) as claim:
                found.append(self._prepare(member, *self._reconcile(claim)))
        return found

    @contextmanager
    def _leased(self, member: BatchMember) -> Iterator[Claim]:
        work, self._current = self._context.store.work_queue, member
        if (claim := work.claim_one(self._context.claim.repository, member.number)) is None:
            raise RetryLater(self._context.clock() + PAUSE / 4)
        try:
            self._context.guard()
            yield claim
        finally:
            work.postpone(claim, self._context.clock() + PAUSE)  # its own reconcile follows, whatever happened

    def _prepare(self, member: BatchMember, context: RuleContext, entry: QueueEntry | None) -> _MergeRequest:
        batch, is_alone = self._state.batch, len(self._state.batch.members) == 1
        if entry is None:
            # Invalidate every worker's permission cache; a stale one could queue this pull request again.
            self._context.store.repositories.note_access_change(self._context.claim.repository.owner)
        if entry is None or (entry.head_sha, context.pull.base_ref) != (member.head_sha, self._context.branch):
            raise _Abort(say.no_longer_ready(member.number))
        is_tested = entry.tested_on == batch.base_sha if is_alone else set(entry.jobs) <= set(batch.jobs)
        if not is_tested or (batch.lands_at_once and not is_alone and entry.company is BatchGroup.ALONE):
            raise _Abort(say.no_longer_ready(member.number))
        self._context.mirror.fetch(batch.tip, member.head_sha)
        commits = self._context.mirror.commits(batch.tip, member.head_sha)
        if entry.method == "rebase" and any(len(each.parents) > 1 for each in commits):
            raise _Abort(say.HAS_MERGE_COMMITS, member.number)
        return _MergeRequest(entry.method, *message_of(context, self._merging, entry.method, commits))

    def _check_branch(self) -> None:
        view = self._context.read_branch_tip()
        if view is None or view.sha != self._state.batch.tip:
            raise _Abort(say.MOVED)
        if ordering.blocking_issue(self._context.branch, view.blockers):
            raise _Abort(say.FROZEN)

    def _give_up(self, error: Exception) -> None:
        """Eject the member after repeated errors, unless the branch cannot be read either, which is not its fault."""
        view = self._context.read_branch_tip()
        if self._state.batch.called_at and view and view.sha != self._state.batch.tip:
            raise error  # our merge may have moved the branch, and only the pull request can confirm that
        self._abort(_Abort(f"merging it kept failing: {error}"[:300], self._current.number))

    def _abort(self, abort: _Abort) -> None:
        context, batch, freeze = self._context, self._state.batch, None
        batch = replace(batch, landed=(*batch.landed, abort.raced_tip)) if abort.raced_tip else batch
        ejected = next((each for each in context.entries() if each.number == abort.eject), None)
        if self._merging.retest and self._left_untested_tree(batch) and self._requires_tests(batch):
            freeze = Freeze(batch.tip, *say.freeze(context.branch, batch, abort.reason, context.links))
        self._state.abort_batch(batch, abort.reason, ejected, freeze)

    def _requires_tests(self, batch: Batch) -> bool:
        """Whether the tree had any test to pass. The push that raced the merge may itself have added one."""
        before, after = (self._context.config_at(sha) for sha in (batch.base_sha, batch.tip))
        has_external_checks = any(each.merge and each.merge.outside_checks for each in (before, after))
        return bool(batch.jobs) or has_external_checks or before.jobs != after.jobs

    def _left_untested_tree(self, batch: Batch) -> bool:
        """Whether the branch now has an untested tree. It does not if someone merged the rest of the batch by hand."""
        tested = [batch.tree, *([batch.members[0].tree] if batch.is_first_proven else [])]
        if not batch.landed or any(self._has_tree(batch.tip, tree) for tree in tested):
            return False
        view = self._context.read_branch_tip()
        return not (view and view.sha != batch.base_sha and self._has_tree(view.sha, batch.tree))
