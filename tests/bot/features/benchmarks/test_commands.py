"""Conversations about a benchmark's result. The benchmark prints a file, so its numbers are exact."""

import pytest

from pacegate_runner.protocol import Conditions, JobResult, MetricResult, Operator
from tests.support.scene import config, reporting

OWNERS = {"OWNERS": "approvers: [ana, bo]", ".github/OWNERS": "options: {no_parent_owners: true}\napprovers: [cy]"}


def job(**keys):
    return config(net={"benchmark": "cat result", **keys})


@pytest.fixture
def opened(make_scene):
    def open_pull(change, base=None, **keys):
        scene = make_scene({**OWNERS, **job(**keys), **(base or reporting(rate=100))}, run_jobs=True)
        scene.open("ana", change)
        return scene

    return open_pull


def last_build(scene):
    return scene.said("CI MESSAGE")[-1]


@pytest.mark.long
def test_retests_and_rebases_pool_their_samples_and_a_new_patch_starts_fresh(opened):
    scene = opened(reporting(rate=90))
    scene.comment("ana", "/retest")
    assert "in 4 pairs, pooled with 4 from earlier builds of this patch" in last_build(scene)
    scene.land({"other": "x"})
    scene.act(scene.world.branches.rebase, "ana", scene.pull.issue)
    assert "BUILD FAILED" in last_build(scene)
    assert "pooled with 8" in last_build(scene)

    scene.push(reporting(rate=130))
    assert "🚀 net is 30% faster than `main`." in last_build(scene)
    assert "pooled" not in last_build(scene)


def test_an_approver_of_the_config_accepts_a_slowdown_for_that_patch(opened):
    scene = opened(reporting(rate=90))
    assert "An approver can `/accept-perf REASON`" in last_build(scene)
    scene.comment("bo", "/accept-perf fine by me")
    scene.comment("cy", "/accept-perf")
    assert scene.said("only an approver of `.github/pacegate.yaml` can do that. Ask `cy`.")
    assert scene.said("give a reason, as in")
    assert scene.status[0] == "failure"

    scene.comment("cy", "/accept-perf `<b>` is worth it, @bo")
    assert scene.said("`cy` accepts that net is 10% slower with this patch. The reason: \\<b\\> is worth it, @\u2060bo")
    assert "BUILD PASSED" in last_build(scene)
    assert (scene.status, scene.check_runs) == (("pending", "Needs /lgtm."), [("pacegate/net", "success")])

    scene.land({"other": "x"})
    scene.act(scene.world.branches.rebase, "ana", scene.pull.issue)
    assert scene.status[0] == "pending"
    scene.comment("cy", "/accept-perf cancel")
    assert scene.status[0] == "failure"
    scene.comment("cy", "/accept-perf on second thoughts")
    scene.push({"more": "x"})
    assert scene.status[0] == "failure"


@pytest.mark.long
def test_an_acceptance_covers_no_more_than_was_shown(make_scene):
    rate = "test -f slow && cat penalty || cat result"
    scene = make_scene(
        {**OWNERS, **job(benchmark=rate), **reporting(rate=100), "penalty": reporting(rate=90)["result"]}, run_jobs=True
    )
    scene.open("ana", {"slow": ""})
    scene.comment("cy", "/accept-perf fine")
    scene.land({"penalty": reporting(rate=40)["result"]})
    scene.comment("ana", "/test net")

    assert scene.status[0] == "failure"


@pytest.mark.long
def test_an_acceptance_written_before_the_result_is_refused(make_scene):
    scene = make_scene({**OWNERS, **job(), **reporting(rate=100)})
    scene.open("ana", reporting(rate=90))
    with scene.hub.hooks.held():
        scene.comment("cy", "/accept-perf whatever it is", settle=False)
    scene.tick()
    scene.harness.runner.take_one()
    scene.settle()

    assert scene.said("the result is newer than your comment")
    assert scene.status[0] == "failure"


