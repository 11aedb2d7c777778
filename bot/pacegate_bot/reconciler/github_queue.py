"""Adds a pull request to GitHub's own merge queue, or removes it."""

from dataclasses import dataclass

from pacegate_bot.features.merge.github_queue_text import refused
from pacegate_bot.github.writes import Writes
from pacegate_bot.model.decision import Notice
from pacegate_bot.model.effects import SetQueued
from pacegate_bot.model.facts import Snapshot
from pacegate_bot.model.ledger import Post
from pacegate_bot.model.merge_groups import intent_key, refusal_key
from pacegate_bot.reconciler.posts import Posts
from pacegate_bot.reconciler.retries import Retries


@dataclass(frozen=True)
class GitHubQueueWriter:
    writes: Writes
    posts: Posts
    retries: Retries
    snapshot: Snapshot
    is_ready: bool

    def apply(self, key: str, intent: SetQueued) -> None:
        """Make the change unless it has become outdated while it waited. Raise `RetryLater` between attempts."""
        pull = self.snapshot.pull
        if pull is None or not self.snapshot.is_open or intent.is_queued != self.is_ready:
            return
        if intent.is_queued == pull.is_queued or (intent.is_queued and intent.head_sha != pull.head_sha):
            return
        self.retries.wait_until_due(key)
        if (reason := self.writes.merge_queue.set_queued(intent)) is None:
            return
        self.retries.note_refusal(key, reason)
        self.posts.save(refusal_key(key), Post())
        self.posts.upsert_notice(f"{intent_key(key)}-answer", Notice(refused(intent, reason)))
