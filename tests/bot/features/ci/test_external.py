"""External CI in cases that a rehearsal cannot express: tokens, permissions, faults, races and request counts."""

import pytest

from pacegate.playground.github.actions import Actions
from pacegate.playground.github.bare import Edit
from pacegate.playground.github.checks import Checks
from pacegate_bot.dispatch import registry
from pacegate_bot.model.decision import Decision
from pacegate_bot.model.effects import Comment, Fold
from pacegate_bot.model.problems import InvalidFile
from pacegate_bot.rules.feature import Feature
from pacegate_bot.settings.config import CONFIG_PATH, read_config
from pacegate_bot.store.ledgers import LedgerStore
from pacegate_bot.store.webhook_inbox import BURST_DELAY
from tests.support.scene import config

READY = ("success", "Ready to merge.")


def actions(scene):
    return Actions(scene.hub, scene.world.repository)


def checks(scene):
    return Checks(scene.hub, scene.world.repository)


def start(scene, name="CI", **jobs):
    scene.tick()
    run = actions(scene).start(scene.pull.issue, name)
    if jobs:
        actions(scene).report(run, jobs)
    scene.settle()
    return run


def reviewed(scene, author="bo"):
    scene.open(author)
    scene.comment("ana", "/lgtm\n/approve")
    return scene


def set_permission(scene, level):
    scene.hub.app.permissions["actions"] = level
    scene.hub.tokens.clear()  # a token keeps the permissions that it was made with


def operations(requests):
    return [each.sent["operationName"] for each in requests if each.path == "/graphql"]


@pytest.mark.parametrize("token_of", [None, "cy"], ids=["app", "token"])
def test_only_others_checks_cost_a_reconcile_and_that_is_one_query(make_scene, token_of):
    scene = reviewed(make_scene(config(unit={"run": "true"}), run_jobs=True, token_of=token_of), "zed")
    run = start(scene)
    scene.comment("ana", "/ok-to-test")
    actions(scene).report(run, {"build": "success"})
    checks(scene).suite_of(scene.hub.vendor("idle-app"), scene.head)
    scene.wait(minutes=11)
    assert scene.status == READY

    events = [event for event, _ in scene.hub.hooks.delivered if event.name.startswith(("status", "check_"))]
    own = [event for event in events if event.payload["sender"]["login"] == scene.world.bot.login]
    assert {event.name for event in own} == ({"status"} if token_of else {"status", "check_run", "check_suite"})
    scene.hub.hooks.waiting += own
    assert scene.requests_during(scene.settle) == []
    scene.hub.hooks.waiting += events
    assert operations(scene.requests_during(scene.settle)) == ["Snapshot", "Roles"]  # the cache has expired
    assert set(operations(scene.requests_during(lambda: scene.wait(minutes=20)))) == {"Sweep"}

    # The token's person may run a CI of their own, and anyone may overwrite a job's status.
    for login, name in (("cy", "jenkins"), ("bo", "pacegate/unit")):
        scene.act(checks(scene).set_status, login, scene.head, name, "pending")
        assert f"{name} (pending)" in scene.status[1]
    scene.act(checks(scene).set_status, "cy", scene.head, "jenkins", "success")
    scene.comment("ana", "/test unit")
    assert (scene.status == READY) == bool(token_of)  # with a token, the job's new status replaces bo's


def test_hundreds_of_checks_and_workflows_are_all_read(make_scene):
    scene = reviewed(make_scene())
    with scene.hub.hooks.held():
        for number in range(120):
            run = actions(scene).start(scene.pull.issue, f"flow-{number}")
            actions(scene).report(run, {"a": "success", "b": "failure" if number == 119 else "success"})
        actions(scene).start(scene.pull.issue, "last")

    assert operations(scene.requests_during(scene.look_again)) == ["Snapshot", "Checks", "Checks"]
    assert scene.status == ("failure", "Needs b (failed), last (pending).")

    scene.hub.faults.lists_head_last = False
    assert operations(scene.requests_during(scene.look_again)) == ["Snapshot", "Checks", "Checks", "Checks"]
    assert scene.status == ("failure", "Needs b (failed), last (pending).")


def test_reruns_that_keep_old_results_rename_jobs_lose_answers_or_are_deleted(make_scene):
    scene = reviewed(make_scene())
    scene.hub.faults.reruns_hide_jobs = False
    run = start(scene, matrix="skipped", build="failure")
    scene.fail("POST .*/rerun-failed-jobs", after_acting=True)
    scene.comment("bo", "/retest")
    actions(scene).report(run, {"build": "failure"})  # before the bot has had a chance to look
    scene.wait(seconds=5)
    assert (run.attempt, scene.status) == (2, ("failure", "Needs build (failed)."))

    scene.comment("bo", "/retest")
    assert scene.status == ("pending", "Needs build (pending).")
    actions(scene).report(run, {"build": "success"})
    scene.settle()
    assert scene.status == READY

    scene.hub.faults.reruns_hide_jobs = True
    scene.act(actions(scene).rerun, "bo", run, failed_only=False)
    scene.look_again()
    assert scene.status == ("pending", "Needs matrix (expected), build (expected).")
    scene.tick()
    actions(scene).report(run, {"matrix (a)": "success", "build": "success"}, "success")
    scene.settle()
    assert scene.status == READY

    cancelled = start(scene, "Docs")
    actions(scene).report(cancelled, {}, "cancelled")
    scene.comment("bo", "/retest")
    assert cancelled.attempt == 2
    scene.world.repository.check_suites.remove(cancelled.suite)
    scene.wait(minutes=6)
    assert scene.status == ("pending", "Needs Docs (expired: push again, or /override).")