def test_a_threshold_is_repaired_by_an_edit_that_is_approved_at_that_head(opened):
    scene = opened(job(metrics={"rate": {"threshold": 80}}), metrics={"rate": {"threshold": 200}})
    assert "| ≥ 200 (missed) → ≥ 80 (met) |" in last_build(scene)
    scene.comment("cy", "/accept-perf please")
    scene.comment("bo", "/approve")
    assert scene.status[0] == "failure"

    scene.comment("cy", "/approve")
    assert "BUILD PASSED" in last_build(scene)
    assert "so the new threshold applies" in last_build(scene)
    assert len(scene.said("BUILD STARTED")) == 1

    scene.push(job(metrics={"rate": {"threshold": 1}}))
    assert ("approved" in scene.labels, scene.status[0]) == (False, "failure")


@pytest.mark.long
def test_an_approved_threshold_can_also_be_stricter(opened):
    scene = opened(job(metrics={"rate": {"threshold": 150}}))
    assert scene.status[0] == "pending"
    scene.comment("cy", "/approve")
    assert scene.status[0] == "failure"


@pytest.mark.long
def test_a_base_that_misses_the_threshold_can_be_only_a_warning(opened):
    scene = opened({"x": "y"}, metrics={"rate": {"threshold": 200}}, if_base_misses="warn")
    assert "BUILD PASSED" in last_build(scene)
    assert "⚠️ net is under its threshold of 200 images/s" in last_build(scene)


@pytest.mark.long
def test_a_proposed_job_is_run_as_advisory(opened):
    scene = opened(config(net={"benchmark": "cat result"}, fresh={"run": "false"}))
    scene.comment("bo", "/test fresh --pr-config")
    assert len(scene.said("BUILD STARTED")) == 1
    scene.comment("cy", "/test fresh --pr-config")

    assert "BUILD FAILED\n\nThis ran the job as the pull request defines it." in last_build(scene)
    assert scene.check_runs[-1] == ("pacegate/fresh (proposed)", "neutral")
    assert scene.status == ("pending", "Needs /lgtm, /approve.")


@pytest.mark.long
def test_the_harness_comes_from_the_base_and_edits_to_it_are_flagged(opened):
    base = {"bench/run.sh": "cat result bench/extra* 2>/dev/null || true", **reporting(rate=100)}
    cheat = {"bench/run.sh": f"echo '{reporting(rate=100)['result']}'", "bench/extra": reporting(rate=900)["result"]}
    scene = opened({**cheat, **reporting(rate=50)}, base, benchmark="sh bench/run.sh", harness="bench/")

    assert "**net is 2× slower than `main`**" in last_build(scene)
    assert "edits `bench/extra` and `bench/run.sh`, part of the benchmark net itself. Both sides ran" in last_build(
        scene
    )


@pytest.mark.long
def test_a_metric_may_be_renamed_in_the_config_and_a_new_one_is_not_compared(opened):
    scene = opened(reporting(speed=100, extra=5))
    assert "did not report rate" in last_build(scene)
    scene.push(job(metrics={"speed": {"was": "rate"}}))

    assert "BUILD PASSED" in last_build(scene)
    assert "`main` does not report extra, so that is not compared." in last_build(scene)


@pytest.mark.long
def test_a_job_too_long_to_repeat_runs_once_against_its_thresholds(opened):
    limits = {"throughput": {"threshold": 13000}, "top1": {"threshold": 75}}
    scene = opened({"result": "##Top-1 74.2\n##Perf 13500\n"}, compare=False, metrics=limits)

    assert "**net top1 is under its threshold** of 75" in last_build(scene)
    assert "| ✅ | net throughput | 13,500" in last_build(scene)
    assert scene.log().count("##Perf") == 1


