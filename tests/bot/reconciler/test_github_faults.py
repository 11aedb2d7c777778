"""When GitHub fails, the bot neither duplicates nor loses a write."""

import copy
import shutil

import pytest

from pacegate.playground.harness import ManualClock
from pacegate_bot.github.errors import Throttled
from pacegate_bot.github.write_throttle import WriteThrottle
from tests.support.scene import config

pytestmark = pytest.mark.long


@pytest.mark.parametrize("token_of", [None, "cy"], ids=["app", "token"])
@pytest.mark.parametrize("after_acting", [True, False], ids=["landed", "dropped"])
def test_a_502_on_a_comment_posts_it_once(make_scene, token_of, after_acting):
    scene = make_scene(token_of=token_of)
    scene.fail("POST .*/comments", after_acting=after_acting, times=2)
    scene.open(body="/lgtm")
    for _ in range(3):
        scene.wait(seconds=10)

    assert [len(scene.said(words)) for words in ("", "NOT APPROVED", "cannot lgtm")] == [2, 1, 1]


def test_a_duplicate_posted_after_a_stale_read_is_removed(scene):
    scene.comment("zed", "/lgtm", settle=False)
    scene.hub.faults.stale[scene.world.repository.id] = copy.deepcopy(scene.world.repository)
    scene.fail("POST .*/comments", after_acting=True)
    scene.settle()
    scene.wait(seconds=10)
    assert len(scene.said("cannot lgtm")) == 2

    scene.hub.faults.stale.clear()
    scene.wait(minutes=6)
    assert len(scene.said("cannot lgtm")) == 1


def test_a_502_after_creating_a_check_run_leaves_one(make_scene):
    scene = make_scene(config(unit={"run": "true"}), run_jobs=True)
    scene.fail("POST .*/check-runs", after_acting=True)
    scene.open("ana")
    scene.wait(seconds=10)

    assert scene.check_runs == [("pacegate/unit", "success")]


def test_failures_are_retried_with_growing_pauses(scene):
    scene.fail("POST /graphql", times=4)
    scene.comment("bo", "/lgtm")
    tried_at = [second for second in range(1, 40) if "/graphql" in _paths(scene, seconds=1)]

    assert tried_at == [2, 6, 14, 30]
    assert scene.labels == {"lgtm"}


def _paths(scene, **span):
    return [each.path for each in scene.requests_during(lambda: scene.wait(**span))]


@pytest.mark.parametrize(
    ("status", "body", "headers", "seconds"),
    [
        (403, {"message": "slow down"}, {"Retry-After": "90"}, 90),
        (429, {"message": "slow down"}, {"Retry-After": "20"}, 20),
        (403, {"message": "You have exceeded a secondary rate limit"}, {}, 60),
        (403, {"message": "API rate limit exceeded"}, {"reset": 200}, 200),
        (200, {"errors": [{"type": "RATE_LIMITED", "message": "spent"}]}, {"reset": 150}, 150),
    ],
)
def test_a_rate_limit_pauses_the_whole_installation(scene, status, body, headers, seconds):
    scene.tick()
    if "reset" in headers:
        reset = int(scene.harness.clock.now.timestamp()) + headers["reset"]
        headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(reset)}
    scene.fail("POST /graphql", status=status, body=body, headers=headers)
    first = scene.pull
    first.comment(scene.who("bo"), "/lgtm")
    scene.settle()

    assert scene.requests_during(scene.open) == []
    assert _paths(scene, seconds=seconds - 11) == []
    scene.wait(seconds=1)
    assert [label.name for label in first.issue.labels] == ["lgtm"]
    assert scene.said("NOT APPROVED")


def test_partial_graphql_data_is_not_used_as_a_snapshot(scene):
    scene.fail("POST /graphql", status=200, body={"data": {"repository": None}, "errors": [{"message": "oops"}]})
    assert not any(each.is_write for each in scene.requests_during(lambda: scene.comment("bo", "/lgtm")))
    scene.wait(seconds=5)
    assert scene.labels == {"lgtm"}


def test_revoked_and_expired_tokens_are_replaced(scene, logged):
    scene.hub.tokens.clear()
    scene.comment("bo", "/lgtm")
    scene.tick(2 * 3600)
    scene.comment("ana", "/approve")

    assert scene.labels == {"lgtm", "approved"}
    assert [each.status for each in scene.world.exchanges].count(401) == 1
    assert logged == []


def test_a_missing_permission_blocks_only_its_own_writes_until_it_is_granted(scene):
    scene.hub.app.permissions["statuses"] = "read"
    scene.hub.tokens.clear()
    scene.comment("bo", "/lgtm")
    assert (scene.labels, scene.status[1]) == ({"lgtm"}, "Needs /lgtm, /approve.")

    scene.hub.app.permissions["statuses"] = "write"
    scene.wait(hours=1)
    assert scene.status[1] == "Needs /approve."


def test_a_flood_of_replies_is_paced_under_githubs_limit(scene):
    for _ in range(90):
        scene.pull.comment(scene.who("zed"), "/lgtm")
    scene.settle()
    assert len(scene.said("cannot lgtm")) < 80
    scene.wait(minutes=2)

    assert len(scene.said("cannot lgtm")) == 90
    assert 403 not in [each.status for each in scene.world.exchanges]


@pytest.mark.parametrize("is_lost", [False, True])
def test_an_overwritten_status_is_restored(scene, is_lost):
    scene.wait(minutes=11)
    token = scene.hub.personal_token("bo")
    path = f"/repos/playground/project/statuses/{scene.head}"
    scene.harness.service.github.transport.send("POST", path, token, {"context": "pacegate", "state": "success"})
    if is_lost:
        scene.hub.hooks.waiting.clear()
    scene.wait(minutes=6 if is_lost else 0.1)

    assert scene.status == ("pending", "Needs /lgtm, /approve.")


def test_a_restart_without_the_mirrors_catches_up_on_downtime(make_scene, database_url):
    scene = make_scene(database_url=database_url)
    scene.open()
    scene.comment("bo", "/lgtm")
    with scene.hub.hooks.held():
        scene.comment("ana", "/approve", settle=False)
    shutil.rmtree(scene.harness.settings.data_dir / "mirrors")
    scene.tick(3600)
    scene.harness.start_service()
    scene.settle()

    assert scene.labels == {"lgtm", "approved"}
    assert len(scene.said()) == 1


def test_a_deleted_pull_request_is_given_up(scene):
    scene.comment("bo", "/lgtm", settle=False)
    del scene.world.repository.issues[1]
    scene.wait(hours=1)

    assert scene.is_idle()


def test_a_slow_write_counts_from_when_github_may_have_received_it():
    throttle = WriteThrottle(clock := ManualClock())
    with throttle.slot(is_new_comment=False):
        clock.sleep(5)
    for _ in range(79):
        with throttle.slot(is_new_comment=False):
            pass
    clock.sleep(59)

    with pytest.raises(Throttled), throttle.slot(is_new_comment=False):
        pass


def test_throttled_writers_are_not_all_woken_at_once():
    pacer, promises = WriteThrottle(clock := ManualClock()), []
    for _ in range(120):
        try:
            with pacer.slot(is_new_comment=True):
                pass
        except Throttled as paced:
            promises.append((paced.until - clock()).total_seconds())

    assert promises == [60 + 1.5 * place for place in range(40)]
