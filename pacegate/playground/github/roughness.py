"""Behaviour of the real GitHub that slows or refuses a correct client. Each switch is off unless a test sets it."""

import random
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self


@dataclass
class Roughness:
    token_lag: timedelta = timedelta(0)  # how long a new installation token is refused, by the API and by git
    token_lag_statuses: tuple[int, ...] = (401, 403, 404)  # one is drawn for each such request; GraphQL gets 401
    refuses_anonymous_git: bool = False
    private_mode: bool = False  # an Enterprise Server that shows nothing to anyone who has not signed in
    mergeability_lag: timedelta = timedelta(0)  # how long it is unknown after the head or the base has moved
    refused_after_merging: float = 0.0  # the share of merges that land and are answered with 405
    check_retention: timedelta | None = None  # checks, statuses and workflow runs vanish at this age
    default_readers: int = 0  # members who can read every repository by the organisation's base permission
    base_permission: str = "read"  # the role that those members have
    seconds_per_node: float = 0.0  # a GraphQL query's time, for each node that it may return
    query_timeouts: float = 0.0  # the share of queries that time out whatever their size
    chance: random.Random = field(default_factory=lambda: random.Random(0))

    @classmethod
    def typical(cls, seed: int = 0, check_retention: timedelta = timedelta(days=1)) -> Self:
        """Return the simulations' settings: a bad day in a large organisation, where a snapshot takes about 0.4 s.

        A day is the shortest retention that GitHub offers. A simulation that ends sooner passes a shorter one.
        """
        return cls(
            token_lag=timedelta(seconds=3),
            refuses_anonymous_git=True,
            mergeability_lag=timedelta(seconds=4),
            refused_after_merging=0.25,
            check_retention=check_retention,
            default_readers=3000,
            seconds_per_node=0.0001,
            query_timeouts=0.01,
            chance=random.Random(seed),
        )
