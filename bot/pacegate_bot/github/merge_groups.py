"""GitHub's own merge queue: reads its entries, parses its branch names, and enqueues or dequeues a pull request."""

import re
from collections.abc import Callable

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import QueryFailed
from pacegate_bot.github.queries import ask_repository, nodes_of
from pacegate_bot.model.effects import SetQueued
from pacegate_bot.model.merge_groups import GitHubQueueEntry

_BRANCH_ENDING = re.compile(r"/pr-(\d{1,9})-[0-9a-f]+\Z")


def pull_of(branch: str) -> int | None:
    """Returns NUMBER from a branch `gh-readonly-queue/BASE/pr-NUMBER-PARENT`: the group's last pull request."""
    return int(found[1]) if (found := _BRANCH_ENDING.search(branch)) else None


def read_merge_queue(remote: Remote, number: int) -> list[GitHubQueueEntry]:
    """Returns, in order, the entries with a commit in GitHub's queue for that pull request's base branch."""
    queue = ask_repository(remote, "MergeQueue", {"number": number}).data["issueOrPullRequest"].get("mergeQueue")
    return [
        GitHubQueueEntry(pull["number"], pull["headRefOid"], head["oid"], base["oid"])
        for each in sorted(nodes_of(queue and queue["entries"]), key=lambda each: each["position"])
        if (pull := each["pullRequest"]) and (head := each["headCommit"]) and (base := each["baseCommit"])
    ]


class GitHubQueue:
    def __init__(self, remote: Remote, guard: Callable[[], None]) -> None:
        self._remote = remote
        self._guard = guard

    def set_queued(self, intent: SetQueued) -> str | None:
        """Enqueues or dequeues. Returns GitHub's reason if it refuses, unless someone else already made the change."""
        pull = {"pull": intent.node_id}
        operation, variables = ("Enqueue", pull | {"sha": intent.head_sha}) if intent.is_queued else ("Dequeue", pull)
        try:
            self._remote.mutate(operation, variables, guard=self._guard)
        except QueryFailed as error:
            if self._remote.graphql("IsQueued", pull).data["node"]["isInMergeQueue"] != intent.is_queued:
                return str(error)
        return None
