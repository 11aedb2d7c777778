import requests

from pacegate_runner.protocol import JobResult
from tests.support.scene import config


def test_a_log_is_followed_by_its_job_and_only_under_its_own_build(make_scene, database_url):
    scene = make_scene(config(lint={"run": "x"}, unit={"run": "x"}), database_url=database_url)
    runner, offer = scene.remote_runner("box")
    scene.open("ana")
    runner.report(lint := runner.claim(offer), JobResult())
    runner.send_log(unit := runner.claim(offer), 0, "collected 3 items\n")
    scene.open("bo")

    def follow(build_id, job_id):
        return requests.get(f"{scene.harness.url}/api/v1/builds/{build_id}/logs/{job_id}")

    running, ended = (follow(1, each.job_id).json() for each in (unit, lint))
    assert (running["state"], running["log"]["tail"]) == ("running", "collected 3 items")
    assert (ended["state"], ended["log"]["tail"]) == ("passed", "")
    assert [follow(*ids).status_code for ids in ((2, unit.job_id), (1, 99), (9, unit.job_id))] == [404] * 3
