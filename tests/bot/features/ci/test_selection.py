"""Which jobs run, and when."""

from datetime import timedelta

import pytest


def test_files_branches_and_drafts_choose_the_jobs(project):
    scene, fleet = project(
        {
            "lint": {"drafts": True},
            "docs": {"run_if_changed": "docs/**"},
            "core": {"run_if_changed": "src/**", "skip_if_only_changed": "*.md"},
            "release": {"branches": "release/.*"},
            "upkeep": {"branches": "main.+"},
            "other": {"skip_branches": "main"},
            "soak": {"manual": True},
            "extra": {"optional": True},
        }
    )
    fleet.fails = {"extra": True, "soak": True}
    scene.open("ana", {"docs/a": "", "src/README.md": ""}, draft=True)
    assert fleet.run() == ["lint"]
    scene.act(scene.pull.set_draft, "ana", False)
    assert fleet.run() == ["docs", "extra"]
    scene.comment("bo", "/lgtm\n/retest-required\n/test release")
    assert scene.status == ("success", "Ready to merge.")
    assert scene.said("BUILD PASSED\n\n⚠️ **extra, which is optional, failed:**")
    assert ("pacegate/extra", "neutral") in scene.check_runs
    assert "there is no job `release` for `main`" in scene.said("no job has failed")[0]

    scene.comment("ana", "@pacegate run ci [core, soak]")
    assert fleet.run() == ["core", "soak"]
    assert scene.status == ("failure", "Needs soak (failed).")
    scene.comment("ana", "!build")
    assert fleet.run() == ["lint", "docs", "extra"]


def test_levels_run_on_a_push_before_merging_and_by_command(project):
    levels = {name: {"level": level} for name, level in (("lint", "L0"), ("unit", "l1"), ("e2e", "L2"), ("soak", "L3"))}
    scene, fleet = project(levels)
    scene.open("ana")
    assert fleet.run() == ["lint", "unit"]
    assert scene.status == ("pending", "Needs /lgtm, e2e (runs last).")
    scene.comment("bo", "/lgtm")
    assert scene.status == ("pending", "Needs e2e (queued).")
    assert fleet.run() == ["e2e"]
    assert scene.status[0] == "success"

    scene.comment("zed", "/test ?")
    assert scene.said("  - On each push: `lint` (L0) and `unit` (L1)\n  - Last, before merging: `e2e` (L2)\n")
    scene.comment("ana", "/test L3")
    assert fleet.run() == ["soak"]


@pytest.mark.long
def test_the_branch_runs_nightly_jobs_at_night_and_opens_one_issue_for_a_failure(project):
    jobs = {"soak": {"level": "L1", "needs": "wheel"}, "wheel": {"outputs": "dist"}, "warm": {"after_merge": "only"}}
    scene, fleet = project(jobs, builds={"levels": {"L1": "nightly"}})
    assert [job.spec.name for job in fleet.taken] == ["warm"]

    def next_night():
        scene.harness.clock.now += timedelta(days=1)
        scene.settle()
        return fleet.run()

    assert next_night() == ["wheel", "soak"]
    assert next_night() == []
    good, fleet.fails = scene.world.repository.branches["main"], {"soak": {"a": "too slow"}}
    for number in range(2):
        scene.land({"x": str(number)})
        assert fleet.run() == ["warm"]
        assert next_night() == ["wheel", "soak"]

    (issue,) = scene.world.repository.issues.values()
    assert issue.title == "soak fails on main"
    assert f"/compare/{good}..." in issue.body
    assert "- `a`: `too slow`" in issue.body

    fleet.fails = {}
    scene.land({"x": "mended"})
    next_night()
    scene.land({"x": "unlucky"})
    fleet.run()
    scene.tick(86400)
    scene.settle()
    while job := fleet.client.claim(fleet.offer):
        fleet.client.release(job, "its disk is full")
    scene.settle()
    assert len(scene.world.repository.issues) == 1

    scene.open("ana")
    scene.comment("ana", "/test warm")
    assert fleet.run() == ["wheel"]


def test_a_matrix_is_a_job_for_each_device(project):
    scene, fleet = project({"unit": {"matrix": ["H200", "A100"]}, "net": {"matrix": ["H200"], "needs": "unit"}})
    scene.open("ana")
    assert fleet.run() == ["unit/H200", "net/H200"]
    assert scene.said("No runner that is online fits `unit/A100` (runs on `A100`)")
    scene.comment("ana", "/test unit")
    assert fleet.run() == ["unit/H200"]


def test_cancelled_jobs_wait_for_a_command_and_hide_no_failure(project):
    scene, fleet = project({"unit": {}, "slow": {}, "soak": {"manual": True}})
    scene.open("ana")
    scene.comment("zed", "/cancel")
    scene.comment("ana", "/cancel slow")
    fleet.fails = {"unit": True}
    assert fleet.run() == ["unit"]
    assert scene.said("BUILD CANCELLED\n\n`ana` cancelled it. `/retest` starts it again.\n\n❌ **unit failed:**")

    scene.comment("ana", "/test unit soak")
    scene.comment("ana", "/cancel")
    scene.wait(minutes=10)
    assert scene.status == ("failure", "Needs /lgtm, unit (failed), slow (cancelled).")
    scene.comment("ana", "/test slow")
    scene.comment("ana", "/cancel\n/test unit, slow")
    assert fleet.run() == ["unit", "slow"]


def test_a_waiting_job_loses_its_trust_with_its_author(project):
    scene, fleet = project({"unit": {"secrets": "TOKEN"}})
    scene.open("cy")
    del scene.world.repository.roles["cy"]
    scene.tick(600)
    scene.comment("ana", "/ok-to-test")
    assert fleet.run() == ["unit"]
    assert not fleet.taken[0].spec.trusted


def test_an_author_cannot_cancel_away_a_job_that_a_maintainer_asked_for(project):
    scene, _ = project({"soak": {"manual": True}})
    scene.open("zed")
    scene.comment("ana", "/ok-to-test\n/lgtm\n/approve\n/test soak")
    scene.comment("zed", "/cancel")
    assert scene.status == ("pending", "Needs soak (cancelled).")


def test_older_comments_are_folded_once_nothing_in_them_counts(project):
    scene, fleet = project({"lint": {}, "unit": {}})
    scene.open("ana")
    fleet.run()
    scene.comment("ana", "/test unit")
    fleet.run()

    def hidden():
        return [bool(text.minimized_as) for text in scene.pull.issue.comments if "CI MESSAGE" in text.body]

    assert hidden() == [False] * 4
    scene.push()
    assert hidden() == [True] * 4 + [False]


def test_one_comment_can_report_every_build(project):
    scene, fleet = project({"lint": {}, "unit": {}}, builds={"comments": "one"})
    fleet.fails = {"lint": True, "unit": [True]}
    scene.open("ana")
    fleet.run()
    scene.comment("ana", "/test unit")
    fleet.run()

    (comment,) = scene.said("CI MESSAGE")
    newest, older = comment.split("---")
    assert "BUILD PASSED\n\n✅ `unit` passed." in newest
    assert "lint failed" in older
    assert "unit" not in older
