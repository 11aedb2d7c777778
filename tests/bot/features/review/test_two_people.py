"""Two people see every change: other people's pushes, edits to who may approve, dismissals and rewound bases."""

import pytest

from pacegate.playground.github.bare import Edit, Entry
from tests.support.scene import configured

READY = "success", "Ready to merge."


def push(scene, login, files=None, *, lost=False):
    edit = Edit(files or {f"by-{login}": str(scene.harness.clock.now)})
    scene.act(scene.world.branches.push, login, scene.pull.issue, edit, settle=not lost)
    if lost:
        scene.hub.hooks.waiting.clear()


def review(scene, login, state, **options):
    return scene.act(scene.pull.review, login, state, **options)


@pytest.mark.parametrize("how", ["heard", "lost", "lost before the author's push"])
def test_a_fix_up_needs_the_authors_lgtm_and_no_more(make_scene, how):
    scene = make_scene()
    scene.open("cy")
    push(scene, "ana", lost=how != "heard")
    if how.endswith("push"):
        push(scene, "cy")
    scene.wait(minutes=6)
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status == ("pending", "Needs /lgtm from cy on what ana pushed.")
    assert "lgtm" not in scene.labels
    assert len(scene.said("@cy, `ana` pushed to this pull request")) == 1

    scene.comment("cy", "/lgtm")
    assert scene.status == READY

    push(scene, "cy")  # the author has seen the fix-up, and need not say so again
    assert scene.status == ("pending", "Needs /lgtm.")
    scene.comment("cy", "/lgtm")
    assert scene.status == ("pending", "Needs /lgtm.")
    scene.comment("ana", "/lgtm")
    assert scene.status == READY


@pytest.mark.long
def test_a_third_persons_lgtm_covers_a_fix_up(make_scene):
    scene = make_scene()
    scene.open("cy")
    push(scene, "ana")
    scene.comment("ana", "/approve")
    scene.comment("bo", "/lgtm")
    assert scene.status == READY
    assert not scene.said("pushed to this")


@pytest.mark.long
def test_each_required_lgtm_must_be_from_someone_besides_the_pusher(make_scene):
    scene = make_scene(configured(lgtm={"required": 2}))
    scene.open("cy")
    push(scene, "ana")
    scene.comment("ana", "/lgtm\n/approve")
    scene.comment("bo", "/lgtm")
    assert scene.status == ("pending", "Needs /lgtm from cy on what ana pushed.")


def test_an_approver_does_not_approve_what_another_pushed_to_their_pull_request(make_scene):
    scene = make_scene()
    scene.open("ana")
    push(scene, "bo")
    scene.comment("cy", "/lgtm")
    assert scene.status == ("pending", "Needs /lgtm from ana on what bo pushed.")
    assert "approved" not in scene.labels
    scene.comment("ana", "/lgtm")
    assert scene.status == READY
    push(scene, "bo")
    scene.comment("cy", "/lgtm")
    assert scene.status[0] == "pending"


@pytest.mark.long
def test_a_push_before_the_bots_first_look_is_still_attributed_to_its_pusher(make_scene):
    scene = make_scene()
    scene.open("ana", settle=False)
    push(scene, "bo", lost=True)
    scene.wait(minutes=6)
    scene.comment("bo", "/lgtm")
    assert scene.status == ("pending", "Needs /lgtm from ana on what bo pushed.")


@pytest.mark.long
def test_where_github_does_not_tell_who_pushed_any_reviewer_may_have(make_scene):
    scene = make_scene()
    scene.open("cy")
    push(scene, "cy", lost=True)
    scene.world.repository.activity.clear()
    scene.wait(minutes=6)
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status == ("pending", "Needs /lgtm from cy on a push by an unknown person.")
    scene.wait(minutes=1)
    assert len(scene.said("@cy, GitHub does not tell me")) == 1
    scene.comment("cy", "/lgtm")
    assert scene.status == READY


