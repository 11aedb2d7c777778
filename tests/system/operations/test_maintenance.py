"""Metrics, readiness, retention, stopping and backups, in a conversation."""

import gzip
import io
import threading
from contextlib import closing

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select, text

from pacegate_bot.reconciler.reconcile import Reconciler
from pacegate_bot.store import backup, logs, migrations, restores, retention
from pacegate_bot.store.database import Database, StoreError
from pacegate_bot.store.jobs import JobLease
from pacegate_bot.store.tables import metadata
from pacegate_runner.protocol import Device, JobResult, LogChunk
from tests.support.lists import CONFIG, ROUTES
from tests.support.scene import config
from tests.support.smtp import mail_server
from tests.support.tools import pacegate

pytestmark = pytest.mark.long


def scrape(scene, **headers):
    answer = requests.get(f"{scene.harness.url}/metrics", headers=headers)
    samples = (each for family in text_string_to_metric_families(answer.text) for each in family.samples)
    return {(each.name.removeprefix("pacegate_"), *each.labels.values()): each.value for each in samples}


def running_job(scene):
    """On two GPUs, with five lines of log."""
    scene.open("ana")
    client, offer = scene.remote_runner("box", Device(kind="gpu", name="H200", count=8))
    job = client.claim(offer)
    holder = JobLease(job.job_id, job.lease, token_id=1)
    for line in range(5):
        scene.tick(4)
        scene.store.jobs.beat(holder, LogChunk(lease=job.lease, offset=line * 3, text=f"{line}\0\n"))
    return holder


def contents(database):
    with database.reading() as connection:
        return {
            name: connection.execute(select(t).order_by(*t.primary_key)).all() for name, t in metadata.tables.items()
        }


@pytest.fixture
def gpu_scene(make_scene, database_url):
    return make_scene(config(unit={"run": "true", "gpus": 2}), database_url=database_url, private=True)


def test_metrics_follow_the_work_and_old_logs_go(gpu_scene, monkeypatch):
    scene = gpu_scene
    holder = running_job(scene)
    scene.tick(5)
    found = scrape(scene)
    assert (found["jobs", "running"], found["runners_online", "gpu"], found["gpu_seconds_total",]) == (1, 1, 40)
    assert (found["pass_lag_seconds",], found["passes_due",], found["passes_failing",]) == (25, 1, 0)
    assert {label for key in found for label in key[1:]} == {"running", "cpu", "gpu", "core", "graphql"}

    scene.store.jobs.finish(holder, JobResult())
    scene.fail("graphql", status=502)
    scene.settle()
    scene.harness.configure(metrics_token="s3cret", keep_logs="2h")
    assert requests.get(f"{scene.harness.url}/metrics", headers={"Authorization": "Bearer é"}).status_code == 401
    found = scrape(scene, Authorization="Bearer s3cret")
    assert found["gpu_seconds_total", "H200", "playground/project"] == 50
    assert found["passes_failing", "playground/project"] == 1
    left = {key[-1]: value for key, value in found.items() if key[0] == "github_rate_limit_remaining"}
    assert left.keys() == {"core", "graphql"}
    assert all(4900 < value < 5000 for value in left.values())

    monkeypatch.setattr(retention, "_CHUNKS_AT_ONCE", 2)
    for is_gone in (False, True):
        scene.tick(3700)
        scene.settle()
        assert (scene.log() == "", bool(logs.removed_at(scene.store.database, 1))) == (is_gone, is_gone)
    scene.look_again()
    assert [conclusion for _, conclusion in scene.check_runs] == ["success"]

    assert requests.get(f"{scene.harness.url}/readyz").status_code == 200
    with scene.store.database.writing() as connection:
        connection.execute(text("DELETE FROM alembic_version"))
    assert requests.get(f"{scene.harness.url}/readyz").status_code == 503


