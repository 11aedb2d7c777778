"""Conversations about a checked value that differs from the base."""

import pytest

from pacegate_bot.messages.build.check_run import check_title
from pacegate_bot.messages.build.report import report
from pacegate_bot.model.builds import Job, State
from pacegate_runner.protocol import JobResult, JobSpec
from pacegate_runner.protocol.checks import CheckResult
from tests.support.builders import Builders
from tests.support.project import MARKUP, rate
from tests.support.scene import H200, configured

BENCH = """
import pacegate_bench
rate, loss = map(float, open("result").read().split())
pacegate_bench.check("loss", loss)
pacegate_bench.report("rate", rate, unit="images/s", better="higher")
"""
NET = {"net": {"benchmark": "python bench.py"}}
LOSS = CheckResult(
    name="loss", finding="differs", reason="value", loop="throughput", step=2, base="2", head="2.2", size=0.1,
    allowed=4e-4, pairs=6, differing_pairs=6, reasons=["value"], differing_parts=1, largest=0.1,
)  # fmt: skip


def result_with(*checks, head=100):
    problem = "the head does not compute loss as the base does" if any(each.failed for each in checks) else None
    return JobResult(metrics=[rate(head, "rate")], checks=checks, problem=problem, pairs=3)


def job_with(*checks, head=100):
    spec = JobSpec(name="net", benchmark={"command": "bench"})
    return Job(1, spec, State.FAILED, H200, result_with(*checks, head=head))


@pytest.mark.long
def test_a_faster_change_with_another_result_fails_until_it_is_accepted(make_scene):
    files = {**configured(jobs=NET, history={"when": "merge"}), "bench.py": BENCH, "result": "100 2"}
    scene = make_scene(files, run_jobs=True)
    scene.open("ana", {"result": "200 2.2"})
    failure = scene.said("CI MESSAGE")[-1]
    assert "**`loss` in net differs from `main`** by 10%, where 0.0024% is allowed. It is `2.2`, and `2` on" in failure
    assert "`/accept-perf REASON` if the new result is intended" in failure
    assert "🚀" not in failure
    assert scene.status[0] == "failure"

    scene.comment("ana", "/accept-perf a new loss")
    assert scene.said("`ana` accepts that net gives another result for `loss` with this patch")
    assert "The difference in `loss` was accepted by `ana`" in scene.said("CI MESSAGE")[-1]
    assert scene.check_runs == [("pacegate/net", "success")]

    scene.land({"result": "200 2.2"})  # the branch now differs from its reference for good
    scene.land({"other": ""})
    assert [issue for issue in scene.world.repository.issues.values() if issue is not scene.pull.issue] == []


@pytest.fixture
def failed(make_scene):
    scene = make_scene(configured(jobs=NET))
    builders = Builders(scene.harness)
    builders.judge = lambda job, files: result_with(LOSS)
    scene.open("ana")
    builders.run()
    return scene, builders


def rebase(scene, builders, result):
    builders.judge = lambda job, files: result
    scene.land({f"other{len(builders.taken)}": ""})
    scene.act(scene.world.branches.rebase, "ana", scene.pull.issue)
    return builders.run()[-1].spec.benchmark.evidence.differences


@pytest.mark.long
def test_the_patchs_later_builds_are_told_of_the_failure_until_one_clears_it(failed):
    scene, builders = failed
    assert rebase(scene, builders, JobResult(problem="it crashed")) == (LOSS,)
    assert rebase(scene, builders, result_with(CheckResult(name="loss", finding="same"))) == (LOSS,)
    assert rebase(scene, builders, result_with(LOSS)) == ()
    scene.push({"fix": ""})
    assert builders.run()[-1].spec.benchmark.evidence.differences == ()


@pytest.mark.long
def test_an_acceptance_covers_the_difference_that_was_shown_and_no_other(failed):
    scene, builders = failed
    scene.comment("ana", "/accept-perf intended")
    for change, state in [
        ({"largest": 0.11}, "pending"),
        ({"largest": 0.5}, "failure"),
        ({"reasons": ("non_finite", "value")}, "failure"),
        ({"name": "logits"}, "failure"),
    ]:
        rebase(scene, builders, result_with(CheckResult.model_validate(LOSS.model_dump() | change)))
        assert scene.status[0] == state
    rebase(scene, builders, result_with(LOSS, head=90))
    assert scene.status[0] == "failure"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "❌ **`loss` in net differs from `main` at step 2** by 10%, where 0.04% is allowed."),
        ({"size": None, "reason": "non_finite", "head": "NaN"}, "at step 2**: it is `NaN`, and `2` on `main`."),
        (
            {"size": None, "largest": 0, "reason": "missing", "stands": True},
            "no longer checked there. An earlier build of this",
        ),
        (
            {"largest": 3, "reasons": ("non_finite", "value")},
            "In other steps or parts it differs by up to 300% and has other NaNs or infinities.",
        ),
        ({"gated": False}, "This check is only shown, and cannot fail."),
        ({"finding": "unsteady", "differing_pairs": 1}, "That happened in 1 of 6 pairs, too few to fail."),
        ({"name": MARKUP, "part": "`"}, f"`` {MARKUP}` `` in net"),
    ],
)
def test_a_difference_is_described_and_takes_the_rocket_away(change, expected):
    text = report([job_with(CheckResult.model_validate(LOSS.model_dump() | change), head=150)], "main")
    assert expected in text
    assert "🚀" not in text


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"finding": "same", "steps": 5}, "`loss` agrees with `main` in 5 steps."),
        ({"finding": "new"}, "`main` does not check `loss`"),
        ({"finding": "random", "size": 0.3}, "`main` differs from itself by 30%. Seed every generator"),
        ({"finding": "random", "reason": "steps_before"}, "Give the loop a `count`."),
        ({"finding": "random", "reason": "amplified", "size": 0.03}, "rounding alone moves it by 3%"),
        ({"finding": "unchecked", "reason": "timed"}, "it is checked in timed steps only"),
    ],
)
def test_every_other_finding_is_reported(fields, expected):
    assert expected in report([job_with(CheckResult(name="loss", **fields))], "main")


def test_the_check_run_names_the_value_the_step_and_the_size():
    assert check_title(job_with(LOSS)) == "Check failed: loss differs at step 2 by 10%"
