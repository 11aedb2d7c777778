"""GitHub refuses a new installation token for some seconds, with 401, 403 or 404."""

from datetime import timedelta

import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.branches import Branches
from pacegate_bot.github.client import GitHub
from pacegate_bot.github.tokens import TokenNotReady
from tests.support.scene import config

pytestmark = pytest.mark.long

any_status = pytest.mark.parametrize("status", [401, 403, 404])


def lag(scene, status, seconds=3):
    scene.hub.roughness.token_lag = timedelta(seconds=seconds)
    scene.hub.roughness.token_lag_statuses = (status,)


def live(scene, seconds):
    for _ in range(seconds):
        scene.wait(seconds=1)


def tokens(scene, contents):
    return [each for each in scene.hub.tokens.values() if each.permissions.get("contents") == contents]


def errors(logged):
    return [line for line in logged if line["log_level"] == "error"]


@any_status
def test_a_runner_waits_for_its_token_and_the_job_starts_once(make_scene, status):
    scene = make_scene(config(unit={"run": "true"}), private=True, run_jobs=True)
    lag(scene, status, seconds=12)
    scene.open("ana")

    assert scene.said("BUILD PASSED"), scene.log()
    assert len(tokens(scene, "read")) == 1


def test_a_runner_whose_token_never_works_gives_up(make_scene):
    scene = make_scene(config(unit={"run": "true"}), private=True)
    scene.open("ana")
    lag(scene, 401, seconds=600)
    scene.harness.settle(run_jobs=True)

    assert scene.said("BUILD COULD NOT RUN")


@any_status
@pytest.mark.parametrize("seconds", [3, 14])
def test_the_service_keeps_its_token_and_answers_once_it_works(make_scene, logged, status, seconds):
    scene = make_scene(private=True)
    scene.open("cy")
    lag(scene, status, seconds)
    before = len(tokens(scene, "write"))
    scene.harness.start_service()
    scene.comment("bo", "/lgtm")
    live(scene, 2 * seconds + 15)

    assert "lgtm" in scene.labels
    assert len(tokens(scene, "write")) <= before + 2  # discovery replaces it once after a start
    assert errors(logged) == []


@pytest.mark.parametrize("status", [403, 404])
def test_one_replicas_refusal_does_not_make_the_organisations_config_missing(make_scene, status):
    scene = make_scene(organization_files=config(unit={"run": "true"}), private=True)
    scene.harness.start_service()
    scene.fail(r"GET .*/\.github/contents/\.github/pacegate\.yaml", status=status, body={"message": "No"})
    scene.open("ana")
    live(scene, 12)

    assert scene.said("BUILD")


@any_status
def test_a_refused_fetch_or_push_with_a_new_token_is_not_final(make_scene, status):
    scene = make_scene(private=True)
    (repository,) = scene.store.repositories.present()
    sha = scene.land({"a": "b"}, settle=False)
    lag(scene, status)
    for step in (lambda mirror: mirror.fetch(sha), lambda mirror: mirror.push(sha, "copy", force=False)):
        scene.harness.start_service()
        mirror = scene.harness.service.contents.mirror(repository)
        with pytest.raises(TokenNotReady):
            step(mirror)
        scene.tick(3)
        step(mirror)


def test_a_token_is_renewed_ahead_so_that_no_request_meets_the_lag(make_scene):
    scene = make_scene(private=True)
    scene.wait(minutes=5)
    lag(scene, 401)
    sent = scene.requests_during(lambda: scene.wait(minutes=110))

    assert len(tokens(scene, "write")) >= 3
    assert {each.path for each in sent if each.status == 401} == {"/installation/repositories"}


@any_status
def test_repositories_are_found_and_removed_although_every_token_lags(make_scene, logged, status):
    scene = make_scene(private=True)
    hub, other = scene.hub, scene.hub.account("other", "Organization")
    added = hub.create_repository(other, "tools", private=True)
    with hub.hooks.held():
        Branches(hub, added).land(other, Edit({"OWNERS": "approvers: [ana]"}))
    hub.install(hub.app, other, [added])
    hub.app.repository_ids.remove(scene.world.repository.id)
    lag(scene, status)
    scene.harness.start_service()
    live(scene, 20)

    assert [each.full_name for each in scene.store.repositories.present()] == ["other/tools"]
    assert any(
        each.path == "/graphql" and each.status == 200 and "tools" in str(each.sent) for each in scene.world.exchanges
    )
    assert errors(logged) == []


@any_status
def test_a_command_line_tool_waits_for_the_token(make_scene, status):
    scene = make_scene(private=True, labels=["bug"])
    lag(scene, status)
    github = GitHub(scene.harness.settings, scene.harness.clock, scene.harness.clock.sleep)
    (repository,) = github.repositories_of(*github.installations())

    assert [each["name"] for each in github.at(repository).listed("labels")] == ["bug"]
