"""What a job and its runner can fetch of private repositories, as an App and with a personal token."""

import hashlib
import itertools
import shutil
import threading

import flask
import pytest
import requests

from pacegate.playground.github import render
from pacegate.playground.github.bare import Edit, Entry
from pacegate.playground.github.branches import Branches
from pacegate_bot.github.fetches import Fetches
from pacegate_runner.agent.client import ClaimedJob
from pacegate_runner.agent.resources import JobResources
from pacegate_runner.launchers.handoff import Handoff
from pacegate_runner.launchers.one_job import OneJob
from pacegate_runner.protocol import API_ROOT
from pacegate_runner.workspace.isolation import NO_ENGINE
from tests.support.scene import config
from tests.support.tools import require, write_files

pytestmark = pytest.mark.long

EVERYONE = {"ana": "read", "bo": "read", "cy": "read", "rita": "read"}
REFERENCES = "info/refs?service=git-upload-pack"


@pytest.fixture
def private_scene(make_scene):
    def make(token_of="root", run_jobs=True, **job):
        job = {"run": "cat lib/x; env; cat .git/config", "submodules": True} | job
        return make_scene(config(unit=job), private=True, token_of=token_of, run_jobs=run_jobs)

    return make


def submodule(scene, roles=None, url="../lib.git"):
    """Makes a repository, which is private if it has roles. Returns the files that add it as a submodule."""
    library = scene.hub.create_repository(scene.world.repository.owner, "lib", private=roles is not None)
    library.roles |= {"root": "admin"} | (roles or {})
    with scene.hub.hooks.held():
        sha = Branches(scene.hub, library).land(scene.who("root"), Edit({"x": "the library's contents"}))
    return {".gitmodules": f'[submodule "lib"]\n path = lib\n url = {url}\n', "lib": Entry("160000", sha.encode())}


class Relay:
    """A runner that holds a job, and calls the relay by itself."""

    def __init__(self, scene, scope=()):
        self.client, offer = scene.remote_runner("box")
        scene.store.runners.scope_token("box", scope)
        self.job = self.client.claim(offer)
        self.credentials = self.client.credentials(self.job)
        self.url = f"{scene.harness.url}{API_ROOT}{self.credentials.relay}playground"

    def call(self, path, verb="GET", ticket=None, headers=(), **body):
        headers = {"Authorization": f"Bearer {ticket or self.job.ticket}", **dict(headers)}
        return requests.request(verb, f"{self.url}/{path}", headers=headers, **body)


@pytest.mark.parametrize(
    ("token_of", "roles"),
    [
        pytest.param("root", {**EVERYONE, "cy": "none"}, id="the author may not read it"),
        pytest.param("root", {**EVERYONE, "rita": "none"}, id="a reader of the log may not"),
        pytest.param("ana", EVERYONE, id="the bot cannot tell who may"),
        pytest.param(None, EVERYONE, id="an App's token is for one repository"),
    ],
)
def test_a_private_submodule_is_not_fetched(private_scene, token_of, roles):
    scene = private_scene(token_of)
    scene.open("cy", submodule(scene, roles))

    assert scene.said("BUILD FAILED")
    assert "the library's contents" not in scene.log()
    assert ("must be readable by the pull request's author" in scene.log()) == bool(token_of)


@pytest.mark.parametrize(
    ("roles", "url"),
    [
        (EVERYONE, "../lib.git"),
        (EVERYONE, "git@127.0.0.1:playground/lib.git"),
        (None, "ssh://git@127.0.0.1/playground/lib"),
    ],
)
def test_a_submodule_that_all_readers_can_read_is_fetched_and_the_job_sees_no_login(private_scene, roles, url):
    scene = private_scene()
    scene.open("cy", submodule(scene, roles, url))

    assert scene.said("BUILD PASSED"), scene.log()
    assert "the library's contents" in scene.log()
    assert not any(login in scene.log() for login in (scene.world.settings["github_token"], "pgj_", "pgr_"))


def test_an_author_who_has_left_fetches_nothing_more(private_scene):
    scene = private_scene(run_jobs=False)
    scene.open("cy", submodule(scene, {**EVERYONE, "cy": "none"}))
    scene.world.repository.roles["cy"] = "none"

    assert Relay(scene).call(f"lib.git/{REFERENCES}").status_code == 403


def test_an_internal_repository_has_readers_who_are_not_listed(private_scene, monkeypatch):
    scene, shown = private_scene(run_jobs=False), render.View.repository
    scene.open("cy", submodule(scene, EVERYONE))
    relay, internal = Relay(scene), {"project"}

    def with_visibility(view):
        found = shown(view)
        return found | {"visibility": "internal" if found["name"] in internal else "private"}

    monkeypatch.setattr(render.View, "repository", with_visibility)
    assert relay.call(f"lib.git/{REFERENCES}").status_code == 403
    internal.add("lib")
    assert relay.call(f"lib.git/{REFERENCES}").status_code == 200


@pytest.mark.parametrize(
    ("submodules", "scope", "status"), [(True, [], 200), (False, [], 403), (True, ["playground/project"], 403)]
)
def test_a_runner_fetches_only_what_its_job_and_its_token_cover(private_scene, submodules, scope, status):
    scene = private_scene(run_jobs=False, submodules=submodules)
    scene.open("cy", submodule(scene, EVERYONE))
    relay = Relay(scene, scope)

    assert relay.call(f"project.git/{REFERENCES}").status_code == 200
    assert relay.call(f"lib.git/{REFERENCES}").status_code == status
    kind = {"Content-Type": "application/x-git-upload-pack-request"}
    assert relay.call("lib.git/git-upload-pack", "POST", headers=kind, data=b"0000").status_code == status


