"""The store's migrations, leases, races and logs. Each test runs on SQLite and on a real PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from pacegate.playground.harness import ManualClock
from pacegate_bot.model.builds import Commits
from pacegate_bot.model.effects import Amend, CancelBuild, Comment, Relabel, RunJobs
from pacegate_bot.model.facts import Access, Medium, Repository, UserComment, WebhookEvent
from pacegate_bot.model.ledger import CommandRecord, Head, LabelOwner, Ledger, Post
from pacegate_bot.store import logs
from pacegate_bot.store.database import Database, LeaseLost, StoreError
from pacegate_bot.store.jobs import JobLease
from pacegate_bot.store.ledgers import Inbox
from pacegate_bot.store.migrations import migrate, require_current
from pacegate_bot.store.store import Store
from pacegate_bot.store.tables import metadata
from pacegate_bot.store.webhook_inbox import BURST_DELAY
from pacegate_bot.store.work_queue import LEASE
from pacegate_runner.protocol import JobResult, JobSpec, LogChunk, Offer
from tests.support.scene import H200

REPOSITORY = Repository(5_000_000_000, "o/r", "http://127.0.0.1/o/r.git", "http://127.0.0.1/o/r", False, True, 7)
COMMITS = Commits("a" * 40, "main", "b" * 40)
OFFER = Offer(instance="a", name="a", device=H200, takes_strangers=True)


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def store(database_url, clock):
    store = Store(database_url, clock)
    migrate(store.database)
    yield store
    store.database.close()


def claimed(store, number=1):
    store.webhook_inbox.receive(WebhookEvent(REPOSITORY, number))
    return store.work_queue.claim()


def commit(store, claim, effects, new=Ledger()):  # noqa: B008
    ledger_store = store.ledger_of(claim)
    ledger_store.commit(Ledger(), new, effects, Inbox())
    return ledger_store


def with_jobs(store, *specs):
    claim = claimed(store)
    ledger_store = commit(store, claim, {"run": RunJobs(COMMITS, specs)})
    store.work_queue.finish(claim)
    return ledger_store, store.runners.authenticate(store.runners.create_token("t"))


def test_migrations_make_the_schema_that_the_code_uses(store):
    migrate(store.database)
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_missing_or_newer_schema_is_refused(database_url):
    database = Database(database_url)
    with pytest.raises(StoreError, match="run `pacegate migrate`"):
        require_current(database)
    migrate(database)
    with database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StoreError, match="from a newer Pacegate"):
        migrate(database)
    database.close()


def test_sqlite_is_durable(tmp_path):
    with Database(f"sqlite:///{tmp_path}/x.db").reading() as connection:
        assert [connection.scalar(text(f"PRAGMA {name}")) for name in ("journal_mode", "synchronous")] == ["wal", 2]


def test_an_event_during_a_reconcile_causes_exactly_one_more_after_a_delay(store, clock):
    first = claimed(store)
    for _ in range(3):
        store.webhook_inbox.receive(WebhookEvent(REPOSITORY, 1))
    assert store.work_queue.claim() is None
    store.work_queue.finish(first)
    store.webhook_inbox.receive(WebhookEvent(REPOSITORY, 1))
    assert store.work_queue.claim() is None
    clock.now += BURST_DELAY
    store.work_queue.finish(store.work_queue.claim())
    assert store.work_queue.claim() is None


def test_a_worker_paused_past_its_lease_can_change_nothing(store, clock):
    paused = claimed(store)
    clock.now += LEASE - timedelta(seconds=1)
    store.work_queue.renew(paused)
    clock.now += LEASE - timedelta(seconds=1)
    assert store.work_queue.claim() is None
    clock.now += timedelta(seconds=1)
    successor = store.work_queue.claim()

    for late in (
        lambda: commit(store, paused, {"reply": Comment("hi"), "run": RunJobs(COMMITS, (JobSpec(name="a"),))}),
        lambda: store.ledger_of(paused).save_post("key", Post()),
        lambda: store.work_queue.renew(paused),
        lambda: store.work_queue.finish(paused),
    ):
        with pytest.raises(LeaseLost):
            late()
    assert store.ledger_of(successor).load() == Ledger()
    assert successor.attempts == 2


def test_the_ledger_and_the_inbox_come_back_as_stored(store, clock):
    comment = UserComment(Medium.COMMENT, 2**40, "ana", "nul \0 and 😀", clock(), "url")
    store.webhook_inbox.receive(WebhookEvent(REPOSITORY, 1, remark=comment))
    ledger = Ledger(
        heads=(Head(1, "a" * 40, "main", clock(), 1),),
        entries=(CommandRecord("comment-1", 2**40, 0, "lgtm", "", "ana", Access.WRITE, clock(), "url", 1),),
        read_remarks=frozenset({"comment-1"}),
        label_marks={"size/s": LabelOwner.OURS},
        quiet_since=clock(),
    )
    writes = {"b": Relabel(add=("x",)), "a": Amend(milestone=0)}
    ledger_store = commit(store, store.work_queue.claim(), writes, ledger)

    assert ledger_store.inbox().comments == (comment,)
    assert ledger_store.load() == replace(ledger, effect_keys={"a", "b"})
    assert list(ledger_store.waiting_writes().items()) == list(writes.items())
    ledger_store.finish_write("b", {})
    assert list(ledger_store.waiting_writes()) == ["a"]


def test_racing_workers_each_get_different_work(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: store.webhook_inbox.receive(WebhookEvent(REPOSITORY, number // 3)), range(120)))
        taken = pool.map(lambda _: [claim.number for claim in iter(store.work_queue.claim, None)], range(4))

    assert sorted(number for numbers in taken for number in numbers) == list(range(40))


def test_racing_runners_each_get_different_jobs_that_fit(store):
    specs = [JobSpec(name=f"job{number}", runs_on=["cpu" if number % 4 == 0 else "H200"]) for number in range(40)]
    _, token_id = with_jobs(store, *specs)
    with ThreadPoolExecutor(4) as pool:
        taken = pool.map(lambda _: list(iter(lambda: store.jobs.claim(token_id, OFFER), None)), range(4))

    assert sorted(job.spec.name for jobs in taken for job in jobs) == sorted(
        s.name for s in specs if s.runs_on != ("cpu",)
    )


def test_a_result_reported_twice_is_stored_once_and_survives_a_cancel(store):
    ledger_store, token_id = with_jobs(store, JobSpec(name="a"))
    job = store.jobs.claim(token_id, OFFER)
    for result in (JobResult(problem="nul \0"), JobResult()):
        store.jobs.finish(JobLease(job.job_id, job.lease, token_id), result)
    commit(store, store.work_queue.claim(), {"cancel": CancelBuild(job.build_id, "late")})

    (build,) = ledger_store.load().builds
    assert (build.state, build.cancelled_because, build.jobs[0].result.problem) == ("failed", None, "nul \0")


def test_an_abandoned_job_is_queued_again(store, clock):
    _, token_id = with_jobs(store, JobSpec(name="a"))
    store.runners.note_offer(token_id, OFFER)
    first = store.jobs.claim(token_id, OFFER)
    clock.now += timedelta(seconds=61)
    store.jobs.recover_abandoned()
    store.runners.forget_silent()

    assert store.runners.online() == ()
    assert store.jobs.claim(token_id, OFFER).lease == first.lease + 1
    with pytest.raises(LeaseLost):
        store.jobs.beat(JobLease(first.job_id, first.lease, token_id), LogChunk(lease=first.lease, offset=0, text=""))


def test_a_log_over_the_limit_keeps_its_start_and_end(store):
    with_jobs(store, JobSpec(name="a"))
    for number in (0, 0, 1, *range(1, 10)):
        with store.database.writing() as connection:
            logs.append(connection, 1, LogChunk(lease=1, offset=number * 5, text=f"é\0{number}\n"), limit=20)

    assert logs.read(store.database, 1) == "é\x000\né\x001\n\n[30 bytes left out]\né\x008\né\x009\n"


def test_a_logs_tail_is_the_end_of_what_reading_it_whole_gives(store, monkeypatch):
    monkeypatch.setattr(logs, "_AT_ONCE", 2)
    with_jobs(store, JobSpec(name="a"))
    assert logs.tail(store.database, 1, 10) == ("", False)
    with store.database.writing() as connection:
        for lease, offset in ((1, 3), (1, 7), (1, 20), (2, 0), (2, 4)):
            logs.append(connection, 1, LogChunk(lease=lease, offset=offset, text=f"é{offset % 10}\n"))

    whole = b"".join(logs.pieces(store.database, 1))
    assert whole.decode() == (
        "\n[3 bytes left out]\né3\né7\n\n[9 bytes left out]\né0\n\n[the job starts again on another runner]\né0\né4\n"
    )
    for limit in (0, 3, 4, 8, 12, 19, 20, 60, len(whole) - 1, len(whole)):
        end = whole[len(whole) - limit :].decode(errors="ignore")
        assert logs.tail(store.database, 1, limit) == (end, limit < len(whole))


def test_sweeps_and_maintenance_are_claimed_once_an_interval(store, clock):
    store.repositories.remember(REPOSITORY)
    for _ in range(2):
        assert store.repositories.claim_sweep().repository == REPOSITORY
        assert store.maintenance.claim("tidy", timedelta(minutes=5))
        assert store.repositories.claim_sweep() is None
        assert not store.maintenance.claim("tidy", timedelta(minutes=5))
        clock.now += timedelta(minutes=5)


def test_a_renamed_repository_keeps_its_work_and_installation(store):
    store.webhook_inbox.receive(WebhookEvent(REPOSITORY, 1))
    store.webhook_inbox.receive(WebhookEvent(replace(REPOSITORY, full_name="o/new", installation_id=None), 1))

    assert [claim.repository for claim in iter(store.work_queue.claim, None)] == [
        replace(REPOSITORY, full_name="o/new")
    ]


def test_an_event_during_a_failing_reconcile_does_not_wait_out_the_backoff(store, clock):
    failing = claimed(store)
    store.webhook_inbox.receive(WebhookEvent(REPOSITORY, 1))
    store.work_queue.postpone(failing, clock() + timedelta(minutes=15), "refused")
    clock.now += BURST_DELAY
    assert store.work_queue.claim().attempts == 2


def test_racing_changes_to_many_repositories_do_not_deadlock(store):
    for number in range(100):
        store.repositories.remember(replace(REPOSITORY, id=number))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: store.repositories.note_access_change("o"), range(30)))
    store.webhook_inbox.receive(WebhookEvent(replace(REPOSITORY, id=1), 1))
    assert store.work_queue.claim().access_epoch == 30
