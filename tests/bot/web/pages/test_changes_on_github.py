"""A private repository stays hidden when it is made private, renamed or removed on GitHub."""

import shutil

import pytest
import requests

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.branches import Branches
from pacegate_bot.web.pages import repositories

pytestmark = pytest.mark.long

PULL = "/repos/playground/project/pulls/1"


def get(scene, path, login=None):
    headers = {"Authorization": f"Bearer {scene.hub.personal_token(login)}"} if login else {}
    return requests.get(f"{scene.harness.url}/api/v1{path}", headers=headers)


def test_a_late_webhook_does_not_open_what_was_made_private(scene):
    hub, repository = scene.hub, scene.world.repository

    def make_private(is_private):
        repository.private = is_private
        hub.emit(repository, "repository", scene.who("root"), action="privatized" if is_private else "publicized")

    scene.comment("bo", "hello", settle=False)
    make_private(True)
    hub.hooks.waiting.reverse()
    hub.hooks.deliver_all()
    assert [get(scene, PULL, login).status_code for login in (None, "zed", "rita")] == [404, 404, 200]

    make_private(False)
    scene.settle()
    assert get(scene, PULL).ok
    hub.app.repository_ids.clear()
    scene.wait(hours=1)
    assert get(scene, PULL, "root").status_code == 404


def test_neither_a_spent_token_nor_the_paging_nor_a_namesake_gives_a_private_repository_away(make_scene, monkeypatch):
    scene = make_scene(private=True)
    scene.open()
    hub, owner = scene.hub, scene.world.repository.owner

    def publish(name):
        with hub.hooks.held():
            Branches(hub, made := hub.create_repository(owner, name)).land(owner, Edit({"README": "hi"}))
        return made

    scene.fail("GET .*/project/contents/$", status=429)
    spent = get(scene, PULL, "zed")
    assert (spent.status_code, spent.text) == (404, get(scene, "/repos/playground/nothing", "zed").text)

    hub.app.repository_ids.add(publish("zoo").id)
    scene.wait(hours=1)
    monkeypatch.setattr(repositories, "_PAGE", 1)
    assert get(scene, "/repos", "zed").json()["repositories"] == get(scene, "/repos").json()["repositories"] != []

    shutil.rmtree(hub.bares["playground/project"].directory)  # it is deleted, and the service has not heard yet
    publish("project")
    assert get(scene, PULL, "zed").status_code == 404