@pytest.mark.long
@pytest.mark.parametrize("lost", [False, True])
def test_update_branch_and_accepted_suggestions_make_nobody_a_co_author(make_scene, lost):
    scene = make_scene()
    scene.open("ana")
    scene.land({"README.md": "hi"})
    scene.act(scene.world.branches.merge_base, "bo", scene.pull.issue, settle=not lost)
    scene.hub.hooks.waiting.clear()
    suggestion = Edit({"src/x.py": "x = 2"}, message="Apply\n\nCo-authored-by: bo <bo@example.test>")
    scene.act(scene.world.branches.push, "ana", scene.pull.issue, suggestion)
    scene.comment("bo", "/lgtm")
    assert scene.status == READY


def updated_on_a_side_branch(scene, *, lost=False):
    branches, issue = scene.world.branches, scene.open("ana").issue
    scene.act(branches.land, "bo", Edit({"by-bo": "1"}), "side")
    scene.act(branches.retarget, "bo", issue, "side")
    scene.act(branches.merge_base, "bo", issue, settle=not lost)
    scene.hub.hooks.waiting.clear()
    scene.look_again()


@pytest.mark.long
@pytest.mark.parametrize("how", ["retargeted", "lost", "rewound first"])
def test_what_update_branch_brought_in_is_a_push_once_it_joins_the_patch(make_scene, how):
    scene = make_scene()
    updated_on_a_side_branch(scene, lost=how == "lost")
    if how == "rewound first":
        scene.act(scene.world.branches.move, "bo", "side", scene.world.repository.branches["main"])
        scene.look_again()
    scene.act(scene.world.branches.retarget, "bo", scene.pull.issue, "main")
    scene.comment("bo", "/lgtm")
    assert scene.status == ("pending", "Needs /lgtm from ana on what bo pushed.")
    assert scene.world.repository.branches["main"] in scene.said("pushed to this")[0]  # the link shows the whole patch
    scene.comment("ana", "/lgtm")
    assert scene.status == READY


@pytest.mark.long
def test_update_branch_in_a_stack_is_no_push_once_the_lower_part_is_squashed_onto_the_base(make_scene):
    scene = make_scene()
    updated_on_a_side_branch(scene)
    scene.land({"by-bo": "1", "other": "2"})
    scene.act(scene.world.branches.retarget, "bo", scene.pull.issue, "main")
    scene.comment("bo", "/lgtm")
    assert scene.status == READY


@pytest.mark.long
def test_the_author_is_shown_every_push_that_they_have_not_seen(make_scene):
    scene = make_scene()
    scene.open("cy")
    for _ in range(2):
        last_seen = scene.head
        push(scene, "ana")
        push(scene, "ana")
        scene.comment("ana", "/lgtm")
        assert last_seen in scene.said("pushed to this")[-1]
        scene.comment("cy", "/lgtm")


@pytest.mark.long
def test_the_author_is_not_asked_about_their_own_push_while_githubs_record_trails_it(make_scene):
    scene = make_scene()
    scene.open("ana")
    push(scene, "ana", lost=True)
    late = scene.world.repository.activity.pop()
    scene.look_again()
    scene.world.repository.activity.append(late)
    scene.wait(minutes=1)
    assert scene.status == ("pending", "Needs /lgtm.")
    assert not scene.said("does not tell me")


@pytest.mark.long
def test_a_bots_pull_request_that_a_reviewer_fixes_needs_another_reviewer(make_scene):
    scene = make_scene()
    scene.open("tidy[bot]")
    push(scene, "ana")
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status == ("pending", "Needs /lgtm from another reviewer on what ana pushed.")
    scene.comment("bo", "/lgtm")
    assert scene.status == READY


@pytest.mark.long
def test_whoever_owns_the_fork_has_pushed_it(make_scene):
    scene = make_scene()
    scene.open("zed", pusher=scene.who("rita"))
    scene.comment("ana", "/approve")
    scene.comment("rita", "/lgtm")
    assert scene.status == ("pending", "Needs /lgtm from zed on what rita pushed.")


