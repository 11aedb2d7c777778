"""A database that is put back to an earlier state, or lost, while the conversation on GitHub has gone on."""

import io
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate_bot.store import backup
from pacegate_bot.store.tables import metadata
from pacegate_runner.git import Git
from tests.bot.merge_queue.steps import enqueue_all, freezes, merged
from tests.support import postgres
from tests.support.builders import Builders
from tests.support.lists import CONFIG, ROUTES
from tests.support.scene import config, configured
from tests.support.smtp import mail_server

HOLD = "do-not-merge/hold"
RESTORED = "restored from a backup"
# How the operator puts the database back: by the command, by other means, or with the whole machine.
WAYS = "command", "copy", "copy without the data folder"


class Backup:
    def __init__(self, scene):
        self.scene = scene
        backup.write(scene.store.database, stream := io.BytesIO(), scene.harness.clock())
        self.file = stream.getvalue()
        with scene.store.database.reading() as connection:
            self.copy = sqlite3.connect(":memory:")
            if scene.store.database.is_sqlite:
                connection.connection.driver_connection.backup(self.copy)

    def put_back(self, way, *, restart=True):
        scene, database = self.scene, self.scene.store.database
        scene.tick(60)
        with closing(self.copy):
            if way.startswith("copy"):
                with closing(sqlite3.connect(scene.harness.settings.database.removeprefix("sqlite:///"))) as target:
                    self.copy.backup(target)
            else:
                with database.writing() as connection:
                    metadata.drop_all(connection)
                    metadata.create_all(connection)
        if way == "command":
            backup.restore(database, io.BytesIO(self.file))
        if way != "copy":
            (scene.harness.settings.data_dir / "heartbeat").unlink()
        if restart:
            scene.harness.start_service()
        scene.tick(1)
        scene.settle()
        scene.wait(minutes=11)


def backed_up(scene):
    scene.wait(minutes=6)
    return Backup(scene)


def writes_during(scene, action):
    """Besides the status, which is written again since its record is lost."""
    exchanges = (each for each in scene.requests_during(action) if each.verb != "GET" and "/repos/" in each.path)
    return [(each.verb, each.path.partition("/project/")[2]) for each in exchanges if "/statuses/" not in each.path]


def is_a_restore(line):
    return "was restored" in line["event"]


@pytest.mark.parametrize(
    "way", ["command", *(pytest.param(way, marks=pytest.mark.long) for way in (*WAYS[1:], "lost"))]
)
def test_commands_that_people_have_undone_are_not_carried_out_again(make_scene, way):
    scene = make_scene(labels=["bug"], milestones=["v1"])
    pull = scene.open()
    saved = backed_up(scene)
    scene.comment("ana", "/retitle First\n/label bug\n/assign cy\n/cc cy\n/milestone v1\n/hlod\n@pacegate help")
    scene.comment("ana", "/close")
    scene.act(pull.set_open, "ana", True)
    scene.act(pull.retitle, "ana", "Final")
    scene.act(pull.remove_label, "ana", "bug")
    scene.act(pull.unassign, "ana", "cy")
    scene.act(pull.withdraw_requests, "ana", ["cy"])
    scene.act(pull.set_milestone, "ana", None)
    said = scene.said()

    assert writes_during(scene, lambda: saved.put_back(way)) == []
    assert (pull.issue.is_open, pull.issue.title, scene.said()) == (True, "Final", said)
    scene.comment("ana", "/retitle Later")
    assert pull.issue.title == "Later"


@pytest.mark.long
@pytest.mark.parametrize("way", WAYS)
def test_a_command_that_left_no_comment_is_not_carried_out_again(scene, way):
    saved = Backup(scene)
    scene.wait(seconds=30)
    scene.comment("ana", "/retitle First")
    scene.act(scene.pull.retitle, "ana", "Final")
    saved.put_back(way)

    assert (scene.pull.issue.title, scene.said(RESTORED)) == ("Final", [])


@pytest.mark.long
@pytest.mark.long
@pytest.mark.parametrize("command", ["/unassign bo", "/milestone v1"])
def test_an_event_alone_shows_that_the_whole_machine_was_restored(make_scene, command):
    scene = make_scene(milestones=["v1"])
    scene.open("ana", body="/assign bo")
    saved = backed_up(scene)
    scene.wait(minutes=6)
    scene.comment("ana", command)
    scene.act(scene.pull.assign, "ana", "bo")
    scene.act(scene.pull.set_milestone, "ana", None)
    saved.put_back("copy without the data folder")

    assert (scene.pull.issue.assignees, scene.pull.issue.milestone) == ([scene.who("bo")], None)


