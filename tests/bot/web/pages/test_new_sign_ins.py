"""Signing in while GitHub does not accept the visitor's new token yet."""

from datetime import timedelta

import pytest

from tests.bot.web.pages.test_access import bearer, get, signed_in

pytestmark = pytest.mark.long


def test_a_sign_in_ends_once_its_token_works(make_project):
    project = make_project(private=True)
    project.scene.hub.roughness.token_lag = timedelta(seconds=3)
    rita = signed_in(project, "rita", f"/builds/{project.build}")
    waiting = rita.get(rita.landed)
    assert (waiting.status_code, waiting.headers.get("Refresh")) == (503, "3")

    project.scene.tick(3)
    arrived = rita.get(rita.landed)
    assert (arrived.status_code, arrived.url) == (200, f"{project.url}/builds/{project.build}")


def test_a_first_refusal_is_checked_once_more_after_some_seconds(make_project):
    project = make_project(private=True)
    scene, path = project.scene, f"/builds/{project.build}"
    rita, zed = bearer(project, "rita"), bearer(project, "zed")
    scene.fail("GET .*/contents/$", status=404)

    def answers():
        scene.tick(10)
        return [get(project, path, headers=each).status_code for each in (rita, zed)]

    assert [answers(), answers()] == [[404, 404], [200, 404]]
    assert scene.requests_during(answers) == []
