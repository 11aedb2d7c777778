"""The sentences and table rows of a benchmark's report, from a result alone."""

import pytest

from pacegate.local.summary import comparison_markdown
from pacegate_bot.messages.build.check_run import check_title
from pacegate_bot.messages.build.report import report
from pacegate_bot.model.builds import Job, State, Waiver
from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.protocol import Comparison, Device, JobResult, MetricResult, ThresholdCheck

SPEC = JobConfig.model_validate({"benchmark": "python bench.py"}).spec("net")
MISSED_BY_BOTH = ThresholdCheck(value=120, met=False, base_met=False)


def metric(finding, change, *, name="rate", unit="images/s", better="higher", threshold=None, **comparison):
    """The base measured 100, and the interval reaches one point to each side unless it is given."""
    fields = {"base": 100, "low": change - 0.01, "high": change + 0.01, "tolerance": 0.02, "pairs": 4} | comparison
    compared = Comparison(finding=finding, change=change, **fields)
    head = 100 * (1 + change)
    return MetricResult(name=name, unit=unit, better=better, head=head, comparison=compared, threshold=threshold)


def job(*metrics, accepted_by=None, **fields):
    result = JobResult(metrics=metrics, pairs=4, **fields)
    state, waiver = State.PASSED if result.passed else State.FAILED, Waiver(accepted_by=accepted_by, reason="worth it")
    return Job(1, SPEC, state, Device(kind="gpu", name="H100"), result, ruling=waiver)


@pytest.mark.parametrize(
    ("result", "sentence"),
    [
        (metric("fail", -0.1), "**net is 10% slower than `main`** on H100; the tolerance is 2%."),
        (metric("fail", -0.75), "**net is 4× slower than `main`**"),
        (metric("fail", 3, unit="ms", better="lower"), "**net is 4× slower than `main`**"),
        (metric("fail", 3, unit="MiB", better="lower"), "**net is 300% worse than `main`**"),
        (metric("pass", 0.3, faster=True), "🚀 net is 30% faster than `main`."),
        (
            metric("fail", -0.4, held=True),
            "**net looks 40% slower than `main`** on H100. The job had time for only 4 pairs, too few to be sure",
        ),
        (
            metric("fail", 0, stands=True),
            "**net was slower than `main` in an earlier build, and still fails:** this patch's 4 pairs do not show",
        ),
        (
            metric("inconclusive", -0.01, low=-0.13),
            "The result for rate was still inconclusive when the budget ended. It could be up to 13% slower.",
        ),
        (
            metric("inconclusive", -0.05, low=-0.13),
            "⚠️ rate looks 5% slower, but the budget ended before that could be confirmed. It could be up to 13%",
        ),
        (metric("inconclusive", 0, low=None), "It could be slower by any amount."),
        (
            metric("pass", 0, threshold=MISSED_BY_BOTH),
            "**net is under its threshold** of 120 images/s on H100. "
            "`main` misses it too, so this pull request is not the cause.",
        ),
    ],
)
def test_a_verdict_is_put_in_a_sentence(result, sentence):
    assert sentence in report([job(result)], "main")


@pytest.mark.parametrize(
    ("result", "row", "title"),
    [
        (
            metric("pass", 0.005),
            "| ✅ | net rate | 100.5 images/s | none | 100 | +0.5% (−0.5 to +1.5) |",
            "rate 100.5 images/s (+0.5%)",
        ),
        (
            metric("fail", -0.1),
            "| ❌ | net rate | 90 images/s | 2% tolerance | 100 | −10.0% (−11.0 to −9.0) |",
            "10% slower: rate 90 images/s",
        ),
        (metric("fail", 0, stands=True), "| ⛔ | net rate |", "Slower in an earlier build: rate 100 images/s"),
        (metric("inconclusive", -0.01), "| ❔ | net rate | 99 images/s | none |", "rate 99 images/s (−1.0%)"),
        (
            metric("pass", 0, threshold=MISSED_BY_BOTH),
            "| ❌ | net rate | 100 images/s | ≥ 120 | 100 |",
            "Misses its threshold: rate 100 images/s",
        ),
    ],
)
def test_a_verdict_has_a_table_row_and_a_check_title(result, row, title):
    assert row in report([job(result)], "main")
    assert check_title(job(result)) == title


def test_many_inconclusive_metrics_are_counted_and_the_least_certain_is_named():
    metrics = [metric("inconclusive", 0, name=f"m{points}", low=-points / 100) for points in (3, 9, 4, 5)]
    assert (
        "4 metrics, marked ❔, were still inconclusive when the budget ended. "
        "The least certain, m9, could be up to 9% slower."
    ) in report([job(*metrics)], "main")


def test_an_accepted_slowdown_is_a_warning_with_its_reason():
    text = report([job(metric("fail", -0.1), accepted_by="cy")], "main")
    assert "The slowdown of net was accepted by `cy`: worth it" in text
    assert "| ⚠️ | net rate |" in text
    assert "slower than" not in text


def test_a_local_report_says_head_and_leaves_the_benchmarks_own_words_alone():
    metrics = [metric("pass", 0, name=f"m{number}", threshold=MISSED_BY_BOTH) for number in range(11)]
    text = comparison_markdown(job(*metrics, notes=["Checked out this pull request."]), "main", "topic")
    assert text.count("| Benchmark | Head |") == 2  # the leading table and the collapsed one
    assert "so the head is not the cause" in text
    assert "Checked out this pull request." in text
