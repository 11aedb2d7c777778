"""The order of the merge queue, the choice of the next batch, and bisection after a failure. All of it is pure.

The members of a failed batch become `Queue.suspects`, and the first half of them is tested next. If that half fails, it
replaces the suspects; if it merges, the rest remain. A suspect that fails alone is ejected.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pacegate_bot.model.facts import Blocker
from pacegate_bot.model.merge_queue import Batch, BatchGroup, Ejection, Queue, QueueEntry


def in_order(queue: Queue, entries: Iterable[QueueEntry]) -> list[QueueEntry]:
    """Return the entries that are not ejected: highest priority first, then those being tested, then the oldest."""

    def is_ejected(each: QueueEntry) -> bool:
        return each.number in queue.aside and queue.aside[each.number].applies_to(each.head_sha, each.requeues)

    # An older entry that returns after waiting for a runner must not restart the speculative builds begun meanwhile.
    front = queue.trial.numbers if queue.trial and queue.speculations else ()
    started = {number: place for place, number in enumerate((*front, *(each.number for each in queue.speculations)))}
    return sorted(
        (each for each in entries if not is_ejected(each)),
        key=lambda each: (-each.priority, started.get(each.number, len(started)), each.since, each.number),
    )


def blocking_issue(branch: str, blockers: Iterable[Blocker]) -> int | None:
    """Return the issue that freezes this branch. An issue freezes all branches unless its title has `branch:NAME`."""
    for blocker in sorted(blockers, key=lambda each: each.number):
        named = [name.rstrip(".,;:") for name in re.findall(r"\bbranch:([^\s\])]+)", blocker.title, re.IGNORECASE)]
        if not named or branch in named:
            return blocker.number
    return None


def is_still_valid(batch: Batch, queued: Sequence[QueueEntry], largest_batch: int) -> bool:
    """Whether the batch's members are still queued with the same heads, and may still share a batch."""
    by_head = {(each.number, each.head_sha): each for each in queued}
    members = [by_head[key] for key in zip(batch.numbers, batch.heads, strict=True) if key in by_head]
    if len(members) != len(batch.members) or len(members) > largest_batch:
        return False
    groups, jobs = {each.company for each in members}, {name for each in members for name in each.jobs}
    return len(members) == 1 or (len(groups) == 1 and BatchGroup.ALONE not in groups and jobs <= set(batch.jobs))


def without_stale_suspects(queue: Queue, queued: Sequence[QueueEntry]) -> Queue:
    """End the bisection if a suspect has left the queue or has a new head, since it may have been the culprit."""
    heads = {each.number: each.head_sha for each in queued}
    return queue if queue.suspects.items() <= heads.items() else replace(queue, suspects={})


def next_batch(queue: Queue, queued: Sequence[QueueEntry], size: int) -> list[QueueEntry]:
    """Choose the next batch: the first half of the suspects, unless there are none or a higher priority is waiting."""
    if not queued:
        return []
    suspects = [each for each in queued if each.number in queue.suspects]
    if suspects and suspects[0].priority >= queued[0].priority:
        queued, size = suspects, min(size, max(len(suspects) // 2, 1))
    first = queued[0]
    alike = [each for each in queued if (each.company, each.priority) == (first.company, first.priority)]
    return [first] if first.company is BatchGroup.ALONE else alike[:size]


def after_failure(queue: Queue, batch: Batch, queued: Sequence[QueueEntry], reason: str, *, is_final: bool) -> Queue:
    """Make a failed batch's members the suspects. Eject a single one that was a suspect already, or if `is_final`."""
    if len(batch.members) == 1 and (is_final or batch.numbers[0] in queue.suspects):
        return eject(queue, next(each for each in queued if each.number == batch.numbers[0]), reason)
    return replace(queue, trial=None, suspects=dict(zip(batch.numbers, batch.heads, strict=True)))


def eject(queue: Queue, entry: QueueEntry, reason: str) -> Queue:
    ejection = Ejection(entry.head_sha, entry.requeues, reason)
    return replace(queue, trial=None, aside={**queue.aside, entry.number: ejection})
