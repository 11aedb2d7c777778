"""Who may use the service, which runners serve whom, and repositories that come and go."""

import hashlib
import hmac

import pytest
import requests
from sqlalchemy import select

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.branches import Branches
from pacegate.playground.github.faults import Race
from pacegate_bot.model.facts import Repository
from pacegate_bot.model.scopes import covers
from pacegate_bot.settings.service import SettingsError, from_environment
from pacegate_bot.store.migrations import migrate
from pacegate_bot.store.repositories import covered_by
from pacegate_bot.store.store import Store
from pacegate_bot.store.tables import repositories
from pacegate_bot.worker.installations import DISCOVERY
from tests.support.lists import CONFIG, ROUTES
from tests.support.scene import OWNERS, config
from tests.support.smtp import mail_server
from tests.support.tools import pacegate

HOLD = "do-not-merge/hold"


def rows(scene):
    with scene.store.database.reading() as connection:
        return {row.full_name: row for row in connection.execute(select(repositories))}


def install_on(scene, name, files=()):
    hub, owner = scene.hub, scene.world.repository.owner
    repository = hub.create_repository(owner, name)
    repository.roles |= scene.world.repository.roles
    hub.app.repository_ids.add(repository.id)
    Branches(hub, repository).land(owner, Edit({**OWNERS, **dict(files)}))
    hub.announce_installation(owner)
    return Branches(hub, repository)


def move(scene, owner, name):
    with scene.hub.hooks.held():
        scene.hub.move(scene.who("root"), scene.world.repository, scene.hub.account(owner, "Organization"), name)


def in_repositories(exchanges):
    return [each.path for each in exchanges if each.path.startswith(("/repos/", "/graphql"))]


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"OWNERS": "acme, https://github.com/acme"}, "PACEGATE_OWNERS: expected OWNER or .* found 'https://github"),
        ({"OWNERS": "acme beta"}, "found 'acme beta'"),
        ({"OWNERS": " , "}, "found ''"),
        ({"POLL_EVERY": "0s"}, "PACEGATE_POLL_EVERY"),
        ({"POLL": "true", "GITHUB_TOKEN": "t"}, "needs PACEGATE_OWNERS"),
    ],
)
def test_a_mistake_in_the_settings_is_named(monkeypatch, variables, complaint):
    for name, value in variables.items():
        monkeypatch.setenv(f"PACEGATE_{name}", value)
    with pytest.raises(SettingsError, match=complaint):
        from_environment().require_credentials()


@pytest.mark.long
def test_patterns_match_alike_in_the_database(database_url, make_scene):
    names = ["acme/ml-a", "Acme/ML_b", "acme/mlxb", "acme-labs/ml-a", "beta/acme"]
    store = Store(database_url, make_scene().harness.clock)
    migrate(store.database)
    for number, name in enumerate(names):
        store.repositories.remember(Repository(number, name, "", "", False, True, None))
    cases = {("ACME",): [0, 1, 2], ("acme/ml_b", "beta"): [1, 4], ("*/ml-*",): [0, 3], ("acme*",): [0, 1, 2, 3]}
    with store.database.reading() as connection:
        for patterns, expected in cases.items():
            assert sorted(connection.scalars(select(repositories.c.id).where(covered_by(patterns)))) == expected
            assert [number for number, name in enumerate(names) if covers(patterns, name)] == expected
    store.database.close()


@pytest.mark.long
@pytest.mark.parametrize("poll", [False, True], ids=["webhooks", "polling too"])
def test_a_repository_that_is_not_listed_gets_no_row_and_no_request(make_scene, logged, poll):
    scene = make_scene()
    scene.harness.configure(owners="playground/project", poll=poll)
    other = install_on(scene, "other")
    for title in ("One", "Two"):
        pull = scene.act(other.open_pull, "ana", Edit({title: ""}), title)
    scene.wait(minutes=5)

    assert (list(rows(scene)), pull.issue.comments) == (["playground/project"], [])
    assert [
        each.path for each in scene.world.exchanges if "other" in f"{each.path} {each.sent}".split("query")[0]
    ] == []
    # Once by the web process, and once by the worker.
    assert [line["name"] for line in logged if "PACEGATE_OWNERS" in line["event"]] == ["playground/other"] * 2


@pytest.mark.long
def test_a_shorter_list_stops_waiting_reconciles_jobs_and_mail_and_a_longer_one_brings_it_back(make_scene, tmp_path):
    with mail_server(tmp_path) as smtp:
        scene = make_scene({CONFIG: ROUTES + "\njobs: {unit: {run: make}}"})
        scene.harness.configure(**smtp.settings)
        scene.wait(minutes=5)
        smtp.is_down = True
        scene.open("ana")
        scene.wait(seconds=20)
        assert smtp.connections
        scene.comment("bo", "/hold", settle=False)
        scene.hub.hooks.deliver_all()

        scene.harness.configure(owners="acme", poll=True, **smtp.settings)
        client, offer = scene.remote_runner("box")
        assert (client.claim(offer), scene.harness.worker.reconcile_once()) == (None, False)
        smtp.is_down = False
        scene.hub.announce_installation(scene.world.repository.owner)
        asked = scene.requests_during(lambda: (scene.comment("bo", "/lgtm"), scene.wait(minutes=15)))
        assert ({each.path for each in asked}, smtp.take()) == ({"/app/installations"}, [])

    scene.harness.configure(owners="acme, playground")
    scene.settle()
    assert (HOLD in scene.labels, client.claim(offer).spec.name) == (True, "unit")


