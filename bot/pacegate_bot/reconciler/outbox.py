"""Carries out the writes that happen once, in the order in which they were wanted."""

from datetime import datetime

from pacegate_bot.features.ci.external_text import not_released, not_rerun
from pacegate_bot.features.general.issue_commands_text import not_amended
from pacegate_bot.features.review.assign_text import not_assigned, not_requested
from pacegate_bot.github.errors import Refused
from pacegate_bot.github.writes import Writes
from pacegate_bot.model.effects import (
    Amend,
    Backport,
    Comment,
    Fold,
    PromiseBackports,
    Reassign,
    Relabel,
    RequestReviews,
    SetQueued,
    StartWorkflows,
    Write,
)
from pacegate_bot.model.ledger import Post
from pacegate_bot.reconciler.backport import Backporter
from pacegate_bot.reconciler.github_queue import GitHubQueueWriter
from pacegate_bot.reconciler.labels import Labeller
from pacegate_bot.reconciler.posts import Posts, digest_of
from pacegate_bot.reconciler.retries import Retries
from pacegate_bot.service.service import RetryLater
from pacegate_bot.store.ledgers import LedgerStore

_STATE = "state"  # the record of the bot's last try to close or reopen, and of which write that was


class Outbox:
    def __init__(
        self,
        writes: Writes,
        ledger_store: LedgerStore,
        posts: Posts,
        labeller: Labeller,
        backporter: Backporter,
        is_open: bool,
        queueing: GitHubQueueWriter,
        retries: Retries,
    ) -> None:
        self._writes = writes
        self._ledger_store = ledger_store
        self._posts = posts
        self._labeller = labeller
        self._backporter = backporter
        self._is_open = is_open
        self._queueing = queueing
        self._retries = retries
        self.due_at: datetime | None = None  # of the first write that waits to be tried again

    def empty(self) -> list[Refused]:
        waiting, refusals = list(self._ledger_store.waiting_writes().items()), []
        for key, write in waiting:  # grows as answers are found
            try:
                words = self._attempt(key, write)
            except RetryLater as later:
                self.due_at = min(later.at, self.due_at or later.at)
                if isinstance(write, SetQueued):
                    continue  # nothing depends on it, and answers to commands should not wait for minutes
                break
            except Refused as refusal:
                refusals.append(refusal)
                if not refusal.is_final:
                    break  # later writes wait, to keep their order
                words = None
            answer: dict[str, Write] = {f"{key}-answer": Comment(words)} if words else {}
            self._ledger_store.finish_write(key, answer)
            waiting += answer.items()
        return refusals

    def _attempt(self, key: str, write: Write) -> str | None:
        """A refusal that would drop the write is believed only after some retries, if it may be lag."""
        if not isinstance(write, SetQueued):  # which first sees whether it was overtaken
            self._retries.await_turn(key)
        try:
            return self._carry_out(key, write)
        except Refused as refusal:
            if refusal.is_final and refusal.may_be_lag:
                self._retries.note_refusal(key, refusal.reason)
            if refusal.is_final and isinstance(write, Amend):
                return self._not_amended(write, refusal)
            raise

    def _carry_out(self, key: str, write: Write) -> str | None:
        """Returns what there is to say about it."""
        match write:
            case Comment(body):
                self._posts.comment_once(key, body, in_any_wording=write.lapses)  # a reminder's text tells the time
            case Fold(comment_key):
                self._posts.fold(comment_key)
            case Relabel():
                self._labeller.obey(write)
            case Reassign(add=(), remove=logins):
                self._writes.unassign(logins)
            case Reassign(add=logins):
                left_out = self._writes.assign(logins)
                return not_assigned(left_out) if left_out and write.reports_refusal else None
            case RequestReviews(add=(), remove=names) if names:
                self._writes.withdraw_requests(names)
            case RequestReviews(add=names) if names:
                left_out = self._writes.request_reviews(names)
                return not_requested(left_out) if left_out and write.reports_refusal else None
            case Amend():
                return self._amend(key, write)
            case SetQueued():
                self._queueing.obey(key, write)
            case StartWorkflows():
                return self._start_workflows(write)
            case PromiseBackports():
                return self._backporter.promise(write)
            case Backport() if not self._posts.is_shown(f"{key}-answer"):  # as it may be after a restore
                return self._backporter.backport(key, write, self._posts, self._retries)
        return None

    def _start_workflows(self, intent: StartWorkflows) -> str | None:
        """No refusal holds up later writes: a run that is too old gets a 403, as a missing permission does."""
        reasons = {}
        for run in intent.runs:
            try:
                self._writes.workflows.start(run, intent)
            except Refused as refusal:
                reasons[run.name] = refusal.reason
        self._ledger_store.look_again()  # no webhook tells of a run that is queued again
        if not intent.only_waiting:
            return not_rerun(reasons) if reasons else None
        for reason in reasons.values():  # once, however many of the commit's runs meet it
            self._posts.comment_once(f"not-released-{digest_of(intent.sha, reason)}", not_released(intent.sha, reason))
        return None

    def _amend(self, key: str, change: Amend) -> str | None:
        if change.is_open is not None:
            if self._is_so_already(key, change.is_open):
                return None
            self._posts.save(_STATE, Post(digest=f"{change.is_open} {key}"))
        self._writes.amend(change)
        self._is_open = self._is_open if change.is_open is None else change.is_open
        return change.confirmation

    def _not_amended(self, change: Amend, refusal: Refused) -> str:
        if change.is_open is not None:
            self._posts.save(_STATE, Post())
        return not_amended(str(refusal))

    def _is_so_already(self, key: str, is_open: bool) -> bool:
        """Not if an earlier try of this very write made it so, or the snapshot may be older than the opposite write."""
        state, _, written_by = ((self._posts.get(_STATE) or Post()).digest or "").partition(" ")
        return is_open == self._is_open and written_by != key and state != str(not is_open)
