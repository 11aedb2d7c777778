"""Opens the backports that `/cherry-pick` asks for. Each step checks before it writes, so a crash can be retried."""

import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from pacegate_bot.features.merge import cherry_pick_text as say
from pacegate_bot.git.bounded import TooLarge
from pacegate_bot.git.cherry_pick import CherryPicker
from pacegate_bot.git.mirror import Mirror, PushRefused
from pacegate_bot.github.backports import Backports
from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Refused
from pacegate_bot.model.commits import Signature
from pacegate_bot.model.effects import Backport, PromiseBackports
from pacegate_bot.model.facts import Snapshot
from pacegate_bot.model.ledger import Post
from pacegate_bot.model.retries import is_transient
from pacegate_bot.reconciler.posts import Posts
from pacegate_bot.reconciler.retries import Retries
from pacegate_runner.git import GitError

_RETRY_GIT_FOR = timedelta(hours=1)  # how long a git error that may be transient is retried
_PERMISSION_ERRORS = {
    r"refusing to allow .* workflow": say.NO_WORKFLOWS,
    r"returned error: 403": say.NO_CONTENTS,
}


class _NoBackport(Exception):
    """The backport cannot be made. The message tells the requester why."""


class Backporter:
    """Runs backport effects, and returns the comment to post. A failure is a comment too, so it blocks no write."""

    def __init__(self, remote: Remote, mirror: Mirror, snapshot: Snapshot, guard: Callable[[], None]) -> None:
        self._github = Backports(remote, guard)
        self._mirror = mirror
        self._snapshot = snapshot
        self._guard = guard

    def promise(self, intent: PromiseBackports) -> str:
        try:
            missing = [branch for branch in intent.branches if self._github.tip(branch) is None]
        except Refused:
            missing = []  # the branches are checked again after the merge
        return say.promised(intent.asked_by, intent.branches, missing)

    def backport(self, key: str, intent: Backport, posts: Posts, retries: Retries) -> str:
        try:
            return say.opened(intent.asked_by, intent.branch, self._open(intent, posts))
        except _NoBackport as reason:
            why = str(reason)
        except Refused as refusal:
            if refusal.may_be_lag:
                retries.note_refusal(key, refusal.reason)
            why = say.refused(str(refusal))
        except TooLarge:
            why = say.TOO_LARGE
        except GitError as error:
            missing = next((text for regex, text in _PERMISSION_ERRORS.items() if re.search(regex, str(error))), None)
            if (
                not missing
                and "[remote rejected]" not in str(error)
                and self._snapshot.taken_at < intent.at + _RETRY_GIT_FOR
            ):
                raise
            if not missing and isinstance(error, PushRefused) and is_transient(error.reason):
                retries.note_refusal(key, error.reason)
            why = say.missing_permission(missing) if missing else say.refused(str(error))
        return say.not_picked(intent.asked_by, intent.branch, why)

    def _open(self, intent: Backport, posts: Posts) -> int:
        number = self._snapshot.number
        own_branch = f"cherry-pick-{number}-to-{intent.branch}"
        earlier = self._github.newest_from(own_branch)
        if earlier and earlier.opened_at >= intent.at:
            return earlier.number  # an earlier attempt opened it
        if earlier and (earlier.is_open or earlier.is_merged):
            raise _NoBackport(say.exists(earlier.number, earlier.is_merged))
        if (onto := self._github.tip(intent.branch)) is None:
            raise _NoBackport(say.NO_SUCH_BRANCH)
        # This record is saved before the push. It holds the commit, and the closed backport that it replaces.
        key, replaced = f"branch:{own_branch}", earlier.number if earlier else None
        record = posts.get(key) or Post()
        if (found := self._github.tip(own_branch)) is None:
            made = self._pick(intent, onto)
            posts.save(key, Post(replaced, made))
            self._guard()
            self._mirror.push(made, own_branch, force=False)
        elif replaced and replaced != record.remote_id:
            raise _NoBackport(say.was_closed(replaced, own_branch))
        else:  # reuse our branch unchanged, with any commits that a person has added
            made = record.digest or ""
            self._mirror.fetch(onto, found)
            if all(each.sha != made for each in self._mirror.commits(onto, found)):
                raise _NoBackport(say.branch_is_taken(own_branch))
        description = say.description(number, intent.branch, intent.asked_by, intent.release_note, made)
        return self._github.open(own_branch, intent.branch, say.title(intent.branch, self._snapshot.title), description)

    def _pick(self, intent: Backport, onto: str) -> str:
        snapshot = self._snapshot
        assert snapshot.pull is not None
        self._mirror.fetch(onto, snapshot.pull.head_sha, intent.merge_commit)
        picker = CherryPicker(self._mirror, Signature.of_account(snapshot.taken_by, intent.at))
        starts = partial(self._github.starts, snapshot.number)
        landed = picker.landed(snapshot.pull.head_sha, intent.merge_commit, starts)
        steps = picker.steps(landed)
        picked = picker.pick(landed, steps, f"{snapshot.title} (#{snapshot.number})", onto)
        if picked.conflicts:
            shas = [each.sha for each in steps or ()]
            applying = say.picking_each(shas) if shas else say.applying_whole(landed.before, landed.after)
            raise _NoBackport(say.conflicts(picked.conflicts, snapshot.number, intent.branch, applying))
        if picked.tip == onto:
            raise _NoBackport(say.THERE_ALREADY)
        return picked.tip
