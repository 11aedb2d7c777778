"""One service for two organisations, each with a private repository. Nothing of one reaches the other."""

import copy
from dataclasses import replace

import pytest
import requests

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.branches import Branches
from pacegate.playground.world import Setup, populate
from tests.bot.features.ci.conftest import Fleet
from tests.support.scene import OWNERS, config, configured

pytestmark = pytest.mark.long

HOLD = "do-not-merge/hold"
THEIR_PEOPLE = {"ana": "write", "xi": "write", "yo": "write", "root": "admin"}


def beside(scene, files=(), organization="rival", **setup):
    """The same scene, turned to another repository of the same name. Ana writes in both, and Bo only in the first."""
    hub, other = scene.hub, copy.copy(scene)
    setup = Setup(THEIR_PEOPLE, files={**OWNERS, **dict(files)}, organization=organization, private=True, **setup)
    repository = populate(hub, setup)
    hub.install(
        hub.app, repository.owner, [each for each in hub.repositories.values() if each.owner == repository.owner]
    )
    hub.announce_installation(repository.owner)
    other.world, other.pull = replace(scene.world, repository=repository, branches=Branches(hub, repository)), None
    other.settle()
    return other


def open_twins(ours, theirs):
    """The same number, base and head in both."""
    base, bares = ours.world.repository.branches["main"], ours.hub.bares
    bares["rival/project"].copy(bares["playground/project"], base, "refs/heads/copied")
    theirs.world.branches.move(theirs.who("root"), "main", base)
    ours.tick()
    for each in (ours, theirs):
        each.pull = each.world.branches.open_pull(each.who("ana"), Edit({"x": str(ours.harness.clock.now)}), "A twin")
    assert ours.head == theirs.head
    ours.settle()


def transfer(scene, organization):
    scene.hub.move(scene.who("root"), scene.world.repository, scene.who(organization), "moved")


def status_of(url, token=None):
    return requests.get(url, headers={"Authorization": f"Bearer {token}"} if token else {}).status_code


def crossings(scene):
    """The requests that named one organisation and carried the other's token."""
    found = []
    for each in scene.world.exchanges:
        token = scene.hub.tokens.get(each.headers["Authorization"].removeprefix("Bearer "))
        named = each.sent["variables"].get("owner") if each.path == "/graphql" else [*each.path.split("/"), None][2]
        if token and token.installed_on and named in {"playground", "rival"} - {token.installed_on.login}:
            found.append(each.path)
    return found


def test_two_organisations_share_no_rights_grants_or_checks(make_scene):
    ours = make_scene(config(unit={"run": "make"}), private=True)
    theirs, fleet = beside(ours), Fleet(ours)
    open_twins(ours, theirs)
    for each in (ours, theirs):
        each.comment("bo", "/lgtm")
    assert ("lgtm" in ours.labels, "lgtm" in theirs.labels) == (True, False)

    fleet.fails = {"unit": [None, True]}
    assert fleet.run()[:2] == ["unit", "unit"]
    results = {each.check("pacegate/unit").conclusion: each for each in (ours, theirs)}
    results["failure"].press_rerun("ana", "pacegate/unit")
    assert (fleet.run(), fleet.taken[-1].source.repository) == (["unit"], results["failure"].world.repository.full_name)
    assert len(results["success"].check_runs) == 1
    assert crossings(ours) == []


def test_base_runs_and_flaky_tests_are_not_lent(make_scene):
    ours = make_scene(config(unit={"run": "make"}), private=True)
    theirs, fleet = beside(ours), Fleet(ours)
    ours.store.runners.scope_token("any", ["playground"])
    open_twins(ours, theirs)
    fleet.fails = {"unit": [{"a": "timeout"}]}
    assert fleet.run() == ["unit", "unit@base"]
    ours.comment("ana", "/retest")
    assert fleet.run() == ["unit"]
    fleet.fails = {"unit": [{"a": "timeout"}]}
    ours.open("ana")
    assert (fleet.run(), len(ours.said("Flaky"))) == (["unit", "unit"], 1)

    ours.store.runners.scope_token("any", ["rival"])
    fleet.fails = {"unit": [{"a": "timeout"}]}
    assert fleet.run() == ["unit", "unit@base"]
    assert (len(theirs.said("BUILD FAILED")), theirs.said("Flaky")) == (1, [])


def test_defaults_teams_and_signatures_stay_with_their_organisation(make_scene):
    files = configured(cla={"url": "https://example.com/cla"}) | {"OWNERS": "approvers: [playground/core, leads, root]"}
    defaults = {"OWNERS_ALIASES": "aliases: {leads: [ana]}"}
    ours = make_scene(files, private=True, teams={"core": ["ana"]}, organization_files=defaults)
    theirs = beside(ours, files, teams={"core": ["ana"]})
    ours.open()
    ours.comment("zed", "/sign-cla 1")
    theirs.open()
    for each in (ours, theirs):
        each.comment("ana", "/approve")

    assert ("approved" in ours.labels, "approved" in theirs.labels) == (True, False)
    assert [each.check("pacegate/cla").conclusion for each in (ours, theirs)] == ["success", "failure"]
    assert crossings(ours) == []


def test_defaults_that_were_given_away_no_longer_count(make_scene):
    scene = make_scene(
        {"OWNERS": "approvers: [leads]"}, organization_files={"OWNERS_ALIASES": "aliases: {leads: [ana]}"}
    )
    defaults, rival = scene.hub.named("playground/.github"), scene.hub.account("rival", "Organization")
    scene.hub.move(scene.who("root"), defaults, rival, ".github")
    scene.act(Branches(scene.hub, defaults).land, "rival", Edit({"OWNERS_ALIASES": "aliases: {leads: [bo]}"}))
    scene.wait(minutes=6)
    scene.open()
    scene.comment("bo", "/approve")
    assert "approved" not in scene.labels