def test_a_restore_under_a_running_service_is_noticed(scene):
    saved = backed_up(scene)
    scene.comment("ana", "/close")
    scene.act(scene.pull.set_open, "ana", True)
    saved.put_back("copy", restart=False)

    assert scene.pull.issue.is_open


@pytest.mark.long
@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_restore_by_pg_restore_is_noticed(make_scene, database_url, tmp_path, logged):
    scene = make_scene(database_url=database_url, milestones=["v1"])
    pull = scene.open()
    postgres.client("pg_dump", "--format=custom", f"--file={tmp_path}/dump", database_url)
    scene.comment("ana", "/milestone v1")
    scene.act(pull.set_milestone, "ana", None)
    scene.store.database.close()
    postgres.client("pg_restore", "--clean", f"--dbname={database_url}", f"{tmp_path}/dump")
    scene.harness.start_service()
    scene.wait(minutes=5)

    assert (pull.issue.milestone, any(map(is_a_restore, logged))) == (None, True)


@pytest.mark.long
def test_the_merge_queue_goes_on_from_what_has_landed_since_the_backup(make_scene):
    scene = make_scene(configured(jobs={"e2e": {"run": "make", "level": "L2"}}, merge={}, lgtm={"required": 0}))
    builders = Builders(scene.harness)
    builders.run()
    pulls = enqueue_all(scene, builders, *"abc")
    saved = Backup(scene)
    scene.act(pulls[1].comment, "bo", "/hold")
    builders.run()
    assert merged(pulls) == [True, False, True]
    saved.put_back("command")
    pulls.append(scene.open("ana", {"d": "d"}))
    builders.run()
    assert (merged(pulls), freezes(scene)) == ([True, False, True, True], [])

    scene.act(pulls[1].comment, "bo", "/unhold")
    builders.run()
    assert all(merged(pulls))


@pytest.mark.long
def test_with_a_token_the_bots_own_lost_comments_are_known(make_scene):
    scene = make_scene(token_of="root")
    saved = backed_up(scene)
    scene.open()
    scene.comment("ana", "/close")
    scene.act(scene.pull.set_open, "ana", True)
    said = scene.said()
    saved.put_back("copy without the data folder")

    assert (scene.pull.issue.is_open, scene.said()) == (True, said)


@pytest.mark.parametrize("way", ["command", pytest.param("lost", marks=pytest.mark.long)])
def test_holds_and_cancels_from_the_lost_time_count(scene, way):
    scene.comment("ana", "/lgtm\n/approve")
    saved = backed_up(scene)
    scene.comment("ana", "/lgtm cancel\n/approve cancel")
    scene.comment("rita", "/hold")
    saved.put_back(way)
    assert scene.status == ("pending", "Needs /lgtm, /approve, /unhold (held by rita).")

    scene.comment("rita", "/unhold")
    assert scene.labels == set()


def test_a_grant_counts_only_for_a_head_that_the_backup_knew(make_scene):
    scene = make_scene()
    unchanged, pushed_to = scene.open(), scene.open(files={"b": "b"})
    saved = backed_up(scene)
    for scene.pull in (unchanged, pushed_to):
        scene.comment("ana", "/lgtm\n/approve")
    with scene.hub.hooks.held():
        scene.act(scene.world.branches.push, "zed", pushed_to.issue, Edit({"b": "unseen"}), settle=False)
    saved.put_back("command")

    assert ("lgtm" in scene.labels, len(scene.said("no longer show which commit"))) == (False, 1)
    scene.comment("ana", "/lgtm")
    assert scene.status[0] == "success"
    scene.pull = unchanged
    assert (scene.status[0], scene.said(RESTORED)) == ("success", [])


@pytest.mark.long
def test_an_approval_from_the_lost_time_does_not_cover_a_later_edit_of_owners(scene):
    saved = backed_up(scene)
    scene.comment("ana", "/approve")
    scene.push({"OWNERS": "approvers: [ana, cy]"})
    saved.put_back("command")
    scene.comment("bo", "/lgtm")
    assert ("approved" in scene.labels, scene.status[0]) == (False, "pending")

    scene.comment("ana", "/approve")
    assert scene.status[0] == "success"


@pytest.mark.long
def test_labels_that_rules_set_in_the_lost_time_still_go_with_their_cause(scene):
    saved = backed_up(scene)
    scene.act(scene.pull.retitle, "zed", "WIP: A change")
    saved.put_back("command")
    assert scene.labels == {"do-not-merge/work-in-progress"}

    scene.act(scene.pull.retitle, "zed", "A change")
    assert scene.labels == set()


def test_a_command_that_may_have_been_missed_is_answered(scene):
    saved = backed_up(scene)
    with scene.hub.hooks.held():
        scene.comment("ana", "/lgtm\n/hold\n/retitle Perhaps", settle=False)
    saved.put_back("command")

    assert (scene.pull.issue.title, scene.labels) == ("A change", {"lgtm", HOLD})
    (answer,) = scene.said(RESTORED)
    assert answer.startswith("@ana, about `/retitle Perhaps`: my records were restored")


