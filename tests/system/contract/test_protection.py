"""The bot's reading of branch protection and rulesets agrees with what the stand-in enforces."""

from dataclasses import replace

import pytest

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.checks import Checks
from pacegate.playground.github.protection import Protection
from pacegate.playground.github.state import Refusal, Rules
from pacegate.playground.harness import open_harness
from pacegate.playground.rehearsal import Rehearsal, setup_of
from pacegate.playground.script import Script
from pacegate_bot.dispatch import registry
from pacegate_bot.features.merge import branch_protection
from pacegate_bot.github.lookups import look_up
from pacegate_bot.model.decision import Decision
from pacegate_bot.model.facts import Lookup
from pacegate_bot.rules.feature import Feature
from pacegate_bot.settings.schema import load
from pacegate_runner.git import GitError
from tests.support.scene import config
from tests.system.contract.calls import Calls

BOT = ["pacegate[bot]"]


@pytest.fixture
def seen(monkeypatch):
    """What the rules knew in each reconcile, with the branch's protection looked up."""
    situations = []
    probe = Feature(looks_up=lambda _: Lookup.PROTECTION, rule=lambda each: situations.append(each) or Decision())
    monkeypatch.setattr(registry, "FEATURES", (*registry.FEATURES, probe))
    return situations


def needs(seen):
    return [need.what for need in branch_protection.requirements(seen[-1])]


def under(calls, context, *rules):
    """The same reconcile, had the branch had these rules."""
    calls.scene.world.repository.protection[:] = rules
    recent, remote = calls.scene.harness.service.cache, calls.remote
    found = look_up(
        recent, remote, [Lookup.PROTECTION], base_ref="main", epoch=0, refresh_labels=False, refresh_protection=True
    )
    return [replace(context, lookups=found)]


@pytest.mark.parametrize("ruleset", [False, True])
def test_the_bot_names_each_unmet_rule_although_it_could_bypass_them_and_github_holds_others_to_them(
    make_scene, seen, ruleset
):
    rules = Rules(
        ruleset=ruleset,
        checks={"lint": "linter", "pacegate": "pacegate"},
        strict=True,
        approvals=1,
        code_owners=True,
        resolved_conversations=True,
        bypass=[*BOT, "root"],
    )
    files = {"CODEOWNERS": "* @bo\n/src/ @ana", ".github/pacegate.yaml": "checks: {ignore: ['*']}"}
    scene = make_scene(files, protection=[rules])
    pull, checks = scene.open(settle=False).pull, Checks(scene.hub, scene.world.repository)

    def stands(*wanted, because):
        scene.settle()
        assert needs(seen) == list(wanted)
        with pytest.raises(Refusal, match=because):
            scene.world.merges.merge(scene.who("cy"), pull)

    scene.land({"other": ""}, settle=False)
    checks.set_status(scene.who("cy"), pull.head_sha, "lint", "success")
    checks.report(checks.suite_of(scene.hub.vendor("impostor"), pull.head_sha), "lint", "success")
    thread = scene.act(scene.pull.review, "rita", "APPROVED", inline=["Why?"], settle=False).comments[0]
    unresolved, unreviewed = "its conversations resolved", "1 more approving review on GitHub"
    stands("an update with its base branch", unresolved, "lint (expected)", unreviewed, because='"lint" is expected')

    scene.world.branches.rebase(pull.author, pull)
    suite = checks.suite_of(scene.hub.vendor("linter"), pull.head_sha)
    checks.report(suite, "lint", "failure")
    scene.act(scene.pull.review, "bo", "CHANGES_REQUESTED", settle=False)
    scene.pull.set_resolved(pull.author, thread, True)
    stands("lint (failed)", "the requested changes approved", because='"lint" is failing')

    checks.report(suite, "lint", "neutral")
    scene.act(scene.pull.review, "bo", "APPROVED", settle=False)
    scene.settle()
    checks.set_status(scene.world.bot, pull.head_sha, "pacegate", "success")
    assert needs(seen) == ["the review that GitHub requires"]
    with pytest.raises(Refusal, match="code owner"):
        scene.world.merges.merge(scene.who("cy"), pull)

    scene.act(scene.pull.review, "ana", "APPROVED")
    assert needs(seen) == []
    assert len(scene.requests_during(scene.look_again)) == 1
    checks.set_status(scene.world.bot, pull.head_sha, "pacegate", "success")
    scene.world.merges.merge(scene.who("cy"), pull)
    assert pull.is_merged


