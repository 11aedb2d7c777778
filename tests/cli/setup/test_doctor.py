"""Each fault that doctor detects, reproduced against the stand-in GitHub."""

import json

import pytest
from typer.testing import CliRunner

from pacegate.cli import app
from pacegate.playground.github.faults import Fault
from pacegate.playground.github.hooks import Event
from pacegate.playground.github.state import Rules
from pacegate.playground.world import Setup, open_world
from pacegate_bot.model.clock import system_clock
from tests.support.scene import PEOPLE, config

pytestmark = pytest.mark.long


@pytest.fixture
def examine(monkeypatch):
    def examine(world, *arguments, **settings):
        """The remedies and messages of the faults, by status and check."""
        for name, value in (world.settings | settings).items():
            monkeypatch.setenv(name if name.isupper() else f"PACEGATE_{name.upper()}", value)
        before = len(world.exchanges)
        done = CliRunner().invoke(app, ["doctor", "--json", *arguments], catch_exceptions=False)
        report, found = json.loads(done.stdout), {}
        assert done.exit_code == (not report["ok"])
        assert [each.path for each in world.exchanges[before:] if each.is_write or not each.is_known_route] == []
        for each in report["findings"]:
            assert each["remedy"] or each["status"] in ("ok", "skipped")
            key = f"{each['status']} {each['check']}"
            found[key] = f"{found.get(key, '')}{each['message']} {each['remedy']}\n"
        return found

    return examine


def test_an_apps_faults_each_come_with_a_remedy(tmp_path, examine):
    files = {"OWNERS": "approvers: [ana]\nlabels: [area/x, bug]", ".github/pacegate.yaml": "merge: {method: squash}"}
    with open_world(Setup(people=PEOPLE, files=files, labels=["Bug"]), tmp_path, system_clock) as world:
        hub, own = world.hub, world.hub.app
        found = examine(world)
        assert {key for key in found if key.startswith("failure")} == {"failure database", "failure events"}
        assert not (tmp_path / "service").exists()
        assert "labels: area/x Create" in found["warning labels"]
        assert "does not require" in found["warning required check"]

        hub.hooks.url, own.events = f"{hub.url}/webhook", [each for each in own.events if each != "status"]
        hub.hooks.delivered += [(Event("push", {}), 202), (Event("push", {}), 401)]
        own.permissions = own.permissions | {"checks": "read", "secrets": "read"}
        own.installations[own.owner].accepted = own.permissions | {"contents": "read"}
        world.repository.protection.append(Rules(checks={"pacegate": None}))
        found = examine(world, "playground/project", "playground/other")
        assert "lacks Checks: write" in found["failure permissions"]
        assert "merging needs Contents: write" in found["failure permissions"]
        assert "never uses secrets" in found["warning permissions"]
        assert "has not accepted Contents: write" in found["failure installation"]
        assert "playground/other is not served" in found["failure installation"]
        assert "not subscribed to status" in found["failure events"]
        assert "The secrets differ" in found["failure deliveries"]
        assert "from anyone" in found["warning required check"]

        world.repository.protection.append(Rules(ruleset=True, checks={"pacegate": "other"}))
        assert "another App" in examine(world)["failure required check"]
        own.installations[own.owner].suspended_at = hub.now()
        assert "suspended" in examine(world)["failure installation"]
        assert "refuses them" in examine(world, app_id="1")["failure credentials"]
        hub.faults.planned.append(Fault("", status=503, times=100))
        assert "cannot be asked" in examine(world)["failure credentials"]
        assert "PACEGATE_PRIVATE_KEY" in examine(world, private_key="nonsense")["failure settings"]


def test_with_a_token_it_finds_stuck_work_and_jobs_that_nobody_runs(make_scene, examine):
    scene = make_scene(config(unit={"run": "true"}), token_of="cy")
    scene.open("ana")
    scene.fail("POST /graphql", times=1000)
    scene.comment("bo", "/hold")
    for _ in range(4):
        scene.wait(seconds=20)
    found = examine(scene.world, DATABASE_URL=scene.harness.service.settings.database)
    assert "a token of cy" in found["ok credentials"]
    assert "playground/project #1 keeps failing" in found["failure work"]
    assert "1 waiting job" in found["failure runners"]
    assert "1 job" in found["ok config"]
