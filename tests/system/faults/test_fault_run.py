"""Real processes take a mixed workload on a rough GitHub while much goes wrong, and end where a calm run ends.

FAULT_SEEDS=20 plays the first twenty seeds at full length, and FAULT_SEEDS=3-5 those three. Without it, one is short.
"""

import os
from dataclasses import replace

import pytest

from pacegate.playground.github.roughness import Roughness
from pacegate.playground.harness import open_harness
from tests.system.faults.deployment import open_deployment
from tests.system.faults.injector import KINDS, FaultInjector
from tests.system.faults.runs import CalmRun, FaultyRun
from tests.system.faults.stories import setup_for, stories_for

pytestmark = pytest.mark.long

_ASKED = os.environ.get("FAULT_SEEDS")
_SIZE = {"pulls": 9, "issues": 1, "length": 4} if _ASKED else {"pulls": 4, "issues": 1, "length": 5}


def _seeds():
    first, _, last = (_ASKED or "1").rpartition("-")
    return range(int(first or 1), int(last) + 1)


@pytest.mark.parametrize("seed", _seeds())
def test_faults_change_nothing_in_the_end(seed, tmp_path, logged, no_disk_waits, tell):
    with open_harness(setup_for(seed), tmp_path / "calm") as harness:
        checkpoints, end = CalmRun(harness, stories_for(seed, harness.world, **_SIZE)).play()
    for layout in ("sqlite", "postgresql"):
        play_with_faults(seed, layout, checkpoints, end, tmp_path / layout, tell)


def play_with_faults(seed, layout, checkpoints, end, folder, tell):
    folder.mkdir()
    setup = replace(setup_for(seed), roughness=Roughness.typical(seed))
    with open_deployment(layout, setup, folder) as deployment:
        stories = stories_for(seed, deployment.world, **_SIZE)
        injector = FaultInjector(f"{seed}/{layout}", deployment)
        FaultyRun(deployment, injector, stories, checkpoints, end).play()

    counts = {
        "checkpoints": sum(map(len, checkpoints.values())),
        "merges": sum(story.state == "merged" for story in stories),
        "grants asked for again": sum(len(story.repeated) for story in stories),
        "webhooks": len(deployment.world.hub.hooks.delivered),
        "requests": len(deployment.world.exchanges),
        "downtimes that outlast the checks": injector.struck["downtimes that outlast the checks"],
        **{kind: injector.struck[kind] for kind in KINDS},
    }
    tell(f"seed {seed} on {layout}: " + ", ".join(f"{count} {what}" for what, count in counts.items()))
    assert [kind for kind in KINDS if not counts[kind]] == [], "these faults never struck"
    logs = (line for node in deployment.nodes for line in node.log.read_text().splitlines())
    assert [line for line in logs if "Traceback" in line] == []
