"""Tide, which merges. Its queries also tell whether a pull request needs an lgtm."""

from pacegate.prow.draft import Draft
from pacegate.prow.node import Node

_MERGING = "Pacegate does not merge; require the pacegate status in branch protection and use GitHub's auto-merge"
_CONDITIONS = "not a condition of the pacegate status; use branch protection, or /hold"
_ADVICE = {
    "merge_method": "choose the method in the repository's settings on GitHub",
    "merge_commit_template": "choose the default commit message in the repository's settings on GitHub",
    "blocker_label": "lock the branch in branch protection to stop merges",
}
_BY_REPOSITORY = (
    "merge_method", "merge_commit_template", "batch_size_limit", "prioritize_existing_batches",
    "github_merge_blocks_policy",
)  # fmt: skip
_OF_THE_SERVICE = (
    "sync_period", "status_update_period", "max_goroutines", "target_url", "target_urls", "pr_status_base_url",
    "pr_status_base_urls",
)  # fmt: skip


def tide(draft: Draft) -> None:
    sections = draft.files.sections("tide")
    everyones = [query for section in sections for query in section["queries"].entries()]
    queries = queries_for_target(draft)
    # Queries for single repositories say nothing of their organisation's defaults.
    deciding = queries if draft.target.is_org else everyones
    if deciding and not draft.is_off("lgtm") and not any(_wants(query, "lgtm") for query in queries):
        draft.put(deciding[0], ("lgtm", "required"), 0)
        draft.warn((queries or deciding)[0], "no Tide query asks for lgtm here, so lgtm.required is 0; 1 asks for one")
    for query in queries:
        _query(draft, query)
    for section in sections if queries else ():
        for each in section.unread("context_options", *_OF_THE_SERVICE):
            for setting in _settings_for_target(draft, each):
                draft.leave(setting, f"{setting.dotted}: {_ADVICE.get(each.key, 'Pacegate does not merge')}")


def queries_for_target(draft: Draft) -> list[Node]:
    sections = draft.files.sections("tide")
    return [query for section in sections for query in section["queries"].entries() if _covers(draft, query)]


def _covers(draft: Draft, query: Node) -> bool:
    excluded = draft.target.is_in(query["excludedRepos"])
    return any([draft.target.is_in(query["repos"]), draft.target.is_in(query["orgs"]) and not excluded])


def _wants(query: Node, label: str) -> bool:
    return any(label in either.split(",") for either in query["labels"].texts())


def _query(draft: Draft, query: Node) -> None:
    draft.leave(query, f"Tide query: {_MERGING}")
    wanted, barred = query["labels"], query["missingLabels"]
    for key, others in (
        (wanted, [name for name in wanted.texts() if name not in ("lgtm", "approved")]),
        (barred, [name for name in barred.texts() if not name.startswith("do-not-merge")]),
    ):
        if others:
            draft.leave(key, f"{key.dotted} ({', '.join(others)}): {_CONDITIONS}")
    needed = ["approved"] if draft.settings.get("lgtm", {}).get("required") == 0 else ["approved", "lgtm"]
    if waived := [name for name in needed if not _wants(query, name)]:
        draft.warn(query, f"this Tide query merges without {' or '.join(waived)}, which the pacegate status needs")
    for each in query.unread():
        draft.leave(each, f"{each.dotted}: {_CONDITIONS}")


def _settings_for_target(draft: Draft, setting: Node) -> list[Node]:
    if setting.key not in _BY_REPOSITORY or not isinstance(setting.value, dict):
        return [setting]
    scopes = ("*", *draft.target.scopes)
    return [each for each in setting.fields() if each.key.lower().partition("@")[0] in scopes]  # org/repo@branch