@pytest.mark.long
def test_a_new_login_neither_disowns_a_push_nor_loses_a_hold(make_scene):
    scene = make_scene()
    scene.open("ana")
    push(scene, "bo")
    scene.comment("rita", "/hold")
    for login in ("bo", "rita"):
        scene.hub.rename_account(scene.who(login), f"{login}-2")
    scene.comment("bo-2", "/lgtm")
    assert scene.status == ("pending", "Needs /lgtm from ana on what bo-2 pushed, /unhold (held by rita-2).")
    scene.comment("rita", "/unhold")  # someone who has taken the old login
    assert "do-not-merge/hold" in scene.labels
    scene.comment("rita-2", "/unhold")
    scene.comment("ana", "/lgtm")
    assert scene.status == READY


@pytest.mark.long
@pytest.mark.parametrize(
    "edit",
    [
        {"OWNERS": "approvers: [ana, cy]"},
        {"docs/OWNERS": "approvers: [cy]"},
        {"OWNERS_ALIASES": "aliases: {ana: [cy]}"},
        {".github/CODEOWNERS": "* @cy"},
        configured(lgtm={"required": 0}),
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_an_approval_survives_fixes_but_not_edits_to_policy_files(make_scene, edit):
    scene = make_scene()
    scene.open("cy")
    scene.comment("ana", "/approve")
    push(scene, "cy")
    assert "approved" in scene.labels

    push(scene, "cy", edit)
    scene.comment("bo", "/lgtm")
    assert scene.status == ("pending", "Needs /approve.")
    assert len(scene.said(f"`{next(iter(edit))}` changed after `ana` approved")) == 1
    assert "needs `ana` (edited since `ana` approved)" in scene.said("APPROVALNOTIFIER")[0]

    scene.comment("ana", "/approve")
    scene.land({"README.md": "hi"})
    scene.act(scene.world.branches.rebase, "cy", scene.pull.issue)
    push(scene, "cy")
    scene.comment("bo", "/lgtm")
    assert scene.status == READY


@pytest.mark.long
@pytest.mark.parametrize(("unseen", "is_approved"), [({"other": "x"}, True), ({"OWNERS": "approvers: [cy]"}, False)])
def test_an_approval_that_may_be_older_than_a_push_covers_the_edits_before_that(make_scene, unseen, is_approved):
    scene = make_scene()
    scene.open("cy", {"OWNERS": "approvers: [ana, bo]"})
    push(scene, "cy", unseen, lost=True)
    scene.comment("ana", "/approve")
    assert ("approved" in scene.labels, bool(scene.said("I cannot be sure"))) == (is_approved, not is_approved)


@pytest.mark.long
def test_moving_an_approved_line_within_owners_is_an_edit(make_scene):
    scene = make_scene({"OWNERS": "approvers:\n- ana\nreviewers:\n- bo\n"})
    scene.open("cy", {"OWNERS": "approvers:\n- ana\nreviewers:\n- cy\n- bo\n"})
    scene.comment("ana", "/approve")
    push(scene, "cy", {"OWNERS": "approvers:\n- cy\n- ana\nreviewers:\n- bo\n"})
    assert "approved" not in scene.labels


@pytest.mark.parametrize("is_seen", [True, False])
def test_dismissing_a_request_for_changes_brings_nothing_back(make_scene, is_seen):
    scene = make_scene()
    scene.open("cy")
    scene.comment("ana", "/lgtm\n/approve")
    objection = review(scene, "ana", "CHANGES_REQUESTED", body="On second thought, no.", settle=is_seen)
    scene.hub.hooks.waiting.clear()
    scene.act(scene.pull.dismiss, "cy", objection)
    assert scene.status == ("pending", "Needs /lgtm, /approve.")
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status == READY


@pytest.mark.long
@pytest.mark.parametrize(
    "dropped", [{"key.env": "oops"}, {"src/x.py": "oops\n\n\n\n\n\n\n\nx = 0"}], ids=["new", "same"]
)
@pytest.mark.parametrize("then_squashed", [False, True])
def test_a_rewound_base_removes_the_lgtm(make_scene, dropped, then_squashed):
    scene = make_scene({"src/x.py": "\n\n\n\n\n\n\n\nx = 0"})
    before = scene.world.repository.branches["main"]
    scene.land(dropped)
    scene.open("ana", {"src/x.py": dropped.get("src/x.py", "\n\n\n\n\n\n\n\nx = 0").replace("0", "1")})
    scene.comment("bo", "/lgtm")
    assert scene.status == READY
    scene.act(scene.world.branches.move, "root", "main", before, settle=not then_squashed)
    if then_squashed:
        scene.act(scene.world.branches.squash, "ana", scene.pull.issue)
    scene.wait(minutes=6)
    assert scene.status == ("pending", "Needs /lgtm.")
    assert scene.said("the patch has changed" if then_squashed else "the base branch has dropped commits")


@pytest.mark.long
def test_what_was_given_for_the_commit_survives_a_rewound_base(make_scene):
    scene = make_scene(configured(jobs={"unit": {"run": "true"}, "gpu": {"run": "false"}}), run_jobs=True)
    before = scene.world.repository.branches["main"]
    scene.land({"dropped": "x"})
    scene.open("zed")
    scene.comment("root", "/ok-to-test\n/override gpu it is down")
    scene.act(scene.world.branches.move, "root", "main", before)
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status == READY


@pytest.mark.long
def test_a_base_that_takes_part_of_the_patch_keeps_the_lgtm(make_scene):
    scene = make_scene()
    scene.open("ana", {"one": "1"})
    first = scene.head
    push(scene, "ana", {"two": "2"})
    scene.comment("bo", "/lgtm")
    scene.act(scene.world.branches.move, "root", "main", first)
    scene.wait(minutes=6)
    scene.look_again()
    assert scene.status == READY


LINK = Entry("120000", b".github/people.yaml")
PEOPLE_FILE = {".github/people.yaml": "approvers: [ana]"}


@pytest.mark.long
@pytest.mark.parametrize("path", ["OWNERS", "src/OWNERS"])
def test_a_linked_owners_file_lets_nobody_approve_until_it_is_replaced(make_scene, path):
    scene = make_scene({path: LINK, **PEOPLE_FILE})
    scene.open("ana")
    scene.comment("bo", "/lgtm")
    assert scene.status == ("pending", "Needs /approve.")
    assert "symbolic link" in scene.said("APPROVALNOTIFIER")[0]
    scene.open("ana", {path: "approvers: [ana]"})
    scene.comment("root", "/lgtm\n/approve")
    assert scene.status == READY


@pytest.mark.long
@pytest.mark.parametrize(
    ("files", "edit", "is_refused"),
    [
        ({}, Edit({"OWNERS": LINK, **PEOPLE_FILE}), True),
        ({}, Edit(rename={"OWNERS": "OWNERS.yaml"}), True),
        ({}, Edit(delete=["OWNERS"]), True),
        ({}, Edit({"CODEOWNERS": "# nobody"}, delete=["OWNERS"]), True),
        ({}, Edit({"CODEOWNERS": "* @ana"}, delete=["OWNERS"]), False),
        ({"CODEOWNERS": "* @ana"}, Edit(delete=["OWNERS", "CODEOWNERS"]), True),
    ],
)
def test_ownership_cannot_be_turned_off(make_scene, files, edit, is_refused):
    scene = make_scene(files)
    scene.pull = scene.act(scene.world.branches.open_pull, "ana", edit, "Tidy")
    scene.comment("bo", "/lgtm")
    assert ("do-not-merge/invalid-owners-file" in scene.labels) == is_refused
    assert (scene.status == READY) != is_refused


@pytest.mark.parametrize(
    "words", ["/approve once the tests are added", "/unhold after the release", "/hold cancel if CI passes"]
)
def test_a_command_with_a_condition_does_nothing(make_scene, words):
    scene = make_scene()
    scene.open("cy")
    scene.comment("ana", "/hold")
    scene.comment("ana", words)
    assert scene.labels == {"do-not-merge/hold"}
    assert "may be a condition" in scene.said()[-1]
