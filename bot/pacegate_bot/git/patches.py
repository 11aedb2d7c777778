"""Compares two versions of a pull request's patch, to tell a rebase from a real edit."""

from collections.abc import Iterable
from dataclasses import dataclass

from pacegate_bot.git.bounded import TooLarge
from pacegate_bot.git.mirror import Mirror


@dataclass(frozen=True)
class Patch:
    """The difference between a head and its merge base. The mirror must have both."""

    start: str
    end: str


def patch_on(mirror: Mirror, base_sha: str, head_sha: str, earlier_start: str | None = None) -> Patch:
    """Return the patch that a head adds to a base branch.

    `earlier_start` is the head's previous merge base. It is kept if the branch has since dropped that commit, so that
    the patch never grows because the branch was rewound.
    """
    starts = mirror.merge_bases(base_sha, head_sha)
    if earlier_start and (earlier_start in starts or not mirror.is_ancestor(earlier_start, starts[0])):
        return Patch(earlier_start, head_sha)
    return Patch(starts[0], head_sha)


def is_same(mirror: Mirror, old: Patch, new: Patch) -> bool:
    """Whether the new patch is just the old one after a rebase, a squash or a merge of the base."""
    if mirror.patch_identity(old.start, old.end) != mirror.patch_identity(new.start, new.end):
        return False
    # The same lines could have been put in another place, which only redoing the rebase shows.
    return mirror.merge_tree(old.end, new.start) == (mirror.tree_of(new.end), [])


def has_landed(mirror: Mirror, sha: str, base_sha: str) -> bool:
    """Whether a base branch has this commit's changes, even if they were squashed or rebased on the way."""
    return mirror.is_ancestor(sha, base_sha) or mirror.merge_tree(base_sha, sha) == (mirror.tree_of(base_sha), [])


def edited_paths(mirror: Mirror, old: Patch, new: Patch, otherwise: Iterable[str]) -> set[str]:
    """Return the files where the new patch differs from the old one rebased, or `otherwise` beyond git's limits."""
    try:
        rebased, conflicts = mirror.merge(old.end, new.start)
        dropped_by_base = [] if mirror.is_ancestor(old.start, new.start) else mirror.changed_paths(old.start, new.start)
        return {*mirror.changed_paths(rebased, new.end), *conflicts, *dropped_by_base}
    except TooLarge:
        return set(otherwise)
