"""The routes, as GitHub, a runner or a browser meets them."""

import hashlib
import hmac

import pytest
import requests
from markupsafe import escape
from sqlalchemy import text

from pacegate_bot.dispatch.registry import COMMANDS
from pacegate_bot.github.webhooks import is_signed
from tests.support.scene import config


def signature(secret, body):
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def post(scene, body, event="issue_comment", signed_with=None):
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature(signed_with or scene.hub.hooks.secret, body)}
    return requests.post(scene.hub.hooks.url, body, headers=headers)


def test_githubs_own_signature_example():
    digest = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert is_signed(b"It's a Secret to Everybody", b"Hello, World!", digest)


def test_a_missing_or_wrong_signature_gets_401(make_scene):
    scene = make_scene()
    assert post(scene, b"{}", signed_with="guess").status_code == 401
    for headers in ({}, {"X-Hub-Signature-256": ""}, {"X-Hub-Signature-256": "sha256=\xe9"}):
        assert requests.post(scene.hub.hooks.url, b"{}", headers=headers).status_code == 401
    assert post(scene, b"{}", event="star").status_code == 202


def test_the_webhook_route_takes_only_post(make_scene):
    url = make_scene().hub.hooks.url
    for method in ("GET", "PUT", "OPTIONS"):
        answer = requests.request(method, url)
        assert (answer.status_code, list(answer.json())) == (405, ["error"])


@pytest.mark.parametrize("body", [b"", b"{", b"payload=%5B", b"\xff", b'{"repository": 3}', b'{"repository": {}}'])
def test_a_signed_but_malformed_body_gets_400_with_the_cause(make_scene, body):
    answer = post(make_scene(), body)
    assert answer.status_code == 400
    assert "JSON" in answer.json()["error"] or "field" in answer.json()["error"]


def test_a_webhook_that_cannot_be_stored_is_not_acknowledged(scene):
    with scene.store.database.writing() as connection:
        connection.execute(text("DROP TABLE inbox"))
    scene.comment("bo", "/lgtm", settle=False)
    scene.hub.hooks.deliver_all()

    assert scene.hub.hooks.delivered[-1][1] == 503
    assert scene.is_idle()


def test_the_notices_links_lead_to_every_command(scene):
    assert f"[Commands]({scene.harness.url}/help#commands)" in scene.said()[0]
    page = requests.get(f"{scene.harness.url}/help").text

    assert 'id="commands"' in page
    assert 'id="process"' in page
    assert all(f"<code>{escape(command.usage)}</code>" in page for command in COMMANDS)


@pytest.mark.parametrize(("private", "status"), [(False, 200), (True, 404)])
def test_a_build_page_shows_the_log_as_text_unless_it_is_private(make_scene, private, status):
    scene = make_scene(config(unit={"run": "echo '<script>'"}), private=private, run_jobs=True)
    scene.open("ana")
    page = requests.get(f"{scene.harness.url}/builds/1")

    assert page.status_code == status
    assert ("&lt;script&gt;" in page.text) is not private
    assert "<script>" not in page.text


def test_the_runner_api_explains_a_bad_call(make_scene):
    scene = make_scene()
    url, token = f"{scene.harness.url}/api/v1/runner/claim", scene.store.runners.create_token("one")

    assert requests.post(url, json={}).status_code == 401
    answer = requests.post(url, json={"instance": "a", "name": "b"}, headers={"Authorization": f"Bearer {token}"})
    assert (answer.status_code, answer.json()) == (400, {"error": "device: Field required"})
