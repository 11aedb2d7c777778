"""Other tools' decision rules, given the same interleaved samples, which they would not collect by themselves."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.recordings import PAIRS, Floats, process_values
from pacegate_runner.protocol import Finding

Rule = Callable[[Floats], tuple[Finding, int]]
IsSlower = Callable[[Floats, Floats], Any]  # of the base's and the head's times, indexed by pair and turn

_PLAIN_LOOKS = (3, 5, 8, 12, 16, 20)


def _for_any_metric(is_slower: IsSlower) -> Rule:
    def rule(rates: Floats) -> tuple[Finding, int]:
        fails = any(is_slower(1 / rates[:, 0, metric], 1 / rates[:, 1, metric]) for metric in range(rates.shape[2]))
        return Finding.FAIL if fails else Finding.INCONCLUSIVE, PAIRS

    return rule


def _ten_percent(base: Floats, head: Floats) -> Any:
    return base.mean() / head.mean() < 0.9


def _benchstat(base: Floats, head: Floats) -> Any:
    before, after = base.mean(axis=1), head.mean(axis=1)
    return stats.mannwhitneyu(before, after).pvalue < 0.05 and np.median(after) > np.median(before)


def _asv() -> IsSlower:
    from asv.commands.compare import _is_result_better
    from asv_runner.statistics import compute_stats

    def is_slower(base: Floats, head: Floats) -> Any:
        before, after = base.ravel().tolist(), head.ravel().tolist()
        (old, old_stats), (new, new_stats) = compute_stats(before, 1), compute_stats(after, 1)
        return _is_result_better(old, new, (old_stats, before), (new_stats, after), 1.1)

    return is_slower


def _pyperf() -> IsSlower:
    from pyperf._utils import is_significant

    return lambda base, head: (
        head.mean() > base.mean() and is_significant(base.ravel().tolist(), head.ravel().tolist())[0]
    )


def _nvbench() -> IsSlower:
    from cuda.bench.scripts import nvbench_compare_robust as robust

    def summary(times: Floats) -> Any:
        least, first, median, third, most = np.percentile(times, [0, 25, 50, 75, 100]).tolist()
        mean, deviation, spread = float(times.mean()), float(times.std()), third - first
        return robust.GpuTimingData(
            least, most, mean, deviation, deviation / mean, first, median, third, spread, spread / median, 1e9
        )

    return lambda base, head: robust.compare_gpu_timings(summary(base), summary(head)).status.name == "SLOW"


def _plain_sequential_t(tolerance: float) -> Rule:
    """1% shared evenly by the metrics, and by the looks in proportion to the square of the pairs."""

    def rule(rates: Floats) -> tuple[Finding, int]:
        values, spent = process_values(rates), 0.0
        losses = np.log(values[:, 0] / values[:, 1])
        for pairs in _PLAIN_LOOKS:
            share, spent = (pairs / PAIRS) ** 2 - spent, (pairs / PAIRS) ** 2
            mean, error = losses[:pairs].mean(axis=0), losses[:pairs].std(axis=0, ddof=1) / pairs**0.5
            critical = -stats.t.ppf(0.01 / rates.shape[2] * share, pairs - 1)
            if np.any((mean > -np.log1p(-tolerance)) & (mean > critical * error)):
                return Finding.FAIL, pairs
        return Finding.INCONCLUSIVE, PAIRS

    return rule


def peer_rules(tolerance: float) -> dict[str, Rule]:
    rules = {"A 10% limit": _for_any_metric(_ten_percent)}
    for name, load in (("asv 0.6.6", _asv), ("NVBench robust compare", _nvbench), ("pyperf 2.11", _pyperf)):
        with suppress(ImportError):
            rules[f"{name}, its own code"] = _for_any_metric(load())
    rules["benchstat's rule, one value a process"] = _for_any_metric(_benchstat)
    return rules | {"Plain group-sequential paired t": _plain_sequential_t(tolerance)}
