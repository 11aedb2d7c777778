"""Writes the bot's own checks: as check runs for an App, and as commit statuses for a token."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

import structlog

from pacegate_bot.github.errors import Refused, unless_missing
from pacegate_bot.github.writes import Writes
from pacegate_bot.messages.status import description
from pacegate_bot.model.builds import State
from pacegate_bot.model.decision import Check
from pacegate_bot.model.facts import Pull, Status
from pacegate_bot.model.ledger import Post
from pacegate_bot.reconciler.posts import Posts, digest_of

log = structlog.get_logger()

_STATUS_STATES = {State.PASSED: "success", State.FAILED: "failure", State.SKIPPED: "error", State.CANCELLED: "error"}


class CheckLocation(Enum):
    """A check's place among those of its name. GitHub uses the newest, so a superseded one is never recreated."""

    SUPERSEDED = auto()
    NEWEST = auto()
    ABSENT = auto()  # the newest, but missing from the snapshot: it has expired, or the snapshot lags


class CheckWriter:
    def __init__(self, writes: Writes, posts: Posts, is_app: bool) -> None:
        self._writes = writes
        self._posts = posts
        self._is_app = is_app

    def current(self, checks: Sequence[Check], pull: Pull | None = None) -> Iterator[tuple[Check, CheckLocation]]:
        """Yield the checks to write. Each run has its own check run, but runs of one job on a commit share a status."""
        checks = [check for check in checks if self._is_app or not check.only_annotates]
        newest = {(check.sha, check.name): check for check in checks}
        for check in checks if self._is_app else newest.values():
            if newest[check.sha, check.name].key != check.key:
                yield check, CheckLocation.SUPERSEDED
            else:
                yield check, CheckLocation.ABSENT if pull and self._is_missing(pull, check) else CheckLocation.NEWEST

    def _is_missing(self, pull: Pull, check: Check) -> bool:
        shown = pull.ci.own_checks if self._is_app else pull.statuses
        return check.sha == pull.head_sha and shown is not None and check.name not in shown

    def write(self, check: Check, location: CheckLocation) -> None:
        key, digest = f"check:{check.key}", digest_of(check.state, check.title, check.summary, check.url)
        post = self._posts.get(key)
        if post and post.digest == digest and location is not CheckLocation.ABSENT:
            return
        run_id = post.remote_id if post else None
        self._posts.save(key, Post(run_id))
        if not self._is_app:
            self._writes.set_status(check.sha, check.name, _as_status(check), check.url)
        elif not (run_id and (self._update(run_id, check) or location is CheckLocation.SUPERSEDED)):
            self._posts.save(key, Post())
            run_id = self._create(check, may_exist=post is not None)
        self._posts.save(key, Post(run_id, digest))

    def _create(self, check: Check, *, may_exist: bool) -> int:
        if may_exist and (run_id := self._writes.find_check_run(check)):
            annotated = self._writes.update_check_run(run_id, check)
        else:
            run_id, annotated = self._writes.create_check_run(check), 0
        if not annotated:
            self._annotate(run_id, check)
        return run_id

    def _update(self, run_id: int, check: Check) -> bool:
        """Update a check run. Return False if it no longer exists."""
        annotated = unless_missing(lambda: self._writes.update_check_run(run_id, check))
        if annotated == 0:
            self._annotate(run_id, check)
        return annotated is not None

    def _annotate(self, run_id: int, check: Check) -> None:
        """Add the annotations in a request of their own, once GitHub has said that the run has none.

        GitHub appends annotations, so sending them with each update, or again after a lost response, would repeat
        them. And if it refuses one, the check's result has already been written.
        """
        if not check.annotations:
            return
        try:
            self._writes.annotate(run_id, check)
        except Refused as refusal:
            if refusal.status != 422 or refusal.may_be_lag:
                raise
            log.warning("annotations were refused", check=check.name, error=str(refusal))


def _as_status(check: Check) -> Status:
    """Convert a check to a status, which has no neutral state, and can only name the first annotated line."""
    state = State.PASSED if check.is_advisory else check.state
    lines = (f"; see {each.path}:{each.line}" for each in check.annotations if each.level != "notice")
    return Status(_STATUS_STATES.get(state, "pending"), description(check.title + next(lines, "")))
