"""gunicorn, the worker and a runner as real processes, against the stand-in GitHub."""

import socket
import subprocess
from contextlib import ExitStack

import psutil
import pytest
import requests

from bot.model.clock import system_clock
from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.faults import Fault
from pacegate.playground.processes import PACEGATE, child_process, environment_for, runner_process, service_process
from pacegate.playground.world import Setup, open_world
from tests.support.scene import OWNERS, PEOPLE, config
from tests.support.tools import ROOT, pacegate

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


def test_the_procfiles_parts_work_together_on_postgresql(world, tmp_path, postgres):
    lines = {
        name: line.split()[1:]
        for name, line in (each.split(": ") for each in (ROOT / "Procfile").read_text().splitlines())
    }
    environment = environment_for(world) | {"DATABASE_URL": f"postgres://pacegate@/postgres?host={postgres}"}
    subprocess.run([*PACEGATE, *lines["release"]], env=environment, check=True)
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        url, bind = f"http://127.0.0.1:{listener.getsockname()[1]}", f"--bind=fd://{listener.fileno()}"
        stack.enter_context(child_process("web", [*lines["web"], bind], environment, tmp_path, [listener.fileno()]))
        worker = stack.enter_context(child_process("worker", lines["worker"], environment, tmp_path))
        assert requests.get(f"{url}/healthz", timeout=90).json() == {"status": "ok"}
        world.hub.hooks.url = f"{url}/webhook"
        with world.hub.lock:
            pull = world.branches.open_pull(world.hub.account("zed"), Edit({"x": "y"}), "Fix")
        world.hub.hooks.deliver_all()
        until(world, says(pull, "NOT APPROVED"))
    assert worker.process.returncode == 0
