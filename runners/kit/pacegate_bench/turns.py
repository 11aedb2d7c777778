"""Runs a loop in the turns that a runner requests."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from pacegate_bench.affinity import Affinity
from pacegate_bench.channel import Channel
from pacegate_bench.handoff import slices
from pacegate_bench.position import Step
from pacegate_bench.timing import Timer
from pacegate_bench.workers import background_workers


def take_turns(timer: Timer, channel: Channel, warmup: int, count: int | None, workers: int | None) -> Iterator[Step]:
    """Announce the loop, warm up, and answer each request until one asks for no steps."""
    timer.finish_preparing()
    start = channel.exchange({"name": timer.name, "count": count})
    yield from timer.warm_up(warmup)
    answer: dict[str, Any] = {
        "workers": background_workers() if workers is None else workers,
        "asynchronous": timer.is_asynchronous,
        "in_torch": bool(timer.probes),
    }
    profile = timer.probes.Profile() if start["profile"] and timer.probes else None
    with closing(Affinity()) as affinity:
        while (request := channel.exchange(answer))["steps"]:
            answer = {}  # each kind of request fills it in
            yield from _turn(timer, request, affinity, answer)
    channel.send({"operators": profile.finish() if profile else None})


def _turn(timer: Timer, request: dict[str, Any], affinity: Affinity, answer: dict[str, Any]) -> Iterator[Step]:
    affinity.pin(request["core"])  # move to the core where the last turn ended
    affinity.unpin()
    seconds, done, counts = timer.seconds, 0, iter([request["steps"]])
    if peer := request.get("peer"):
        counts = slices(peer, affinity, request["steps"], request["stroke"], request["serves"])
    for count in counts:
        yield from timer.timed(count)
        done += count
    answer.update(steps=done, seconds=timer.seconds - seconds, core=affinity.core())
