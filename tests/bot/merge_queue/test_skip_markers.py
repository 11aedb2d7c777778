"""No commit that the bot writes tells GitHub Actions to skip its workflows, whatever text it quotes."""

import pytest

from pacegate.playground.github.bare import Edit
from tests.bot.merge_queue.steps import git

MARKERS = [
    "[skip ci]",
    "[ci skip]",
    "[no ci]",
    "[skip actions]",
    "[actions skip]",
    "skip-checks:true",
    "skip-checks: true",
]
QUOTED = (
    "Upstream:\n"
    + "\n".join(f"- Tidy {each}" for each in MARKERS[:5])
    + "\n[SKIP<!-- --> CI]\n\n\n"
    + "\n".join(MARKERS[5:])
)


def markers_in(message):
    return [each for each in MARKERS if each in message.lower()]


@pytest.mark.parametrize(
    "merge",
    [{"method": "squash"}, *(pytest.param(each, marks=pytest.mark.long) for each in ({}, {"fast_forward": True}))],
)
def test_a_title_and_a_description_keep_their_words_but_skip_nothing(project, merge):
    scene, _ = project({}, **merge)
    scene.open("ana", title="Bump it [skip  ci]", body=QUOTED)
    message = git(scene, "log", "-1", "--format=%B", "main")
    assert (markers_in(message), message.split("\n")[0]) == ([], "Bump it (skip ci) (#1)")
    assert "- Tidy (no ci)" in message


@pytest.mark.long
def test_a_template_may_ask_for_it(project):
    scene, _ = project({}, title="{title} [skip ci]")
    scene.open("ana")
    assert git(scene, "log", "-1", "--format=%s", "main") == "A change [skip ci]"


@pytest.mark.long
def test_a_cherry_pick_and_a_squashs_trailers_skip_nothing(project):
    scene, _ = project({}, branches="main", method_labels={"squash": "squash"})
    scene.act(scene.world.branches.land, "root", Edit({"v": "1"}), "v1")
    for name in ("merge", "squash"):
        scene.open("ana", {name: ""}, body="/hold")
        message = f"{QUOTED}\n\nSigned-off-by: Ana [no ci] <ana@example.org>"
        scene.act(scene.world.branches.push, "ana", scene.pull.issue, Edit({f"{name}2": ""}, message=message))
        scene.act(scene.pull.add_label, "root", name)
        scene.comment("ana", "/cherry-pick v1\n/unhold")
        scene.wait(minutes=2)
        picked = git(scene, "log", "--format=%B", f"v1..cherry-pick-{scene.pull.issue.number}-to-v1")
        assert (markers_in(picked), "Ana (no ci)" in picked) == ([], True)
    assert markers_in(git(scene, "log", "-1", "--format=%B", "main")) == []
