"""The pure decisions about speculative builds."""

import pytest

from pacegate_bot.merge_queue import speculation as rules
from pacegate_bot.model.builds import Build, Job, State
from pacegate_bot.model.merge_queue import Queue
from pacegate_bot.settings.jobs import JobConfig
from pacegate_runner.protocol import Comparison, Finding, JobResult, MetricResult
from pacegate_runner.protocol.checks import CheckFinding, CheckResult
from tests.bot.merge_queue.values import NOW, batch, entry, numbers_of, speculation

JOBS = {"unit": JobConfig(run="make"), "e2e": JobConfig(run="make e2e")}
SLOWER = Comparison(finding=Finding.FAIL, base=1, change=-0.1, low=-0.1, high=-0.1, tolerance=0.02)
SLOWDOWN = JobResult(metrics=[MetricResult(name="rate", unit="/s", better="higher", head=0.9, comparison=SLOWER)])
DIFFERENCE = JobResult(problem="loss differs", checks=[CheckResult(name="loss", finding=CheckFinding.DIFFERS)])


def build(*jobs, build_id=11, base="future", heads=("h2",)):
    return Build(heads[-1], "main", base, batch=heads, id=build_id, created_at=NOW, jobs=jobs)


@pytest.mark.parametrize(
    ("cannot", "size", "expected"),
    [(None, 8, [2, 3, 4]), (None, 3, [2, 3]), (None, 1, []), (3, 8, [2]), (1, 8, [])],
)
def test_the_window_counts_the_front_and_ends_at_an_entry_that_cannot_be_combined(cannot, size, expected):
    queued = [entry(each, can_speculate=each != cannot) for each in (1, 2, 3, 4)]
    assert numbers_of(rules.in_window(queued[0], queued, size)) == expected


@pytest.mark.parametrize(
    ("queue", "found", "expected"),
    [
        (Queue(trial=batch(1), speculations=(speculation(2),)), build(), True),
        (Queue(trial=batch(1), speculations=(speculation(2),)), build(build_id=10), False),
        (Queue(trial=batch(1), speculations=(speculation(2),)), build(base="another"), False),
        (Queue(trial=batch(1), speculations=(speculation(3),)), build(), False),
        (Queue(trial=batch(1, 2, after_build=10)), build(heads=("h1", "h2")), True),
        (Queue(trial=batch(1, 2, after_build=11)), build(heads=("h1", "h2")), False),
        (Queue(), build(), False),
    ],
)
def test_a_build_is_wanted_only_by_the_batch_or_speculation_that_started_it(queue, found, expected):
    assert rules.is_wanted(found, queue) is expected


@pytest.mark.parametrize(
    ("name", "state", "result", "accepted", "expected"),
    [
        ("unit", State.PASSED, None, (), False),
        ("unit", State.RUNNING, None, (), False),
        ("unit", State.FAILED, None, (), True),
        ("unit", State.SKIPPED, None, (), True),
        ("e2e", State.FAILED, None, (), False),
        ("unit", State.FAILED, SLOWDOWN, (), True),
        ("unit", State.FAILED, SLOWDOWN, ("unit",), False),
        ("unit", State.FAILED, DIFFERENCE, (), True),
        ("unit", State.FAILED, DIFFERENCE, ("unit",), False),
        ("unit", State.FAILED, JobResult(problem="it crashed"), ("unit",), True),
    ],
)
def test_a_failure_is_predicted_unless_it_is_optional_or_an_accepted_slowdown(name, state, result, accepted, expected):
    found = build(Job(1, JOBS[name].spec(name), state, result=result))
    assert rules.will_fail(found, entry(2, jobs=("unit",), accepted=accepted)) is expected
    assert rules.is_worse(found) is (result in (SLOWDOWN, DIFFERENCE))


@pytest.mark.parametrize("is_trusted", [True, False])
def test_it_runs_the_untested_jobs_on_the_future_base_with_the_trust_of_all_in_it(is_trusted):
    ahead = speculation(2, jobs=("e2e",), is_trusted=is_trusted)
    run = rules.launch(ahead, entry(2, jobs=("unit", "e2e"), is_trusted=True), "main", JOBS, [], NOW)
    assert (run.commits.base_sha, run.commits.batch, run.commits.tree) == ("future", ("h2",), "merged")
    assert [(spec.name, spec.trusted) for spec in run.specs] == [("e2e", is_trusted)]


@pytest.mark.parametrize(("fields", "expected"), [({}, False), ({"secrets": ("TOKEN",)}, True), ({"nodes": 2}, True)])
def test_secrets_and_several_nodes_need_trust(fields, expected):
    assert rules.needs_trust(JOBS["unit"].spec("unit").model_copy(update=fields)) is expected
