"""Whom to ask: the fewest people who between them cover all that is left."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from pacegate_bot.model.facts import Access
from pacegate_bot.owners.areas import Area

_SEARCH_STEPS = 2_000  # real changes take a few dozen; beyond this the best cover so far will do


@dataclass(frozen=True)
class _Demand:
    people: frozenset[str]
    count: int


def suggest(areas: Iterable[Area], *, given: Mapping[str, Access], excluding: Collection[str], seed: int) -> list[str]:
    """`given` have approved or been asked already. Among equally few, the nearest owners are chosen.

    Further ties are broken by `seed`, so that one pull request keeps its suggestions and many spread the load.
    """
    demands, nearness = set[_Demand](), Counter[str]()
    for area in areas:
        people = area.ownership.people - (given.keys() - area.outdated) - set(excluding)
        if count := min(area.lacks(given), len(people)):
            demands.add(_Demand(people, count))
            for distance, level in enumerate(area.ownership.levels):
                nearness.update(dict.fromkeys(level.people & people, 1 << max(0, 20 - 2 * distance)))
                people -= level.people
    ranked = sorted(nearness, key=lambda login: (-nearness[login], lot(seed, login)))
    return sorted(_Search(_essential(demands), ranked, nearness).best)


def lot(seed: int, login: str) -> bytes:
    return hashlib.sha256(f"{seed}:{login}".encode()).digest()


def _essential(demands: set[_Demand]) -> list[_Demand]:
    """Without those that are met by whoever meets a narrower one, as a subfolder's is by its parent's owners."""
    kept: list[_Demand] = []
    for demand in sorted(demands, key=lambda each: (len(each.people), -each.count, sorted(each.people))):
        if not any(other.count >= demand.count and other.people <= demand.people for other in kept):
            kept.append(demand)
    return kept


class _Search:
    """Branch and bound. It always tries first whoever meets most, so the first cover found is the greedy one."""

    def __init__(self, demands: list[_Demand], ranked: list[str], nearness: Mapping[str, int]) -> None:
        alike: dict[frozenset[int], list[str]] = defaultdict(list)
        for login in ranked:
            alike[frozenset(index for index, demand in enumerate(demands) if login in demand.people)].append(login)
        most = max((demand.count for demand in demands), default=0)
        self._meets = {login: met for met, logins in alike.items() for login in logins[:most] if met}
        self._nearness = nearness
        self.best = self._search({index: demand.count for index, demand in enumerate(demands)})

    def _search(self, lacking: dict[int, int]) -> tuple[str, ...]:
        best: tuple[str, ...] | None = None
        stack, steps = [(lacking, tuple[str, ...](), frozenset[str]())], 0
        while stack and (best is None or steps < _SEARCH_STEPS):
            lacking, chosen, passed_over = stack.pop()
            steps += 1
            if not lacking:
                best = chosen if best is None else min(best, chosen, key=self._cost)
            elif best is None or len(chosen) < len(best):
                # The first demand is the narrowest. One of its people must be chosen; each branch rules out the last.
                narrowest = next(iter(lacking))
                options = [each for each, met in self._meets.items() if narrowest in met and each not in passed_over]
                options.sort(key=lambda each: -len(self._meets[each] & lacking.keys()))
                for index, login in reversed(list(enumerate(options))):
                    rest = {
                        key: left for key, count in lacking.items() if (left := count - (key in self._meets[login]))
                    }
                    stack.append((rest, (*chosen, login), passed_over.union(options[: index + 1])))
        return best or ()

    def _cost(self, chosen: tuple[str, ...]) -> tuple[int, int]:
        return len(chosen), -sum(self._nearness[login] for login in chosen)
