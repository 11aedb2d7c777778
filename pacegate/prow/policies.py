"""Reads Prow's nested policies, in which an organisation overrides the global level, and a repository both."""

from pacegate.prow.draft import Draft
from pacegate.prow.node import Node


def levels_in(draft: Draft, top: Node) -> list[Node]:
    """Return the policy's global, organisation and repository levels."""
    organisation = top["orgs"][draft.target.org]
    return [top, organisation, organisation["repos"][draft.target.repo]] if draft.target.repo else [top, organisation]


def protection_levels(draft: Draft) -> list[Node]:
    return [level for section in draft.files.sections("branch-protection") for level in levels_in(draft, section)]


def switch(levels: list[Node], key: str) -> Node | None:
    """Return the node that turns `key` on, or None if it is off. The narrowest level that sets it decides."""
    given = [level[key] for level in levels if level[key]]
    return given[-1] if given and given[-1].flag() else None


def requires_review(levels: list[Node]) -> bool:
    """Whether Prow makes GitHub require an approving review, on every branch without a policy of its own."""
    counts = [level["required_pull_request_reviews"]["required_approving_review_count"] for level in levels]
    is_partial = switch(levels, "unmanaged") or any(level["include"] or level["exclude"] for level in levels)
    count = next((each.number() for each in reversed(counts) if each), 0)
    return switch(levels, "protect") is not None and not is_partial and count > 0
