"""The stand-in merges and takes pushes as GitHub does, and the service's calls read the outcome."""

import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.checks import Checks
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.faults import Race
from pacegate_bot.github.branches import read_branch
from pacegate_bot.github.checks import read_external_ci
from pacegate_bot.github.snapshot import read_snapshot
from pacegate_bot.model.facts import Blocker, BranchView
from pacegate_runner.git import GitError
from tests.system.contract.calls import Calls, read


def test_each_method_makes_its_own_history_on_whatever_the_base_is_by_then(make_scene):
    scene = make_scene()
    calls = Calls(scene)
    for method, messages in (("merge", ["Add", "Title\n\nBody"]), ("squash", ["Title\n\nBody"]), ("rebase", ["Add"])):
        pull, raced = calls.open({method: "x"}), []
        scene.hub.faults.races.append(
            Race("PUT .*/merge", lambda to=raced, name=method: to.append(scene.land({"raced": name}, settle=False)))
        )
        tip = calls.writes(pull).merge(pull.head_sha, method, "Title", "Body")

        calls.mirror.fetch(tip)
        made = calls.mirror.commits(raced[0], tip)
        assert [each.message.strip() for each in made] == messages
        assert made[-1].parents == ((raced[0], pull.head_sha) if method == "merge" else (raced[0],))
        assert calls.mirror.changed_paths(raced[0], tip) == [method]
        push, closed = (each.payload for each in list(scene.hub.hooks.waiting)[-2:])
        assert (push["after"], closed["action"], closed["pull_request"]["merged"]) == (tip, "closed", True)
        seen = read_snapshot(calls.remote, pull.number)
        assert (seen.is_open, seen.pull.is_merged, seen.pull.merge_commit) == (False, True, tip)
        assert calls.refusal(pull) == (405, "Pull Request is not mergeable")


def test_what_cannot_be_merged_is_refused_with_githubs_status(make_scene):
    scene = make_scene(merge_methods=["merge", "rebase"])
    calls = Calls(scene)
    pull, draft = calls.open({"a": "ours"}), calls.open({"b": ""}, draft=True)

    assert calls.refusal(draft) == (405, "Pull Request is still a draft")
    assert calls.refusal(pull, "squash") == (405, "Squash merges are not allowed on this repository.")
    assert calls.refusal(pull, "octopus")[0] == 422
    scene.hub.faults.races.append(Race("/merge", lambda: scene.world.branches.push(pull.author, pull, Edit({"c": ""}))))
    assert calls.refusal(pull)[0] == 409
    pull.stack = 1
    assert read_snapshot(calls.remote, pull.number).pull.is_stacked
    assert "stacked" in calls.refusal(pull)[1]
    pull.stack = None
    tip = scene.land({"a": "theirs"}, settle=False)
    assert calls.refusal(pull) == (405, "Pull Request is not mergeable")
    calls.permit(contents="read")
    assert calls.refusal(pull) == (403, "Resource not accessible by integration")
    scene.tick(120)  # a token that was refused while new might only be lagging
    with pytest.raises(GitError, match="403"):
        calls.push(pull.head_sha, "other")
    assert scene.world.repository.branches == {"main": tip}
    assert not read_snapshot(calls.remote, pull.number).pull.is_merged


def test_a_push_only_goes_forward_unless_forced_and_merges_the_pull_requests_that_it_reaches(make_scene):
    scene = make_scene()
    calls, branches = Calls(scene), scene.world.repository.branches
    first, second, third = (calls.open({name: "x"}) for name in "abc")
    both = calls.merged(first.head_sha, second.head_sha)

    calls.push(third.head_sha, "trial/main")
    with pytest.raises(GitError):
        calls.push(both, "trial/main")
    calls.push(both, "trial/main", force=True)
    assert (branches["trial/main"], scene.hub.hooks.waiting[-1].payload["before"]) == (both, third.head_sha)
    assert first.is_open

    calls.push(both, "main")
    assert [each.merge_commit for each in (first, second, third)] == [first.head_sha, both, None]
    scene.hub.faults.races.append(Race("POST .*/git-receive-pack", lambda: scene.land({"d": ""}, settle=False)))
    with pytest.raises(GitError):
        calls.push(calls.merged(both, third.head_sha), "main")
    assert third.is_open


def test_a_branch_is_read_with_its_blockers_in_one_request(make_scene):
    scene = make_scene(enterprise=True)
    calls, repository = Calls(scene), scene.world.repository
    pull, tip = calls.open({"a": ""}), repository.branches["main"]
    writes = calls.writes(pull)
    writes.add_labels(["Blocker"])
    assert not read(scene.hub.hooks.waiting[-1]).event.is_issue
    frozen, over, _ = (writes.open_issue("Red", "", labels) for labels in (["blocker"], ["blocker"], ["bug"]))
    Conversation(scene.hub, repository, repository.issues[over]).set_open(scene.who("ana"), False)
    assert read(scene.hub.hooks.waiting[-1]).event.is_issue

    assert read_branch(calls.remote, "main", "blocker", bool) == BranchView(tip, (Blocker(frozen, "Red"),))
    assert len(scene.requests_during(lambda: read_branch(calls.remote, "main", "blocker", bool))) == 1
    assert read_branch(calls.remote, "gone", "blocker", bool) is None
    Checks(scene.hub, repository).set_status(scene.who("ana"), tip, "docs", "failure")
    assert [(each.name, each.progress) for each in read_external_ci(calls.remote, tip).reports] == [("docs", "failed")]
    assert not read_snapshot(calls.remote, pull.number).pull.is_stacked  # Enterprise Server has no such field