def test_a_runner_gets_no_personal_token_cannot_write_and_loses_the_relay_with_the_job(private_scene):
    scene = private_scene(run_jobs=False)
    scene.open("cy", submodule(scene, {}))
    relay, upload = Relay(scene), {"operation": "upload", "objects": [{"oid": "0" * 64, "size": 1}]}

    assert relay.credentials.token is None
    assert relay.call("project.git/info/refs?service=git-receive-pack").status_code == 403
    assert relay.call("project.git/git-receive-pack", "POST").status_code in (404, 405)
    assert relay.call("project.git/info/lfs/objects/batch", "POST", json=upload).status_code == 422
    hidden, missing = (relay.call(f"{name}.git/{REFERENCES}").text.replace(name, "") for name in ("lib", "absent"))
    assert hidden == missing

    reads = [(f"project.git/{path}", "GET") for path in (REFERENCES, "info/lfs/objects/0/1")]
    reads += [(f"project.git/{path}", "POST") for path in ("git-upload-pack", "info/lfs/objects/batch")]
    another_runners = scene.store.runners.create_token("other")
    assert {relay.call(*each, ticket="wrong").status_code for each in reads} == {401}
    assert {relay.call(*each, ticket=another_runners).status_code for each in reads} == {409}
    relay.client.release(relay.job)
    assert {relay.call(*each).status_code for each in reads} == {409}


def test_a_runner_that_a_launcher_started_fetches_with_its_ticket_alone(private_scene, tmp_path):
    scene = private_scene(run_jobs=False, run="cat OWNERS")
    scene.open("ana")
    job = Relay(scene).job
    provisions = JobResources(work_dir=tmp_path / "work", engine=NO_ENGINE)
    place = {"server": scene.harness.url, "runner": "node", "claim": ClaimedJob(job.job_id, job.lease)}
    handoff = Handoff(**place, ticket=job.ticket, gpus=0, provisions=provisions)
    OneJob(write_files(tmp_path, {"orders": handoff.model_dump_json()}) / "orders").run()
    scene.settle()

    assert scene.said("BUILD PASSED"), scene.log()


def test_large_files_come_through_the_relay(private_scene):
    require(shutil.which("git-lfs"), "git-lfs")
    scene = private_scene(run="grep real weights", lfs=True)
    oid = hashlib.sha256(content := b"real weights\n").hexdigest()
    scene.world.repository.large_files[oid] = content
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    scene.open("ana", {".gitattributes": "weights filter=lfs -text\n", "weights": pointer})

    assert scene.said("BUILD PASSED"), scene.log()


def test_only_a_signed_link_to_a_storage_host_is_passed_to_the_runner(private_scene, monkeypatch):
    scene = private_scene(run_jobs=False)
    scene.open("ana")
    token, signed = scene.world.settings["github_token"], {"href": "https://storage.example.test/a?signature=1"}
    actions = [signed, {**signed, "header": {"Authorization": f"token {token}"}}, {"href": f"{signed['href']}{token}"}]
    located = [{"oid": "0" * 64, "size": 1, "actions": {"download": each}} for each in actions]
    monkeypatch.setattr(Fetches, "locate_large_files", lambda *_: located)
    batch = {"operation": "download", "objects": []}
    answer = Relay(scene).call("project.git/info/lfs/objects/batch", "POST", json=batch)

    assert [each["actions"]["download"] == signed for each in answer.json()["objects"]] == [True, False, False]
    assert token not in answer.text


def test_a_runner_waits_while_the_relay_is_full(private_scene, monkeypatch):
    monkeypatch.setattr("pacegate_runner.workspace.checkout._BUSY_PAUSE_SECONDS", 0)
    refusals = iter(range(5))  # more than a fetch that fails is tried

    class FullAtFirst(threading.BoundedSemaphore):
        def acquire(self, blocking):
            return next(refusals, None) is None and super().acquire(blocking)

    monkeypatch.setattr("pacegate_bot.web.git_relay.BoundedSemaphore", FullAtFirst)
    scene = private_scene(run="true")
    scene.open("ana")

    assert scene.said("BUILD PASSED")
    assert scene.log().count("Pacegate is relaying other fetches") == 5


def test_every_submodule_is_checked_out_although_the_relay_was_full_for_a_later_one(private_scene, monkeypatch):
    monkeypatch.setattr("pacegate_runner.workspace.checkout._BUSY_PAUSE_SECONDS", 0)
    refusals = iter(range(2))  # git itself tries twice

    class FullForOne(threading.BoundedSemaphore):
        def acquire(self, blocking):
            is_full = "/lib/" in flask.request.path and next(refusals, None) is not None
            return not is_full and super().acquire(blocking)

    monkeypatch.setattr("pacegate_bot.web.git_relay.BoundedSemaphore", FullForOne)
    scene = private_scene(run="cat lib/x other/x")
    files = submodule(scene)
    files[".gitmodules"] += '[submodule "other"]\n path = other\n url = ../lib\n'
    scene.open("ana", files | {"other": files["lib"]})

    assert "Pacegate is relaying other fetches" in scene.log()
    assert scene.said("BUILD PASSED"), scene.log()


def test_a_runner_that_stops_reading_does_not_keep_its_transfer(private_scene, monkeypatch):
    scene, closed = private_scene(run_jobs=False), threading.Event()
    scene.open("ana")
    endless = requests.Response()
    endless.status_code, endless.close = 200, closed.set
    endless.iter_content = lambda size: itertools.repeat(bytes(size))
    monkeypatch.setattr(Fetches, "references", lambda *_: endless)
    monkeypatch.setattr("pacegate_bot.web.git_relay._STALL_SECONDS", 0.2)

    with Relay(scene).call(f"project.git/{REFERENCES}", stream=True) as answer:
        assert (answer.status_code, closed.wait(60)) == (200, True)
