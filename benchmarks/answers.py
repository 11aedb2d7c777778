"""How soon a real `pacegate serve` answers /lgtm, and what a burst costs it, with 50 ms added to each request."""

import random
import statistics
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.site import Exchange
from pacegate.playground.processes import service_process
from pacegate.playground.world import Setup, World, open_world
from pacegate_bot.model.clock import system_clock

DISTANCE = 0.05
TRIALS = 15
BURST = 50
_QUIET = 2.5  # seconds without a request, which is longer than the rest after a burst


def move_away(world: World) -> None:
    near = world.site.wsgi_app

    def far(*call: Any) -> Iterable[bytes]:
        time.sleep(DISTANCE)
        return near(*call)

    world.site.wsgi_app = far  # type: ignore[assignment]


def come_to_rest(world: World) -> None:
    count, stirred_at = len(world.exchanges), time.monotonic()
    while time.monotonic() - stirred_at < _QUIET:
        if world.hub.hooks.deliver_all() or count != len(world.exchanges):
            count, stirred_at = len(world.exchanges), time.monotonic()
        time.sleep(0.01)


def new_pull(world: World) -> Conversation:
    with world.hub.lock:
        pull = world.branches.open_pull(world.hub.account("zed"), Edit({"x": str(random.random())}), "A change")
    come_to_rest(world)
    return pull


def _is_a_sweep(exchange: Exchange) -> bool:
    return exchange.path == "/graphql" and exchange.sent["operationName"] == "Sweep"


def lgtm(world: World) -> tuple[float, list[Exchange], int]:
    """Posts /lgtm. Returns the time to the label, the requests up to it, and their number once the bot is idle."""
    hub, pull = world.hub, new_pull(world)
    time.sleep(random.random() / 4)  # to any point of the worker's polling
    with hub.lock:
        pull.comment(hub.account("bo"), "/lgtm")
    first, sent = len(world.exchanges), time.perf_counter()
    hub.hooks.deliver_all()
    with hub.answered:
        if not hub.answered.wait_for(lambda: pull.issue.labels, timeout=60):
            raise TimeoutError("no label")
        took, until_then = time.perf_counter() - sent, world.exchanges[first:]
    come_to_rest(world)
    return took, until_then, len(world.exchanges) - first


def bare(world: World, session: requests.Session, exchanges: Iterable[Exchange]) -> float:
    """Repeats the same requests from a client that does nothing else."""
    started = time.perf_counter()
    for each in exchanges:
        headers = {"Authorization": each.headers["Authorization"]}
        session.request(each.verb, world.hub.api_url + each.path, each.query, json=each.sent, headers=headers).json()
    return time.perf_counter() - started


def passes_in_a_burst(world: World, seconds: float) -> int:
    pull, first = new_pull(world), len(world.exchanges)
    started = time.monotonic()
    for number in range(BURST):
        time.sleep(max(started + seconds * number / BURST - time.monotonic(), 0))
        with world.hub.lock:
            pull.comment(world.hub.account("zed"), f"Thought {number}")
        world.hub.hooks.deliver_all()
    come_to_rest(world)
    reads = (each.sent["variables"] for each in world.exchanges[first:] if each.path == "/graphql")
    return sum(each.get("number") == pull.issue.number for each in reads)


def main() -> None:
    setup = Setup({"ana": "write", "bo": "write"}, files={"OWNERS": "approvers: [ana]\nreviewers: [bo]"})
    with (
        TemporaryDirectory() as name,
        open_world(setup, Path(name), system_clock) as world,
        service_process(world, Path(name)),
        requests.Session() as session,
    ):
        move_away(world)
        lgtm(world)
        rows: list[tuple[float, float, float, int]] = []
        while len(rows) < TRIALS:
            took, sent, count = lgtm(world)
            if not any(map(_is_a_sweep, world.exchanges[-count:])):
                needed = [each for each in sent if "/statuses/" not in each.path]
                rows.append((took, took / bare(world, session, sent), took / bare(world, session, needed), count))
        times, ratios, strict_ratios, counts = zip(*rows, strict=True)
        print(
            f"From /lgtm to its label: a median of {statistics.median(times) * 1000:.0f} ms in {TRIALS} trials, or "
            f"{statistics.median(ratios):.2f} times the same {len(sent)} requests made bare (worst {max(ratios):.2f}), "
            f"and {statistics.median(strict_ratios):.2f} times those without the status, which goes first "
            f"(worst {max(strict_ratios):.2f}).\nRequests until the bot is idle again: {sorted(counts)}."
        )
        for seconds in (0, 1, 3):
            found = [passes_in_a_burst(world, seconds) for _ in range(3)]
            print(f"Passes for {BURST} comments {f'over {seconds} s' if seconds else 'back to back'}: {found}.")


if __name__ == "__main__":
    main()
