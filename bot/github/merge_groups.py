"""Putting a pull request into GitHub's merge queue and taking it out, and the names of that queue's branches."""

import re
from collections.abc import Callable

from bot.github.client import Remote
from bot.github.errors import QueryFailed
from bot.model.effects import SetQueued

_BRANCH_ENDING = re.compile(r"/pr-(\d{1,9})-[0-9a-f]+\Z")


def pull_of(branch: str) -> int | None:
    """The last pull request in the group that is at `gh-readonly-queue/BASE/pr-NUMBER-PARENT`."""
    return int(found[1]) if (found := _BRANCH_ENDING.search(branch)) else None


class MergeQueue:
    def __init__(self, remote: Remote, guard: Callable[[], None]) -> None:
        self._remote = remote
        self._guard = guard

    def set_queued(self, wish: SetQueued) -> str | None:
        """Returns GitHub's reason if it refuses. Someone else may have got there first, which is no refusal."""
        pull = {"pull": wish.node_id}
        operation, variables = ("Enqueue", pull | {"sha": wish.head_sha}) if wish.is_queued else ("Dequeue", pull)
        try:
            self._remote.mutate(operation, variables, guard=self._guard)
        except QueryFailed as error:
            if self._remote.graphql("IsQueued", pull).data["node"]["isInMergeQueue"] != wish.is_queued:
                return str(error)
        return None
