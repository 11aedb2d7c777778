"""Writes to GitHub whatever differs from a verdict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from bot.engine.cherry_pick import Backporter
from bot.engine.comments import OwnComments
from bot.engine.labelling import Labeller
from bot.engine.merge_group_queueing import Queueing
from bot.engine.outbox import Outbox
from bot.engine.posts import Posts, digest_of
from bot.github.errors import Refused
from bot.github.writes import Writes
from bot.messages.status import CONTEXT, description
from bot.model.builds import State
from bot.model.facts import Pull, Snapshot, Status
from bot.model.ledger import Ledger, Post
from bot.model.verdicts import Check, Notice, Verdict
from bot.rules.label_plan import LabelPlan
from bot.store.ledgers import LedgerStore

_STATUS_STATES = {State.PASSED: "success", State.FAILED: "failure", State.SKIPPED: "error", State.CANCELLED: "error"}


class Publisher:
    def __init__(
        self,
        writes: Writes,
        books: LedgerStore,
        snapshot: Snapshot,
        own: OwnComments,
        ledger: Ledger,
        backporter: Backporter,
    ) -> None:
        self._writes = writes
        self._books = books
        self._snapshot = snapshot
        self._own = own
        self._posts = Posts(writes, books, own, ledger.posts)
        self._checks = CheckWriter(writes, self._posts, own.identity.is_app)
        self._backporter = backporter
        self._marks = ledger.label_marks
        self._refusals: list[Refused] = []

    def publish(
        self, verdict: Verdict, status: Status, page: str | None, labels: LabelPlan, *, writes_status: bool
    ) -> None:
        """What gates a merge goes first. One refused write does not hold back the rest."""
        if self._snapshot.pull and self._snapshot.is_open and writes_status:
            with self._going_on():
                self._status(self._snapshot.pull, status, page)
        labeller = Labeller(self._writes, self._books, self._snapshot.labels, labels)
        with self._going_on():
            labeller.follow_plan(self._marks)
        for check in self._checks.current(verdict.checks):
            with self._going_on():
                self._checks.write(check)
        self._notices(verdict.notices, leading=True)
        queueing = Queueing(self._writes, self._snapshot, not verdict.needs, status)
        outbox = Outbox(
            self._writes, self._books, self._posts, labeller, self._backporter, self._snapshot.is_open, queueing
        )
        self._refusals += outbox.empty()
        self._notices(verdict.notices, leading=False)
        for double in self._own.doubles():
            with self._going_on():
                self._writes.delete_comment(double.id)
        # A locked conversation takes no comments, and that is no reason to try again.
        if refusal := next((each for each in self._refusals if not each.takes_no_comments), None):
            raise refusal

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self._refusals.append(refusal)

    def _status(self, pull: Pull, status: Status, page: str | None) -> None:
        # The snapshot shows if someone overwrote it; the digest covers a snapshot older than our last write.
        written = Post(digest=digest_of(pull.head_sha, status.state, status.description))
        if pull.statuses.get(CONTEXT) != status or self._posts.get("status") != written:
            self._posts.save("status", Post())
            self._writes.set_status(pull.head_sha, CONTEXT, status, page)
            self._posts.save("status", written)

    def _notices(self, notices: Mapping[str, Notice | None], *, leading: bool) -> None:
        for key, notice in notices.items():
            if bool(notice and notice.leads) == leading:
                with self._going_on():
                    self._posts.keep_up(key, notice) if notice else self._posts.withdraw(key)


class CheckWriter:
    def __init__(self, writes: Writes, posts: Posts, is_app: bool) -> None:
        self._writes = writes
        self._posts = posts
        self._is_app = is_app

    def current(self, checks: Sequence[Check]) -> Iterable[Check]:
        """Each run has a check run of its own, but the runs of one job on one commit share a status."""
        if self._is_app:
            return checks
        of_jobs = (check for check in checks if not check.problems)  # a status cannot point at lines
        return {(check.sha, check.name): check for check in of_jobs}.values()

    def write(self, check: Check) -> None:
        key, digest = f"check:{check.key}", digest_of(check.state, check.title, check.summary, check.url)
        post = self._posts.get(key)
        if post and post.digest == digest:
            return
        run_id = post.remote_id if post else None
        self._posts.save(key, Post(run_id))
        if not self._is_app:
            state = State.PASSED if check.is_advisory else check.state  # a status has no neutral state
            status = Status(_STATUS_STATES.get(state, "pending"), description(check.title))
            self._writes.set_status(check.sha, check.name, status, check.url)
        elif post and (run_id := run_id or self._writes.find_check_run(check)):
            self._writes.update_check_run(run_id, check)
        else:
            run_id = self._writes.create_check_run(check)
        self._posts.save(key, Post(run_id, digest))
