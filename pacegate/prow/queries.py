"""Chooses which of a repository's Tide queries becomes the `merge` section.

Tide merges a pull request that meets any one query, and `merge` has one set of conditions. Leaving a query out can
only merge less, so one that `merge` cannot express is listed and does not turn merging off. The chosen query is the
one that ordinary pull requests meet; those with the same labels add their branches to it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pacegate.prow import contributors
from pacegate.prow.draft import Draft
from pacegate.prow.globs import as_literal
from pacegate.prow.node import Node
from pacegate.prow.policies import protection_levels, requires_review
from pacegate.prow.tide import wants
from pacegate.prow.triggers import USUAL_DEFAULT_BRANCHES
from pacegate_bot.features.merge.needs_rebase import LABEL as NEEDS_REBASE
from pacegate_bot.model.labels import APPROVED, LGTM, NEEDS_OK_TO_TEST, blocks_merging, normalized

_UNDERSTOOD = ("orgs", "repos", "excludedrepos", "labels", "missinglabels", "includedbranches", "excludedbranches")


@dataclass(frozen=True)
class BranchSet:
    """A set of branches: these names or, if inverted, all but these."""

    names: frozenset[str]
    is_inverted: bool

    def __contains__(self, name: str) -> bool:
        return (name in self.names) != self.is_inverted

    def __bool__(self) -> bool:
        return self.is_inverted or bool(self.names)

    def __sub__(self, other: "BranchSet") -> "BranchSet":
        is_inverted = self.is_inverted and not other.is_inverted
        names = (name for name in self.names | other.names if (name in self and name not in other) != is_inverted)
        return BranchSet(frozenset(names), is_inverted)

    def __or__(self, other: "BranchSet") -> "BranchSet":
        is_inverted = self.is_inverted or other.is_inverted
        names = (name for name in self.names | other.names if (name in self or name in other) != is_inverted)
        return BranchSet(frozenset(names), is_inverted)


@dataclass(frozen=True)
class Conditions:
    """The conditions for `merge`, without the labels that Pacegate's own requirements replace."""

    query: Node
    required: list[str]
    blocking: list[str]
    branches: BranchSet

    @property
    def labels(self) -> set[tuple[bool, str]]:
        required = {(True, normalized(name)) for name in self.required}
        return required | {(False, normalized(name)) for name in self.blocking}

    def settings(self) -> dict[str, list[str]]:
        return {
            "skip_branches" if self.branches.is_inverted else "branches": sorted(map(as_literal, self.branches.names)),
            "require_labels": self.required,
            "block_labels": self.blocking,
        }


def choose(draft: Draft, queries: list[Node]) -> Conditions | None:
    """Return the conditions of the best query, or None if `merge` cannot express any."""
    whole = (_conditions(draft, query) for query in queries if not any(obstacles(draft, query)))
    usable = [replace(each, branches=each.branches - _stricter_branches(draft, each.query)) for each in whole]
    if not usable:
        return None
    best = min(usable, key=_rank)
    branches = best.branches
    for each in usable:
        if each.labels == best.labels:
            branches |= each.branches
    return Conditions(best.query, best.required, best.blocking, branches)


def skip_others(draft: Draft, queries: list[Node], chosen: Conditions) -> None:
    """List each query that lets Tide merge a pull request which Pacegate would not."""
    for query in queries:
        own = _conditions(draft, query)
        lost = own.branches - chosen.branches
        reason = next((reason for _, reason in obstacles(draft, query)), None)
        if author := query["author"].text():
            draft.skip(query, f"Tide query for {author}: its pull requests need the same review as anyone's")
            continue
        if lost:
            why = reason or "the labels, checks or protection there differ from those that are carried"
            where = "its other branches" if lost.is_inverted else ", ".join(sorted(lost.names))
            draft.skip(query, f"Tide query: merging is left off on {where}, as {why}; set merge in the config there")
        if own.branches != lost and not own.labels >= chosen.labels:
            draft.skip(query, "Tide query: merge has one set of conditions, which its pull requests must meet too")
        if not reason and query["reviewApprovedRequired"].flag():
            left = "reviewApprovedRequired is left to GitHub; check that the protection there asks for a review"
            draft.warn(query["reviewApprovedRequired"], f"{left}, or pull requests will merge without one")


def obstacles(draft: Draft, query: Node) -> Iterator[tuple[Node, str]]:
    """Yield the reasons why `merge` cannot require all that the query does."""
    if not _conditions(draft, query).branches - _stricter_branches(draft, query):
        yield query, "each branch of this Tide query is excluded, or has checks or protection of its own"
    for each in query["labels"].entries():
        if "," in each.text():
            yield each, f"Tide takes any one of {each.text()}, and merge.require_labels needs all that it names"
    for each in query["missingLabels"].entries():
        if "," in each.text():
            yield each, f"{each.text()} is several labels in one; name each in merge.block_labels"
    for label, plugin in ((LGTM, "lgtm"), (APPROVED, "approve")):
        if wants(query, label) and draft.is_off(plugin):
            yield query, f"the {plugin} plugin is off, so something else grants the {label} that Tide asks for"
    for each in query.fields():
        if each.key.lower() == "reviewapprovedrequired":
            if each.flag() and not _is_review_enforced(draft):
                yield each, f"{each.dotted} has no counterpart unless branch-protection always requires a review"
        elif each.key.lower() not in _UNDERSTOOD and each.is_set:
            yield each, f"{each.dotted} has no counterpart"


def _is_review_enforced(draft: Draft) -> bool:
    """Whether Prow puts a required review into GitHub's branch protection, which Pacegate obeys."""
    if not any(section["orgs"][draft.target.org] for section in draft.files.sections("branch-protection")):
        return False  # Prow protects only the organisations that it lists
    return requires_review(protection_levels(draft))


def _stricter_branches(draft: Draft, query: Node) -> BranchSet:
    """Return the branches on which Tide would require more than Pacegate."""
    branches = list(draft.branches_with_checks)
    if query["reviewApprovedRequired"].flag():
        levels = protection_levels(draft)
        named = (each for level in levels for each in level["branches"].fields())
        branches += [each for each in named if not requires_review([*levels, each])]
    return BranchSet(frozenset(each.key for each in branches), False)


def _conditions(draft: Draft, query: Node) -> Conditions:
    required, missing = (
        [name for name in query[key].texts() if not contributors.covers(draft, name)]
        for key in ("labels", "missingLabels")
    )
    included, excluded = (frozenset(query[key].texts()) for key in ("includedBranches", "excludedBranches"))
    built_in = (NEEDS_REBASE, NEEDS_OK_TO_TEST)
    return Conditions(
        query,
        [name for name in required if normalized(name) not in (LGTM, APPROVED)],
        [name for name in missing if not blocks_merging(name) and normalized(name) not in built_in],
        BranchSet(included - excluded, False) if included else BranchSet(excluded, True),
    )


def _rank(each: Conditions) -> tuple[bool, bool, int, int]:
    """Sort key: prefer a query for the default branch, then one that requires review, then the fewest labels."""
    is_for_default = any(name in each.branches for name in USUAL_DEFAULT_BRANCHES)
    is_reviewed = wants(each.query, LGTM) or wants(each.query, APPROVED)
    return not is_for_default, not is_reviewed, len(each.required), len(each.blocking)
