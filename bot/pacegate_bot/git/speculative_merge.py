"""Merges pull requests onto a branch's tip in the mirror, to compute the merge queue's candidates."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from pacegate_bot.git.mirror import Mirror
from pacegate_bot.model.commits import Signature
from pacegate_bot.model.merge_queue import BatchMember, QueueEntry

_EPOCH = datetime.fromtimestamp(0, UTC)


def compose(mirror: Mirror, base_sha: str, entries: Sequence[QueueEntry]) -> list[BatchMember]:
    """Return a batch's members, without entries that conflict, add nothing, or would merge differently on GitHub."""
    mirror.fetch(base_sha, *(each.head_sha for each in entries))
    members: list[BatchMember] = []
    tested = landed = base_sha  # a runner always merges, but a squash or a rebase gives the branch another history
    for each in entries:
        tree, conflicts = mirror.merge_tree(tested, each.head_sha)
        lands_alike = tested == landed or mirror.merge_tree(landed, each.head_sha) == (tree, [])
        if not conflicts and lands_alike and not (members and members[-1].tree == tree):
            members.append(BatchMember(each.number, each.head_sha, tree))
            if each is not entries[-1]:
                tested = _commit(mirror, tree, [tested, each.head_sha])
                landed = as_landed(mirror, landed, each, tree)
    return members


def as_landed(mirror: Mirror, base_sha: str, entry: QueueEntry, tree: str) -> str:
    """Make a commit that represents the branch's tip after the entry is merged with its merge method."""
    return _commit(mirror, tree, [base_sha, entry.head_sha] if entry.method == "merge" else [base_sha])


def future_tip(mirror: Mirror, base_sha: str, entries: Sequence[QueueEntry]) -> str | None:
    """Make a commit that represents the branch's tip after all the entries are merged. None if one conflicts."""
    mirror.fetch(base_sha, *(each.head_sha for each in entries))
    tip = base_sha
    for each in entries:
        tree, conflicts = mirror.merge_tree(tip, each.head_sha)
        if conflicts:
            return None
        tip = as_landed(mirror, tip, each, tree)
    return tip


def merged_tree(mirror: Mirror, base_sha: str, heads: Sequence[str]) -> str | None:
    """Return the tree that merging the heads in order gives, or None if they conflict."""
    mirror.fetch(base_sha, *heads)
    tip = base_sha
    for head in heads[:-1]:
        tree, conflicts = mirror.merge_tree(tip, head)
        if conflicts:
            return None
        tip = _commit(mirror, tree, [tip, head])
    tree, conflicts = mirror.merge_tree(tip, heads[-1])
    return None if conflicts else tree


def chain(mirror: Mirror, base_sha: str, merges: Iterable[tuple[BatchMember, str]], committer: Signature) -> str:
    """Make a merge commit with the given message for each member in order, and return the last."""
    tip = base_sha
    for member, message in merges:
        mirror.fetch(base_sha, member.head_sha)
        mirror.merge_tree(tip, member.head_sha)  # creates the tree, which may exist only in another worker's mirror
        tip = mirror.commit(member.tree, [tip, member.head_sha], message, committer, committer)
    return tip


def _commit(mirror: Mirror, tree: str, parents: Sequence[str]) -> str:
    nobody = Signature("Pacegate", "pacegate@localhost", _EPOCH)
    return mirror.commit(tree, parents, "Speculative merge", nobody, nobody)
