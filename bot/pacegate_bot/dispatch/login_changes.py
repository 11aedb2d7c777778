"""Follows accounts through a change of login, so that a hold, an lgtm or a push stays with the same person."""

from collections.abc import Sequence
from dataclasses import replace

from pacegate_bot.model.facts import GHOST, Account, Snapshot, UserComment
from pacegate_bot.model.ledger import CommandRecord, Head, Ledger


class Logins:
    """The newest login known for each account id in one conversation."""

    def __init__(self, ledger: Ledger, delivered: Sequence[UserComment], snapshot: Snapshot) -> None:
        self._ids = {each.key: each.author_id for each in snapshot.comments}
        written: list[CommandRecord | UserComment] = [*ledger.entries, *delivered, *snapshot.comments]
        self._logins = {each.author_id: each.author for each in written if each.author_id}
        self._holders = {each.author: each.author_id for each in written if each.author_id}

    def in_ledger(self, ledger: Ledger) -> Ledger:
        entries = (
            replace(each, author=self._current_login(each.author, each.author_id or self._ids.get(each.remark_key)))
            for each in ledger.entries
        )
        return replace(ledger, entries=tuple(entries), heads=tuple(map(self._in_head, ledger.heads)))

    def in_comment(self, comment: UserComment) -> UserComment:
        return replace(comment, author=self._current_login(comment.author, comment.author_id))

    def _in_head(self, head: Head) -> Head:
        if head.revision is None:
            return head
        pushers = tuple(Account(self._current_login(each.login, each.id), each.id) for each in head.revision.pushers)
        return replace(head, revision=replace(head.revision, pushers=pushers))

    def _current_login(self, login: str, account_id: int | None) -> str:
        """The account's current login, or `ghost` if its last known login now belongs to another account."""
        if account_id is None:
            return login
        login = self._logins.get(account_id, login)
        return login if self._holders.get(login, account_id) == account_id else GHOST
