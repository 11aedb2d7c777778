"""A build from start to finish, with the test playing the runners."""

import pytest

from pacegate_runner.agent.client import JobGone, Rejected
from pacegate_runner.protocol import Comparison, Device, Finding, JobResult, MetricResult, ThresholdCheck
from tests.support.scene import config

CPU = Device(kind="cpu", name="Some CPU")


@pytest.fixture
def scene(make_scene):
    return make_scene(config(resnet50={"runs_on": "gpu", "benchmark": "python bench.py"}))


def throughput(head, change, finding, threshold=None):
    interval = {"change": change, "low": change - 0.008, "high": change + 0.008}
    comparison = Comparison(finding=finding, base=head / (1 + change), tolerance=0.03, **interval)
    metric = MetricResult(
        name="throughput", unit="images/s", better="higher", head=head, comparison=comparison, threshold=threshold
    )
    return JobResult(metrics=[metric], pairs=5)


def test_the_comments_and_the_check_of_a_slow_build(scene):
    runner, offer = scene.remote_runner("gpu-1")
    assert runner.claim(offer) is None
    scene.open("ana")
    assert scene.check_runs == [("pacegate/resnet50", "queued")]
    job = runner.claim(offer)
    scene.settle()
    assert scene.check_runs == [("pacegate/resnet50", "in_progress")]
    assert (job.source.head_sha, job.source.base_sha) == (scene.head, scene.world.repository.branches["main"])

    runner.report(job, throughput(4150, -0.041, Finding.FAIL, ThresholdCheck(value=3800, met=True)))
    scene.settle()

    started, failed = scene.said("CI MESSAGE")
    assert started.startswith(f"CI MESSAGE: [[1]({scene.harness.url}/builds/1)]: BUILD STARTED\n")
    assert failed.split("\n")[:7] == [
        f"CI MESSAGE: [[1]({scene.harness.url}/builds/1)]: BUILD FAILED",
        "",
        "**resnet50 is 4.1% slower than `main`** on NVIDIA H200; the tolerance is 3%.",
        "",
        "|  | Benchmark | This PR | Threshold | `main` | Change |",
        "|---|---|--:|--:|--:|--:|",
        "| ❌ | resnet50 throughput | 4,150 images/s | ≥ 3,800; 3% tolerance | 4,327 | −4.1% (−4.9 to −3.3) |",
    ]
    assert scene.check_runs == [("pacegate/resnet50", "failure")]
    assert scene.status == ("failure", "Needs /lgtm, resnet50 (failed).")


def test_a_push_cancels_the_older_build(scene):
    runner, offer = scene.remote_runner("gpu-1")
    scene.open("ana")
    job = runner.claim(offer)
    scene.push()

    assert [body.split(": BUILD ")[1].split()[0] for body in scene.said("CI MESSAGE")] == [
        "STARTED",
        "CANCELLED",
        "STARTED",
    ]
    assert scene.check_runs == [("pacegate/resnet50", "cancelled"), ("pacegate/resnet50", "queued")]
    with pytest.raises(JobGone):
        runner.report(job, JobResult())
    assert runner.claim(offer).source.head_sha == scene.head


def test_closing_cancels_and_reopening_builds_again(scene):
    scene.open("ana")
    scene.act(scene.pull.set_open, "ana", False)
    assert scene.said("BUILD CANCELLED\n\nThe pull request was closed.")
    scene.act(scene.pull.set_open, "ana", True)
    assert len(scene.said("BUILD STARTED")) == 2


def test_ok_to_test_is_asked_for_once_a_commit_and_can_be_withdrawn(scene):
    scene.open("zed")
    scene.comment("zed", "ping")
    scene.wait(hours=1)
    assert len(scene.said("is safe to run")) == 1
    scene.push()
    assert len(scene.said("is safe to run")) == 2

    scene.comment("bo", f"/ok-to-test {scene.head[:8]}\n/test all")
    scene.comment("zed", "/test resnet50")
    assert len(scene.said("BUILD STARTED")) == len(scene.said("is already running or waiting")) == 1
    scene.comment("bo", "/ok-to-test cancel")
    assert scene.said("BUILD CANCELLED")


