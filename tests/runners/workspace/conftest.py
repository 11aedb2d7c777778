import sys
from datetime import UTC, datetime

import pytest

from pacegate.playground.world import Setup, open_world
from pacegate_runner.workspace.isolation import NO_ENGINE, Grants, Isolation
from pacegate_runner.workspace.machine import Machine
from pacegate_runner.workspace.python import MachinePython
from tests.support.podman import own_podman
from tests.support.tools import require
from tests.support.workshop import Workshop


@pytest.fixture(scope="session")
def sandboxing_machine():
    isolation = Isolation.find(Grants(), NO_ENGINE)
    require(isolation.bubblewrap, f"bubblewrap ({isolation.why_unavailable})")
    return Machine(MachinePython.find(sys.executable), (), isolation=isolation)


@pytest.fixture
def workshop(tmp_path, sandboxing_machine):
    setup = Setup(people={"ana": "write"}, files={"side": "base\n"}, token_of="ana")
    with open_world(setup, tmp_path, lambda: datetime.now(UTC)) as world:
        workshop = Workshop(world, sandboxing_machine, tmp_path / "work")
        workshop.propose({"side": "head\n"})
        yield workshop
    assert list(workshop.work_dir.iterdir()) == []


@pytest.fixture(scope="session")
def podman_variables():
    with own_podman() as variables:
        yield variables


@pytest.fixture
def podman(workshop, podman_variables, monkeypatch):
    for name, value in podman_variables.items():
        monkeypatch.setenv(name, value)
    workshop.isolate(engine="podman")
