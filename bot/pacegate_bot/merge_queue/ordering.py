"""The queue's own decisions: who is tried next, and what follows from a failure."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pacegate_bot.model.facts import Blocker
from pacegate_bot.model.merge_queue import Batch, BatchGroup, Ejection, Queue, QueueEntry


def in_line(queue: Queue, entries: Iterable[QueueEntry]) -> list[QueueEntry]:
    def is_aside(each: QueueEntry) -> bool:
        return each.number in queue.aside and queue.aside[each.number].holds(each.head_sha, each.requeues)

    # One that was passed over for a while does not restart the speculations that began meanwhile.
    front = queue.trial.numbers if queue.trial and queue.speculations else ()
    started = {number: place for place, number in enumerate((*front, *(each.number for each in queue.speculations)))}
    return sorted(
        (each for each in entries if not is_aside(each)),
        key=lambda each: (-each.priority, started.get(each.number, len(started)), each.since, each.number),
    )


def blocker_of(branch: str, blockers: Iterable[Blocker]) -> int | None:
    """An issue freezes every branch, unless its title names some as `branch:NAME`."""
    for blocker in sorted(blockers, key=lambda each: each.number):
        named = [name.rstrip(".,;:") for name in re.findall(r"\bbranch:([^\s\])]+)", blocker.title, re.IGNORECASE)]
        if not named or branch in named:
            return blocker.number
    return None


def stands(batch: Batch, line: Sequence[QueueEntry], largest_batch: int) -> bool:
    """Whether its members are still in line as they were."""
    waiting = {(each.number, each.head_sha): each for each in line}
    members = [waiting.get(each) for each in zip(batch.numbers, batch.heads, strict=True)]
    if not all(members) or len(members) > largest_batch:
        return False
    return len(members) == 1 or fit_together([each for each in members if each], batch.jobs)


def fit_together(members: Sequence[QueueEntry], jobs: Sequence[str]) -> bool:
    companies = {each.company for each in members}
    return (
        len(companies) == 1
        and BatchGroup.NOBODY not in companies
        and all(set(each.jobs) <= set(jobs) for each in members)
    )


def without_stale_suspicion(queue: Queue, line: Sequence[QueueEntry]) -> Queue:
    """Once a suspect has left or changed, it may have been the one."""
    heads = {each.number: each.head_sha for each in line}
    return queue if queue.suspects.items() <= heads.items() else replace(queue, suspects={})


def next_up(queue: Queue, line: Sequence[QueueEntry], size: int) -> list[QueueEntry]:
    """The first half of the suspects, unless something more urgent has come; or else a new batch."""
    if not line:
        return []
    suspects = [each for each in line if each.number in queue.suspects]
    if suspects and suspects[0].priority >= line[0].priority:
        line, size = suspects, min(size, max(len(suspects) // 2, 1))
    first = line[0]
    alike = [each for each in line if (each.company, each.priority) == (first.company, first.priority)]
    return [first] if first.company is BatchGroup.NOBODY else alike[:size]


def after_failure(queue: Queue, batch: Batch, line: Sequence[QueueEntry], reason: str, *, is_final: bool) -> Queue:
    """A lone pull request is set aside once it has failed twice, with others or alone, or at once if `is_final`."""
    if len(batch.members) == 1 and (is_final or batch.numbers[0] in queue.suspects):
        return set_aside(queue, next(each for each in line if each.number == batch.numbers[0]), reason)
    return replace(queue, trial=None, suspects=dict(zip(batch.numbers, batch.heads, strict=True)))


def set_aside(queue: Queue, entry: QueueEntry, reason: str) -> Queue:
    aside = Ejection(entry.head_sha, entry.requeues, reason)
    return replace(queue, trial=None, aside={**queue.aside, entry.number: aside})
