"""Who goes next: repositories take turns on the runners, and so do the authors within each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

WHOLE_REPOSITORY = "*"
EXACT_PLACES = 5  # a place further back is shown rounded


@dataclass(frozen=True)
class WaitingJob:
    job_id: int
    repository_id: int
    author: str
    demand: str


@dataclass(frozen=True)
class Usage:
    """Both by repository and author, with the repository's own under `WHOLE_REPOSITORY`."""

    running: Counter[tuple[int, str]] = field(default_factory=Counter)
    last_turn: Mapping[tuple[int, str], int] = field(default_factory=dict)


def fair_order(waiting: Iterable[WaitingJob], usage: Usage) -> list[WaitingJob]:
    """Whoever has the fewest jobs running goes first, then whoever has gone longest without a turn."""

    def in_turns(lines: Mapping[tuple[int, str], list[WaitingJob]]) -> list[WaitingJob]:
        ranks = {
            job: (usage.running[whose] + ahead, usage.last_turn.get(whose, 0), line[0].job_id)
            for whose, line in lines.items()
            for ahead, job in enumerate(line)
        }
        return sorted(ranks, key=ranks.__getitem__)

    lines: dict[int, dict[tuple[int, str], list[WaitingJob]]] = defaultdict(lambda: defaultdict(list))
    for job in sorted(waiting, key=lambda each: each.job_id):
        lines[job.repository_id][job.repository_id, job.author].append(job)
    return in_turns({(repository, WHOLE_REPOSITORY): in_turns(authors) for repository, authors in lines.items()})


def rounded_place(place: int) -> int:
    """Up to 10, 20, 50, 100 and so on, because each change is a write to GitHub."""
    steps = (first * 10**power for power in range(1, 10) for first in (1, 2, 5))
    return place if place <= EXACT_PLACES else next(step for step in steps if step >= place)
