"""Owns the stored state of one merge queue during a reconcile."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from pacegate_bot.merge_queue import ordering
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.merge_queue import QUEUE, Batch, Freeze, Handover, Queue, QueueEntry
from pacegate_bot.store.merge_queues import Queues
from pacegate_bot.store.work_queue import Claim

LAG = timedelta(seconds=60)  # how long GitHub's reads may trail a merge


class QueueState:
    """Holds the only copy of the `Queue`. Each change is stored at once, and wakes the pull requests that it affects.

    Only the controller replaces the whole queue, with `save`. The other classes use the narrower methods.
    """

    def __init__(self, queues: Queues, claim: Claim, clock: Clock) -> None:
        self._queues, self._claim, self._clock = queues, claim, clock
        self.branch = (claim.ref or "").removeprefix(QUEUE)
        self._queue = queues.read(claim.repository, self.branch)
        self.handed_over: set[int] = set()  # ids of the builds given to their pull requests in this reconcile

    @property
    def queue(self) -> Queue:
        return self._queue

    @property
    def batch(self) -> Batch:
        assert self._queue.trial is not None
        return self._queue.trial

    def save(self, queue: Queue, *also_wake: int, handovers: Sequence[Handover] = ()) -> None:
        if (old := self._queue) != queue or also_wake:
            numbers = {*old.line, *queue.line, *old.aside, *queue.aside}
            changed = {number for number in numbers if _seen_by(number, old) != _seen_by(number, queue)}
            changed.update(also_wake, (each.number for each in handovers))
            self._queues.save(self._claim, queue, changed, handovers)
        self._queue = queue
        self.handed_over.update(each.build_id for each in handovers)

    def set_blocker_label(self, label: str) -> None:
        self.save(replace(self._queue, blocker_label=label))

    def update_batch(self, **changes: Any) -> None:
        self.save(replace(self._queue, trial=replace(self.batch, **changes)))

    def record_merge(self, numbers: Sequence[int], tip: str) -> None:
        """Record that these members are merged. The batch ends with its last member."""
        queue, now, landed = self._queue, self._clock(), (*self.batch.landed, *[tip] * len(numbers))
        batch = replace(self.batch, landed=landed, called_at=None, retry=None, errors=0)
        just_merged = {number: until for number, until in queue.just_merged.items() if until > now}
        suspects = {number: head for number, head in queue.suspects.items() if number not in numbers}
        queue = replace(queue, suspects=suspects, just_merged=just_merged | dict.fromkeys(numbers, now + LAG))
        queue = replace(queue, trial=batch if len(landed) < len(batch.members) else None)
        self.save(self._with_outdated_tips(queue, batch), *numbers)

    def abort_batch(self, batch: Batch, reason: str, eject: QueueEntry | None, freeze: Freeze | None) -> None:
        """End a batch that passed but cannot be merged in full."""
        queue = ordering.eject(self._queue, eject, reason) if eject else replace(self._queue, trial=None)
        self.save(self._with_outdated_tips(replace(queue, freeze=freeze), batch) if freeze else queue)

    def _with_outdated_tips(self, queue: Queue, batch: Batch) -> Queue:
        outdated = (batch.base_sha, *(tip for tip in batch.landed if tip != batch.tip))
        return replace(queue, outdated_tips=outdated, merged_at=self._clock())


def _seen_by(number: int, queue: Queue) -> object:
    """Return the parts of the queue that this pull request's reconcile depends on."""
    batch = queue.trial if queue.trial and number in queue.trial.numbers else None
    return queue.position_of(number), queue.aside.get(number), batch and batch.base_sha
