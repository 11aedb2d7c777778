"""Reconciles one merge group of GitHub's own merge queue: runs its jobs, and writes its status and checks.

A group is identified by its last pull request. Every pull request in it is evaluated again, so a late `/hold` fails the
group. The decisions themselves are in `features.merge.github_queue_checks`.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from pacegate_bot.dispatch.registry import decide
from pacegate_bot.dispatch.run_commands import run_commands
from pacegate_bot.features.merge.github_queue_checks import Group, GroupMember, job_checks
from pacegate_bot.features.merge.github_queue_text import GONE
from pacegate_bot.github.cache import ResponseCache
from pacegate_bot.github.merge_groups import read_merge_queue
from pacegate_bot.github.snapshot import read_snapshot
from pacegate_bot.github.writes import Writes
from pacegate_bot.messages.status import CONTEXT, status_of
from pacegate_bot.model.builds import State
from pacegate_bot.model.decision import Check
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.facts import Snapshot, Status
from pacegate_bot.model.ledger import Post
from pacegate_bot.model.merge_groups import GitHubQueueEntry, number_in, up_to, work_ref
from pacegate_bot.reconciler.check_writer import CheckWriter
from pacegate_bot.reconciler.load_context import ContextLoader
from pacegate_bot.reconciler.own_comments import OwnComments
from pacegate_bot.reconciler.posts import Posts, digest_of
from pacegate_bot.rules.job_graph import cancellations
from pacegate_bot.service.service import RetryLater, Service
from pacegate_bot.store.ledgers import Inbox
from pacegate_bot.store.work_queue import Claim

_LAG = timedelta(seconds=60)  # how long to wait for a group that a webhook announced
_LAG_PAUSE = timedelta(seconds=5)


class MergeGroupController:
    def __init__(self, service: Service, claim: Claim) -> None:
        self._service = service
        self._claim = claim
        self._number = number_in(claim.ref or "")
        self._remote = service.github.at(claim.repository)
        self._source = service.contents.source(claim.repository, claim.access_epoch)
        self._groups = service.store.merge_groups
        self._ledger_store = service.store.ledger_of(claim)
        self._inbox, self._ledger = self._ledger_store.inbox(), self._ledger_store.load()

    def run(self) -> None:
        queue = read_merge_queue(self._remote, self._number)
        entries = up_to(self._number, queue)
        sha = entries[-1].sha if entries else ""
        self._ledger_store.record_branch(sha)  # from now on, reconciling any queued pull request wakes this group
        self._cancel_earlier_groups(sha)
        if not entries and not self._ledger.builds:
            return
        snapshot = read_snapshot(self._remote, self._number)
        policy = self._service.contents.governing(self._source, snapshot.policy_sha, snapshot.default_sha)
        if policy.config.mode == "shadow":
            return
        links = self._service.links(self._claim.repository)
        earlier = job_checks((build for build in self._ledger.builds if build.head_sha != sha), links)
        cancelled = [each for each in earlier if each.state is State.CANCELLED]
        if not entries:
            self._publish(snapshot, sha, None, cancelled)
            return
        group = self._advance_jobs(Group(self._members(entries)))
        status = status_of(group.requirements())
        if comment := group.explanation():
            self._groups.add_comment(self._read_only_claim(self._number), f"merge-group-{sha}", Comment(comment))
        if status.state != "pending":  # those behind may be waiting for these results
            behind = (work_ref(each.number) for each in queue[len(entries) :])
            self._service.store.work_queue.mark(self._claim.repository, behind)
        self._publish(snapshot, sha, status, [*group.checks(), *cancelled])

    def _cancel_earlier_groups(self, sha: str) -> None:
        """Cancel earlier groups' builds. If a webhook announced a group that the API does not show yet, look again."""
        now, events = self._service.clock(), self._inbox.head_events[-1:]
        is_awaited = any(each.sha != sha and now < each.received_at + _LAG for each in events)
        outdated = cancellations((build for build in self._ledger.builds if build.head_sha != sha), GONE)
        ledger = replace(self._ledger, look_again_at=now + _LAG_PAUSE if is_awaited else None)
        self._ledger_store.commit(self._ledger, ledger, outdated, Inbox() if is_awaited else self._inbox)
        self._ledger = self._ledger_store.load()

    def _advance_jobs(self, group: Group) -> Group:
        while effects := group.moves():
            self._ledger_store.commit(self._ledger, self._ledger, effects, Inbox())
            self._ledger = self._ledger_store.load()
            group = Group([*group.members[:-1], replace(group.last, builds=self._ledger.builds)])
        return group

    def _members(self, entries: Sequence[GitHubQueueEntry]) -> list[GroupMember]:
        members = list(map(self._member, entries))
        start, tip = entries[0].parent_sha, members[0].context.pull.base_sha
        mirror = self._service.contents.mirror(self._claim.repository)
        is_a_chain = [each.parent_sha for each in entries[1:]] == [each.sha for each in entries[:-1]]
        if not is_a_chain or (start != tip and mirror.merge_bases(start, tip) != [start]):
            raise self._retry_soon()  # it contains a pull request that left the queue, so GitHub will rebuild it
        return members

    def _member(self, entry: GitHubQueueEntry) -> GroupMember:
        """Evaluate a pull request as its own reconcile would, unprocessed commands included, but store nothing."""
        service, claim = self._service, self._read_only_claim(entry.number)
        ledger_store = service.store.ledger_of(claim)
        inbox, ledger = ledger_store.inbox(), ledger_store.load()
        snapshot = read_snapshot(self._remote, entry.number)
        if snapshot.pull is None or not snapshot.is_open or snapshot.pull.head_sha != entry.head_sha:
            raise self._retry_soon()  # the queue has moved since it was read
        own = OwnComments(snapshot, ledger.posts, self._remote.credentials.identity)
        context, _ = run_commands(
            *ContextLoader(service, claim, self._source, snapshot, self._cache()).gather(ledger, inbox, own)
        )
        is_last = entry.number == self._number
        builds = self._ledger.builds if is_last else self._groups.builds_of(claim.repository, entry.number)
        is_at_head = service.cache.get(("at head", claim.repository.id, entry), partial(self._is_at_head, entry))
        decision = decide(context)
        return GroupMember(entry, context, decision.requirements, is_at_head, builds, decision.checks)

    def _read_only_claim(self, number: int) -> Claim:
        if (claim := self._groups.read_only_claim(self._claim, number)) is None:
            self._service.store.work_queue.mark(self._claim.repository, [number])
            raise self._retry_soon()
        return claim

    def _cache(self) -> ResponseCache:
        """Bypass the permission cache once no required job is active, since this reconcile may turn the group green."""
        jobs = (job for build in self._ledger.builds for job in build.jobs)
        is_waiting = any(job.state.is_active and not job.spec.optional for job in jobs)
        return self._service.cache if is_waiting else ResponseCache(self._service.clock)

    def _is_at_head(self, entry: GitHubQueueEntry) -> bool:
        """Whether the entry has the current head. GitHub does not say, so compare parents, or else the trees."""
        mirror = self._service.contents.mirror(self._claim.repository)
        mirror.fetch(entry.parent_sha, entry.head_sha, entry.sha)
        added = mirror.commits(entry.parent_sha, entry.sha)
        if added and added[-1].parents == (entry.parent_sha, entry.head_sha):
            return True
        return mirror.merge_tree(entry.parent_sha, entry.head_sha) == (mirror.tree_of(entry.sha), [])

    def _retry_soon(self) -> RetryLater:
        return RetryLater(self._service.clock() + _LAG_PAUSE)

    def _publish(self, snapshot: Snapshot, sha: str, status: Status | None, checks: Sequence[Check]) -> None:
        writes = Writes(self._remote, self._number, guard=lambda: self._service.store.work_queue.renew(self._claim))
        own = OwnComments(snapshot, {}, self._remote.credentials.identity)
        posts = Posts(writes, self._ledger_store, own, self._ledger.posts)
        if status and posts.get("status") != (written := Post(digest=digest_of(sha, status))):
            posts.save("status", Post())
            writes.set_status(sha, CONTEXT, status)
            posts.save("status", written)
        writer = CheckWriter(writes, posts, own.identity.is_app)
        for check, place in writer.current(checks):
            writer.write(check, place)
