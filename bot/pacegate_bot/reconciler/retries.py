"""Schedules the retries of outbox writes that GitHub refused. The counts are stored with the pull request's posts."""

from pydantic import TypeAdapter

from pacegate_bot.model.clock import Clock
from pacegate_bot.model.ledger import Post
from pacegate_bot.model.retries import Retry
from pacegate_bot.reconciler.posts import Posts
from pacegate_bot.service.service import RetryLater

_RETRY = TypeAdapter(Retry)


class Retries:
    """Delays refused writes, by key. Both public methods raise `RetryLater` while the write must wait."""

    def __init__(self, posts: Posts, clock: Clock) -> None:
        self._posts = posts
        self._clock = clock

    def wait_until_due(self, key: str) -> None:
        if (retry := self._of(key)) and self._clock() < retry.at:
            raise RetryLater(retry.at)

    def note_refusal(self, key: str, reason: str) -> None:
        """Record a refusal. Return normally only if no attempt is left."""
        retry = Retry.after(self._of(key), reason, self._clock())
        if not retry.is_exhausted:
            self._posts.save(f"retry:{key}", Post(digest=_RETRY.dump_json(retry).decode()))
            raise RetryLater(retry.at)

    def _of(self, key: str) -> Retry | None:
        post = self._posts.get(f"retry:{key}")
        return _RETRY.validate_json(post.digest) if post and post.digest else None
