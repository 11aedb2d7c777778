from contextlib import ExitStack

import pytest

from pacegate.playground.harness import ManualClock
from pacegate.playground.world import Setup, open_world
from tests.cli.probe.site import Site
from tests.support.scene import OWNERS, PEOPLE

TEAMS = {"alumni": [], "core": ["ana", "root"]}


@pytest.fixture
def make_site(tmp_path):
    with ExitStack() as stack:

        def make(**setup):
            usual = {"people": PEOPLE, "files": OWNERS, "labels": ["bug"], "teams": TEAMS}
            clock, setup = ManualClock(), Setup(**usual | setup)
            return Site(stack.enter_context(open_world(setup, tmp_path, clock, clock.sleep)), clock)

        yield make
