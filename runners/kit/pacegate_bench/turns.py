"""Runs a pass of a loop in the turns that a runner requests."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from pacegate_bench.affinity import Affinity
from pacegate_bench.channel import Channel
from pacegate_bench.handoff import slices
from pacegate_bench.position import Step
from pacegate_bench.timing import Timer
from pacegate_bench.workers import background_workers


def take_turns(timer: Timer, channel: Channel, warmup: int, count: int | None, workers: int | None) -> Iterator[Step]:
    """Announce the pass, warm up, and answer each request until one asks for no steps.

    If the script leaves the loop first, the request in progress is answered with `has_left`. The script then waits for
    the runner to end the pass, so that its next lines do not run during the other side's steps.
    """
    timer.finish_preparing()
    channel.exchange({"name": timer.name, "count": count, "number": timer.passes})
    pid = os.getpid()
    answer: dict[str, Any] = {"workers": 0, "asynchronous": False}
    try:
        yield from timer.warm_up(warmup)
        answer["workers"] = background_workers() if workers is None else workers
        answer["asynchronous"] = timer.is_asynchronous
        with closing(Affinity()) as affinity:
            while (request := channel.exchange(answer))["steps"]:
                answer = {}  # each kind of request fills it in
                yield from _turn(timer, request, affinity, answer)
    except GeneratorExit:
        if os.getpid() != pid:  # a forked child is discarding its copy of the loop
            raise
        timer.finish_preparing()
        channel.exchange({**answer, "has_left": True})
    channel.send({})


def _turn(timer: Timer, request: dict[str, Any], affinity: Affinity, answer: dict[str, Any]) -> Iterator[Step]:
    affinity.pin(request["core"])  # move to the core where the last turn ended
    affinity.unpin()
    steps, work, seconds, paused = timer.steps, timer.work, timer.seconds, timer.paused_seconds
    counts = iter([request["steps"]])
    if peer := request.get("peer"):
        counts = slices(peer, affinity, request["steps"], request["stroke"], request["serves"])
    try:
        for count in counts:
            yield from timer.timed(count)
    finally:
        if peer:
            with suppress(OSError), peer:  # it is still open only if the script has left the loop
                peer.shutdown(socket.SHUT_RDWR)
        answer.update(steps=timer.steps - steps, work=timer.work - work, seconds=timer.seconds - seconds)
        answer.update(paused=timer.paused_seconds - paused, waiting=timer.waiting, core=affinity.core())
