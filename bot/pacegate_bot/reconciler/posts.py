"""Posts, edits and deletes the bot's comments, and keeps the record of what it has posted."""

import hashlib
from collections.abc import Mapping

import structlog

from pacegate_bot.github.errors import QueryFailed, Refused
from pacegate_bot.github.writes import Writes
from pacegate_bot.model.decision import Notice
from pacegate_bot.model.ledger import Post, post_key
from pacegate_bot.reconciler.own_comments import OwnComments, with_key
from pacegate_bot.store.ledgers import LedgerStore

log = structlog.get_logger()


def digest_of(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:32]


class Posts:
    """Writes the bot's comments. It records each first, so that a lost response cannot cause a duplicate."""

    def __init__(self, writes: Writes, ledger_store: LedgerStore, own: OwnComments, posts: Mapping[str, Post]) -> None:
        self._writes = writes
        self._ledger_store = ledger_store
        self._own = own
        self._posts = dict(posts)

    def get(self, key: str) -> Post | None:
        return self._posts.get(key)

    def save(self, key: str, post: Post) -> None:
        if self._posts.get(key) != post:
            self._ledger_store.save_post(key, post)
            self._posts[key] = post

    def is_shown(self, key: str) -> bool:
        return self._own.find(key) is not None

    def comment_once(self, key: str, body: str, *, in_any_wording: bool = False) -> None:
        if shown := self._own.find(key) if in_any_wording else self._own.find_posted(key, with_key(body, key)):
            self.save(post_key(key), Post(shown.id, digest_of(shown.body)))
        elif not self._posts.get(post_key(key), Post()).remote_id:
            self._post(key, with_key(body, key))

    def withdraw(self, key: str) -> None:
        if comment_id := self._comment_id(key):
            self._writes.delete_comment(comment_id)
            self.save(post_key(key), Post())

    def fold(self, key: str) -> None:
        """Hide a comment as outdated. This is cosmetic, so failures are only logged."""
        shown = self._own.find(key)
        if comment_id := self._comment_id(key):
            try:
                self._writes.fold_comment(comment_id, shown.node_id if shown else None)
            except (Refused, QueryFailed) as error:
                log.info("a comment could not be hidden", comment=comment_id, error=str(error))

    def upsert_notice(self, key: str, notice: Notice) -> None:
        """Create the notice's comment, or edit it in place."""
        body, post, shown = with_key(notice.body, key), self._posts.get(post_key(key)), self._own.find(key)
        digest, comment_id = digest_of(body), self._comment_id(key)
        is_shown = shown is not None and shown.body.replace("\r\n", "\n").strip() == body
        is_current = is_shown and (post is None or post.digest in (None, digest))
        if is_current or (comment_id and self._edit(key, comment_id, body)):
            self.save(post_key(key), Post(comment_id, digest))
        elif not notice.only_if_posted:
            self._post(key, body)

    def _comment_id(self, key: str) -> int | None:
        return shown.id if (shown := self._own.find(key)) else self._posts.get(post_key(key), Post()).remote_id

    def _edit(self, key: str, comment_id: int, body: str) -> bool:
        """Edit a comment. Return False if it was deleted, which its absence from a snapshot does not prove."""
        try:
            self._writes.edit_comment(comment_id, body)
        except Refused as refusal:
            if not refusal.is_missing:
                raise
            self.save(post_key(key), Post())
            return False
        return True

    def _post(self, key: str, body: str) -> None:
        self.save(post_key(key), Post())
        self.save(post_key(key), Post(self._writes.post_comment(body), digest_of(body)))