def test_downtime_is_not_taken_for_a_restore(scene, logged):
    scene.comment("ana", "/label bug")
    with scene.hub.hooks.held():
        scene.tick(3600)
        scene.comment("ana", "/retitle While it was down", settle=False)
    scene.tick(60)
    (scene.harness.settings.data_dir / "heartbeat").unlink()
    scene.harness.start_service()
    scene.wait(minutes=5)

    assert (scene.pull.issue.title, list(filter(is_a_restore, logged))) == ("While it was down", [])


@pytest.mark.long
def test_a_write_that_waited_in_the_backup_is_not_made_twice(scene):
    scene.fail("PATCH .*/(issues|pulls)/1$", status=502)
    scene.comment("ana", "/retitle First")
    saved = Backup(scene)
    scene.wait(seconds=5)
    assert scene.pull.issue.title == "First"
    scene.act(scene.pull.retitle, "ana", "Final")
    saved.put_back("command")

    assert scene.pull.issue.title == "Final"


@pytest.mark.long
def test_jobs_are_not_started_again_and_new_builds_take_no_lost_number(make_scene, database_url):
    jobs = config(unit={"run": "test ! -e broken"}, extra={"run": "true", "manual": True})
    scene = make_scene(jobs, run_jobs=True, database_url=database_url)
    scene.open("ana")
    saved = backed_up(scene)
    scene.comment("ana", "/test extra")
    lost = scene.said("BUILD")
    saved.put_back("command")
    assert (len(lost), scene.said("BUILD")) == (4, lost)

    scene.push({"broken": "1"})
    scene.push({"other": "1"})
    with scene.store.database.reading() as connection:
        assert sorted(connection.scalars(select(metadata.tables["builds"].c.id))) == [1, 1000, 1001]
    assert (scene.said("BUILD")[:4], len(scene.said("BUILD FAILED"))) == (lost, 2)


@pytest.mark.long
def test_a_failure_outlasts_a_restore_as_the_lgtm_beside_it_does(make_scene):
    scene = make_scene(config(extra={"run": "false", "manual": True}), run_jobs=True)
    scene.open("ana")
    saved = backed_up(scene)
    scene.comment("bo", "/lgtm\n/test extra")
    before = scene.status
    saved.put_back("command")

    assert (before[0], scene.status) == ("failure", before)


@pytest.mark.long
def test_after_the_loss_of_the_database_a_build_is_reported_under_a_number_that_was_used(make_scene):
    scene = make_scene(config(unit={"run": "test ! -e broken"}), run_jobs=True)
    scene.open("ana")
    saved = backed_up(scene)
    del scene.harness.runner  # whose token is lost too
    saved.put_back("lost")
    scene.push({"broken": "1"})

    assert (len(scene.said("BUILD PASSED")), len(scene.said("BUILD FAILED"))) == (1, 1)


@pytest.mark.long
def test_a_backport_that_was_abandoned_is_not_opened_again(make_scene):
    scene = make_scene()
    scene.act(scene.world.branches.land, "root", Edit({"v": "1"}), "v1")
    scene.open("ana")
    scene.comment("ana", "/cherry-pick v1")
    saved = backed_up(scene)
    scene.act(scene.world.merges.merge, "root", scene.pull.issue, "merge")
    backport = scene.world.repository.issues[2]
    scene.act(Conversation(scene.hub, scene.world.repository, backport).set_open, "ana", False)
    Git(scene.hub.bares[scene.world.repository.full_name].directory)("branch", "-D", backport.head_ref)
    said = scene.said()
    saved.put_back("command")

    assert (len(scene.world.repository.issues), scene.said()) == (2, said)


@pytest.mark.long
@pytest.mark.parametrize("way", WAYS)
def test_no_mail_is_sent_twice_and_later_mail_is_sent(make_scene, tmp_path, way):
    scene = make_scene({CONFIG: ROUTES})
    with mail_server(tmp_path) as smtp:
        scene.harness.configure(**smtp.settings)
        scene.wait(minutes=5)
        pulls = scene.open(), scene.open(files={"b": "b"})
        saved = backed_up(scene)
        for scene.pull in pulls:
            scene.comment("ana", "A remark")
            scene.push()
        scene.comment("ana", "/close")
        scene.land({"c": "c"})
        scene.open(files={"d": "d"})
        scene.wait(seconds=15)
        assert len(smtp.take()) == 10
        saved.put_back(way)
        assert smtp.headlines() == []

        scene.comment("bo", "Another")
        scene.wait(seconds=15)
        assert smtp.headlines() == ["bo commented on pull request #3:"]
