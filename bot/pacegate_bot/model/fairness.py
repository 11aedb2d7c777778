"""Fair-share order for waiting jobs: round-robin between repositories, and between the authors within each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

WHOLE_REPOSITORY = "*"
EXACT_POSITIONS = 5  # a position further back is shown rounded


@dataclass(frozen=True)
class WaitingJob:
    job_id: int
    repository_id: int
    author: str
    demand: str


@dataclass(frozen=True)
class Usage:
    """Runner use by repository and author. A repository's total is under the author `WHOLE_REPOSITORY`."""

    running: Counter[tuple[int, str]] = field(default_factory=Counter)
    last_turn: Mapping[tuple[int, str], int] = field(default_factory=dict)


def fair_order(waiting: Iterable[WaitingJob], usage: Usage) -> list[WaitingJob]:
    """Order the jobs: whoever has the fewest running goes first, then whoever started one longest ago."""

    def round_robin(queues: Mapping[tuple[int, str], list[WaitingJob]]) -> list[WaitingJob]:
        ranks = {
            job: (usage.running[whose] + ahead, usage.last_turn.get(whose, 0), queue[0].job_id)
            for whose, queue in queues.items()
            for ahead, job in enumerate(queue)
        }
        return sorted(ranks, key=ranks.__getitem__)

    queues: dict[int, dict[tuple[int, str], list[WaitingJob]]] = defaultdict(lambda: defaultdict(list))
    for job in sorted(waiting, key=lambda each: each.job_id):
        queues[job.repository_id][job.repository_id, job.author].append(job)
    return round_robin({(repository, WHOLE_REPOSITORY): round_robin(authors) for repository, authors in queues.items()})


def rounded_position(position: int) -> int:
    """Round a position up to 10, 20, 50, 100 and so on, because each change is a write to GitHub."""
    steps = (first * 10**power for power in range(1, 10) for first in (1, 2, 5))
    return position if position <= EXACT_POSITIONS else next(step for step in steps if step >= position)