def test_pages_and_a_runners_checkout_token_reach_one_repository(make_scene):
    ours = make_scene(config(unit={"run": "make"}), private=True)
    theirs, site = beside(ours), ours.harness.url
    open_twins(ours, theirs)
    client, offer = ours.remote_runner("box")
    ours.store.runners.scope_token("box", ["rival"])
    job = client.claim(offer)
    assert (job.source.repository, client.claim(offer)) == ("rival/project", None)
    token = client.credentials(job).token
    reads = [
        status_of(f"{ours.hub.url}/repos/{owner}/project/contents/OWNERS", token) for owner in ("rival", "playground")
    ]
    assert reads == [200, 404]

    xi, bo = map(ours.hub.personal_token, ("xi", "bo"))
    build = job.build_id
    pages = [f"/repos/rival/project{page}" for page in ("", "/pulls/1", "/flaky", "/benchmarks")]
    for path in (*pages, f"/builds/{build}", f"/builds/{build}/logs/{job.job_id}"):
        for url in (site + path, f"{site}/api/v1{path}"):
            assert [status_of(url, each) for each in (xi, bo, None)] == [200, 404, 404], url
    assert status_of(f"{site}/builds/{3 - build}/logs/{job.job_id}", bo) == 404
    for path in ("/", "/runners", "/api/v1/repos", "/api/v1/runners", "/metrics"):
        assert "rival" not in requests.get(site + path, headers={"Authorization": f"Bearer {bo}"}).text, path


def test_one_installations_rate_limit_pauses_no_other(make_scene):
    ours = make_scene(private=True)
    theirs = beside(ours)
    open_twins(ours, theirs)
    ours.fail(
        "POST /repos/rival/", status=403, body={"message": "secondary rate limit"}, headers={"Retry-After": "600"}
    )
    for each in (theirs, ours):
        each.comment("ana", "/hold")
    assert (HOLD in ours.labels, HOLD in theirs.labels) == (True, False)
    ours.wait(minutes=11)
    assert HOLD in theirs.labels


@pytest.mark.parametrize("webhooks", ["on time", "lost", "reversed"])
def test_a_transferred_repository_is_judged_by_its_new_owners_teams(make_scene, webhooks):
    scene = make_scene({"OWNERS": "approvers: [playground/core, bo]"}, private=True, teams={"core": ["ana"]})
    beside(scene)
    scene.open("cy")
    scene.comment("ana", "/approve")
    assert "approved" in scene.labels

    with scene.hub.hooks.held() as events:
        scene.comment("bo", "/hold", settle=False)
        transfer(scene, "rival")
    scene.hub.hooks.waiting += {"on time": events, "lost": [], "reversed": events[::-1]}[webhooks]
    scene.wait(seconds=1 if webhooks == "on time" else 900)
    assert scene.labels == {HOLD}
    assert {each.full_name for each in scene.store.repositories.present()} == {"rival/moved", "rival/project"}


def test_with_a_token_no_pass_runs_under_an_earlier_owner(make_scene):
    scene = make_scene({"OWNERS": "approvers: [playground/core]"}, token_of="cy", teams={"core": ["ana", "cy"]})
    scene.hub.account("rival", "Organization")
    scene.open()
    scene.comment("ana", "/approve\n/hold", settle=False)
    with scene.hub.hooks.held():
        transfer(scene, "rival")
    scene.settle()
    assert scene.labels == set()
    scene.wait(minutes=6)
    assert scene.labels == {HOLD}


def test_a_name_that_passes_to_a_new_repository_brings_nothing_with_it(make_scene):
    old = make_scene(private=True)
    beside(old)
    old.open()
    old.comment("bo", "/lgtm")
    old.comment("ana", "/approve\n/hold", settle=False)
    with old.hub.hooks.held() as news_of_the_new_one:
        transfer(old, "rival")
        new = copy.copy(old)
        repository = populate(old.hub, Setup(THEIR_PEOPLE, files=OWNERS, private=True))
        old.hub.install(old.hub.app, repository.owner, [repository])
        new.world = replace(old.world, repository=repository, branches=Branches(old.hub, repository))
        new.open(settle=False)
    old.hub.tokens.clear()  # so the bot gets a new one, which reaches the namesake
    old.settle()
    assert (new.labels, new.said()) == (set(), [])

    old.hub.hooks.waiting += news_of_the_new_one
    old.wait(minutes=11)
    assert (old.labels, new.labels) == ({"lgtm", "approved", HOLD}, set())
    assert len(new.said("NOT APPROVED")) == 1


@pytest.mark.parametrize("private", [True, False])
def test_a_webhook_that_names_the_wrong_installation_does_nothing_there_and_is_put_right(make_scene, private):
    ours = make_scene(private=private)
    theirs = beside(ours)
    open_twins(ours, theirs)
    ours.comment("bo", "/hold", settle=False)
    ours.hub.hooks.waiting[-1].payload["installation"]["id"] = ours.hub.app.installations[ours.who("rival")].id
    ours.settle()
    assert (HOLD in ours.labels, HOLD in theirs.labels) == (False, False)
    ours.tick(0 if private else 3600)  # a sweep can read a public one with any token, so only the hourly list tells
    ours.wait(minutes=11)
    assert (HOLD in ours.labels, HOLD in theirs.labels) == (True, False)
