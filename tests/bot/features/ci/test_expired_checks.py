"""Checks, statuses and workflow runs that GitHub removes, at the end of their retention or because someone asks."""

from datetime import timedelta

import pytest

from pacegate.playground.github.actions import Actions
from pacegate.playground.github.checks import Checks
from pacegate.playground.github.state import Rules
from pacegate_runner.protocol import JobResult
from tests.support.builders import Builders
from tests.support.scene import config, configured

pytestmark = pytest.mark.long

READY = ("success", "Ready to merge.")


def reviewed(scene):
    scene.open("bo")
    scene.comment("ana", "/lgtm\n/approve")
    return scene


def run_workflow(scene, **jobs):
    scene.tick()
    actions = Actions(scene.hub, scene.world.repository)
    actions.report(run := actions.start(scene.pull.issue, "CI"), jobs)
    scene.settle()
    return run


def report(scene, name, state):
    scene.act(Checks(scene.hub, scene.world.repository).set_status, "cy", scene.head, name, state)


def delete(scene, run):
    repository = scene.world.repository
    repository.check_suites.remove(run.suite)
    repository.check_runs = [each for each in repository.check_runs if each.suite is not run.suite]
    scene.wait(minutes=10)


def expire(scene):
    scene.wait(minutes=10)  # after which sweeps leave it alone
    scene.hub.roughness.check_retention = timedelta(days=1)
    scene.tick(2 * 24 * 3600)
    scene.wait(minutes=5)


def test_a_pass_goes_on_counting(make_scene):
    scene = reviewed(make_scene(configured(checks={"required": ["build"]})))
    run_workflow(scene, build="success")
    report(scene, "lint", "success")
    expire(scene)
    assert (scene.check_runs, list(scene.world.repository.latest_statuses(scene.head))) == ([], ["pacegate"])
    assert scene.status == READY


def test_a_failure_stays_one_through_a_rebase_until_ci_passes(make_scene):
    scene = reviewed(make_scene())
    run_workflow(scene, build="failure", docs="success")
    expire(scene)
    assert scene.status == ("failure", "Needs build (failed, then expired: push again, or /override).")
    scene.comment("bo", "/retest")
    assert scene.said("GitHub no longer has `CI` for this commit")

    scene.land({"other": ""})
    scene.act(scene.world.branches.rebase, "bo", scene.pull.issue)
    scene.wait(minutes=5)
    assert scene.status[1].startswith("Needs build (failed before the last push")
    run_workflow(scene, build="success")
    assert scene.status == READY


def test_one_that_never_finished_says_how_to_rerun_it(make_scene):
    scene = reviewed(make_scene())
    report(scene, "lint", "pending")
    expire(scene)
    assert scene.status == ("pending", "Needs lint (expired: push again, or /override).")
    scene.comment("root", "/override lint it was switched off")
    assert scene.status == READY


def test_deleting_a_failed_run_does_not_bring_back_the_pass_before_it(make_scene):
    scene = reviewed(make_scene())
    run_workflow(scene, build="success")
    delete(scene, run_workflow(scene, build="failure"))
    assert scene.status == ("failure", "Needs build (failed, then expired: push again, or /override).")
    run_workflow(scene, build="success")
    assert scene.status == READY


def test_a_failed_run_that_is_restarted_cancelled_and_deleted_still_counts(make_scene):
    scene = reviewed(make_scene())
    run_workflow(scene, build="success")
    run, actions = run_workflow(scene, build="failure"), Actions(scene.hub, scene.world.repository)
    actions.rerun(scene.who("bo"), run, failed_only=True)
    actions.report(run, {"build": "cancelled"})
    scene.settle()
    delete(scene, run)
    assert scene.status == ("failure", "Needs build (failed, then expired: push again, or /override).")


def test_a_failure_that_is_ignored_blocks_nothing_once_it_has_expired(make_scene):
    scene = reviewed(make_scene(configured(checks={"ignore": ["flaky"]})))
    run_workflow(scene, build="success", flaky="failure")
    assert scene.status == READY
    expire(scene)
    assert scene.status == READY


def test_overriding_the_job_that_the_status_names_is_enough(make_scene):
    scene = reviewed(make_scene())
    run_workflow(scene, build="failure")
    expire(scene)
    scene.comment("root", "/override build its runner was broken")
    assert scene.status == READY


def test_a_workflow_that_failed_without_a_failed_job_stays_failed(make_scene):
    scene = reviewed(make_scene())
    actions = Actions(scene.hub, scene.world.repository)
    actions.report(actions.start(scene.pull.issue, "CI"), {"build": "success"}, "failure")
    scene.settle()
    expire(scene)
    assert scene.status == ("failure", "Needs CI (failed, then expired: push again, or /override).")


def test_a_pass_that_github_requires_must_be_made_again(make_scene):
    scene = make_scene(configured(merge={}), protection=[Rules(checks={"lint": None})])
    scene.open("bo")
    report(scene, "lint", "success")
    expire(scene)
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status == ("pending", "Needs lint (expired: push again).")


@pytest.mark.parametrize("token_of", [None, "root"])
def test_the_bots_own_checks_come_back_with_their_last_result(make_scene, token_of):
    scene = make_scene(config(unit={"run": "make"}), token_of=token_of)
    builders, repository = Builders(scene.harness), scene.world.repository
    builders.run()
    scene.open("bo")
    builders.run()
    builders.judge = lambda job, files: JobResult(problem="it broke")
    scene.comment("bo", "/test unit")
    builders.run()
    expire(scene)
    statuses = {name: each.state for name, each in repository.latest_statuses(scene.head).items()}
    assert sorted([*statuses.items(), *scene.check_runs]) == [("pacegate", "failure"), ("pacegate/unit", "failure")]
    scene.wait(minutes=10)
    assert not any(each.is_write for each in scene.requests_during(scene.look_again))
