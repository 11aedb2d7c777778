"""People without access can neither stall a pull request nor end a freeze."""

import pytest

from pacegate.playground.github.bare import Edit
from tests.support.scene import configured

pytestmark = pytest.mark.long

READY = "success", "Ready to merge."


def open_same_head(scene, login, base):
    branches, head = scene.world.branches, scene.head
    if not scene.world.repository.grants(scene.who(login), "write"):
        fork = branches._fork(scene.who(login))
        scene.hub.bares[fork.full_name].copy(branches._bare, head, "refs/heads/copy")
    return scene.act(branches.open_pull, login, head, "A copy", base=base)


@pytest.mark.parametrize("base", ["main", "release"])
def test_a_copy_of_the_head_does_not_keep_a_pull_request_from_merging(make_scene, base):
    scene = make_scene(configured(merge={}))
    scene.act(scene.world.branches.land, "root", Edit({"v": "1"}), "release")
    scene.open("ana")
    copy = open_same_head(scene, "zed", base)
    scene.comment("bo", "/lgtm")
    assert scene.pull.issue.is_merged
    assert base == "main" or (copy.issue.state, "same head commit" in copy.issue.comments[-1].body) == ("closed", True)


def test_a_copy_for_the_same_base_does_not_write_over_the_status(make_scene):
    scene = make_scene()
    scene.open("ana")
    scene.comment("bo", "/lgtm")
    copy = open_same_head(scene, "zed", "main")
    scene.act(copy.comment, "zed", "/hold")
    assert scene.status == READY
    scene.act(scene.pull.set_open, "ana", False)
    assert scene.status[0] == "pending"


def test_a_copy_for_another_base_is_closed_each_time(make_scene):
    scene = make_scene()
    scene.act(scene.world.branches.land, "root", Edit({"v": "1"}), "release")
    scene.open("ana")
    scene.comment("bo", "/lgtm")
    copy = open_same_head(scene, "zed", "release")
    for _ in range(2):
        assert (copy.issue.is_open, scene.status) == (False, READY)
        scene.act(copy.set_open, "zed", True)


def test_an_untrusted_pull_request_from_the_same_branch_is_closed_though_it_came_first(make_scene):
    scene = make_scene()
    branches = scene.world.branches
    scene.act(branches.land, "root", Edit({"v": "1"}), "release")
    sha = scene.act(branches.land, "ana", Edit({"x": "1"}), "fix")
    copy = scene.act(branches.open_pull, "zed", sha, "A copy", base="release", pusher=scene.who("ana"), branch="fix")
    scene.pull = scene.act(branches.propose, "ana", "fix", "main", "A fix", "")
    scene.comment("bo", "/lgtm")
    assert (copy.issue.is_open, scene.status) == (False, READY)


def test_a_contributors_own_pull_request_is_not_closed_for_a_maintainers_copy(make_scene):
    scene = make_scene()
    scene.act(scene.world.branches.land, "root", Edit({"v": "1"}), "release")
    original = scene.open("zed")
    scene.pull = open_same_head(scene, "ana", "release")
    scene.comment("bo", "/lgtm")
    assert original.issue.is_open
    assert scene.status == ("pending", "Needs #1 ready too or closed (same commit).")


@pytest.fixture
def frozen(make_scene, request):
    """An untrusted user has reported a problem, a maintainer has made that issue a freeze, and a pull request waits."""
    scene = make_scene(configured(merge={}), labels=["merge-blocker", "lifecycle/stale"])
    scene.act(scene.hub.set_role, "root", scene.world.repository, scene.who("zed"), request.param)
    issue = scene.open_issue("zed", "The release is broken")
    scene.act(issue.comment, "ana", "/label merge-blocker")
    scene.open("ana")
    scene.comment("bo", "/lgtm")
    assert scene.pull.issue.is_open
    return scene, issue


@pytest.mark.parametrize(
    ("frozen", "how"),
    [("none", "stale"), ("none", "command"), ("none", "button"), ("read", "button unheard"), ("read", "title")],
    indirect=["frozen"],
)
def test_only_trusted_people_end_a_freeze(frozen, how):
    scene, issue = frozen
    if how == "stale":
        scene.act(issue.comment, "yan", "/lifecycle stale")
        scene.act(issue.comment, "xi", "/close")
    elif how == "command":
        scene.act(issue.comment, "zed", "/close")
    elif how == "title":
        scene.act(issue.retitle, "zed", "Only branch:old is broken")
    else:
        scene.act(issue.set_open, "zed", False, settle=how == "button")
        scene.hub.hooks.waiting.clear()
    scene.wait(minutes=30)
    assert issue.issue.is_open
    assert scene.pull.issue.is_open
    scene.act(issue.comment, "ana", "/close")
    assert scene.pull.issue.is_merged
