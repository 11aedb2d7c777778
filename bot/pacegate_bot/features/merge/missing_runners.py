"""Pull requests that the merge queue passes over, because a job that they must pass has no runner online.

One gets its turn all the same, so that its job is queued where an autoscaler can see it. If no runner has come after a
short while, the queue goes on without it and without the others that must run that job. They stay in line, and the
runner's arrival brings them back.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from pacegate_bot.model.builds import Job, State
from pacegate_bot.model.merge_queue import Batch, Queue, QueueEntry
from pacegate_runner.devices import fits
from pacegate_runner.protocol import Offer

GRACE = timedelta(minutes=5)  # in which a runner can restart


def without_runner(awaited: Iterable[Job], jobs: Sequence[Job], runners: Sequence[Offer]) -> list[str]:
    """The queued jobs that no runner fits, among the awaited ones and those of `jobs` that they are blocked on."""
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


def passed_over(
    batch: Batch | None,
    line: Sequence[QueueEntry],
    now: datetime,
    must_run: Callable[[QueueEntry, Sequence[str]], Sequence[str]],
) -> dict[int, tuple[str, ...]]:
    """Each with the jobs that it lacks a runner for. `must_run` leaves out jobs whose earlier result still holds."""
    in_trial = batch.numbers if batch else ()
    in_grace = in_trial if batch and now < batch.started_at + GRACE else ()
    first = [each for each in line if each.lacks_runner and each.number not in in_grace]
    found = {each.number: each.lacks_runner for each in first}
    unserved = {(name, each.is_trusted) for each in first for name in each.lacks_runner}  # strangers need a sandbox
    for each in line:
        names = [name for name in each.jobs if (name, each.is_trusted) in unserved]
        if names and each.number not in (*found, *in_trial) and (lacking := must_run(each, names)):
            found[each.number] = tuple(lacking)
    return found


def singling_out(queue: Queue, batch: Sequence[QueueEntry], jobs: Sequence[str]) -> Queue:
    """Ends a batch that lacks a runner for these jobs. A member that calls for one is tried alone next."""
    first = next((each for each in batch if not set(each.jobs).isdisjoint(jobs)), batch[0])
    return replace(queue, trial=None, suspects={first.number: first.head_sha})
