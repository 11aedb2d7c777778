"""Lets the merge queue skip pull requests that need a job for which no runner is online.

Such a pull request still reaches the front, so that its job is queued where an autoscaler can see it. If no runner
connects within `GRACE`, the queue skips it and the others that must run that job. They keep their positions, and resume
when a runner connects.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pacegate_bot.model.builds import Job, State
from pacegate_bot.model.merge_queue import Batch, Queue, QueueEntry
from pacegate_runner.devices import fits
from pacegate_runner.protocol import Offer

GRACE = timedelta(minutes=5)  # long enough for a runner to restart


def without_runner(awaited: Iterable[Job], jobs: Sequence[Job], runners: Sequence[Offer]) -> list[str]:
    """Return the queued jobs that no runner fits, among the `awaited` jobs and their dependencies in `jobs`."""
    waiting, seen, found = list(awaited), set(), set()
    while waiting:
        if (job := waiting.pop()).id in seen:
            continue
        seen.add(job.id)
        if job.state is State.BLOCKED:
            waiting += (each for each in jobs if each.name in job.spec.needs)
        elif job.state is State.QUEUED and not any(fits(job.spec.demand, runner) for runner in runners):
            found.add(job.name)
    return sorted(found)


def entries_to_skip(
    batch: Batch | None,
    queued: Sequence[QueueEntry],
    now: datetime,
    must_run: Callable[[QueueEntry, Sequence[str]], Sequence[str]],
) -> dict[int, tuple[str, ...]]:
    """Map each pull request to skip to its jobs without a runner. `must_run` drops jobs with a reusable result."""
    in_batch = batch.numbers if batch else ()
    in_grace = in_batch if batch and now < batch.started_at + GRACE else ()
    first = [each for each in queued if each.lacks_runner and each.number not in in_grace]
    found = {each.number: each.lacks_runner for each in first}
    unserved = {(name, each.is_trusted) for each in first for name in each.lacks_runner}  # trust selects the runners
    for each in queued:
        names = [name for name in each.jobs if (name, each.is_trusted) in unserved]
        if names and each.number not in (*found, *in_batch) and (needed := must_run(each, names)):
            found[each.number] = tuple(needed)
    return found


def split_batch(queue: Queue, batch: Sequence[QueueEntry], jobs: Sequence[str]) -> Queue:
    """End a batch that has no runner for these jobs. A member that needs one of them is tested alone next."""
    first = next((each for each in batch if not set(each.jobs).isdisjoint(jobs)), batch[0])
    return replace(queue, trial=None, suspects={first.number: first.head_sha})
