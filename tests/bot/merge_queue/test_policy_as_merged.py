"""Two edits of the config or of who owns what can each be valid, merge cleanly, and be invalid together."""

import pytest

from tests.bot.merge_queue.steps import enqueue_all, merged, status_text
from tests.bot.merge_queue.test_github_queue import Queued, finish_jobs

PATH = ".github/pacegate.yaml"
JOBS = """jobs:
  lint: {run: make, manual: true}
  unit: {run: make, level: L2}
  docs: {run: make, manual: true}
"""
INVALID = "Needs a valid config once merged."


def edits(more):
    """The config, with `lint` renamed, and with `docs` needing it."""
    text = "lgtm: {required: 0}\n" + more + JOBS
    return [
        {PATH: each} for each in (text, text.replace("lint", "style"), text.replace("docs: {", "docs: {needs: lint, "))
    ]


def test_the_queue_does_not_land_the_second(project):
    start, *both = edits("merge: {}\n")
    scene, builders = project(files=start)
    pulls = enqueue_all(scene, builders, *both, "other")
    builders.run()
    assert (merged(pulls), status_text(pulls[1])) == ([True, False, True], INVALID)
    assert any("do not fit together" in text.body and "lint" in text.body for text in pulls[1].issue.comments)


@pytest.mark.long
def test_without_a_queue_or_a_webhook_the_status_turns_red_when_the_base_moves(project):
    start, renames, needs = edits("")
    scene, builders = project(files=start)
    scene.open("ana", needs)
    builders.run()
    scene.wait(minutes=10)
    assert scene.status[0] == "success"
    with scene.hub.hooks.held():
        scene.land(renames, settle=False)
    scene.wait(minutes=6)
    assert scene.status == ("failure", INVALID)


@pytest.mark.long
def test_an_alias_may_not_be_emptied_once_the_root_owners_depend_on_it(project):
    scene, _ = project({}, files={"OWNERS_ALIASES": "aliases: {leads: [ana]}"})
    scene.open("ana", {"OWNERS_ALIASES": "aliases: {leads: []}"}, body="/hold")
    scene.land({"OWNERS": "approvers: [leads]"})
    scene.comment("ana", "/unhold")
    assert (scene.status, scene.pull.issue.is_merged) == (("failure", "Needs valid OWNERS files."), False)


@pytest.mark.long
def test_in_githubs_queue_a_group_waits_for_the_edit_ahead_and_is_then_judged_by_it(make_scene):
    start, renames, needs = edits("merge: {queue: github}\n")
    queue = Queued(scene := make_scene(start, run_jobs=False))
    first, other, second = (scene.open("ana", files) for files in (renames, {"other": ""}, needs))
    assert len(finish_jobs(scene)) == 1
    assert queue.status(other) == ("pending", "Needs #1 merged first (it edits the config or OWNERS).")

    for _ in range(2):
        queue.advance()
        finish_jobs(scene)
    assert (merged([first, other, second]), status_text(second), queue.numbers) == ([True, True, False], INVALID, [])