@pytest.mark.long
@pytest.mark.parametrize("token_of", [None, "cy"], ids=["app", "token"])
def test_a_sweep_finds_it_private_renamed_archived_and_transferred(make_scene, token_of):
    scene = make_scene(token_of=token_of)
    scene.harness.configure(owners="playground")
    scene.open()
    repository = scene.world.repository
    repository.private = True
    move(scene, "playground", "renamed")
    scene.wait(minutes=5)
    assert [(name, row.private, row.clone_url) for name, row in rows(scene).items()] == [
        ("playground/renamed", True, f"{scene.hub.url}/playground/renamed.git")
    ]

    repository.is_archived = True
    scene.wait(minutes=5)
    assert rows(scene)["playground/renamed"].removed_at
    assert in_repositories(scene.requests_during(lambda: scene.wait(minutes=10))) == []
    repository.is_archived = False
    scene.comment("bo", "/hold")
    assert (HOLD in scene.labels, rows(scene)["playground/renamed"].removed_at) == (True, None)

    repository.private = False  # or the App, which the new owner lacks, would not even learn the name
    move(scene, "elsewhere", "renamed")
    scene.wait(minutes=5)
    assert list(rows(scene)) == ["elsewhere/renamed"]
    assert in_repositories(scene.requests_during(lambda: (scene.comment("bo", "/lgtm"), scene.wait(minutes=5)))) == []


@pytest.mark.long
def test_polling_follows_installing_removing_and_deleting(make_polled):
    scene = make_polled(private=True)
    scene.open()
    pull = install_on(scene, "new").open_pull(scene.who("zed"), Edit({"a": ""}), "First", "/hold")
    scene.rounds(4)
    assert HOLD in {label.name for label in pull.issue.labels}

    del scene.hub.repositories["playground/new"]
    scene.hub.app.repository_ids.clear()
    scene.rounds(1)
    scene.settle()
    assert all(row.removed_at for row in rows(scene).values())
    scene.comment("bo", "/close")
    assert in_repositories(scene.requests_during(lambda: scene.wait(minutes=10))) == []

    scene.hub.app.repository_ids.add(scene.world.repository.id)
    scene.rounds(4)
    scene.comment("bo", "/hold")
    assert (HOLD in scene.labels, scene.pull.issue.is_open) == (True, True)  # comments made meanwhile have no effects


@pytest.mark.long
def test_a_failed_listing_removes_nothing(make_polled):
    scene = make_polled()
    for path in ("/app/installations$", "/installation/repositories"):
        scene.fail(f"GET {path}")
        scene.rounds(4)
        assert (scene.hub.faults.planned[-1].times, rows(scene)["playground/project"].removed_at) == (0, None)


@pytest.mark.long
def test_a_repository_that_is_skipped_between_two_pages_stays(make_polled):
    scene = make_polled()
    install_on(scene, "second")
    scene.rounds(5)
    scene.hub.faults.page_size = 1
    steps = (lambda: None, lambda: scene.hub.repositories.pop("playground/project"))  # before each of the two pages
    scene.hub.faults.races += [Race("GET /installation/repositories", step) for step in steps]
    scene.store.maintenance.schedule(DISCOVERY)
    scene.harness.worker.maintain_once()
    assert ("playground/project" in scene.hub.repositories, rows(scene)["playground/second"].removed_at) == (
        False,
        None,
    )


@pytest.mark.long
def test_a_runner_serves_only_its_tokens_repositories(make_scene):
    jobs = config(unit={"run": "make"})
    scene = make_scene(jobs)
    other = install_on(scene, "other", jobs)

    def token(*arguments):
        return pacegate("token", *arguments, PACEGATE_DATA_DIR=str(scene.harness.settings.data_dir))

    client, offer = scene.remote_runner("box")
    assert token("scope", "box", "--repository", "playground/oth*").stdout == "box serves playground/oth*.\n"
    assert client.claim(offer) is None
    scene.open("ana")
    theirs = scene.act(other.open_pull, "ana", Edit({"a": ""}), "Later")
    scene.wait(seconds=30)
    assert scene.said("No runner that is online fits")
    assert not any("No runner" in each.body for each in theirs.issue.comments)
    titles = [each.check_runs[-1].output["title"] for each in (scene.world.repository, theirs.repository)]
    assert titles == ["Waiting for a runner", "Waiting for a runner: 1st in line"]
    assert (client.claim(offer).source.repository, client.claim(offer)) == ("playground/other", None)

    scene.store.runners.scope_token("box", [])
    scene.settle()
    assert scene.said("is no longer waiting for a runner")
    assert client.claim(offer).source.repository == "playground/project"

    token("create", "lab", "--repository", "acme", "--repository", "beta/ml-*")
    assert [line.split("\t")[-1] for line in token("list").stdout.splitlines()] == [
        "all repositories",
        "acme, beta/ml-*",
    ]
    assert "--repository: expected OWNER or OWNER/NAME" in token("create", "x", "--repository", "a/b/c").stderr
    assert "either --repository PATTERN or --all" in token("scope", "lab").stderr


@pytest.mark.long
def test_the_previous_secret_is_accepted_until_it_is_taken_away(make_scene):
    harness = make_scene().harness

    def answer(secret):
        signature = "sha256=" + hmac.new(secret, b"{}", hashlib.sha256).hexdigest()
        headers = {"X-Hub-Signature-256": signature, "X-GitHub-Event": "ping"}
        return requests.post(f"{harness.url}/webhook", b"{}", headers=headers, timeout=10).status_code

    harness.configure(webhook_secret="new", previous_webhook_secret="old")
    assert [answer(each) for each in (b"new", b"old", b"other", b"")] == [202, 202, 401, 401]
    harness.configure(webhook_secret="new", previous_webhook_secret=" ")
    assert [answer(each) for each in (b"new", b"old", b" ")] == [202, 401, 401]
