"""What the bot asks of GitHub does not grow with the organisation, its teams, or by the name with OWNERS."""

import json
from collections import Counter

import pytest
from flask import g, request

from pacegate.playground.github.faults import Fault, Race
from pacegate.playground.github.organization import add_default_readers, member_logins
from pacegate_bot.github.cache import ResponseCache
from pacegate_bot.github.permissions import Permissions
from pacegate_bot.model.facts import Access
from tests.support.builders import Builders
from tests.support.scene import configured
from tests.system.contract.calls import Calls

pytestmark = pytest.mark.long

TEAM = "playground/everyone"


@pytest.fixture
def organization(make_scene):
    def make(size, role="read", approvers=("ana",), **sections):
        owners = {"OWNERS": json.dumps({"approvers": approvers})}
        scene = make_scene(owners | configured(**sections), teams={"everyone": []}, members=["cy"])
        scene.hub.roughness.default_readers, scene.hub.roughness.base_permission = size, role
        add_default_readers(scene.hub)
        scene.hub.teams["playground", "everyone"] |= set(member_logins(size))
        return scene

    return make


def operations(requests):
    return Counter(each.sent["operationName"] if each.path == "/graphql" else each.path for each in requests)


def costs(organization, size, role, is_by_team, batch):
    """The requests for the first answer, and those for merging a batch that is approved."""
    approver, reviewer = (member_logins(size)[-1] if is_by_team else "ana"), member_logins(size)[-2]
    jobs = {"unit": {"run": "make"}, "e2e": {"run": "make", "level": "L2"}}
    scene = organization(size, role, [TEAM if is_by_team else "ana"], jobs=jobs, merge={"batch": batch})
    builders, pulls = Builders(scene.harness), []
    builders.run()
    first_answer = scene.requests_during(lambda: pulls.append(scene.open("cy", {"0": "x"})))
    assert scene.said("APPROVALNOTIFIER")
    pulls += [scene.open("cy", {str(number): "x"}) for number in range(1, batch)]
    builders.run()
    for pull in pulls:
        scene.act(pull.comment, reviewer, "/lgtm")

    def merge():
        for pull in pulls:
            scene.act(pull.comment, approver, "/approve", settle=False)
        scene.settle()
        for _ in range(3 * batch):
            builders.run()
            scene.wait(seconds=10)

    merging = scene.requests_during(merge)
    assert [pull.issue.is_merged for pull in pulls] == [True] * batch
    return len(first_answer), len(merging)


@pytest.mark.parametrize(
    ("role", "is_by_team", "batch"), [("read", False, 1), ("write", False, 4), ("read", True, 4), ("write", True, 1)]
)
def test_an_organization_of_3000_costs_what_one_of_30_does(organization, role, is_by_team, batch, record_property):
    small, large = (costs(organization, size, role, is_by_team, batch) for size in (30, 3000))
    record_property("requests", (small, large))
    assert large[0] <= small[0] + 2
    assert large[1] <= small[1] + 2


def test_an_owners_file_costs_a_request_for_each_hundred_names(organization):
    scene = organization(3000, approvers=[*member_logins(249), "nobody"])
    asked = operations(scene.requests_during(scene.open))
    assert asked["Roles"] == 3
    assert [path for path in asked if "member0" in path] == []
    assert "without access to this repository, so not counted: `nobody`" in scene.said("APPROVALNOTIFIER")[0]
    scene.comment("member0248", "/approve")
    assert "approved" in scene.labels


@pytest.mark.parametrize("loses", ["access", "the team"])
@pytest.mark.parametrize("approver", ["member0001", "member2999"], ids=["on the first page", "beyond it"])
def test_whoever_approved_is_read_again_before_the_merge(organization, approver, loses):
    jobs = {"e2e": {"run": "make", "level": "L2"}}
    scene = organization(3000, approvers=[TEAM], jobs=jobs, merge={}, lgtm={"required": 0})
    builders = Builders(scene.harness)
    builders.run()
    scene.open("cy")
    scene.comment(approver, "/approve")
    assert "approved" in scene.labels
    if loses == "access":
        scene.world.repository.roles[approver] = "none"
    else:
        scene.hub.teams["playground", "everyone"].remove(approver)
    builders.run()
    scene.wait(seconds=30)
    assert (scene.pull.issue.is_merged, "approved" in scene.labels) == (False, False)


def test_a_login_that_is_part_of_many_in_a_large_team_is_told_apart(organization):
    scene = organization(300, approvers=[TEAM])
    scene.world.repository.roles |= {scene.who(login).login: "write" for login in ("member", "member0", "member029")}
    scene.hub.teams["playground", "everyone"].add("member0")
    scene.open()
    for login in ("member", "member029", "member0"):
        assert "approved" not in scene.labels
        scene.comment(login, "/approve")
    assert "approved" in scene.labels


def test_admins_do_not_stand_in_for_a_large_team_whose_first_page_has_no_access(organization):
    scene = organization(150, "none", approvers=[TEAM])
    scene.world.repository.roles["member0149"] = "write"
    scene.open()
    scene.comment("root", "/approve")
    assert "approved" not in scene.labels
    assert "member0149" in scene.said("APPROVALNOTIFIER")[0]


def test_lists_stand_in_for_queries_that_github_refuses(organization):
    scene = organization(150, approvers=[TEAM])
    refusal = {"errors": [{"type": "INSUFFICIENT_SCOPES", "message": "Your token has not been granted the scopes"}]}

    def refuse_people_queries():
        if request.get_json()["operationName"] in ("Roles", "Memberships"):
            g.fault = Fault("", 200, refusal)

    scene.hub.faults.races.append(Race("POST /graphql", refuse_people_queries, times=1000))
    scene.open()
    scene.comment("bo", "/approve")
    assert "approved" not in scene.labels
    scene.comment("member0149", "/approve")
    assert "approved" in scene.labels
    assert operations(scene.world.exchanges)["/repos/playground/project/collaborators"]


def test_a_bare_name_after_assign_is_looked_up(organization):
    scene = organization(3000, "write")
    scene.open()
    scene.comment("bo", "/assign @ana member2999 for the docs")
    assert [each.login for each in scene.pull.issue.assignees] == ["ana", "member2999"]


def test_names_that_a_pull_request_adds_are_checked_up_to_a_limit(organization):
    scene = organization(3000)
    added = json.dumps({"approvers": ["absent", *member_logins(2000)]})
    asked = operations(scene.requests_during(lambda: scene.open(files={"sub/OWNERS": added})))
    (warning,) = scene.said("does not count")
    assert (warning.count("does not count"), "absent" in warning, asked["Roles"]) == (1, True, 6)


def test_a_custom_role_built_on_triage_leaves_the_cache_alone(make_scene):
    scene = make_scene({"OWNERS": "approvers: [ana, tia]"}, people={"ana": "write", "tia": "triage"})
    scene.hub.faults.custom_roles["tia"] = "Community manager"
    scene.open()
    for command in ("/lgtm", "/lgtm cancel", "/lgtm"):
        assert "Roles" not in operations(scene.requests_during(lambda said=command: scene.comment("tia", said)))
    assert "lgtm" in scene.labels
    assert (
        Permissions(ResponseCache(scene.harness.clock), Calls(scene).remote, 0).look_up("tia", bypass_cache=True).access
        is Access.TRIAGE
    )
