"""A pull request that always fails gets an error status, and blocks no other."""

import pytest

from pacegate_bot.git.mirror import Mirror
from pacegate_bot.reconciler.reconcile import Reconciler
from pacegate_bot.store.work_queue import LEASE
from pacegate_runner.git import GitError
from tests.support.scene import configured

QUARANTINED = "error", "Quarantined: Pacegate keeps failing on this pull request. It will retry; see its log."


@pytest.fixture
def unfetchable(monkeypatch):
    """Commits that GitHub will not hand over."""
    commits, fetch = set(), Mirror.fetch

    def fetch_unless_broken(mirror, *shas):
        if commits.intersection(shas):
            raise GitError("upload-pack: not our ref")
        fetch(mirror, *shas)

    monkeypatch.setattr(Mirror, "fetch", fetch_unless_broken)
    return commits


def a_few_minutes(scene):
    for _ in range(8):
        scene.wait(seconds=33)


def test_it_gets_one_error_status_while_others_are_swept_and_merged_and_then_it_recovers(make_scene, unfetchable):
    scene = make_scene(configured(merge={}))
    other, broken = scene.open(files={"a": "a"}), scene.open(files={"b": "b"}, settle=False)
    unfetchable.add(scene.head)
    a_few_minutes(scene)
    assert scene.status == QUARANTINED

    with scene.hub.hooks.held():
        scene.act(other.comment, "ana", "/lgtm\n/approve")
    later = scene.requests_during(lambda: scene.wait(minutes=40))
    assert not other.issue.is_open
    assert [each for each in later if scene.head in each.path] == []

    unfetchable.clear()
    scene.wait(minutes=15)
    assert (scene.pull, scene.status) == (broken, ("pending", "Needs /lgtm, /approve."))


def test_a_green_status_does_not_outlive_a_hold_that_cannot_be_read(scene, unfetchable):
    scene.comment("ana", "/lgtm\n/approve")
    assert scene.status[0] == "success"
    unfetchable.add(scene.head)
    scene.harness.start_service()
    scene.comment("bo", "/hold")
    a_few_minutes(scene)

    assert scene.status == QUARANTINED


def test_one_that_was_closed_meanwhile_keeps_its_last_status(scene, monkeypatch):
    def fail(_):
        raise GitError("the disk is full")

    before = scene.status
    monkeypatch.setattr(Reconciler, "run", fail)
    scene.act(scene.pull.set_open, "zed", False)
    a_few_minutes(scene)

    assert scene.status == before


def test_a_sweep_goes_past_a_pull_request_whose_commit_cannot_be_fetched(make_scene, unfetchable):
    scene = make_scene(configured(turn_labels=True))
    broken = scene.open().issue.head_sha
    scene.open()
    scene.wait(minutes=11)
    unfetchable.add(broken)
    scene.harness.start_service()
    with scene.hub.hooks.held():
        scene.comment("bo", "/lgtm")
    scene.wait(minutes=5)

    assert "lgtm" in scene.labels


@pytest.mark.parametrize("mode", ["outage", "shadow", "a refused label"])
def test_nothing_is_quarantined_in(make_scene, unfetchable, mode):
    scene = make_scene(configured(mode="shadow") if mode == "shadow" else ())
    scene.open(body="/hold", settle=False)
    if mode == "shadow":
        unfetchable.add(scene.head)
    else:
        scene.fail("POST /graphql" if mode == "outage" else "POST .*/labels", status=502, times=1000)
    a_few_minutes(scene)

    assert not scene.is_idle()
    assert scene.status != QUARANTINED


def test_one_that_kills_the_worker_is_quarantined_too_and_retried_with_backoff(scene, monkeypatch):
    def die(_):
        raise SystemExit

    monkeypatch.setattr(Reconciler, "run", die)
    scene.comment("bo", "/lgtm", settle=False)
    scene.hub.hooks.deliver_all()
    deaths = 0
    for _ in range(120):
        scene.harness.clock.now += LEASE
        try:
            scene.harness.worker.reconcile_once()
        except SystemExit:
            deaths += 1

    assert scene.status == QUARANTINED
    assert 6 < deaths < 15
