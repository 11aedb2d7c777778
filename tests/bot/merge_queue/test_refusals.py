"""Merges and pushes that GitHub refuses for a while, for good, or after carrying them out."""

import copy
from datetime import timedelta

import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.faults import Race
from pacegate.playground.github.merges import Merges
from pacegate.playground.github.state import Rules
from tests.bot.merge_queue.steps import advance_clock, enqueue_all, freezes, git, merged, report, status_text

LAST = {"e2e": {"run": "make", "level": "L2"}}  # so only the whole batch's tree is tested
NOT_MERGEABLE = "Pull Request is not mergeable"


def refuse(scene, pull, message, **how):
    scene.fail(f"PUT .*/pulls/{pull.issue.number}/merge", status=405, body={"message": message}, **how)


def calls(scene, pull):
    return [each.status for each in scene.world.exchanges if each.path.endswith(f"/{pull.issue.number}/merge")]


def refusals_of_merges(scene):
    return {each.answer["message"] for each in scene.world.exchanges if each.status == 405}


@pytest.mark.long
def test_a_batch_lands_whole_while_github_keeps_computing(project):
    scene, builders = project(LAST, batch=8, setup={"protection": [Rules(checks={"pacegate": None})]})
    pulls = enqueue_all(scene, builders, *"abc")
    scene.hub.roughness.mergeability_lag = timedelta(seconds=8)
    builders.run()
    advance_clock(scene, 60)
    assert (merged(pulls), freezes(scene)) == ([True] * 3, [])
    assert 'Required status check "pacegate" is expected.' in refusals_of_merges(scene)
    assert calls(scene, pulls[1]) == [405, 405, 200]


def test_an_unknown_refusal_is_retried_too(project):
    scene, builders = project(LAST, batch=8)
    pulls = enqueue_all(scene, builders, *"abc")
    refuse(scene, pulls[1], "Not just now")
    builders.run()
    assert calls(scene, pulls[1]) == [405]
    advance_clock(scene, 5)
    assert (merged(pulls), freezes(scene)) == ([True] * 3, [])


@pytest.mark.long
def test_a_merge_that_landed_counts_whatever_the_response(project):
    scene, builders = project(LAST, batch=8, method="squash")
    pulls = enqueue_all(scene, builders, *"abc")
    scene.hub.roughness.refused_after_merging = 1
    builders.run()
    assert (merged(pulls), freezes(scene)) == ([True] * 3, [])
    assert [calls(scene, pull) for pull in pulls] == [[405]] * 3


@pytest.mark.long
def test_the_last_attempt_may_be_the_one_that_landed_and_reads_may_trail_it(project):
    scene, builders = project(LAST, batch=8)
    pulls, repository = enqueue_all(scene, builders, *"ab"), scene.world.repository
    refuse(scene, pulls[1], "No", times=2)
    refuse(scene, pulls[1], "No", after_acting=True)
    builders.run()
    advance_clock(scene, 10)
    scene.hub.faults.stale[repository.id] = copy.deepcopy(repository)
    advance_clock(scene, 30)
    scene.hub.faults.stale.clear()
    advance_clock(scene, 90, 30)
    assert (merged(pulls), freezes(scene), scene.said("ejected")) == ([True, True], [], [])


@pytest.mark.long
def test_exhausted_retries_eject_the_member_and_freeze_the_untested_tree(project):
    scene, builders = project(LAST, batch=8)
    pulls = enqueue_all(scene, builders, *"ab")
    refuse(scene, pulls[1], NOT_MERGEABLE, times=100)
    builders.run()
    advance_clock(scene, 300, 20)
    assert freezes(scene) == []
    advance_clock(scene, 180, 20)
    assert (merged(pulls), len(freezes(scene)), len(calls(scene, pulls[1]))) == ([True, False], 1, 9)
    assert status_text(pulls[1]) == f"Needs /requeue (GitHub refused: {NOT_MERGEABLE})."


@pytest.mark.long
def test_a_hold_during_the_retries_is_obeyed(project):
    scene, builders = project({})
    scene.fail("PUT .*/merge", status=405, body={"message": NOT_MERGEABLE})
    pulls = enqueue_all(scene, builders, *"ab")
    pulls[0].comment(scene.who("bo"), "/hold")
    advance_clock(scene, 70, 10)
    assert (merged(pulls), calls(scene, pulls[0])) == ([False, True], [405])


@pytest.mark.parametrize("by_hand", [[1], [2, 1]])
@pytest.mark.long
def test_members_that_someone_else_merges_into_the_tested_tree_freeze_nothing(project, by_hand):
    scene, builders = project(LAST, batch=8)
    pulls = enqueue_all(scene, builders, *"abc")

    def merge_by_hand():
        for index in by_hand:
            Merges(scene.hub, scene.world.repository).merge(scene.who("root"), pulls[index].issue)

    def after_the_first():
        scene.hub.faults.races.append(Race("POST /graphql", merge_by_hand))

    scene.hub.faults.races.append(Race("PUT .*/merge", after_the_first))
    builders.run()
    advance_clock(scene, 70, 10)
    assert (merged(pulls), freezes(scene)) == ([True] * 3, [])


@pytest.mark.parametrize("how", [{"status": 403}, {"status": 403, "after_acting": True}, {"after_acting": True}])
@pytest.mark.long
def test_a_fast_forward_lands_once_after_a_refusal_or_a_lost_response(project, how):
    scene, builders = project(LAST, fast_forward=True)
    pulls, before = enqueue_all(scene, builders, *"ab"), git(scene, "rev-parse", "main")
    scene.fail("POST .*/git-receive-pack", **how)
    builders.run()
    advance_clock(scene, 10)
    assert (scene.hub.faults.planned[0].times, merged(pulls), scene.said("ejected")) == (0, [True, True], [])
    assert len(git(scene, "rev-list", "--first-parent", f"{before}..main").split()) == 2


@pytest.mark.long
def test_a_refused_push_for_external_ci_is_made_again(project):
    scene, _ = project({}, outside_checks="ci")
    scene.fail("POST .*/git-receive-pack", status=403)
    scene.open("ana")
    assert "pacegate/queue/main" not in scene.world.repository.branches
    advance_clock(scene, 5)
    report(scene, scene.world.repository.branches["pacegate/queue/main"], "ci", "success")
    assert scene.pull.issue.is_merged


@pytest.mark.long
def test_a_backport_waits_for_a_branch_that_github_does_not_show_yet(project):
    scene, _ = project({}, branches="main")
    scene.act(scene.world.branches.land, "root", Edit({"v": "1"}), "v1")
    scene.open("ana")
    scene.fail("POST .*/pulls$", status=404, body={"message": "Not Found"})
    scene.comment("bo", "/cherry-pick v1")
    advance_clock(scene, 70, 10)
    assert [each.base_ref for each in scene.world.repository.open_pulls()] == ["v1"]
