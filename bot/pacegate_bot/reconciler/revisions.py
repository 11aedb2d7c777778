"""Works out how each head of a pull request differs from the one before it, and who made that change.

A patch changes in two ways: someone pushes, or the base branch drops commits that the head contains, which then
become part of the patch. Both start a new head in the ledger, and so remove an lgtm.

"Update branch" keeps the patch, but brings the base's commits into the head. If the base then drops them, or the pull
request moves to a base without them, they join the patch, and count as pushed by whoever brought them in.

A push's webhook names its sender. Where a webhook is missing, the activity of the head's repository is read. That can
lag behind a push, so a pusher who is not found is looked for again in later reconciles while the head is new.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pacegate_bot.dispatch.head_history import LAG_ALLOWANCE, pushes_between, pushes_since_opening
from pacegate_bot.git.mirror import Mirror
from pacegate_bot.git.patches import Patch, edited_paths, has_landed, is_same, patch_on
from pacegate_bot.github.client import Remote
from pacegate_bot.github.pushes import read_pushes
from pacegate_bot.model.facts import UNKNOWN_ACCOUNT, Account, HeadEvent, Pull, Push, Snapshot
from pacegate_bot.model.ledger import Head, Revision
from pacegate_bot.owners.tree import is_policy_file
from pacegate_bot.rules.policy import Change


@dataclass
class Revisions:
    remote: Remote
    mirror: Mirror
    snapshot: Snapshot
    pull: Pull
    head_events: Sequence[HeadEvent]

    def completed(self, heads: Sequence[Head], change: Change) -> tuple[Head, ...]:
        """Fill in each head's revision. Append a new head if the base branch has changed the last one's patch."""
        done: list[Head] = []
        for head in heads:
            if head.revision is None or not head.revision.is_final:
                head = self._revised(done, head, change)
            done.append(head)
        return (*done[:-1], *self._on_current_base(done, change))

    def _revised(self, earlier: Sequence[Head], new: Head, change: Change) -> Head:
        old, base_sha = earlier[-1] if earlier else None, self._base_of(new)
        has_new = self.mirror.can_fetch(base_sha, new.sha)
        patch = patch_on(self.mirror, base_sha, new.sha, new.merge_base) if has_new else None
        before = self._earlier_patch(old, new, base_sha) if old and patch else None
        if old and before and patch and self._is_a_rebase(old, new, before, patch):
            updaters = self._pushers_besides_author(self._pushes(old, new)) if patch.start != before.start else ()
            return replace(new, patch_since=old.patch_since, revision=Revision(patch.start, updaters=updaters))
        paths = edited_paths(self.mirror, before, patch, change.paths) if before and patch else change.paths
        pushes = self._pushes(old, new)
        keeping = [each for each in pushes or () if self._keeps_patch(each, base_sha)]
        pushers = _pushers(pushes and [each for each in pushes if each not in keeping])
        is_final = UNKNOWN_ACCOUNT not in pushers or self.snapshot.taken_at > new.first_seen + LAG_ALLOWANCE
        pushers += self._updaters_of_unlanded(earlier, patch.start, base_sha) if patch else ()
        revision = Revision(patch.start if patch else None, pushers, _policy_files(paths), is_final, _pushers(keeping))
        return replace(new, revision=revision)

    def _is_a_rebase(self, old: Head, new: Head, before: Patch, patch: Patch) -> bool:
        """Whether only the base changed. A head that left and came back does not count: the interim is unknown."""
        return old.sha != new.sha and old.base_ref == new.base_ref and is_same(self.mirror, before, patch)

    def _earlier_patch(self, old: Head, new: Head, base_sha: str) -> Patch | None:
        """The previous head's patch, or None if GitHub no longer has its commits."""
        start = old.merge_base
        if not start or not self.mirror.can_fetch(old.sha):
            return None
        is_same_base = old.base_ref == new.base_ref
        return patch_on(self.mirror, base_sha, old.sha, start) if is_same_base else Patch(start, old.sha)

    def _base_of(self, head: Head) -> str:
        """The base branch's tip; or its tip when the head was pushed, if it has since been rewound or replaced."""
        pull = self.pull
        bases = (each.base_sha for each in self.head_events if (each.sha, each.base_ref) == (head.sha, head.base_ref))
        then = next(bases, None) or (pull.synced_base_sha if head.sha == pull.head_sha else None)
        if then is None or then == pull.base_sha:
            return pull.base_sha
        is_still_there = self.mirror.can_fetch(then) and self.mirror.is_ancestor(then, pull.base_sha)
        return pull.base_sha if is_still_there else then

    def _on_current_base(self, heads: Sequence[Head], change: Change) -> list[Head]:
        head, start = heads[-1], heads[-1].merge_base
        if head.revision is None or start in change.merge_bases:
            return [head]
        patch = Patch(change.merge_bases[0], head.sha)
        # The base has taken some of the head's commits, as when the pull request below it in a stack is merged.
        if start and (
            self.mirror.is_ancestor(start, patch.start) or is_same(self.mirror, Patch(start, head.sha), patch)
        ):
            return [replace(head, revision=replace(head.revision, merge_base=patch.start))]
        paths = edited_paths(self.mirror, Patch(start, head.sha), patch, change.paths) if start else change.paths
        pushers = self._updaters_of_unlanded(heads, patch.start, self.pull.base_sha)
        serial, revision = head.serial + 1, Revision(patch.start, pushers, _policy_files(paths))
        return [head, Head(serial, head.sha, head.base_ref, self.snapshot.taken_at, serial, revision)]

    def _updaters_of_unlanded(self, earlier: Sequence[Head], start: str, base_sha: str) -> tuple[Account, ...]:
        """Return who brought in changes that the base has since dropped, if the merge base moved back to `start`."""
        mirror, revisions = self.mirror, [each.revision for each in earlier if each.revision]
        updates = [(each.merge_base, each.updaters) for each in revisions if each.updaters]
        if not updates or (last := earlier[-1].merge_base) == start:
            return ()
        if last and mirror.can_fetch(last) and mirror.is_ancestor(last, start):
            return ()
        unlanded = (
            who for sha, who in updates if not (sha and mirror.can_fetch(sha) and has_landed(mirror, sha, base_sha))
        )
        return tuple(dict.fromkeys(each for who in unlanded for each in who))

    def _pushers_besides_author(self, pushes: Sequence[Push] | None) -> tuple[Account, ...]:
        return tuple(each for each in _pushers(pushes) if each.login != self.snapshot.author)

    def _pushes(self, old: Head | None, new: Head) -> list[Push] | None:
        """The pushes from one head to the next, or None if one is unknown. Opening a pull request is not a push."""
        description = self.snapshot.description
        if old is None:
            was_opened_with = any(each.is_opening and each.sha == new.sha for each in self.head_events)
            is_as_opened = was_opened_with or self.snapshot.updated_at == description.at
            return [] if is_as_opened else pushes_since_opening(self._activity, description.at, new.sha)
        reported = [each.push for each in reversed(self.head_events) if each.push]
        pushes = pushes_between(reported, old.sha, new.sha)
        return pushes_between(self._activity, old.sha, new.sha) if pushes is None else pushes

    def _keeps_patch(self, push: Push, base_sha: str) -> bool:
        """Whether a push left the patch unchanged, as "Update branch" does. Not checked for the author's own."""
        mirror = self.mirror
        if push.by.login == self.snapshot.author or push.makes_or_deletes_branch:
            return False
        if not mirror.can_fetch(base_sha, push.before, push.after):
            return False
        return is_same(mirror, patch_on(mirror, base_sha, push.before), patch_on(mirror, base_sha, push.after))

    @cached_property
    def _activity(self) -> list[Push]:
        return read_pushes(self.remote, self.snapshot.number)


def _pushers(pushes: Sequence[Push] | None) -> tuple[Account, ...]:
    return (UNKNOWN_ACCOUNT,) if pushes is None else tuple(dict.fromkeys(each.by for each in pushes))


def _policy_files(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(filter(is_policy_file, paths)))
