"""Runs speculative builds: tests the pull requests behind the front of the queue, each on top of those ahead of it.

With A at the front, B is built on a commit that represents the branch after A's merge, C on one that also has B, and so
on. That commit is the build's base, so a benchmark measures one pull request's change. A pull request that fails,
conflicts or has no runner keeps its position, and those behind it are built without it. A speculative build restarts
whenever the tree ahead of it changes.

The build belongs to the queue and posts no comment or check, because a failure may be the fault of a pull request
ahead. Once the branch has the tree of its base, the build is handed over to its pull request, which evaluates and
reports it like any other.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import structlog

from pacegate_bot.features.ci.external_status import progress_of
from pacegate_bot.features.ci.reusable_results import is_as_defined
from pacegate_bot.features.merge.missing_runners import GRACE
from pacegate_bot.features.merge.queue_text import BUILD_NOT_NEEDED
from pacegate_bot.git.speculative_merge import future_tip
from pacegate_bot.github.checks import read_external_ci
from pacegate_bot.merge_queue import speculation as rules
from pacegate_bot.merge_queue.context import QueueContext
from pacegate_bot.model.builds import Build
from pacegate_bot.model.ci import Progress
from pacegate_bot.model.effects import Effect, RunJobs
from pacegate_bot.model.merge_queue import Batch, BatchMember, Handover, MergeSpec, Queue, QueueEntry, Speculation
from pacegate_bot.rules.job_graph import JobGraph
from pacegate_bot.settings.config import Config
from pacegate_bot.settings.job_graph import on_branch
from pacegate_bot.settings.merge import MergeConfig
from pacegate_runner.git import GitError

BASES = "refs/pacegate/queue"  # runners fetch speculative bases here; these are not branches, so they start no CI

log = structlog.get_logger()


class Speculator:
    def __init__(
        self,
        context: QueueContext,
        tip: str,
        config: Config,
        merging: MergeConfig,
        builds: Sequence[Build],
        newest_build: int,
    ) -> None:
        self._context = context
        self._tip = tip
        self._jobs = on_branch(config.all_jobs, context.branch)
        self._merging = merging
        self._builds = builds
        self._newest_build = newest_build

    def hand_over(self, queue: Queue, queued: Sequence[QueueEntry]) -> tuple[Queue, list[Handover]]:
        """Drop the speculations of entries that reached the front or left, and return the builds to hand over."""
        batch, kept, handovers = queue.trial, [], []
        heads = {(each.number, each.head_sha) for each in queued}
        for each in queue.speculations:
            build = rules.build_of(each, self._builds)
            if (each.number, each.head_sha) not in heads:
                if build and rules.is_worse(build):  # or leaving and rejoining would erase the failure
                    handovers.append(Handover(build.id, each.number, each.base_sha, BUILD_NOT_NEEDED))
            elif batch and each.number in batch.numbers:
                if self._matches_front(each, batch):
                    handovers += [Handover(build.id, each.number, self._tip)] if build else []
                    handed = build.id if build else None
                    batch = replace(
                        batch, slot=each.slot, handed_build=handed, offered=self._reusable_external_commit(each)
                    )
            elif batch and len(batch.members) == 1:
                kept.append(each)
        return replace(queue, trial=batch, speculations=tuple(kept)), handovers

    def update(self, queue: Queue, queued: Sequence[QueueEntry]) -> tuple[Queue, dict[str, Effect]]:
        """Start or restart the speculations to match what is ahead of each. Return the queue and the build effects."""
        assert queue.trial is not None
        front = next(each for each in queued if each.number == queue.trial.numbers[0])
        if front.is_failing is None:  # its own reconcile has yet to say whether to build on it
            return queue, {}
        window = rules.in_window(front, queued, self._merging.window)
        known = {each.number: each for each in queue.speculations}
        slots = {each.number: known[each.number].slot for each in window if each.number in known}
        free = (slot for slot in count(1) if slot != queue.trial.slot and slot not in slots.values())
        ahead, tree = [front], queue.trial.tree
        if window and (front.is_failing or front.number in queue.suspects):
            ahead, tree = [], self._context.mirror.tree_of(self._tip)

        found: list[Speculation] = []
        effects: dict[str, Effect] = {}
        for entry in window:
            each = known.get(entry.number)
            if each is None or not self._is_current(each, entry, ahead, tree):
                each = self._start(entry, ahead, tree, slots.get(entry.number) or next(free))
            found.append(each)
            if build := rules.build_of(each, self._builds):
                effects |= JobGraph(self._jobs, [build], entry.overridden.__contains__).moves()
            elif each.jobs:
                effects[f"speculate-{each.number}"] = self._launch(each, entry)
            if each.tree and not (build and self._is_unlikely_to_merge(build, entry)):
                ahead, tree = [*ahead, entry], each.tree
        return replace(queue, speculations=tuple(found)), effects

    def _matches_front(self, speculation: Speculation, batch: Batch) -> bool:
        is_same_tree = batch.heads == (speculation.head_sha,) and batch.tree == speculation.tree
        return is_same_tree and speculation.base_tree == self._context.mirror.tree_of(self._tip)

    def _reusable_external_commit(self, speculation: Speculation) -> str | None:
        """Return the commit that external CI is testing, unless a check does not run on speculative branches."""
        if speculation.offered is None:
            return None
        ci = read_external_ci(self._context.remote, speculation.offered)
        is_missing = any(progress_of(ci, name) is Progress.MISSING for name in self._merging.outside_checks)
        return None if is_missing else speculation.offered

    def _is_current(self, speculation: Speculation, entry: QueueEntry, ahead: Sequence[QueueEntry], tree: str) -> bool:
        build = rules.build_of(speculation, self._builds)
        return (
            (speculation.head_sha, speculation.base_tree) == (entry.head_sha, tree)
            and (not speculation.is_trusted or all(each.is_trusted for each in (*ahead, entry)))
            and all(name in self._jobs for name in speculation.jobs)
            and all(is_as_defined(job.spec, self._jobs) for job in (build.jobs if build else ()))
        )

    def _is_unlikely_to_merge(self, build: Build, entry: QueueEntry) -> bool:
        is_overdue = self._context.clock() >= build.created_at + GRACE
        unserved = set(self._context.lacks_runner(build) if is_overdue else ()).difference(entry.overridden)
        return bool(unserved) or rules.will_fail(build, entry)

    def _start(self, entry: QueueEntry, ahead: Sequence[QueueEntry], base_tree: str, slot: int) -> Speculation:
        """Create a speculation. If it cannot be built now it gets no jobs, and is built when it reaches the front."""
        mirror = self._context.mirror
        idle = Speculation(
            number=entry.number,
            head_sha=entry.head_sha,
            base_sha=self._tip,
            base_tree=base_tree,
            tree=None,
            after=ahead[-1].number if ahead else None,
            slot=slot,
            after_build=self._newest_build,
            is_trusted=all(each.is_trusted for each in (*ahead, entry)),
        )
        try:
            mirror.fetch(entry.head_sha)
            base = future_tip(mirror, self._tip, ahead)
            if base is None or mirror.tree_of(base) != base_tree:
                return idle
            tree, conflicts = mirror.merge_tree(base, entry.head_sha)
            if conflicts:
                return idle
            idle = replace(idle, base_sha=base, tree=tree)
            jobs, member, offered = self._jobs_for(idle, entry), BatchMember(entry.number, entry.head_sha, tree), None
            if self._merging.outside_checks:
                offered = self._context.push_candidate(base, [member], f"-ahead-{slot}")
            return replace(idle, jobs=jobs, offered=offered)
        except GitError as error:  # such as a refused push, which must not stop the front
            subject = f"{self._context.claim.repository.full_name}#{entry.number}"
            log.warning("could not start a speculative build", subject=subject, error=str(error))
            return idle

    def _jobs_for(self, speculation: Speculation, entry: QueueEntry) -> tuple[str, ...]:
        """Return the jobs that no earlier result covers, and push their base so that runners can fetch it."""
        context = self._context
        if not (names := [name for name in entry.jobs if name in self._jobs]):
            return ()
        if speculation.base_sha != self._tip:
            context.guard()
            context.mirror.push(speculation.base_sha, f"{context.branch}/{speculation.slot}", force=True, under=BASES)
        code = MergeSpec(speculation.base_sha, (entry.head_sha,))
        due = tuple(context.untested_jobs(names, entry.proofs, self._jobs, code))
        if entry.is_trusted and not speculation.is_trusted:
            specs = self._launch(replace(speculation, jobs=due), entry).specs
            if any(rules.needs_trust(spec) or not context.has_runner(spec) for spec in specs):
                return ()
        return due

    def _launch(self, speculation: Speculation, entry: QueueEntry) -> RunJobs:
        context = self._context
        earlier = context.store.queues.builds_of(context.claim.repository, entry.number)
        return rules.launch(speculation, entry, context.branch, self._jobs, earlier, context.clock())
