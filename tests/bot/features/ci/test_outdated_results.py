"""A failure lasts as long as an lgtm does, and a result counts only for the job as the base defines it."""

import pytest

from pacegate.playground.github.checks import Checks
from tests.support.scene import config, configured, reporting

pytestmark = pytest.mark.long

READY = "success", "Ready to merge."
MANUAL = config(soak={"run": "! test -e bad", "manual": True})


def builds(scene):
    return len(scene.said("BUILD STARTED"))


def keep_patch(scene, how):
    scene.land({"README.md": str(scene.harness.clock.now)})
    scene.act(getattr(scene.world.branches, how), "ana", scene.pull.issue)


@pytest.mark.parametrize("how", ["merge_base", "rebase", "squash"])
def test_a_failed_manual_job_survives_a_push_that_keeps_the_lgtm(make_scene, how):
    scene = make_scene(MANUAL, run_jobs=True)
    scene.open("ana", {"bad": "x"})
    scene.comment("bo", "/lgtm\n/test soak")
    keep_patch(scene, how)
    assert scene.status == ("failure", "Needs /test soak (failed before the last push).")
    assert builds(scene) == 1
    scene.comment("ana", "/retest")
    assert scene.status == ("failure", "Needs soak (failed).")
    scene.push({"other": "x"})
    assert scene.status == ("pending", "Needs /lgtm.")


@pytest.mark.parametrize("how", ["push", "close"])
def test_a_manual_job_is_still_required_if_cancelled_before_its_result(make_scene, how):
    scene = make_scene(MANUAL)
    scene.open("ana")
    scene.comment("bo", "/lgtm\n/test soak")
    if how == "push":
        keep_patch(scene, "merge_base")
    else:
        for is_open in (False, True):
            scene.act(scene.pull.set_open, "ana", is_open)
    assert scene.status == ("pending", "Needs /test soak (did not finish).")
    scene.run_jobs = True
    scene.comment("ana", "/test soak")
    assert scene.status == READY
    keep_patch(scene, "rebase")
    assert scene.status == READY


def test_a_manual_benchmarks_slowdown_can_be_accepted_after_a_rebase(make_scene):
    files = config(perf={"benchmark": "cat result", "manual": True}) | reporting(rate=100)
    scene = make_scene(files, run_jobs=True)
    scene.open("ana", reporting(rate=50))
    scene.comment("bo", "/lgtm\n/test perf")
    keep_patch(scene, "rebase")
    assert scene.status[0] == "failure"
    scene.comment("ana", "/accept-perf It is more exact")
    assert scene.status == READY
    scene.comment("ana", "/accept-perf cancel because I misread it")
    assert scene.status[0] == "failure"


@pytest.mark.parametrize("is_started_again", [False, True])
def test_a_failed_check_of_external_ci_survives_a_rebase_until_it_passes(make_scene, is_started_again):
    scene = make_scene()
    scene.open("ana")

    def report(state):
        scene.act(Checks(scene.hub, scene.world.repository).set_status, "cy", scene.head, "soak", state)

    report("failure")
    if is_started_again:
        report("pending")
    scene.comment("bo", "/lgtm")
    keep_patch(scene, "merge_base")
    scene.wait(minutes=10)
    assert scene.status == ("pending", "Needs soak (failed before the last push: run it again, or /override).")
    assert scene.is_idle()
    report("success")
    assert scene.status == READY


@pytest.mark.parametrize("merge", [None, {"retest": False}])
def test_a_pass_of_an_old_definition_runs_again_once_no_other_requirement_is_missing(make_scene, merge):
    def defined(run):
        return configured(jobs={"unit": {"run": run}}, merge=merge)

    scene = make_scene(defined("true"), run_jobs=True)
    scene.open("ana", {"bad": "x"})
    scene.land(defined("! test -e bad"))
    assert scene.status == ("pending", "Needs /lgtm, unit (outdated, runs last).")
    assert builds(scene) == 1
    scene.comment("bo", "/lgtm")
    assert scene.status == ("failure", "Needs unit (failed).")
    scene.land(defined("test -e bad"))
    assert scene.status == READY
    assert builds(scene) == 3


def test_a_job_is_outdated_with_the_one_whose_outputs_it_took(make_scene):
    def defined(made):
        return config(
            make={"run": f"echo {made} > out", "outputs": ["out"]}, unit={"run": "grep good out", "needs": "make"}
        )

    scene = make_scene(defined("good"), run_jobs=True)
    scene.open("ana")
    scene.land(defined("bad"))
    scene.comment("ana", "/test make")
    scene.comment("bo", "/lgtm")
    assert scene.status == ("failure", "Needs unit (failed).")


def test_an_edit_that_changes_no_result_runs_nothing_again(make_scene):
    scene = make_scene(config(unit={"run": "true"}), run_jobs=True)
    scene.open("ana")
    scene.comment("bo", "/lgtm")
    scene.land(config(unit={"run": "true", "timeout": "2h", "artifacts": ["log"]}))
    assert (scene.status, builds(scene)) == (READY, 1)


@pytest.mark.parametrize("manual", [False, True])
def test_a_job_that_waits_for_a_misspelt_runner_starts_again_when_that_is_fixed(make_scene, manual):
    scene = make_scene(config(unit={"run": "true", "runs_on": "cpuu", "manual": manual}), run_jobs=True)
    scene.open("ana")
    scene.comment("bo", "/lgtm\n/test unit")
    assert scene.status[0] == "pending"
    scene.land(config(unit={"run": "true", "runs_on": "cpu", "manual": manual}))
    assert (scene.status, builds(scene)) == (READY, 2)
    assert scene.said("The config on `main` changed while this build was waiting")
