"""Only a required job blocks the merge queue, and only for the pull requests that require it."""

import json
from contextlib import suppress

import pytest

from pacegate_bot.store.database import LeaseLost
from tests.bot.merge_queue.steps import enqueue_all, merged, status_text

UNIT = {"run": "make"}
KERNELS = {"run": "make", "level": "L2", "runs_on": "MI300", "run_if_changed": "gpu*"}
NO_RUNNER = "a runner for kernels (or an admin's /override kernels REASON)."


def reconfigure(scene, jobs):
    scene.land({".github/pacegate.yaml": json.dumps({"jobs": jobs, "merge": {}, "lgtm": {"required": 0}})})


def work_for(scene, builders, minutes, hangs=lambda job: False):
    """Play a runner that stays online for that long."""
    hung = []
    for _ in range(2 * minutes):
        for job in iter(builders.claim, None):
            hung.append(job) if hangs(job) else builders.finish(job)
        for job in hung:
            with suppress(LeaseLost):
                builders.beat(job)
        scene.tick(30)
        scene.settle()


@pytest.mark.parametrize("why", ["optional", "overridden"])
def test_a_job_that_need_not_pass_blocks_nobody(project, why):
    scene, builders = project({"unit": UNIT, "kernels": KERNELS | {"level": "L0", "optional": why == "optional"}})
    pulls = [scene.open("ana", {"gpu": ""})]
    if why == "overridden":
        scene.comment("root", "/override kernels its machine is down")
    pulls.append(scene.open("ana", {"other": ""}))
    builders.run()
    assert merged(pulls) == [True, True]


@pytest.mark.long
@pytest.mark.parametrize("minutes", [0, 6])
@pytest.mark.parametrize("remedy", ["removed", "optional", "mended", "overridden", "runner"])
def test_each_remedy_ends_the_wait_for_a_runner(project, remedy, minutes):
    scene, builders = project({"kernels": KERNELS})
    scene.open("ana", {"gpu": ""})
    work_for(scene, builders, minutes)
    assert status_text(scene.pull).endswith(NO_RUNNER) == bool(minutes)

    changed = {"removed": {}, "optional": {"kernels": KERNELS | {"optional": True}}}
    changed["mended"] = {"kernels": KERNELS | {"runs_on": "H200"}}
    if remedy in changed:
        reconfigure(scene, changed[remedy])
    elif remedy == "overridden":
        scene.comment("root", "/override kernels its machine is down")
    else:
        client, offer = scene.remote_runner("gpu", labels=["MI300"])
        job = client.claim(offer)
        client.report(job, builders.judge(job, {}))
        scene.settle()
    builders.run()
    assert scene.pull.issue.is_merged


@pytest.mark.parametrize("merge", [{}, pytest.param({"batch": 8}, marks=pytest.mark.long)])
def test_those_that_lack_a_runner_are_skipped_within_minutes(project, merge):
    scene, builders = project({"unit": UNIT, "kernels": KERNELS}, **merge)
    pulls = enqueue_all(scene, builders, "gpu1", "gpu2", "other")
    work_for(scene, builders, 12 if merge else 7)
    assert merged(pulls) == [False, False, True]
    assert [status_text(pull) for pull in pulls[:2]] == [f"Needs kernels (queued), {NO_RUNNER}", f"Needs {NO_RUNNER}"]


@pytest.mark.long
def test_a_job_requested_at_the_front_blocks_only_its_own_pull_request(project):
    scene, builders = project({"e2e": {"run": "make", "level": "L2"}, "soak": {"run": "make", "manual": True}})
    pulls = enqueue_all(scene, builders, "a", "b")
    scene.act(pulls[0].comment, "ana", "/test soak")
    work_for(scene, builders, 2, hangs=lambda job: job.spec.name == "soak")
    assert (merged(pulls), status_text(pulls[0])) == ([False, True], "Needs soak (running).")


@pytest.mark.long
def test_a_hung_job_blocks_the_rest_for_the_timeout_only_although_the_base_moves(project):
    scene, builders = project({"soak": {"run": "make", "level": "L2", "run_if_changed": "hangs"}}, timeout="9m")
    pulls = enqueue_all(scene, builders, "hangs", "fine")
    job = builders.claim()
    for step in range(20):
        assert step > 15 or merged(pulls) == [False, False]
        if step == 8:
            scene.land({"moved": ""})
        with suppress(LeaseLost):
            builders.beat(job)
        scene.tick(30)
        scene.settle()
    assert (merged(pulls), status_text(pulls[0])) == (
        [False, True],
        "Needs /requeue (soak did not finish within 9 min).",
    )
    assert "BUILD CANCELLED" in "".join(text.body for text in pulls[0].issue.comments)


@pytest.mark.long
def test_a_job_that_is_only_needed_by_another_starts_again_once_it_is_fixed(project):
    e2e = {"run": "make", "level": "L2", "needs": "compile", "run_if_changed": "gpu"}
    scene, builders = project({"e2e": e2e, "compile": {"run": "make", "manual": True, "runs_on": "MI300"}})
    scene.open("ana", {"gpu": ""})
    reconfigure(scene, {"e2e": e2e, "compile": {"run": "make", "manual": True}})
    assert ([job.spec.name for job in builders.run()], scene.pull.issue.is_merged) == (["compile", "e2e"], True)
