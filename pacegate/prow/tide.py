"""Finds the Tide queries that apply to the repository, and whether they require an lgtm."""

from pacegate.prow.draft import Draft
from pacegate.prow.node import Node
from pacegate_bot.model.labels import APPROVED, LGTM, normalized


def lgtm(draft: Draft) -> None:
    """Set `lgtm.required` from the queries. This applies even if merging stays off."""
    sections = draft.files.sections("tide")
    all_queries = [query for section in sections for query in section["queries"].entries()]
    queries = queries_for_target(draft)
    # Queries for single repositories say nothing of their organisation's defaults.
    deciding = queries if draft.target.is_org else all_queries
    if deciding and not draft.is_off("lgtm") and not any(wants(query, LGTM) for query in queries):
        draft.put(deciding[0], ("lgtm", "required"), 0)
        draft.warn((queries or deciding)[0], "no Tide query asks for lgtm here, so lgtm.required is 0; 1 asks for one")
    needed = [APPROVED] if draft.settings.get("lgtm", {}).get("required") == 0 else [APPROVED, LGTM]
    for query in queries:
        if (waived := " or ".join(name for name in needed if not wants(query, name))) and not query["author"]:
            draft.warn(query, f"this Tide query merges without {waived}, which the pacegate status needs")


def queries_for_target(draft: Draft) -> list[Node]:
    sections = draft.files.sections("tide")
    return [query for section in sections for query in section["queries"].entries() if _covers(draft, query)]


def _covers(draft: Draft, query: Node) -> bool:
    excluded = draft.target.is_in(query["excludedRepos"])
    return any([draft.target.is_in(query["repos"]), draft.target.is_in(query["orgs"]) and not excluded])


def wants(query: Node, label: str) -> bool:
    return any(label in normalized(either).split(",") for either in query["labels"].texts())
