"""The order of the registry's lists: no requirement comes too late to stop a merge."""

import pytest

from pacegate_bot.dispatch import registry
from pacegate_bot.model.decision import Decision, Requirement
from pacegate_bot.rules.feature import Feature
from tests.support.scene import configured

LATE_RULE = Feature(last_rule=lambda context, so_far: Decision(requirements=(Requirement("a late check"),)))


@pytest.mark.parametrize("listed_in", ["REQUIREMENTS", "REPORTING"])
def test_a_requirement_keeps_a_pull_request_out_of_the_queue_wherever_it_is_listed(
    make_scene, monkeypatch, logged, listed_in
):
    scene = make_scene(configured(merge={}))
    scene.open()
    with monkeypatch.context() as patch:
        patch.setattr(registry, listed_in, (*getattr(registry, listed_in), LATE_RULE))
        scene.comment("ana", "/lgtm\n/approve")
        assert scene.pull.issue.is_open
        if listed_in == "REQUIREMENTS":
            assert scene.status == ("pending", "Needs a late check.")
        else:
            assert any("list it in REQUIREMENTS" in line.get("error", "") for line in logged)
            logged.clear()
    scene.wait(minutes=1)
    scene.look_again()
    assert not scene.pull.issue.is_open
