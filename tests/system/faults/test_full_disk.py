"""`pacegate serve` on a small filesystem of its own, which holds its database, its mirrors and its log."""

import ctypes
import errno
import os
import subprocess
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

from pacegate.playground.github.conversation import Conversation
from pacegate.playground.world import Setup
from tests.support.scene import OWNERS, PEOPLE
from tests.support.tools import require
from tests.support.waiting import eventually
from tests.system.faults.deployment import open_deployment

pytestmark = pytest.mark.long

_NEW_USERS, _NEW_MOUNTS = 0x10000000, 0x20000


def on_a_small_disk(folder):
    """Only this process and its children see the mount."""
    maps = {"setgroups": "deny", "uid_map": f"0 {os.getuid()} 1", "gid_map": f"0 {os.getgid()} 1"}
    assert ctypes.CDLL(None).unshare(_NEW_USERS | _NEW_MOUNTS) == 0
    for name, text in maps.items():
        Path("/proc/self", name).write_text(text)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=True)


def fill(ballast):
    with ballast.open("wb", buffering=0) as file, pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
        file.writelines(iter(lambda: bytes(4096), None))


def test_a_full_disk_gives_503_and_loses_nothing_that_was_acknowledged(tmp_path):
    trial = subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", tmp_path], capture_output=True)
    require(trial.returncode == 0, f"mount namespaces, which this user may not make: {trial.stderr}")
    setup = Setup(people=PEOPLE, files=OWNERS, labels=[f"topic-{each}" for each in range(100)])
    with open_deployment("sqlite", setup, tmp_path, partial(on_a_small_disk, tmp_path / "service")) as deployment:
        world, [serve] = deployment.world, deployment.nodes
        hub, zed = world.hub, world.hub.account("zed")
        issue = Conversation.open_issue(hub, world.repository, zed, "Crash")

        def is_acknowledged(label):
            """The comment is deleted at once, so that only its webhook can tell of it."""
            with hub.lock, hub.hooks.held() as events:
                issue.erase(zed, issue.comment(zed, f"/label {label}"))
            deployment.deliver(events[0])
            return {202: True, 503: False}[hub.hooks.delivered[-1][1]]

        ballast = Path(f"/proc/{serve.process.pid}/root{tmp_path}/service/ballast")
        with hub.lock:  # no reconcile can end meanwhile, so what is taken in now is still to be done
            assert is_acknowledged("topic-0")
            fill(ballast)
            answers = {label: is_acknowledged(label) for label in setup.labels[1:-1]}  # the files have some room left
        assert list(answers.values())[-50:] == [False] * 50
        rounds = serve.activity.rounds
        deployment.clock.now += timedelta(minutes=6)
        eventually(lambda: serve.activity.rounds > rounds + 1)  # the worker has met the full disk, and goes on

        ballast.unlink()
        assert is_acknowledged("topic-99")
        deployment.clock.now += timedelta(minutes=6)
        taken = {"topic-0", "topic-99", *filter(answers.get, answers)}
        eventually(lambda: len(issue.issue.labels) >= len(taken), lambda: f"lost: some of {taken}")

    assert {label.name for label in issue.issue.labels} == taken
