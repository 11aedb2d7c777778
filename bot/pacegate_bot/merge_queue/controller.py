"""The pass over a branch's merge queue: choose who is next, have them tested, and land them or split them.

Only the trial at the front ever lands, and only on results that hold for the branch's real tip. The speculations behind
it get those results ready in advance, so a wrong guess costs runners' time and nothing else.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pacegate_bot.features.merge import missing_runners
from pacegate_bot.features.merge import queue_text as say
from pacegate_bot.git.speculative_merge import compose
from pacegate_bot.github.errors import Refused
from pacegate_bot.github.snapshot import is_open
from pacegate_bot.github.writes import Writes
from pacegate_bot.merge_queue import ordering, speculation
from pacegate_bot.merge_queue.candidate_checks import CandidateChecks, CandidateStatus
from pacegate_bot.merge_queue.context import QueueContext
from pacegate_bot.merge_queue.merger import Merger
from pacegate_bot.merge_queue.speculator import Speculator
from pacegate_bot.model.effects import CancelBuild, Effect
from pacegate_bot.model.facts import BranchView
from pacegate_bot.model.merge_queue import Batch, MergeSpec, Queue, QueueEntry
from pacegate_bot.reconciler.issues import open_once
from pacegate_bot.reconciler.reconcile import Reconciler
from pacegate_bot.service.service import Service
from pacegate_bot.settings.config import Config
from pacegate_bot.settings.merge import MergeConfig
from pacegate_bot.store.ledgers import Inbox
from pacegate_bot.store.work_queue import Claim

_RECENT_BUILDS = 20
_NO_ISSUE_TO_BE_HAD = (403, 410, 422)


class MergeQueueController:
    def __init__(self, service: Service, claim: Claim) -> None:
        self._context = QueueContext(service, claim)
        self._state = self._context.state
        self._reconcile_pull = lambda pull: Reconciler(service, pull, bypass_cache=True).run()
        self._ledger_store = service.store.ledger_of(claim)
        self._ledger = self._ledger_store.load(_RECENT_BUILDS)
        self._in_use = service.store.queues.builds_in_use(claim.repository, self._context.branch, self._state.queue)

    def run(self) -> None:
        context = self._context
        if self._state.queue.trial and self._state.queue.trial.has_passed:
            Merger(context, self._reconcile_pull).run()
        view = context.look_at_branch()
        self._follow_freeze(view)
        entries = self._context.store.queues.applicants(self._context.claim.repository, context.branch)
        line = ordering.in_line(self._state.queue, entries)
        queue = self._tidied(ordering.without_stale_suspicion(self._state.queue, line), line, view)
        config = context.config_at(view.sha) if view else Config()
        if view is None or config.merge is None or queue.blocked_by or queue.freeze:
            self._state.save(replace(queue, trial=None, speculations=(), stranded={}))
            self._commit({}, None)
            return
        queue = replace(queue, stranded=self._stranded(queue, line, view.sha, config))
        line = [each for each in line if each.number not in queue.stranded]
        self._advance(ordering.without_stale_suspicion(queue, line), line, view.sha, config, config.merge)

    def _stranded(
        self, queue: Queue, line: Sequence[QueueEntry], tip: str, config: Config
    ) -> dict[int, tuple[str, ...]]:
        def must_run(each: QueueEntry, names: Sequence[str]) -> list[str]:
            return self._context.unproven(names, each.proofs, config.all_jobs, MergeSpec(tip, (each.head_sha,)))

        return missing_runners.passed_over(queue.trial, line, self._context.clock(), must_run)

    def _tidied(self, queue: Queue, line: Sequence[QueueEntry], view: BranchView | None) -> Queue:
        still_open = (
            self._context.store.queues.still_open(self._context.claim.repository, queue.aside) if queue.aside else ()
        )
        blocker = ordering.blocker_of(self._context.branch, view.blockers if view else ())
        return replace(
            queue,
            line=tuple(each.number for each in line),
            aside={number: aside for number, aside in queue.aside.items() if number in still_open},
            blocked_by=(queue.freeze and queue.freeze.issue) or blocker,
        )

    def _advance(
        self, queue: Queue, line: Sequence[QueueEntry], tip: str, config: Config, merging: MergeConfig
    ) -> None:
        context, batch, now = self._context, queue.trial, self._context.clock()
        trials = CandidateChecks(context, config, merging, self._ledger.builds)
        speculator = Speculator(context, tip, config, merging, self._in_use, self._newest_build)
        stands = batch and batch.base_sha == tip and ordering.stands(batch, line, merging.largest_batch)
        if batch is None or not stands or trials.is_outdated(batch):
            batch = self._new_trial(queue, line, tip, merging)
        queue, handovers = speculator.move_up(replace(queue, trial=batch), line)
        self._state.save(queue, handovers=handovers)
        if (batch := self._state.queue.trial) is None:
            self._commit({}, None)
            return
        members = [each for each in line if each.number in batch.numbers]
        finding = trials.judge(batch, members)
        deadline, grace_ends = batch.started_at + merging.timeout, batch.started_at + missing_runners.GRACE
        if finding.lacks_runner and now >= grace_ends and len(members) > 1:
            self._state.save(missing_runners.singling_out(self._state.queue, members, finding.lacks_runner))
        elif finding.waits_for and now < deadline:
            wait_ends = min(deadline, grace_ends) if finding.lacks_runner and now < grace_ends else deadline
            queue, effects = speculator.follow(self._state.queue, line)
            self._state.save(queue)
            self._commit(finding.effects | effects, wait_ends)
            return
        else:
            self._state.save(self._concluded(trials, finding, line, merging))
        self._commit({}, now)

    @property
    def _newest_build(self) -> int:
        return self._ledger.builds[-1].id if self._ledger.builds else 0

    def _concluded(
        self, trials: CandidateChecks, finding: CandidateStatus, line: Sequence[QueueEntry], merging: MergeConfig
    ) -> Queue:
        queue = self._state.queue
        assert queue.trial is not None
        if not (finding.failure or finding.waits_for):
            first = next(each for each in line if each.number == queue.trial.numbers[0])
            passed = replace(queue.trial, has_passed=True, lands_at_once=merging.fast_forward)
            return replace(queue, trial=replace(passed, is_first_proven=trials.is_first_proven(passed, first)))
        reason = finding.failure or say.hung(finding.waits_for, merging.timeout)
        return ordering.after_failure(
            queue, queue.trial, line, reason, is_final=finding.is_final or not finding.failure
        )

    def _new_trial(self, queue: Queue, line: Sequence[QueueEntry], tip: str, merging: MergeConfig) -> Batch | None:
        while chosen := ordering.next_up(queue, line, merging.largest_batch):
            members = compose(self._context.mirror, tip, chosen)
            if members and members[0].number == chosen[0].number:
                break
            self._state.save(self._state.queue, chosen[0].number)  # it conflicts, which its own pass will tell it
            line = [each for each in line if each is not chosen[0]]
        else:
            return None
        numbers, old = [each.number for each in members], queue.trial
        # A base that keeps moving must not keep the queue busy with one pull request for ever.
        goes_on = old and old.base_sha != tip and (old.numbers[0], old.heads[0]) == (numbers[0], members[0].head_sha)
        return Batch(
            base_sha=tip,
            members=tuple(members),
            jobs=tuple(dict.fromkeys(name for each in chosen if each.number in numbers for name in each.jobs)),
            started_at=old.started_at if old and goes_on else self._context.clock(),
            after_build=self._newest_build,
        )

    def _commit(self, effects: dict[str, Effect], look_again_at: datetime | None) -> None:
        queue, ledger = self._state.queue, self._ledger
        ours = (build for build in self._in_use if build.id not in self._state.handed_over)
        idle = (build for build in ours if build.is_busy and not speculation.is_wanted(build, queue))
        cancels: dict[str, Effect] = {f"cancel-{build.id}": CancelBuild(build.id, say.GIVEN_UP) for build in idle}
        if effects or cancels or look_again_at != ledger.look_again_at:
            again = self._context.clock() if effects else look_again_at  # a new job's needs may be at hand
            self._ledger_store.commit(ledger, replace(ledger, look_again_at=again), cancels | effects, Inbox())

    def _follow_freeze(self, view: BranchView | None) -> None:
        """Opens its issue, and ends it once that is closed. Where no issue can be opened, a push ends it."""
        context = self._context
        if (freeze := self._state.queue.freeze) is None:
            return
        if freeze.issue:
            self._state.save(
                self._state.queue if is_open(context.remote, freeze.issue) else replace(self._state.queue, freeze=None)
            )
            return
        self._state.save(replace(self._state.queue, freeze=replace(freeze, is_attempted=True)))
        writes, labels = Writes(context.remote, context.claim.number, context.guard), [self._state.queue.blocker_label]
        try:
            issue = open_once(writes, [f"freeze-{freeze.tip}"], freeze.title, freeze.body, freeze.is_attempted, labels)
        except Refused as refusal:
            if refusal.status not in _NO_ISSUE_TO_BE_HAD:
                raise
            self._state.save(
                self._state.queue if view and view.sha == freeze.tip else replace(self._state.queue, freeze=None)
            )
        else:
            self._state.save(replace(self._state.queue, freeze=replace(freeze, issue=issue)))
