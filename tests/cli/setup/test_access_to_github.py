"""Who can sign in to the App, what each kind of token lacks, and an Enterprise Server's differences."""

import json
import re
import ssl
import threading
from datetime import timedelta

import pytest
import requests
import trustme
from typer.testing import CliRunner
from werkzeug.serving import make_server

from pacegate.cli import app
from pacegate.doctor.run_checks import examine
from pacegate.playground.github.actions import Actions
from pacegate.playground.github.faults import Fault
from pacegate.playground.github.sign_in import VISITOR_COOKIE
from pacegate.playground.harness import ManualClock
from pacegate.playground.world import Setup, open_world
from pacegate_bot.git.mirror import Mirror
from pacegate_bot.github.transport import Transport
from pacegate_bot.model.clock import system_clock
from pacegate_runner.git import Git, GitError
from tests.support.scene import OWNERS, PEOPLE, configured

pytestmark = pytest.mark.long


@pytest.fixture
def world(tmp_path, monkeypatch):
    with open_world(Setup(people=PEOPLE, members=["ana"], files=OWNERS), tmp_path, system_clock) as world:
        monkeypatch.setenv("PACEGATE_GITHUB_URL", world.hub.api_url)
        monkeypatch.setenv("PACEGATE_SETTINGS_FILE", str(tmp_path / "settings.env"))
        yield world


def setup(arguments, **options):
    return CliRunner().invoke(
        app, f"setup --org playground --public-url https://ci.example.test {arguments}", **options
    )


def as_person(login, url, **request):
    verb = "POST" if "data" in request else "GET"
    return requests.request(verb, url, cookies={VISITOR_COOKIE: login}, allow_redirects=False, timeout=30, **request)


def create_app(world, arguments=""):
    manifest = json.loads(setup(f"{arguments} --print-manifest").stdout) | {"redirect_url": world.hub.url}
    form = {"manifest": json.dumps(manifest), "name": "Mine"}
    back = as_person("ana", f"{world.hub.url}/organizations/playground/settings/apps/new", data=form)
    return re.search("code=([0-9a-f]+)", back.headers["Location"])[1]


@pytest.mark.parametrize(("option", "for_outsiders"), [("", 404), ("--public", 302)])
def test_an_outside_collaborator_can_sign_in_to_a_public_app(world, tmp_path, option, for_outsiders):
    done = setup(f"{option} --code {create_app(world, option)}")
    sign_in = f"{world.hub.url}/login/oauth/authorize?client_id={world.hub.app.client_id}"

    assert [as_person(each, sign_in).status_code for each in ("ana", "rita")] == [302, for_outsiders]
    assert ("Only members of playground can sign in" in done.stdout) == (not option)
    assert "PACEGATE_OWNERS='playground'" in (tmp_path / "settings.env").read_text()


def test_setup_sends_a_token_only_to_a_server_that_refuses_it_without(world, tmp_path):
    finish, token = f"--code {create_app(world)}", world.hub.personal_token("ana")
    world.hub.faults.planned.append(Fault("conversions", status=403, body="<h1>403 Forbidden</h1>", times=2))

    assert "PACEGATE_GITHUB_TOKEN" in setup(finish).stderr
    assert "Created mine" in setup(finish, env={"PACEGATE_GITHUB_TOKEN": token}).stdout
    assert [each.headers.get("Authorization") for each in world.exchanges] == [None, None, f"Bearer {token}"]
    assert token not in (tmp_path / "settings.env").read_text()


def test_setup_through_a_browser_sends_no_token(world, monkeypatch):
    code = create_app(world)
    world.hub.faults.planned.append(Fault("conversions", status=403, body="<h1>403 Forbidden</h1>"))
    monkeypatch.setattr("pacegate.cli.setup._through_a_browser", lambda flow, *_, **__: flow.complete(code))

    assert setup("", env={"PACEGATE_GITHUB_TOKEN": "for-another-server"}).exit_code == 1
    assert [each.headers.get("Authorization") for each in world.exchanges] == [None]


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    def faults(token=None, lag=0, **setup):
        clock = ManualClock()
        with open_world(Setup(people=PEOPLE, token_of=token and "cy", **setup), tmp_path, clock) as world:
            world.hub.roughness.token_lag = timedelta(seconds=lag)
            for name, value in (world.settings | ({"github_token": token(world.hub)} if token else {})).items():
                monkeypatch.setenv(f"PACEGATE_{name.upper()}", value)
            findings = list(examine(["playground/project"], clock, clock.sleep))
        assert ("config", "ok") in {(each.check, each.status) for each in findings}
        return [(each.status, each.message) for each in findings if each.check == "permissions" and each.remedy]

    return faults


@pytest.mark.parametrize(
    ("private", "files", "statuses"),
    [(True, {}, ["failure"]), (False, {}, []), (True, configured(checks={"ignore": ["*"]}), [])],
)
def test_doctor_fails_a_fine_grained_token_where_checks_must_be_read(doctor, private, files, statuses):
    faults = doctor(lambda hub: hub.fine_grained_token("cy"), private=private, files=OWNERS | files)

    assert [status for status, message in faults if "cannot read checks" in message] == statuses


@pytest.mark.parametrize(
    ("scopes", "words"),
    [("repo read:org workflow", []), ("repo read:org", ["workflows"]), ("repo workflow", ["teams"])],
)
def test_doctor_names_the_scope_that_a_classic_token_lacks(doctor, scopes, words):
    faults = doctor(lambda hub: hub.personal_token("cy", scopes.split()), private=True, files=OWNERS)

    assert [re.split("[ /]", message)[-1] for _, message in faults] == words


def test_doctor_waits_for_its_token(doctor):
    assert doctor(lag=5, private=True, files=OWNERS) == []


def test_ok_to_test_releases_a_workflow_on_an_enterprise_server(make_scene):
    scene = make_scene(enterprise=True)
    scene.open("zed")
    run = Actions(scene.hub, scene.world.repository).start(scene.pull.issue, "CI")
    assert run.suite.conclusion == "action_required"
    scene.comment("ana", "/ok-to-test")

    assert (run.suite.conclusion, scene.said("could not start")) == (None, [])


def test_one_variable_makes_the_api_and_git_trust_a_private_authority(world, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"):
        monkeypatch.delenv(name, raising=False)
    server = make_server("127.0.0.1", 0, world.site, threaded=True, ssl_context=tls)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, token = f"https://127.0.0.1:{server.port}", world.hub.personal_token("ana")
    sha = Git(tmp_path)("ls-remote", f"{world.hub.url}/playground/project.git", "HEAD").split()[0]
    mirror = Mirror(tmp_path / "mirror.git", f"{url}/playground/project.git", lambda: token)
    try:
        with pytest.raises(GitError, match="certificate"):
            mirror.fetch(sha)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
        mirror.fetch(sha)
        assert Transport(url, system_clock).send("GET", "/user", token).data["login"] == "ana"
    finally:
        server.shutdown()
        server.server_close()
