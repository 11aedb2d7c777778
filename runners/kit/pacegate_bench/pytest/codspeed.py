"""Makes pytest-codspeed's walltime mode take turns, for its fixture and its marker alike."""

from __future__ import annotations

import os
import sys
from functools import partial
from types import SimpleNamespace
from typing import Any

from pacegate_bench.pytest.calls import Suite


def take_turns(plugin: Any, suite: Suite) -> None:
    """Replace the instrument's timing. CodSpeed's own runner, which sets CODSPEED_ENV, profiles the original."""
    instrument = getattr(plugin, "instrument", None)
    if getattr(instrument, "instrument", None) == "walltime" and "CODSPEED_ENV" not in os.environ:
        plugin.instrument.measure = partial(_measure, instrument, suite)
        if hasattr(instrument, "measure_pedantic"):
            plugin.instrument.measure_pedantic = partial(
                _measure_rounds, instrument, suite, plugin.instrument.measure_pedantic
            )


def _measure(instrument: Any, suite: Suite, /, *arguments: Any, **kwargs: Any) -> Any:
    """Record one time, the total over the calls. The tool's table is right only if a round is said to be one call."""
    tool = sys.modules[type(instrument).__module__]
    marker = None
    if isinstance(arguments[0], str):  # before version 4
        name, uri, function, *rest = arguments
        config = tool.BenchmarkConfig.from_codspeed_config(instrument.config)
    else:
        marker, name, uri, function, *rest = arguments
        config = tool.BenchmarkConfig.from_codspeed_config_and_marker_data(instrument.config, marker)
    args = tuple(rest)

    def call() -> Any:  # the tool's times include such a frame too
        return function(*args, **kwargs)

    result = call()
    calls = suite.calls(call, (), {}) if marker else suite.calls(function, args, kwargs)
    calls.warm_up_seconds = (instrument.config.warmup_time_ns or 0) / 1e9  # only if the command gives one
    calls.run()
    stats = tool.BenchmarkStats.from_list(
        [calls.measured * 1e9 / calls.work],
        rounds=int(calls.work),
        iter_per_round=1,
        warmup_iters=calls.warm_up_calls,
        total_time=calls.measured,
    )
    instrument.benchmarks.append(tool.Benchmark(name=name, uri=uri, config=config, stats=stats))
    return result


def _measure_rounds(instrument: Any, suite: Suite, original: Any, marker: Any, options: Any, *names: str) -> Any:
    rounds = suite.rounds(options.warmup_rounds, options.rounds)

    def wait_and_set_up() -> Any:
        rounds.begin()
        return options.setup_and_get_args_kwargs()

    try:
        result = original(marker, SimpleNamespace(**vars(options), setup_and_get_args_kwargs=wait_and_set_up), *names)
    finally:
        rounds.finish()
    instrument.benchmarks[-1].stats.total_time = rounds.timer.seconds  # the tool's includes the other side's turns
    return result
