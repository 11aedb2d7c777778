import pytest

from pacegate.playground.github.merge_queue import MergeQueue
from pacegate.playground.github.state import Queue
from pacegate_runner.protocol import JobResult
from tests.support.scene import config


@pytest.mark.long
def test_a_merge_group_whose_job_could_not_run_asks_for_no_fix(make_scene):
    scene = make_scene(config(unit={"run": "x"}))
    repository, (runner, offer) = scene.world.repository, scene.remote_runner("fragile")
    repository.queues["main"] = Queue(required=("pacegate",))
    scene.open("cy")
    runner.report(runner.claim(offer), JobResult())
    scene.comment("ana", "/lgtm\n/approve")
    scene.act(MergeQueue(scene.hub, repository).enqueue, "bo", scene.pull.issue)
    for _ in range(3):
        assert runner.claim(offer)
        scene.wait(seconds=61)

    (comment,) = scene.said("on the merge group")
    assert comment.partition("\n")[0].endswith(": BUILD COULD NOT RUN")
    assert ("Merge when ready" in comment, "Push a fix" in comment) == (True, False)
