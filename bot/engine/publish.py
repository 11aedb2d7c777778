"""Writes to GitHub whatever differs from a verdict, and empties the outbox."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from bot.engine.comments import OwnComments, post_key, with_key
from bot.github.errors import Refused
from bot.github.writes import Writes
from bot.messages.assign import not_assigned, not_requested
from bot.messages.housekeeping import not_amended
from bot.messages.status import CONTEXT, description
from bot.model.builds import State
from bot.model.effects import Amend, Comment, Reassign, Relabel, RequestReviews, Write
from bot.model.facts import Pull, Snapshot, Status
from bot.model.labels import folded
from bot.model.ledger import Ledger, Mark, Post
from bot.model.verdicts import Check, Notice, Verdict
from bot.rules.label_plan import LabelPlan
from bot.store.ledgers import LedgerStore

_STATUS_STATES = {State.PASSED: "success", State.FAILED: "failure", State.CANCELLED: "error"}


def _digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:32]


class Publisher:
    """Before creating anything it stores the intent, so after a lost answer the next pass knows to look first."""

    def __init__(
        self, writes: Writes, books: LedgerStore, snapshot: Snapshot, own: OwnComments, ledger: Ledger
    ) -> None:
        self._writes = writes
        self._books = books
        self._snapshot = snapshot
        self._own = own
        self._posts = dict(ledger.posts)
        self._marks = ledger.label_marks
        self._labels = set(map(folded, snapshot.labels))
        self._is_open = snapshot.is_open
        self._refusals: list[Refused] = []

    def publish(self, verdict: Verdict, status: Status, labels: LabelPlan) -> None:
        """What gates a merge goes first. One refused write does not hold back the rest."""
        if self._snapshot.pull and self._snapshot.is_open:
            with self._going_on():
                self._status(self._snapshot.pull, status)
        with self._going_on():
            self._follow(labels)
        for check in self._current(verdict.checks):
            with self._going_on():
                self._check(check)
        self._notices(verdict.notices, leading=True)
        self._outbox(labels)
        self._notices(verdict.notices, leading=False)
        for double in self._own.doubles():
            with self._going_on():
                self._writes.delete_comment(double.id)
        if self._refusals:
            raise self._refusals[0]

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self._refusals.append(refusal)

    def _save(self, key: str, post: Post) -> None:
        if self._posts.get(key) != post:
            self._books.save_post(key, post)
            self._posts[key] = post

    def _status(self, pull: Pull, status: Status) -> None:
        # The snapshot shows if someone overwrote it; the digest covers a snapshot older than our last write.
        written = Post(digest=_digest(pull.head_sha, status.state, status.description))
        if pull.statuses.get(CONTEXT) != status or self._posts.get("status") != written:
            self._save("status", Post())
            self._writes.set_status(pull.head_sha, CONTEXT, status)
            self._save("status", written)

    def _follow(self, plan: LabelPlan) -> None:
        self._save_marks({**self._marks, **plan.marks, **dict.fromkeys(map(folded, plan.add), Mark.ADDING)})
        self._relabel(Relabel(plan.add, plan.remove))
        self._save_marks(plan.marks)

    def _save_marks(self, marks: Mapping[str, Mark]) -> None:
        if self._marks != marks:
            self._books.save_label_marks(marks)
            self._marks = marks

    def _relabel(self, change: Relabel) -> None:
        for name in change.remove:
            if folded(name) in self._labels:
                self._writes.remove_label(name)
                self._labels.remove(folded(name))
        if missing := [name for name in change.add if folded(name) not in self._labels]:
            self._writes.add_labels(missing)
            self._labels.update(map(folded, missing))

    def _current(self, checks: Sequence[Check]) -> Iterable[Check]:
        """Each run has a check run of its own, but the runs of one job on one commit share a status."""
        if self._own.identity.is_app:
            return checks
        return {
            (check.sha, check.name): check for check in checks if not check.problems
        }.values()  # a status has no lines

    def _check(self, check: Check) -> None:
        key, digest = f"check:{check.key}", _digest(check.state, check.title, check.summary, check.url)
        post = self._posts.get(key)
        if post and post.digest == digest:
            return
        run_id = post.remote_id if post else None
        self._save(key, Post(run_id))
        if not self._own.identity.is_app:
            state = State.PASSED if check.is_advisory else check.state  # a status has no neutral state
            status = Status(_STATUS_STATES.get(state, "pending"), description(check.title))
            self._writes.set_status(check.sha, check.name, status, check.url)
        elif post and (run_id := run_id or self._writes.find_check_run(check)):
            self._writes.update_check_run(run_id, check)
        else:
            run_id = self._writes.create_check_run(check)
        self._save(key, Post(run_id, digest))

    def _notices(self, notices: Mapping[str, Notice | None], *, leading: bool) -> None:
        for key, notice in notices.items():
            if bool(notice and notice.leads) == leading:
                with self._going_on():
                    self._notice(key, notice) if notice else self._withdraw(key)

    def _withdraw(self, key: str) -> None:
        shown = self._own.find(key)
        if comment_id := shown.id if shown else self._posts.get(post_key(key), Post()).remote_id:
            self._writes.delete_comment(comment_id)
            self._save(post_key(key), Post())

    def _notice(self, key: str, notice: Notice) -> None:
        body, post, shown = with_key(notice.body, key), self._posts.get(post_key(key)), self._own.find(key)
        digest = _digest(body)
        comment_id = shown.id if shown else post.remote_id if post else None
        is_shown = shown is not None and shown.body.replace("\r\n", "\n").strip() == body
        is_current = is_shown and (post is None or post.digest in (None, digest))
        if is_current or (comment_id and self._edit(key, comment_id, body)):
            self._save(post_key(key), Post(comment_id, digest))
        elif not notice.only_if_posted:
            self._post(key, body)

    def _edit(self, key: str, comment_id: int, body: str) -> bool:
        """False if the comment was deleted. Its absence from a snapshot does not prove that."""
        try:
            self._writes.edit_comment(comment_id, body)
        except Refused as refusal:
            if not refusal.is_missing:
                raise
            self._save(post_key(key), Post())
            return False
        return True

    def _post(self, key: str, body: str) -> None:
        self._save(post_key(key), Post())
        self._save(post_key(key), Post(self._writes.post_comment(body), _digest(body)))

    def _outbox(self, labels: LabelPlan) -> None:
        waiting = list(self._books.waiting_writes().items())
        for key, write in waiting:  # grows as follow-ups are found
            try:
                follow_up = self._carry_out(key, _yielding_to(labels, write))
            except Refused as refusal:
                self._refusals.append(refusal)
                if not refusal.is_final:
                    return  # later writes wait, to keep their order
                follow_up = {}
            self._books.finish_write(key, follow_up)
            waiting += follow_up.items()

    def _carry_out(self, key: str, write: Write) -> dict[str, Write]:
        match write:
            case Relabel():
                self._relabel(write)
            case Reassign(add=(), remove=logins):
                self._writes.unassign(logins)
            case Reassign(add=logins):
                if (left_out := self._writes.assign(logins)) and write.reports_refusal:
                    return {f"{key}-refused": Comment(not_assigned(left_out))}
            case RequestReviews(add=(), remove=names) if names:
                self._writes.withdraw_requests(names)
            case RequestReviews(add=names) if names:
                if (left_out := self._writes.request_reviews(names)) and write.reports_refusal:
                    return {f"{key}-refused": Comment(not_requested(left_out))}
            case Amend():
                words = self._amend(write)
                return {f"{key}-answer": Comment(words)} if words else {}
            case Comment() if shown := self._own.find(key):
                self._save(post_key(key), Post(shown.id, _digest(shown.body)))
            case Comment() if not self._posts.get(post_key(key), Post()).remote_id:
                self._post(key, with_key(write.body, key))
        return {}

    def _amend(self, change: Amend) -> str | None:
        """Returns what there is to say about it."""
        if change.is_open == self._is_open:
            return None
        try:
            self._writes.amend(change)
        except Refused as refusal:
            if not refusal.is_final:
                raise
            return not_amended(str(refusal))
        self._is_open = self._is_open if change.is_open is None else change.is_open
        return change.confirmation


def _yielding_to(plan: LabelPlan, write: Write) -> Write:
    """A command does not change a label that the rules would change straight back."""
    if not isinstance(write, Relabel):
        return write
    kept, dropped = set(map(folded, plan.add)), set(map(folded, plan.remove))
    return Relabel(
        tuple(name for name in write.add if folded(name) not in dropped),
        tuple(name for name in write.remove if folded(name) not in kept),
    )
