"""Without webhooks, one or two polls find everything that a webhook would have reported."""

import pytest
import requests

from pacegate.playground.github.checks import Checks
from pacegate_bot.service.service import Service
from pacegate_bot.worker.loop import Worker
from tests.support.lists import CONFIG, ROUTES
from tests.support.scene import config, configured
from tests.support.smtp import mail_server

pytestmark = pytest.mark.long


@pytest.mark.parametrize("token_of", [None, "cy"], ids=["app", "token"])
def test_a_pull_request_is_built_and_reviewed(make_polled, token_of):
    files, settings = config(unit={"run": "true"}), {"owners": "playground"}
    scene = make_polled(files, run_jobs=True, token_of=token_of, labels=["bug"], settings=settings)
    scene.open(body="/label bug")
    assert "bug" in scene.labels
    scene.comment("ana", "/ok-to-test")
    assert scene.said("BUILD PASSED")
    scene.comment("bo", "/lgtm")
    scene.comment("ana", "/approve")
    assert scene.status == ("success", "Ready to merge.")

    refusal = requests.post(f"{scene.harness.url}/webhook", json={}, timeout=10)
    assert (refusal.status_code, "takes no webhooks" in refusal.json()["error"]) == (403, True)
    assert scene.hub.hooks.delivered == []


def test_an_lgtm_counts_a_poll_after_a_push_and_never_sooner(make_polled):
    scene = make_polled()
    scene.open()
    scene.comment("bo", "/lgtm", settle=False)
    scene.push()
    assert "lgtm" not in scene.labels

    scene.push(settle=False)
    scene.comment("bo", "/lgtm")  # before any poll, so it may have raced the push
    assert "lgtm" not in scene.labels

    scene.push(settle=False)
    scene.tick(15)
    assert scene.harness.worker.poll_once()  # the workers are busy, and the reconcile comes after the comment
    scene.comment("bo", "/lgtm")
    assert "lgtm" in scene.labels


def test_issues_closed_pull_requests_reviews_and_bursts_are_all_found(make_polled):
    scene = make_polled(labels=["bug", "docs"])
    scene.open()
    scene.act(scene.pull.review, "ana", "APPROVED")
    assert "approved" in scene.labels
    scene.act(scene.pull.set_open, "zed", False)
    scene.comment("bo", "/reopen")
    assert scene.pull.issue.is_open

    scene.rounds(2)
    scene.tick(15)
    scene.pull.comment(scene.who("bo"), "Hm.")
    scene.settle()
    scene.pull.review(scene.who("bo"), "COMMENTED", "/hold")  # in the same second, so no list changes
    scene.rounds(1)
    assert "do-not-merge/hold" in scene.labels

    scene.hub.faults.page_size = 2
    issues = [scene.open_issue("rita", f"Crash {number}") for number in range(5)]
    for each in issues:
        each.comment(scene.who("bo"), "/label bug")
    scene.rounds(1)
    assert [[label.name for label in each.issue.labels] for each in issues] == [["bug"]] * 5


def test_external_ci_and_a_moved_base_are_noticed_without_an_update_to_the_pull_request(make_polled):
    scene = make_polled(configured(lgtm={"required": 0}, checks={"required": ["ci"]}))
    scene.open("ana")
    scene.rounds(6)
    assert scene.status[0] == "pending"
    Checks(scene.hub, scene.world.repository).set_status(scene.who("cy"), scene.head, "ci", "success")
    scene.rounds(3)
    assert scene.status == ("success", "Ready to merge.")

    scene.wait(hours=2)  # and it has gone quiet
    scene.land({"OWNERS": "approvers: [bo]"})
    assert "approved" not in scene.labels


def test_two_workers_share_the_polls_and_a_failed_one_loses_nothing(make_polled, database_url):
    scene = make_polled(database_url=database_url)
    scene.open()
    other = Service(scene.harness.settings, scene.harness.clock)
    scene.tick(15)
    assert (Worker(other).poll_once(), scene.harness.worker.poll_once()) == (True, False)
    other.store.database.close()

    scene.act(scene.pull.set_open, "zed", False)  # so that no sweep finds it
    scene.fail("GET .*/pulls$")
    scene.comment("bo", "/reopen")
    assert not scene.pull.issue.is_open
    scene.rounds(4)
    assert scene.pull.issue.is_open


def test_mail_is_sent_once_for_what_polls_find(make_polled, tmp_path):
    with mail_server(tmp_path) as smtp:
        scene = make_polled({CONFIG: ROUTES}, settings=smtp.settings)
        scene.wait(minutes=5)
        scene.pull = scene.open_issue("rita", "Crash")
        scene.comment("bo", "On which card?")
        scene.rounds(4)
        opening, answer = smtp.take()
    assert ("Crash" in opening["Subject"], "On which card?" in answer.text) == (True, True)


def test_resolving_the_last_thread_is_noticed(make_polled):
    scene = make_polled(configured(reviews={"block_on_unresolved_threads": True}))
    scene.open()
    review = scene.act(scene.pull.review, "bo", "COMMENTED", inline=["Why?"])
    scene.comment("ana", "/lgtm\n/approve")
    scene.wait(minutes=15)
    assert scene.status == ("pending", "Needs 1 thread resolved.")

    scene.act(scene.pull.set_resolved, "bo", review.comments[0], True)
    scene.wait(minutes=5)
    assert scene.status == ("success", "Ready to merge.")