def test_a_dead_runners_job_goes_to_another(scene):
    (dead, dead_offer), (alive, alive_offer) = scene.remote_runner("dead"), scene.remote_runner("alive")
    scene.open("ana")
    lost = dead.claim(dead_offer)
    for _ in range(3):
        scene.wait(seconds=40)
        dead.send_log(lost, 0, "first try\n")
        assert alive.claim(alive_offer) is None
    scene.wait(seconds=61)

    job = alive.claim(alive_offer)
    assert job.job_id == lost.job_id
    with pytest.raises(JobGone):
        dead.report(lost, JobResult(problem="late"))
    alive.send_log(job, 0, "second try\n")
    alive.report(job, throughput(4000, 0.001, Finding.PASS))
    scene.settle()

    assert len(scene.said("BUILD STARTED")) == len(scene.said("BUILD PASSED")) == 1
    assert scene.log() == "first try\n\n[the job starts again on another runner]\nsecond try\n"


def test_a_job_that_loses_three_runners_fails_and_says_why(scene):
    runner, offer = scene.remote_runner("fragile")
    scene.open("ana")
    for _ in range(3):
        assert runner.claim(offer)
        scene.wait(seconds=61)

    (comment,) = scene.said("could not run:** it was started 3 times, and the last time its runner stopped answering.")
    assert comment.partition("\n")[0].endswith(": BUILD COULD NOT RUN")
    assert "Push a fix" not in comment
    assert scene.status == ("pending", "Needs /lgtm, resnet50 (could not run).")


@pytest.mark.parametrize(("lint_problem", "word"), [(None, "COULD NOT RUN"), ("it found a slip", "FAILED")])
def test_a_build_says_that_it_failed_only_if_a_job_really_did(make_scene, lint_problem, word):
    scene = make_scene(config(lint={"run": "x"}, compile={"run": "x"}, unit={"run": "x", "needs": "compile"}))
    runner, offer = scene.remote_runner("fragile")
    scene.open("ana")
    runner.report(runner.claim(offer), JobResult(problem=lint_problem))
    for _ in range(3):
        assert runner.claim(offer).spec.name == "compile"
        scene.wait(seconds=61)

    (comment,) = scene.said("`unit` did not run")
    assert comment.partition("\n")[0].endswith(f": BUILD {word}")


def test_downtime_of_the_service_does_not_cost_a_runner_its_job(scene):
    runner, offer = scene.remote_runner("gpu-1")
    scene.open("ana")
    job = runner.claim(offer)
    scene.tick(600)
    scene.harness.start_service()
    scene.settle()
    runner.report(job, throughput(4000, 0.001, Finding.PASS))
    scene.settle()

    assert scene.said("BUILD PASSED")


def test_the_pull_request_is_told_while_no_runner_fits(scene):
    runner, offer = scene.remote_runner("laptop", CPU)
    scene.open("ana")
    assert runner.claim(offer) is None
    scene.settle()
    assert len(scene.said("No runner that is online fits `resnet50` (runs on `gpu`)")) == 1

    runner, offer = scene.remote_runner("gpu-1")
    assert runner.claim(offer)
    scene.settle()
    assert not scene.said("No runner")

    scene.wait(minutes=2)
    assert len(scene.said("No runner that is online fits")) == 1


def test_a_revoked_token_is_refused_and_its_job_freed(scene):
    (revoked, revoked_offer), (other, other_offer) = scene.remote_runner("old"), scene.remote_runner("new")
    scene.wait(minutes=2)
    scene.open("ana")
    job = revoked.claim(revoked_offer)
    with pytest.raises(JobGone):
        other.report(job, JobResult())
    scene.store.runners.revoke_token("old")
    scene.settle()

    with pytest.raises(Rejected, match="unknown or revoked"):
        revoked.report(job, JobResult())
    assert other.claim(other_offer).job_id == job.job_id


def test_a_full_sha_allows_it_even_in_the_second_of_its_push(scene):
    scene.open("zed")
    for argument, starts in ((lambda: scene.head[:7], 0), (lambda: scene.head, 1)):
        scene.push(settle=False)
        scene.pull.comment(scene.who("bo"), f"/ok-to-test {argument()}")
        scene.settle()
        assert len(scene.said("BUILD STARTED")) == starts
