"""Works out what a pull request may publish on its head commit.

GitHub keeps one status for a commit, which other pull requests or a merge group may share.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pacegate_bot.features.merge.github_queue_copies import is_untrusted_copy
from pacegate_bot.features.merge.same_head import blocking_pulls, same_head_requirements, status_writers
from pacegate_bot.messages.status import status_of
from pacegate_bot.model.decision import Decision
from pacegate_bot.model.facts import SameHeadPull, Status
from pacegate_bot.model.merge_queue import QueueEntry
from pacegate_bot.rules.context import RuleContext


@dataclass(frozen=True)
class Publication:
    decision: Decision
    status: Status
    writes_status: bool
    status_writers: Sequence[int]  # the same-head pull requests that write the status instead of this one
    queue_entry: QueueEntry | None


def publication_of(context: RuleContext, decision: Decision, same_head: Sequence[SameHeadPull]) -> Publication:
    pull, number = context.snapshot.pull, context.snapshot.number
    writers = status_writers(same_head, pull.base_ref, number, not decision.requirements) if pull else []
    # On a merge group's commit, this pull request's green status would count as the group's.
    blockers = [*(blocking_pulls(same_head, pull.base_ref) if pull else ()), *context.copied_groups]
    is_silent = is_untrusted_copy(context)  # its status and checks would replace the group's
    return Publication(
        decision=replace(decision, checks=()) if is_silent else decision,
        status=status_of([*decision.requirements, *same_head_requirements(blockers)], decision.queue.status),
        writes_status=not (writers or is_silent),
        status_writers=writers,
        queue_entry=None if context.config.mode == "shadow" or blockers or writers else decision.queue.entry,
    )