def test_what_cannot_be_judged_or_read_is_never_bypassed(make_scene, seen):
    scene = make_scene(config(unit={"run": "true"}), merge_methods=["merge", "rebase"])
    pull, calls = scene.open("ana", settle=False).pull, Calls(scene)
    Checks(scene.hub, scene.world.repository).set_status(scene.hub.vendor("ci").account, pull.head_sha, "x", "success")
    scene.settle()
    before = seen[-1]
    assert (needs(seen), branch_protection.allowed_methods(before)) == ([], {"merge", "rebase"})

    Protection(scene.hub, scene.world.repository).add(scene.who("root"), Rules(locked=True))
    scene.look_again()  # the webhook has emptied the cache
    assert needs(seen) == ["its base branch to be unlocked"]

    for ruleset in (False, True):
        for rules, named, refusal in (
            (Rules(signed_commits=True), "rule 'required_signatures'", "verified signatures"),
            (Rules(deployments=["live"]), "rule 'required_deployments'", "live deployment"),
            (Rules(checks={"x": "other-ci"}), "source for x", '"x" is expected'),
            (Rules(code_owners=True, locked=True), "rule 'require_code_owner_review'", "protected ref"),
        ):
            assert named in needs(under(calls, before, replace(rules, ruleset=ruleset, bypass=BOT)))[-1]
            assert named not in str(needs(under(calls, before, replace(rules, ruleset=ruleset))))
            assert refusal in calls.refusal(pull)[1]
        (queued,) = under(calls, before, Rules(ruleset=ruleset, merge_queue=True, linear_history=True))
        assert (queued.lookups.protection.requires_queue, branch_protection.allowed_methods(queued)) == (
            True,
            {"rebase"},
        )
    assert branch_protection.allowed_methods(under(calls, before, Rules(ruleset=True, methods=["merge"]))[0]) == {
        "merge"
    }
    assert "not allowed" in calls.refusal(pull, "rebase")[1]
    jobs = Rules(checks={"pacegate/unit": None, "pacegate/gone": None})
    assert needs(under(calls, before, jobs)) == ["pacegate/unit (pending)", "pacegate/gone (expected)"]

    scene.fail("/rules/branches", status=403, body={"message": "Upgrade to GitHub Pro or make this repository public"})
    assert needs(under(calls, before)) == []
    calls.permit(administration=None)
    assert needs(under(calls, before, Rules(ruleset=True), Rules("release/*", locked=True))) == []
    assert needs(under(calls, before, Rules(bypass=BOT))) == ["the bot's permission to read Administration"]


def test_pushes_are_held_to_protection_and_to_the_workflows_permission(make_scene):
    scene = make_scene()
    calls, repository = Calls(scene), scene.world.repository
    start, one, other = repository.branches["main"], calls.open({"a": ""}), calls.open({"b": ""})
    both = calls.merged(one.head_sha, other.head_sha)
    for rules in (Rules(linear_history=True), Rules(approvals=0), Rules(checks={"lint": None}, ruleset=True)):
        repository.protection[:] = [rules]
        with pytest.raises(GitError):
            calls.push(both, "main")
    repository.protection[:] = [Rules(locked=True, bypass=BOT)]
    with pytest.raises(Refusal, match="protected branch hook declined"):
        scene.world.branches.land(scene.who("ana"), Edit({"c": ""}))
    calls.push(both, "main")
    repository.protection[:] = [Rules()]
    with pytest.raises(GitError):
        calls.push(start, "main", force=True)

    calls.permit(workflows=None)
    forked = scene.open(files={".github/workflows/ci.yml": "on: push"}, settle=False).pull
    with pytest.raises(GitError):
        calls.push(forked.head_sha, "trial")
    calls.push(both, "trial")
    assert repository.branches == {"main": both, "trial": both}


def test_a_rehearsal_sets_protection_and_merges_by_hand(tmp_path):
    text = b"""
    people: {ana: write}
    installed: false
    protection: {checks: [lint], signed_commits: true}
    steps:
      - {who: ana, open: {files: {a: b}, signed: true}}
      - {who: ana, merge: squash}
      - {status: {lint: success}}
      - {who: ana, merge: squash}
      - {who: ana, reopen: true}
      - {expect: {state: merged}}
    """
    script = load(Script, "script.yaml", text)
    with open_harness(setup_of(script, {}), tmp_path) as harness:
        played = list(Rehearsal(harness).play(script))

    assert [each.number for each in played if each.refusal] == [2, 5]
    assert (played[1].refusal, played[-1].misses) == ('Required status check "lint" is expected.', [])
