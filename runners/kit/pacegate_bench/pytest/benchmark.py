"""Makes pytest-benchmark's fixture take turns. `weave` and `patch` call the fixture, so they do too."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from pacegate_bench.pytest.calls import Suite


def take_turns(fixture: Any, suite: Suite) -> None:
    """Replace the timing of a fixture's value, if it is pytest-benchmark's. A test may still change its options."""
    if type(fixture).__module__ != "pytest_benchmark.fixture" or "_raw" in vars(fixture):
        return
    fixture._raw = partial(_measure, fixture, suite, fixture._raw)
    fixture._raw_pedantic = partial(_measure_rounds, fixture, suite, fixture._raw_pedantic)


def _measure(
    fixture: Any, suite: Suite, original: Callable[..., Any], function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """Record all the turns as one round, so that every statistic is total time over total calls."""
    if fixture.disabled or fixture.cprofile:
        return original(function, *args, **kwargs)
    function(*args, **kwargs)
    calls = suite.calls(function, args, kwargs)
    calls.timer, calls.disables_gc = fixture._timer, fixture._disable_gc
    if fixture._warmup:
        calls.warm_up_seconds, calls.most_warm_up_calls = fixture._max_time, fixture._warmup
    calls.run()
    fixture._make_stats(int(calls.work)).update(calls.measured)
    return function(*args, **kwargs)


def _measure_rounds(fixture: Any, suite: Suite, original: Callable[..., Any], target: Any, **options: Any) -> Any:
    rounds = suite.rounds(options["warmup_rounds"], options["rounds"])
    if fixture.disabled or fixture.cprofile:
        return original(target, **options)

    def after_waiting(first_of_round: Callable[..., Any]) -> Callable[..., Any]:
        def wait_and_call(*args: Any) -> Any:
            rounds.begin()
            return first_of_round(*args)

        return wait_and_call

    if options["setup"]:
        options["setup"] = after_waiting(options["setup"])
    else:
        fixture._make_runner = after_waiting(fixture._make_runner)
    try:
        return original(target, **options)
    finally:
        rounds.finish()
