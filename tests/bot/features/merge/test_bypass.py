"""Rules that the bot may be able to bypass, whether or not GitHub tells it so."""

import pytest

from pacegate.playground.github.state import ADMINS, Rules
from tests.support.scene import configured

pytestmark = pytest.mark.long

BOT = "pacegate[bot]"
SHOWN_AND_NOT = pytest.mark.parametrize("is_told", [True, False], ids=["told", "not told"])


def wait_out_retries(scene):
    for _ in range(6):
        scene.wait(seconds=15)


@pytest.fixture
def opened_under(make_scene):
    """Ana's pull request needs nothing but what the rules ask for."""

    def open_one(rules, *, is_told=True, is_signed=False, merge=(), **setup):
        scene = make_scene(configured(merge=dict(merge), lgtm={"required": 0}), protection=[rules], **setup)
        scene.hub.faults.reports_bypass = is_told
        scene.open("ana", settle=False)
        if is_signed:
            scene.hub.signed.add(scene.head)
        scene.settle()
        scene.wait(minutes=1)
        return scene

    return open_one


@SHOWN_AND_NOT
def test_a_ruleset_that_lets_only_the_app_update_the_branch_lets_it_merge(opened_under, is_told):
    scene = opened_under(Rules(ruleset=True, locked=True, checks={"pacegate": None}, bypass=[BOT]), is_told=is_told)
    assert scene.pull.issue.is_merged


@SHOWN_AND_NOT
def test_restricted_updates_block_an_app_that_is_not_on_the_list(opened_under, is_told):
    scene = opened_under(Rules(ruleset=True, locked=True, bypass=[ADMINS]), is_told=is_told)
    wait_out_retries(scene)
    assert not scene.pull.issue.is_merged
    assert "to be unlocked" in scene.status[1] if is_told else scene.said("Cannot update this protected ref")


@pytest.mark.parametrize(
    ("token_of", "bypass", "merges"),
    [
        ("root", [ADMINS], False),
        ("root", [ADMINS, "cy"], False),
        ("root", [ADMINS, "root"], True),
        ("root", ["root"], True),
        ("cy", ["cy"], True),
    ],
)
def test_a_token_bypasses_restricted_updates_only_if_listed_not_as_an_admin(opened_under, token_of, bypass, merges):
    scene = opened_under(Rules(ruleset=True, locked=True, bypass=bypass), token_of=token_of)
    assert scene.pull.issue.is_merged == merges
    assert merges or "to be unlocked" in scene.status[1]


@pytest.mark.parametrize(("others", "merges"), [([], True), ([{"actor_type": "RepositoryRole", "actor_id": 5}], False)])
def test_a_listed_team_is_assumed_to_include_the_token_only_where_no_role_is_listed(make_scene, others, merges):
    rules = Rules(ruleset=True, locked=True, bypass=["root"])
    scene = make_scene(configured(merge={}, lgtm={"required": 0}), protection=[rules], token_of="root")
    ruleset = {"current_user_can_bypass": "always", "bypass_actors": [{"actor_type": "Team", "actor_id": 1}, *others]}
    scene.fail("GET .*/rulesets/1", status=200, body=ruleset, times=100)
    scene.open("ana")
    assert scene.pull.issue.is_merged == merges


def test_a_locked_branch_blocks_an_app_that_could_bypass_it(opened_under):
    scene = opened_under(Rules(locked=True, bypass=[BOT]))
    assert (scene.pull.issue.is_merged, scene.status[1]) == (False, "Needs its base branch to be unlocked.")


@pytest.mark.parametrize("ruleset", [True, False])
@pytest.mark.parametrize("bypass", [[], [BOT]])
def test_an_app_that_is_not_told_merges_signed_commits_and_no_others(opened_under, ruleset, bypass):
    rules = Rules(ruleset=ruleset, signed_commits=True, bypass=bypass)
    assert opened_under(rules, is_told=False, is_signed=True).pull.issue.is_merged

    scene = opened_under(rules, is_told=False)
    scene.push(settle=False)
    scene.hub.signed.add(scene.head)  # which leaves the first commit unsigned
    scene.wait(minutes=1)
    assert (scene.pull.issue.is_merged, scene.status[1]) == (False, "Needs a verified signature on every commit.")


@pytest.mark.parametrize("how", [{"merge": {"fast_forward": True}}, {"enterprise": True}])
def test_a_merge_commit_that_might_be_unsigned_is_left_to_a_person(opened_under, how):
    scene = opened_under(Rules(ruleset=True, signed_commits=True, bypass=[BOT]), is_signed=True, **how)
    assert (scene.pull.issue.is_merged, "a merge by hand" in scene.status[1]) == (False, True)


@pytest.mark.parametrize("binds_admins", [True, False])
def test_classic_protection_that_binds_admins_is_left_to_github(opened_under, binds_admins):
    scene = opened_under(Rules(deployments=["live"], enforce_admins=binds_admins), is_told=False)
    wait_out_retries(scene)
    assert not scene.pull.issue.is_merged
    assert scene.said("live deployment") if binds_admins else "a merge by hand" in scene.status[1]
