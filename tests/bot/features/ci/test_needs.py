"""Jobs that wait for others through `needs`, and take their outputs."""

from datetime import timedelta

import pytest

from pacegate_runner.agent.client import Rejected
from pacegate_runner.protocol import OUTPUTS, JobResult
from tests.support.scene import config

JOBS = {
    "lint": {},
    "compile": {"needs": "lint", "outputs": "build"},
    "net": {"benchmark": "build/net", "runs_on": "gpu", "needs": "compile"},
}


def inputs(job):
    return [(each.side, each.job_id) for each in job.inputs]


def test_nothing_runs_before_lint_passes_and_each_build_compiles_its_own_base(project, database_url):
    scene, fleet = project(JOBS | {"lint": {"run": "lint \0"}}, database_url)  # which PostgreSQL's JSON cannot read
    fleet.fails = {"lint": [True]}
    scene.open("ana")
    assert fleet.run() == ["lint"]
    assert scene.said("⏭️ `net` did not run, because `compile` did not pass.")
    assert scene.status == ("failure", "Needs /lgtm, lint (failed), compile (skipped), net (skipped).")

    scene.comment("ana", "/retest")
    assert fleet.run() == ["lint", "compile", "compile@base", "net"]
    _, head, base, net = fleet.taken[-4:]
    assert inputs(net) == [("head", head.job_id), ("base", base.job_id)]

    scene.open("bo")
    assert fleet.run() == ["lint", "compile", "compile@base", "net"]
    _, head, base, net = fleet.taken[-4:]
    assert inputs(net) == [("head", head.job_id), ("base", base.job_id)]


def test_outputs_are_made_again_for_another_base_or_when_they_are_old(project):
    scene, fleet = project(JOBS)
    scene.open("ana")
    fleet.run()
    scene.comment("ana", "/test net")
    assert fleet.run() == ["net"]
    for change in (lambda: scene.land({"new": ""}), lambda: scene.tick(timedelta(days=2).total_seconds())):
        change()
        scene.comment("ana", "/test net")
        assert fleet.run() == ["compile", "compile@base", "net"]


def test_a_benchmark_never_compares_outputs_of_different_builds(project):
    scene, fleet = project(JOBS)
    scene.open("ana")
    fleet.run()
    scene.comment("ana", "/test compile")
    assert fleet.run() == ["compile"]
    scene.comment("ana", "/test net")
    assert fleet.run() == ["compile", "compile@base", "net"]


def test_skipped_jobs_go_on_after_an_override_but_not_without_outputs(project):
    scene, fleet = project(JOBS)
    fleet.fails = {"lint": True, "compile@base": [True]}
    scene.open("ana")
    fleet.run()
    scene.comment("root", "/override lint its server is down")
    assert fleet.run() == ["compile", "compile@base"]
    assert scene.said("`compile` made no outputs for `main`: the command exited with status 1")
    scene.comment("root", "/override compile please")
    assert fleet.run() == []
    scene.comment("ana", "/retest")
    assert fleet.run() == ["compile", "compile@base", "net"]


def test_no_job_waits_for_one_that_is_overridden_and_waiting_jobs_follow_the_config(project):
    def redefine(name):
        scene.land(config(**{name: {"run": "make", "outputs": "build"}}, net=JOBS["net"] | {"needs": name}))

    scene, fleet = project({"lint": {"runs_on": "gone"}, "compile": {"needs": "lint"}, "net": JOBS["net"]})
    scene.open("ana")
    scene.comment("root", "/override lint its cluster is down")
    assert fleet.run() == ["compile", "net"]

    redefine("compile")
    scene.comment("ana", "/test net")
    redefine("build")
    assert sorted(fleet.run()) == ["build", "build@base", "net"]
    assert [each.name for each in fleet.taken[-1].inputs] == ["build"] * 2


def test_a_job_reads_only_its_own_inputs(project):
    scene, fleet = project({"compile": {"outputs": "build"}, "net": JOBS["net"]})
    for author in ("ana", "bo"):
        scene.open(author)
    runner = fleet.client
    compiles = list(iter(lambda: runner.claim(fleet.offer), None))
    assert sorted(job.spec.side for job in compiles) == ["base", "base", "head", "head"]
    for job in compiles:
        runner.send_piece(job, OUTPUTS, 0, f"from {job.job_id}".encode())
        runner.report(job, JobResult())
    scene.settle()

    first, second = runner.claim(fleet.offer), runner.claim(fleet.offer)
    own, base = (each.job_id for each in second.inputs)
    assert runner.input_piece(second, base, 0) == f"from {base}".encode()
    with pytest.raises(Rejected, match="not among this job's inputs"):
        runner.input_piece(first, own, 0)
