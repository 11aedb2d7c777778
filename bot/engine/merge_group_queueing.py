"""Carries out the wish that a pull request be in GitHub's merge queue, or out of it."""

from dataclasses import dataclass

from bot.github.errors import Unavailable
from bot.github.writes import Writes
from bot.messages.merge_groups import refused
from bot.messages.status import CONTEXT
from bot.model.effects import SetQueued
from bot.model.facts import Snapshot, Status


@dataclass(frozen=True)
class Queueing:
    writes: Writes
    snapshot: Snapshot
    is_ready: bool
    status: Status  # as this pass has written it

    def obey(self, wish: SetQueued) -> str | None:
        """Returns what there is to say about it. A wish can be overtaken while it waits for GitHub to answer."""
        pull = self.snapshot.pull
        if pull is None or not self.snapshot.is_open or wish.is_queued != self.is_ready:
            return None
        if wish.is_queued == pull.is_queued or (wish.is_queued and wish.head_sha != pull.head_sha):
            return None
        if (reason := self.writes.merge_queue.set_queued(wish)) is None:
            return None
        if pull.statuses.get(CONTEXT) != self.status:
            raise Unavailable(f"its merge queue may not have seen the new status yet: {reason}")
        return refused(wish, reason)
