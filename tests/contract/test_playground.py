"""The stand-in refuses what GitHub refuses."""

import subprocess
from datetime import timedelta

import jwt
import pytest
import requests

from pacegate.playground.github.bare import GIT_ENVIRONMENT

REPO = "/repos/playground/project"


def call(scene, verb, path, token, **options):
    return requests.request(verb, scene.hub.api_url + path, headers={"Authorization": f"Bearer {token}"}, **options)


@pytest.fixture
def token(scene):
    return scene.stage.service.github.credentials.installation_token(scene.hub.app.installation_id)


def test_tokens_expire_and_an_installation_is_no_user(scene, token):
    assert call(scene, "GET", "/user", token).status_code == 403
    scene.stage.clock.now += timedelta(hours=1)
    assert call(scene, "GET", f"{REPO}/labels", token).status_code == 401


@pytest.mark.parametrize(
    ("issued", "expires", "status"), [(-60, 540, 200), (-60, 601, 401), (5, 60, 401), (-60, 0, 401)]
)
def test_an_apps_jwt_must_be_current_and_short_lived(scene, issued, expires, status):
    now = int(scene.hub.now().timestamp())
    claims = {"iss": str(scene.hub.app.id), "iat": now + issued, "exp": now + expires}
    assert (
        call(scene, "GET", "/app", jwt.encode(claims, scene.world.settings["private_key"], "RS256")).status_code
        == status
    )


def test_writes_are_validated(scene, token):
    def status(verb, path, **body):
        return call(scene, verb, REPO + path, token, json=body).status_code

    assert status("POST", f"/statuses/{scene.head}", state="success", description="x" * 141) == 422
    assert status("POST", f"/statuses/{scene.head}", state="success", description="🚀") == 422
    assert status("POST", f"/statuses/{'0' * 40}", state="success") == 422
    assert status("POST", "/issues/1/comments", body="x" * 65_537) == 422
    assert status("POST", "/issues/1/labels", labels=["new/one"]) == 200
    assert status("DELETE", "/issues/1/labels/new/one") == 404
    assert status("DELETE", "/issues/1/labels/NEW%2Fone") == 200
    assert status("DELETE", "/issues/1/labels/new%2Fone") == 404
    run = {"name": "x", "head_sha": scene.head}
    assert call(scene, "POST", f"{REPO}/check-runs", scene.hub.personal_token("root"), json=run).status_code == 403


def test_graphql_reports_errors_with_status_200(scene, token):
    def errors(fields):
        query = '{ repository(owner: "playground", name: "project") { ' + fields + " } }"
        answer = call(scene, "POST", "/graphql", token, json={"query": query})
        assert answer.status_code == 200
        return answer.json()["errors"][0]

    assert errors("issueOrPullRequest(number: 9) { __typename }")["type"] == "NOT_FOUND"
    assert "from 1 to 100" in errors("issues(first: 101) { nodes { number } }")["message"]
    assert "invented" in errors("invented")["message"]


def test_a_strangers_branch_is_in_a_fork_and_reachable_by_the_pull_ref(scene):
    def refs(name):
        return subprocess.check_output(
            ["git", "ls-remote", f"{scene.hub.url}/{name}.git"], env=GIT_ENVIRONMENT, text=True
        )

    assert f"{scene.head}\trefs/pull/1/head" in refs("playground/project")
    assert "change-1" not in refs("playground/project")
    assert f"{scene.head}\trefs/heads/change-1" in refs("zed/project")


def test_a_private_repository_is_hidden(make_scene):
    scene = make_scene(private=True)
    assert call(scene, "GET", f"{REPO}/labels", scene.hub.personal_token("zed")).status_code == 404
    assert requests.get(f"{scene.hub.url}/playground/project.git/info/refs?service=git-upload-pack").status_code == 401
