"""gunicorn, the worker and a runner as real processes, against the stand-in GitHub."""

import psutil
import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.faults import Fault
from pacegate.playground.processes import environment_for, runner_process, service_process
from pacegate.playground.world import Setup, open_world
from pacegate_bot.model.clock import system_clock
from tests.support.scene import OWNERS, PEOPLE, config
from tests.support.tools import pacegate

pytestmark = pytest.mark.long


@pytest.fixture
def world(tmp_path):
    setup = Setup(people=PEOPLE, labels=["bug"], files={**OWNERS, **config(unit={"run": "true"})})
    with open_world(setup, tmp_path, system_clock) as world:
        yield world


def until(world, condition):
    """Wakes at each request to the stand-in, so it neither sleeps nor polls."""
    with world.hub.answered:
        assert world.hub.answered.wait_for(condition, timeout=90)


def says(pull, words):
    return lambda: any(words in text.body for text in pull.issue.comments)


def test_a_webhook_taken_while_github_is_down_survives_kill_9(world, tmp_path):
    world.hub.faults.planned.append(outage := Fault("", status=503, times=10**6))
    with service_process(world, tmp_path) as (service, _):
        issue = Conversation.open_issue(world.hub, world.repository, world.hub.account("zed"), "Crash")
        family = psutil.Process(service.process.pid)
        command = issue.comment(world.hub.account("zed"), "/label bug")
        with world.hub.hooks.held():  # now only the stored webhook knows of it
            issue.erase(world.hub.account("zed"), command)
        world.hub.hooks.deliver_all()
        assert [status for _, status in world.hub.hooks.delivered] == [202, 202]
        for process in [family, *family.children()]:
            process.kill()

    outage.times = 0
    with service_process(world, tmp_path):
        until(world, lambda: issue.issue.labels)
    assert [label.name for label in issue.issue.labels] == ["bug"]


def test_serve_and_a_runner_build_a_pull_request_and_leave_nothing_behind(world, tmp_path):
    with service_process(world, tmp_path) as (service, url), runner_process(world, url, tmp_path) as runner:
        pull = world.branches.open_pull(world.hub.account("ana"), Edit({"x": "y"}), "Fix")
        world.hub.hooks.deliver_all()
        until(world, says(pull, "BUILD PASSED"))
        family = psutil.Process(service.process.pid).children(recursive=True)

        assert pacegate("token", "revoke", "runner", **environment_for(world)).returncode == 0
        assert runner.process.wait(timeout=60) == 2
        assert "unknown or revoked" in runner.log.read_text()
    assert service.process.returncode == 0
    assert not any(process.is_running() for process in family)
