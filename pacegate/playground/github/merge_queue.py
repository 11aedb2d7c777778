"""GitHub's own merge queue. GitHub reacts to checks and pushes after a delay; here a test calls `advance`."""

from dataclasses import dataclass

from pacegate.playground.github.branches import Branches
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.mergeability import Mergeability
from pacegate.playground.github.operations import RepositoryOperations
from pacegate.playground.github.state import (
    DEFAULT_BRANCH,
    NO_COMMIT,
    PASSING,
    Account,
    Pull,
    Queue,
    QueueEntry,
    Refusal,
)


@dataclass(frozen=True)
class MergeQueue(RepositoryOperations):
    branch: str = DEFAULT_BRANCH

    def request(self, who: Account, pull: Pull, sha: str | None = None) -> None:
        """Enqueue as the API does, which fails while mergeability is still being computed."""
        Mergeability(self.hub, self.repository, pull).check_enqueue()
        self.enqueue(who, pull, sha)

    def enqueue(self, who: Account, pull: Pull, sha: str | None = None) -> None:
        self.repository.require(who, "write")
        if self.repository.queue_entry(pull):
            raise Refusal(422, "Pull request is already in the queue")
        if not pull.is_open or pull.is_draft:
            raise Refusal(422, "Pull request is closed or a draft")
        if sha not in (None, pull.head_sha):
            raise Refusal(422, "Pull request head does not match the expected head oid")
        if unmet := [name for name, result in self._results(pull.head_sha).items() if result not in PASSING]:
            raise Refusal(422, f'Pull request Required status check "{unmet[0]}" is expected.')
        self._queue.entries.append(QueueEntry(self.hub.new_id(), pull, pull.head_sha))
        Conversation(self.hub, self.repository, pull).announce(who, "enqueued")
        self._make_groups()

    def dequeue(self, who: Account, pull: Pull) -> None:
        self.repository.require(who, "write")
        if (entry := self.repository.queue_entry(pull)) is None:
            raise Refusal(422, "Pull request is not in the queue")
        self._remove(who, entry, "MANUAL")
        self._make_groups()

    def advance(self) -> None:
        """Drop closed or pushed-to entries, merge those that passed, and drop a failed entry at the front."""
        queue = self._queue
        for entry in [each for each in queue.entries if not each.pull.is_open or each.pull.head_sha != each.head_sha]:
            self._remove(self._bot, entry, "MANUAL")
        self._make_groups()
        outcomes = [self._outcome(entry) for entry in queue.entries]
        passed = [
            count
            for count in range(1, len(outcomes) + 1)
            if all(outcomes[count - 1 if queue.only_last_must_pass else 0 : count])
        ]
        for entry in queue.entries[: max(passed, default=0)]:
            Branches(self.hub, self.repository).move(self._bot, self.branch, entry.group_sha, merging=entry.pull)
            self._remove(self._bot, entry, "MERGE")
        may_be_saved = queue.only_last_must_pass and None in outcomes
        if queue.entries and self._outcome(queue.entries[0]) is False and not may_be_saved:
            self._remove(self._bot, queue.entries[0], "CI_FAILURE")
        self._make_groups()

    def results_on(self, sha: str) -> dict[str, str]:
        """Return the newest status or check result of each name."""
        runs = {run.name: run.conclusion or "pending" for run in self.repository.check_runs if run.head_sha == sha}
        return runs | {name: status.state for name, status in self.repository.latest_statuses(sha).items()}

    @property
    def _queue(self) -> Queue:
        if self.branch not in self.repository.queues:
            raise Refusal(422, f"No merge queue found for branch '{self.branch}'")
        return self.repository.queues[self.branch]

    @property
    def _bot(self) -> Account:
        return self.hub.account("github-merge-queue[bot]")

    def _results(self, sha: str) -> dict[str, str]:
        found = self.results_on(sha)
        return {name: found.get(name, "pending") for name in self._queue.required}

    def _outcome(self, entry: QueueEntry) -> bool | None:
        """Whether the entry's group passed. None while a required check is pending and none has failed."""
        unmet = set(self._results(entry.group_sha).values()) - set(PASSING)
        return None if unmet == {"pending"} else not unmet

    def _make_groups(self) -> None:
        """Build each entry's merge group on top of the one ahead, and rebuild it whenever that one changes."""
        bare, parent = self._bare, self.repository.branches[self.branch]
        for entry in list(self._queue.entries):
            if entry.base_sha != parent:
                self._destroy(entry, "invalidated")
                if (tree := bare.merged_tree(parent, entry.head_sha)) is None:
                    self._remove(self._bot, entry, "MERGE_CONFLICT")
                    continue
                parents = [parent] if self._queue.squashes else [parent, entry.head_sha]
                message, seconds = f"{entry.pull.title} (#{entry.pull.number})", int(self.hub.now().timestamp())
                entry.base_sha, entry.group_sha = parent, bare.commit_tree(tree, parents, message, "GitHub", seconds)
                self._announce(entry, entry.group_sha, action="checks_requested")
            parent = entry.group_sha

    def _remove(self, who: Account, entry: QueueEntry, reason: str) -> None:
        self._destroy(entry, "merged" if reason == "MERGE" else "dequeued")
        self._queue.entries.remove(entry)
        Conversation(self.hub, self.repository, entry.pull).announce(who, "dequeued", reason=reason)

    def _destroy(self, entry: QueueEntry, reason: str) -> None:
        if entry.group_sha:
            self._announce(entry, NO_COMMIT, action="destroyed", reason=reason)
            entry.base_sha = entry.group_sha = ""

    def _announce(self, entry: QueueEntry, tip: str, **fields: str) -> None:
        """Sets the group's branch to `tip`, and sends the webhook."""
        branch = f"gh-readonly-queue/{self.branch}/pr-{entry.pull.number}-{entry.base_sha}"
        Branches(self.hub, self.repository).move(self._bot, branch, tip)
        refs = {"head_ref": f"refs/heads/{branch}", "base_ref": f"refs/heads/{self.branch}"}
        group = {"head_sha": entry.group_sha, "base_sha": entry.base_sha, **refs}
        self.hub.emit(self.repository, "merge_group", self._bot, merge_group=group, **fields)
