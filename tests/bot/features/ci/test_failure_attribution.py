"""A failure is reported as pre-existing or flaky only when there is evidence for it."""

import json

from pacegate_runner import protocol
from tests.support.scene import config
from tests.support.tools import pacegate


def test_a_test_that_fails_on_the_base_too_is_reported_as_such_and_still_blocks(project):
    scene, fleet = project({"unit": {}})
    fleet.fails = {"unit": {"a": "port 81 is taken", "b": "new @bo"}, "unit@base": {"a": "port 80 is taken"}}
    scene.open("ana")
    assert fleet.run() == ["unit", "unit@base"]
    (comment,) = scene.said("BUILD FAILED")
    evidence = f"**Already broken on `main`** ([build 1]({scene.harness.url}/builds/1))"
    assert f"- `b`: `new @bo`\n- `a`: `port 81 is taken` · {evidence}.\n\nPush a fix" in comment

    fleet.fails["unit"] = {"a": "it divides by zero"}
    scene.open("bo")
    assert fleet.run() == ["unit"]
    assert scene.said(f"{evidence}, though with another message.\n\nComment `/retest` once `main` is fixed.")
    assert scene.status[0] == "failure"

    scene.land({"moved": "on"})
    scene.push()
    running = fleet.client.claim(fleet.offer)
    scene.land(config(unit={"run": "something else"}))
    fleet.finish(running)
    assert fleet.run() == ["unit@base"]
    assert fleet.taken[-1].spec.run == "make"


def test_a_flaky_test_is_learnt_retried_once_and_ranked(project, database_url):
    scene, fleet = project({"unit": {"check_base": False}}, database_url)
    fleet.fails = {"unit": [{"a": "timeout"}]}
    scene.open("ana")
    assert fleet.run() == ["unit"]
    assert not scene.said("Flaky")
    scene.comment("ana", "/retest")
    fleet.run()

    fleet.fails = {"unit": [{"a": "timeout"}]}
    scene.open("bo")
    assert fleet.run() == ["unit", "unit"]
    assert scene.said("BUILD PASSED\n\n🔁 `unit` passed on the second try. The first failed only in `a`. **Flaky:**")
    assert not scene.said("BUILD FAILED")
    assert scene.check_runs[2:] == [("pacegate/unit", "success")]

    for failing, runs, words in (({"a": "x"}, 2, "Here it failed twice in a row."), ({"a": "x", "b": "y"}, 1, "`y`\n")):
        fleet.fails = {"unit": failing}
        scene.push()
        assert fleet.run() == ["unit"] * runs
        assert words in scene.said("BUILD FAILED")[-1]

    scene.push()
    tests = protocol.Tests(failed=1, failures=[protocol.Failure(test="a")])
    fleet.client.report(fleet.client.claim(fleet.offer), protocol.JobResult(problem="failed", tests=tests))
    scene.comment("bo", "/cancel")
    assert scene.status == ("failure", "Needs /lgtm, /approve, unit (failed).")

    if database_url.startswith("sqlite"):
        ranked = json.loads(pacegate("flaky", "--json", "playground/project", DATABASE_URL=database_url).stdout)
        assert ranked == {"job": "unit", "test": "a", "count": 2, "failed_in": 3, "passed_in": 3}
    scene.tick(31 * 86400)
    fleet.fails = {"unit": {"a": "x"}}
    scene.push()
    assert fleet.run() == ["unit"]


def test_nothing_is_excused_on_an_exit_code_another_commit_or_another_device(project):
    """Other bots have been reported to call real failures flaky."""
    scene, fleet = project({"unit": {}, "lint": {}})
    fleet.fails = {"unit": [{"a": "x"}], "lint": [True, None, None, True], "lint@base": True}
    scene.open("ana")
    fleet.run()
    scene.land({"moved": "on"})
    scene.comment("ana", "/retest")
    fleet.run()
    fleet.client, fleet.offer = scene.remote_runner("other", protocol.Device(kind="gpu", name="NVIDIA A100"))
    for _ in range(2):
        fleet.fails["unit"] = {"a": "x"}
        scene.comment("ana", "/test all")
        assert fleet.run().count("unit") == 1

    assert not scene.said("Flaky") + scene.said("Already broken")
    assert scene.status == ("failure", "Needs /lgtm, unit (failed), lint (failed).")


def test_what_is_flaky_in_an_untrusted_change_excuses_no_other(project):
    scene, fleet = project({"unit": {"check_base": False}})
    fleet.fails = {"unit": [{"a": "x"}, None, {"a": "x"}]}
    scene.open("zed")
    for command in ("/ok-to-test", "/retest"):
        scene.comment("ana", command)
        fleet.run()
    scene.open("ana")
    assert fleet.run() == ["unit"]
    assert not scene.said("Flaky")