@pytest.mark.long
def test_a_run_once_without_a_threshold_for_the_device_does_not_pass(opened):
    scene = opened({"x": "y"}, compare=False, metrics={"rate": {"threshold": {"TPU9": 1}}})
    assert "it is judged by thresholds alone, and has none for" in last_build(scene)


@pytest.mark.long
def test_with_200_metrics_the_comment_leads_with_those_that_matter(opened):
    rates = {f"m{number}": 100 for number in range(200)}
    scene = opened(reporting(**rates | {"m77": 80, "m3": 150, "m9": 99}), reporting(**rates))
    shown, folded = last_build(scene).split("<details><summary>197 more metrics</summary>")

    assert [row.split(" | ")[1] for row in shown.splitlines() if " | net m" in row] == ["net m77", "net m3", "net m9"]
    assert folded.count(" | net m") == 197


def test_the_profile_and_a_disturbed_gpu_are_shown(make_scene):
    scene = make_scene(job())
    runner, offer = scene.remote_runner("gpu")
    scene.open("ana")
    result = JobResult(
        metrics=[MetricResult(name="rate", unit="", better="higher", head=1, threshold={"value": 2, "met": False})],
        profile=[Operator(name="aten::item", base_calls=0, head_calls=161, base_seconds=0, head_seconds=0.0012)],
        conditions=Conditions(clock_mhz=(1400, 1980), celsius=88, throttling=["heat"], foreign_processes=1),
    )
    runner.report(runner.claim(offer), result)
    scene.settle()

    assert "| `aten::item` | 0 → 161 | 0.000 → 1.200 |" in last_build(scene)
    assert "throttled by heat, at up to 88 °C. The GPU was shared with 1 other program." in last_build(scene)
    assert "The GPU's clock varied between 1,400 and 1,980 MHz." in last_build(scene)


@pytest.mark.long
def test_accepting_a_failure_that_cut_the_build_short_settles_the_other_metrics_first(make_scene):
    scene = make_scene({**OWNERS, **job()})
    runner, offer = scene.remote_runner("gpu")
    scene.open("ana")
    comparison = {"finding": "fail", "base": 100, "change": -0.1, "low": -0.1, "high": -0.1, "tolerance": 0.02}
    slow = MetricResult(name="rate", unit="", better="higher", head=90, comparison=comparison)
    runner.report(runner.claim(offer), JobResult(metrics=[slow], cut_short=True))
    scene.comment("cy", "/accept-perf fine")
    assert not scene.said("BUILD PASSED")

    again = runner.claim(offer)
    assert again.spec.benchmark.thorough
    runner.report(again, JobResult(metrics=[slow]))
    scene.settle()
    assert (len(scene.said("BUILD STARTED")), len(scene.said("BUILD PASSED"))) == (2, 1)


@pytest.mark.long
def test_a_pass_is_not_carried_to_other_commits(opened):
    scene = opened({"x": "y"})
    scene.land({"other": "x"})
    scene.comment("ana", "/test net")
    assert "pooled" not in last_build(scene)


@pytest.mark.parametrize(
    ("change", "opening"),
    [
        (-0.01, "The result for rate was still inconclusive when the budget ended"),
        (-0.05, "rate looks 5% slower, but the budget ended before that could be confirmed"),
    ],
)
def test_an_inconclusive_build_passes_and_says_how_much_slower_it_could_be(make_scene, change, opening):
    scene = make_scene(job())
    runner, offer = scene.remote_runner("gpu")
    scene.open("ana")
    comparison = {
        "finding": "inconclusive",
        "base": 100,
        "change": change,
        "low": -0.09,
        "high": 0.01,
        "tolerance": 0.02,
    }
    unclear = MetricResult(name="rate", unit="images/s", better="higher", head=99, comparison=comparison)
    runner.report(runner.claim(offer), JobResult(metrics=[unclear]))
    scene.settle()

    assert "BUILD PASSED" in last_build(scene)
    assert f"{opening}. It could be up to 9% slower." in last_build(scene)
