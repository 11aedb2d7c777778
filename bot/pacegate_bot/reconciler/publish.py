"""Writes to GitHub whatever differs from a verdict."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pacegate_bot.dispatch.shared_head import Publication
from pacegate_bot.features.labels.plan import plan_labels
from pacegate_bot.github.errors import Refused
from pacegate_bot.github.writes import Writes
from pacegate_bot.messages.status import CONTEXT
from pacegate_bot.model.clock import Clock
from pacegate_bot.model.decision import Notice
from pacegate_bot.model.facts import Pull, Status
from pacegate_bot.model.ledger import Post
from pacegate_bot.reconciler.backport import Backporter
from pacegate_bot.reconciler.check_writer import CheckWriter
from pacegate_bot.reconciler.github_queue import GitHubQueueWriter
from pacegate_bot.reconciler.labels import Labeller
from pacegate_bot.reconciler.outbox import Outbox
from pacegate_bot.reconciler.own_comments import OwnComments
from pacegate_bot.reconciler.posts import Posts, digest_of
from pacegate_bot.reconciler.retries import Retries
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.service.service import RetryLater
from pacegate_bot.store.ledgers import LedgerStore


class Publisher:
    def __init__(
        self,
        writes: Writes,
        ledger_store: LedgerStore,
        context: RuleContext,
        own: OwnComments,
        backporter: Backporter,
        clock: Clock,
    ) -> None:
        self._writes = writes
        self._ledger_store = ledger_store
        self._context = context
        self._snapshot = context.snapshot
        self._own = own
        self._posts = Posts(writes, ledger_store, own, context.ledger.posts)
        self._checks = CheckWriter(writes, self._posts, own.identity.is_app)
        self._backporter = backporter
        self._retries = Retries(self._posts, clock)
        self._refusals: list[Refused] = []

    def publish(self, publication: Publication) -> None:
        """What gates a merge goes first. One refused write does not hold back the rest."""
        context, decision = self._context, publication.decision
        head = self._snapshot.pull if self._snapshot.is_open else None
        if head and publication.writes_status:
            with self._going_on():
                self._status(head, publication.status, context.links.pull(self._snapshot.number))
        labeller = Labeller(self._writes, self._ledger_store, self._snapshot.labels, plan_labels(context, decision))
        with self._going_on():
            labeller.follow_plan(context.ledger.label_marks)
        for check, place in self._checks.current(decision.checks, head):
            with self._going_on():
                self._checks.write(check, place)
        self._notices(decision.notices, leading=True)
        writes, posts, retries, is_open = self._writes, self._posts, self._retries, self._snapshot.is_open
        queueing = GitHubQueueWriter(writes, posts, retries, self._snapshot, not decision.needs)
        outbox = Outbox(writes, self._ledger_store, posts, labeller, self._backporter, is_open, queueing, retries)
        self._refusals += outbox.empty()
        self._notices(decision.notices, leading=False)
        for double in self._own.doubles():
            with self._going_on():
                self._writes.delete_comment(double.id)
        # A locked conversation takes no comments, and that is no reason to try again.
        if refusal := next((each for each in self._refusals if not each.takes_no_comments), None):
            raise refusal
        if outbox.due_at:
            raise RetryLater(outbox.due_at)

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
