"""Suggests whom to ask: the fewest people who together cover every area that is left (a set multicover)."""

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
    """Return the smallest set of people to ask, besides those in `given`, who have approved or been asked already.

    Among sets of one size the nearest owners win. `seed` breaks further ties, so that one pull request keeps its
    suggestions and different pull requests spread the load.
    """
    demands, nearness = set[_Demand](), Counter[str]()
    for area in areas:
        people = area.ownership.people - (given.keys() - area.outdated) - set(excluding)
        if count := min(area.approvals_missing(given), len(people)):
            demands.add(_Demand(people, count))
            for distance, level in enumerate(area.ownership.levels):
                nearness.update(dict.fromkeys(level.people & people, 1 << max(0, 20 - 2 * distance)))
                people -= level.people
    ranked = sorted(nearness, key=lambda login: (-nearness[login], tie_breaker(seed, login)))
    return sorted(_Search(_essential(demands), ranked, nearness).best)


def tie_breaker(seed: int, login: str) -> bytes:
    return hashlib.sha256(f"{seed}:{login}".encode()).digest()


def _essential(demands: set[_Demand]) -> list[_Demand]:
    """Drop each demand that a narrower one implies. A subfolder's is met by whoever meets its parent's."""
    kept: list[_Demand] = []
    for demand in sorted(demands, key=lambda each: (len(each.people), -each.count, sorted(each.people))):
        if not any(other.count >= demand.count and other.people <= demand.people for other in kept):
            kept.append(demand)
    return kept


class _Search:
    """Branch and bound. It tries first the person who covers most, so the first cover found is the greedy one."""

    def __init__(self, demands: list[_Demand], ranked: list[str], nearness: Mapping[str, int]) -> None:
        alike: dict[frozenset[int], list[str]] = defaultdict(list)
        for login in ranked:
            alike[frozenset(index for index, demand in enumerate(demands) if login in demand.people)].append(login)
        most = max((demand.count for demand in demands), default=0)
        self._covers = {login: met for met, logins in alike.items() for login in logins[:most] if met}
        self._nearness = nearness
        self.best = self._search({index: demand.count for index, demand in enumerate(demands)})

    def _search(self, missing: dict[int, int]) -> tuple[str, ...]:
        best: tuple[str, ...] | None = None
        stack, steps = [(missing, tuple[str, ...](), frozenset[str]())], 0
        while stack and (best is None or steps < _SEARCH_STEPS):
            missing, chosen, ruled_out = stack.pop()
            steps += 1
            if not missing:
                best = chosen if best is None else min(best, chosen, key=self._cost)
            elif best is None or len(chosen) < len(best):
                # Branch on who meets the first demand, the narrowest. Each branch rules out those tried before it.
                narrowest = next(iter(missing))
                options = [each for each, met in self._covers.items() if narrowest in met and each not in ruled_out]
                options.sort(key=lambda each: -len(self._covers[each] & missing.keys()))
                for index, login in reversed(list(enumerate(options))):
                    rest = {
                        key: left for key, count in missing.items() if (left := count - (key in self._covers[login]))
                    }
                    stack.append((rest, (*chosen, login), ruled_out.union(options[: index + 1])))
        return best or ()

    def _cost(self, chosen: tuple[str, ...]) -> tuple[int, int]:
        return len(chosen), -sum(self._nearness[login] for login in chosen)
