"""A /cherry-pick that waits for a merge which Pacegate's own queue makes."""

import re

import pytest

from pacegate.playground.github.bare import Edit
from tests.bot.merge_queue.steps import enqueue_all, git, merged, sizes

pytestmark = pytest.mark.long

BY_LABEL = {"batch": 8, "method_labels": {"squash": "squash", "rebase": "rebase"}}


@pytest.mark.parametrize(
    ("merge", "labels"), [(BY_LABEL, (None, "squash", "rebase")), ({"fast_forward": True}, (None, None))]
)
def test_each_member_of_a_batch_has_its_own_change_picked_and_no_other(project, merge, labels):
    scene, builders = project({"e2e": {"run": "make", "level": "L2"}}, branches="main", **merge)
    scene.act(scene.world.branches.land, "root", Edit({"v": "1"}), "v1")
    names = "abc"[: len(labels)]

    def ask(pulls):
        for pull, name, label in zip(pulls, names, labels, strict=True):
            scene.act(scene.world.branches.push, "ana", pull.issue, Edit({f"{name}2": ""}), settle=False)
            if label:
                scene.act(pull.add_label, "root", label, settle=False)
            scene.act(pull.comment, "bo", "/cherry-pick v1")

    pulls = enqueue_all(scene, builders, *names, then=ask)
    assert sizes(builders.run()) == [len(pulls)]
    scene.wait(seconds=5)
    assert all(merged(pulls))

    backports = [each for each in scene.world.repository.open_pulls() if each.base_ref == "v1"]
    assert sorted(each.head_ref for each in backports) == [f"cherry-pick-{each.issue.number}-to-v1" for each in pulls]
    for backport, name, label in zip(sorted(backports, key=lambda each: each.head_ref), names, labels, strict=True):
        assert git(scene, "diff", "--name-only", "v1", backport.head_sha).split() == [name, f"{name}2"]
        sources = re.findall(r"cherry picked from commit (\w+)", git(scene, "log", f"v1..{backport.head_sha}"))
        assert len(sources) == (1 if label == "squash" else 2)
        assert set(sources) <= set(git(scene, "rev-list", "main").split())