def test_metrics_count_the_queues_and_a_late_sweep_of_served_repositories_only(make_scene, tmp_path):
    scene = make_scene({CONFIG: ROUTES + "merge: {}\nlgtm: {required: 0}\njobs: {e2e: {run: make, level: L2}}"})
    with mail_server(tmp_path) as smtp:
        smtp.is_down = True
        scene.harness.configure(**smtp.settings)
        scene.wait(minutes=5)
        scene.open("ana")
        scene.wait(minutes=5)
    scene.tick(300 + 70)
    found, letters = scrape(scene), len(contents(scene.store.database)["mail_letters"])
    assert (found["merge_queue_depth",], found["jobs", "queued"], found["sweep_lag_seconds",]) == (1, 1, 70)
    assert found["mail_queue_depth",] == letters > 0

    scene.harness.configure(owners="others")
    found = scrape(scene)
    assert (found["merge_queue_depth",], found.get(("jobs", "queued")), found["sweep_lag_seconds",]) == (0, None, 0)


def test_a_reconcile_that_outlasts_the_stop_is_given_back(scene, monkeypatch):
    scene.comment("bo", "/hold", settle=False)
    scene.hub.hooks.deliver_all()
    has_begun, may_go_on, run = threading.Event(), threading.Event(), Reconciler.run
    with monkeypatch.context() as patch:
        patch.setattr(Reconciler, "run", lambda self: (has_begun.set(), may_go_on.wait(), run(self)))
        (slow := threading.Thread(target=scene.harness.worker.reconcile_once)).start()
        has_begun.wait()
    scene.harness.worker.stop(patience=0)
    may_go_on.set()
    slow.join()
    assert "do-not-merge/hold" not in scene.labels

    scene.harness.start_service()
    scene.settle()  # with the clock standing still, so no lease has run out
    assert "do-not-merge/hold" in scene.labels


def test_a_conversation_goes_on_after_a_backup_has_been_to_sqlite_and_back(gpu_scene, database_url, tmp_path):
    scene, file = gpu_scene, tmp_path / "saved.gz"
    holder = running_job(scene)
    scene.comment("bo", "/lgtm")
    database = scene.store.database
    before = contents(database)
    assert pacegate("backup", file, DATABASE_URL=database_url).returncode == 0
    assert file.stat().st_mode & 0o777 == 0o600
    with pytest.raises(StoreError, match="not empty"):
        backup.restore(database, io.BytesIO(file.read_bytes()))
    restored = pacegate("restore", file, DATABASE_URL=f"sqlite:///{tmp_path}/other.db")
    assert restored.returncode == 0, restored.stderr
    with closing(Database(f"sqlite:///{tmp_path}/other.db")) as other:
        backup.write(other, stream := io.BytesIO(), scene.harness.clock())

    with database.writing() as connection:  # a new database, which a release has migrated
        metadata.drop_all(connection)
        metadata.create_all(connection)
    whole = stream.getvalue()
    plain = gzip.decompress(whole)
    for bad, complaint in (
        (whole[:-30], "damaged"),
        (whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:], "damaged"),
        (b"hello", "not a backup"),
        (gzip.compress(plain[: plain.rindex(b'{"rows"')]), "cut short"),  # as a stopped `backup -` leaves it
        (gzip.compress(plain.replace(migrations.revisions()[0].encode(), b"9999", 1)), "newer Pacegate"),
    ):
        with pytest.raises(backup.BadBackup, match=complaint):
            backup.restore(database, io.BytesIO(bad))
        assert not any(contents(database).values())
    backup.restore(database, io.BytesIO(whole))
    after = contents(database)
    after["chores"] = [row for row in after["chores"] if row.name != restores.REQUEST]
    assert after == before

    scene.harness.start_service()
    scene.store.jobs.finish(holder, JobResult())
    scene.comment("bo", "/hold")
    assert {"lgtm", "do-not-merge/hold"} <= scene.labels
    scene.push()
    assert len(contents(database)["builds"]) == 2
    assert (len(scene.said("BUILD PASSED")), len(scene.said("APPROVALNOTIFIER"))) == (1, 1)


def test_a_snapshot_does_not_see_what_is_written_meanwhile(database_url):
    with closing(Database(database_url)) as database:
        migrations.migrate(database)
        with database.snapshot() as snapshot:
            assert snapshot.scalar(text("SELECT count(*) FROM repositories")) == 0
            with database.writing() as connection:
                connection.execute(text("INSERT INTO chores VALUES ('late', '2030-01-01')"))
            assert snapshot.scalar(text("SELECT count(*) FROM chores")) == 0
