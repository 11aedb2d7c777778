"""An Enterprise Server, on which a public repository is open only to those who have signed in."""

import pytest
import requests

from pacegate_bot.settings.service import Settings
from tests.bot.web.pages.test_access import FOR_EVERYONE, bearer, every_path, get, signed_in

pytestmark = pytest.mark.long


def test_a_public_repository_is_hidden_on_every_route_until_one_signs_in(make_project):
    project = make_project(enterprise=True)
    project.scene.hub.roughness.private_mode = True
    project.scene.open("cy", {"waits": "1"})
    project.scene.who("yan")
    employees = [{"session": signed_in(project, "yan")}, {"headers": bearer(project, "yan")}]

    for path in every_path(project):
        for how in ({}, {"headers": {"Authorization": "Bearer guess"}}):
            answer = get(project, path, **how)
            assert answer.status_code == (200 if path in FOR_EVERYONE else 404), path
            assert path not in FOR_EVERYONE or "playground" not in answer.text, path
        assert all(get(project, path, **how).ok for how in employees), path
    assert "playground" not in requests.get(f"{project.url}/metrics").text


def test_comments_link_to_the_pages_only_if_someone_can_open_them(make_scene):
    scene = make_scene({".github/pacegate.yaml": "jobs: {unit: {run: make}}"}, enterprise=True)
    scene.open("ana")
    assert scene.said("BUILD")
    assert not scene.said("/builds/")

    scene.harness.configure(private_mode=False)
    scene.open("bo")
    assert scene.said("/builds/2")
    assert requests.get(f"{scene.harness.url}/builds/2").ok


@pytest.mark.parametrize(
    ("url", "is_private"),
    [
        ("https://api.github.com/", False),
        ("https://github.example.test/api/v3", True),
        ("https://api.acme.ghe.com", True),
    ],
)
def test_only_github_com_is_taken_to_be_open(url, is_private):
    assert Settings.model_validate({"github_url": url}).is_in_private_mode == is_private