def test_a_missing_permission_is_named_and_never_green(make_scene):
    scene = make_scene(private=True)
    set_permission(scene, "none")
    reviewed(scene, "rita")
    runs = [start(scene, name) for name in ("CI", "Docs")]
    assert scene.status == ("pending", "Needs the bot's permission to read Actions.")

    set_permission(scene, "read")
    scene.tick(3600)
    scene.settle()
    assert "needs-ok-to-test" in scene.labels
    scene.comment("ana", "/ok-to-test\n/retitle Later writes go on")
    assert len(scene.said("the bot needs write permission for Actions")) == 1
    assert (scene.pull.issue.title, scene.status[0]) == ("Later writes go on", "pending")

    set_permission(scene, "write")
    scene.comment("rita", "/retest")
    assert [run.suite.status for run in runs] == ["queued", "queued"]


def test_waiting_workflows_are_started_for_trusted_code_only(make_scene):
    scene = make_scene({CONFIG_PATH: "{mode: shadow, trusted_bots: [tidy]}"})
    first = scene.open("tidy[bot]")
    run = start(scene)
    scene.land({CONFIG_PATH: "trusted_bots: [tidy]"})
    assert run.attempt == 1  # neither in shadow mode, nor while the bot is quiet after it
    scene.comment("ana", "Hello")
    assert run.attempt == 2  # by a rerun, since it is not from a fork

    scene.act(scene.world.branches.open_pull, "zed", scene.head, "The same commit")
    copy = actions(scene).start(scene.world.repository.issues[2], "Copy")
    scene.settle()
    assert (copy.attempt, len(scene.said("another fork")), scene.pull) == (1, 1, first)

    scene.open("zed")
    run = start(scene)
    scene.fail("POST .*/approve")
    scene.comment("ana", "/ok-to-test", settle=False)
    scene.hub.hooks.deliver_all()
    scene.harness.worker.reconcile_once()
    scene.comment("ana", "/ok-to-test cancel")
    scene.wait(minutes=1)
    assert (scene.hub.faults.planned[0].times, run.attempt) == (0, 1)
    scene.comment("ana", "/ok-to-test")
    assert run.attempt == 2


def test_a_check_that_reports_while_a_new_head_is_being_read_is_not_missed(make_scene, monkeypatch, database_url):
    scene = reviewed(make_scene({CONFIG_PATH: "lgtm: {required: 0}"}, database_url=database_url))
    scene.comment("ana", "/lgtm cancel")  # otherwise removing its label would cause another reconcile
    record_reconcile = LedgerStore.record_reconcile

    def interrupted(*arguments):
        monkeypatch.setattr(LedgerStore, "record_reconcile", record_reconcile)
        checks(scene).set_status(scene.who("ci[bot]"), scene.head, "jenkins", "failure")
        scene.hub.hooks.deliver_all()
        return record_reconcile(*arguments)

    monkeypatch.setattr(LedgerStore, "record_reconcile", interrupted)
    scene.push()
    scene.wait(seconds=BURST_DELAY.seconds)
    assert scene.status == ("failure", "Needs jenkins (failed).")


def test_each_click_on_rerun_counts_once_and_only_for_its_commit(make_scene):
    scene = make_scene(config(__unit__={"run": "false", "run_if_changed": "src/**"}), run_jobs=True)
    scene.open("bo")
    (check,) = scene.world.repository.check_runs

    def click(run=check):
        with scene.hub.hooks.held() as events:
            scene.act(checks(scene).press_rerun, "ana", run.suite, run, settle=False)
        return events

    def builds_after(events):
        scene.hub.hooks.waiting += events
        scene.settle()
        return len(scene.said("BUILD STARTED"))

    first = click()
    assert [builds_after(each) for each in (first, first, click())] == [2, 2, 3]
    for name in ("pacegate/owners", "pacegate/__unit__ (proposed)"):
        checks(scene).report(check.suite, name, "failure")
        assert builds_after(click(scene.world.repository.check_runs[-1])) == 3
    (foreign,) = click()
    foreign.payload["check_run"]["app"]["slug"] = "other"
    assert builds_after([foreign]) == 3
    assert scene.said("about") == []

    scene.hub.hooks.waiting += click()
    scene.hub.hooks.deliver_all()
    # The push comes before the click's reconcile, and calls for no job.
    scene.act(scene.world.branches.push, "bo", scene.pull.issue, Edit({"README.md": "hi"}, delete=["src/x.py"]))
    assert builds_after([]) == 3


def test_a_comment_is_folded_if_it_can_be_and_later_writes_never_wait(scene, monkeypatch):
    def carry_out(**effects):
        feature = Feature(rule=lambda context: Decision(effects=effects))
        monkeypatch.setattr(registry, "FEATURES", (feature,))
        scene.look_again()

    carry_out(old=Comment("old"), gone=Comment("gone"), kept=Comment("kept"))
    _, old, gone, kept = scene.pull.issue.comments
    scene.act(scene.pull.erase, "ana", gone)
    carry_out(a=Fold("old"), b=Fold("gone"), c=Fold("never-posted"), new=Comment("new"), d=Fold("new"))
    assert (old.minimized_as, scene.pull.issue.comments[-1].minimized_as) == ("OUTDATED", "OUTDATED")

    scene.hub.app.permissions["pull_requests"] = "read"
    scene.hub.tokens.clear()
    carry_out(e=Fold("kept"))
    assert (kept.minimized_as, scene.is_idle()) == (None, True)


@pytest.mark.parametrize(
    ("name", "fault"), [("ci/*", "name a required check in full"), ("pacegate/unit", "Pacegate's own")]
)
def test_a_required_check_that_could_never_appear_is_refused(name, fault):
    with pytest.raises(InvalidFile, match=f"checks.required: .*{fault}"):
        read_config({CONFIG_PATH: f"checks:\n  required: ['{name}']".encode()})
