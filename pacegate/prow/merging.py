"""Converts Tide's settings into `merge`. Merging stays off unless Pacegate would require all that Tide does."""

import re
from collections.abc import Iterator

from pacegate.prow import tide
from pacegate.prow.draft import Draft
from pacegate.prow.node import Node
from pacegate.prow.queries import Conditions, choose, obstacles, skip_others
from pacegate.prow.templates import as_template

_LARGEST_BATCH = 100
_BY_REPOSITORY = ("merge_method", "merge_commit_template", "batch_size_limit", "prioritize_existing_batches")
_IGNORED = (
    "context_options", "github_merge_blocks_policy", "sync_period", "status_update_period", "max_goroutines",
    "target_url", "target_urls", "pr_status_base_url", "pr_status_base_urls",
)  # fmt: skip
_CHANGES = (
    "Pacegate merges in Tide's place; switch Tide off here before Pacegate leaves shadow mode",
    "a merge awaits the imported jobs and checks.required; check that the import had all of the repository's jobs",
    "only jobs and merge.outside_checks are run again on the current base",
    "a commit's message is merge.title and merge.body, by default the pull request's title and description",
)


def merging(draft: Draft) -> None:
    """Set `merge`, or list why not. Runs after the jobs and checks are converted, since they can add obstacles."""
    if not (queries := tide.queries_for_target(draft)):
        return
    sections = draft.files.sections("tide")
    if draft.target.is_org:
        reason = "defaults would turn it on whatever a repository's jobs and queries; import each with --repo ORG/NAME"
        _disable_merging(draft, sections, [(queries[0], reason)])
        return
    chosen = choose(draft, queries)
    reasons = [] if chosen else [each for query in queries for each in obstacles(draft, query)]
    reasons += draft.merge_obstacles
    if draft.files.may_lack_conditions:
        reasons.append((queries[0], "a file was not read in full, and may hold required jobs"))
    if chosen and not reasons:
        reasons += _required_settings(draft, sections, chosen)
    if reasons or not chosen:
        _disable_merging(draft, sections, reasons)
        return
    skip_others(draft, queries, chosen)
    _method_labels(draft, sections)
    _templates(draft, sections)
    _batch(draft, sections)
    _priority(draft, sections)
    _warn(draft, chosen)
    _skip_unread(draft, sections, "the queue has no such setting; do without it")


def _required_settings(draft: Draft, sections: list[Node], chosen: Conditions) -> Iterator[tuple[Node, str]]:
    """Set the keys without which merging would be unsafe, and yield those that cannot be set."""
    draft.put(chosen.query, ("merge",), {})
    settings: list[tuple[Node, str, object]] = [(chosen.query, *each) for each in chosen.settings().items()]
    methods, of_branches = _methods(draft, sections)
    settings += [(each, "method", each.text()) for each in methods[-1:]]
    settings += [(each, "blocker_label", each.text()) for each in _given(sections, "blocker_label")[-1:]]
    for source, key, value in settings:
        if not draft.put(source, ("merge", key), value):
            yield source, f"merge.{key} cannot be set as Tide has it"
    for each in of_branches:
        if each.text() != (methods[-1].text() if methods else "merge"):
            yield each, f"{each.dotted} is for some branches only; set merge.method in each branch's config"


def _methods(draft: Draft, sections: list[Node]) -> tuple[list[Node], list[Node]]:
    """Return the merge methods for the whole repository, widest first, and those for single branches."""
    target, mappings = draft.target, _given(sections, "merge_method")
    found = []
    for own in (each[target.org] for each in mappings):
        found += [own[target.repo] or own["*"]] if isinstance(own.value, dict) else [own]
    found += [each[target.name] for each in mappings]
    of_branches = [each for mapping in mappings for each in mapping.fields() if _is_for_a_branch(draft, each)]
    of_branches += [each for own in found if isinstance(own.value, dict) for each in own.fields()]
    return [each for each in found if each and not isinstance(each.value, dict)], of_branches


def _method_labels(draft: Draft, sections: list[Node]) -> None:
    for method in ("merge", "squash", "rebase"):
        for label in _given(sections, f"{method}_label"):
            draft.put(label, ("merge", "method_labels", label.text()), method)


def _templates(draft: Draft, sections: list[Node]) -> None:
    for entry in draft.target.values_in(*_given(sections, "merge_commit_template"))[-1:]:
        for key in ("title", "body"):
            if template := as_template(entry[key].text()):
                draft.put(entry[key], ("merge", key), template)
            elif entry[key]:
                draft.skip(
                    entry[key], f"{entry[key].dotted}: Pacegate's templates cannot express it; write merge.{key}"
                )
        draft.skip_unread(entry)


def _batch(draft: Draft, sections: list[Node]) -> None:
    """Convert `batch_size_limit`, in which 0 means no limit and a negative number means no batches.

    A limit becomes `window`, not `batch`, which would merge untested trees and let a speed-up hide a slowdown.
    """
    for limit in draft.target.values_in(*_given(sections, "batch_size_limit"))[-1:]:
        if re.fullmatch(r"-[0-9]+", limit.text()):
            draft.put(limit, ("merge", "batch"), 1)
            continue
        size = min(limit.number() or _LARGEST_BATCH, _LARGEST_BATCH)
        draft.warn(limit, f"up to {size} pull requests are tested at once, each in its own build; `batch` shares one")
        draft.put(limit, ("merge", "window"), size)


def _priority(draft: Draft, sections: list[Node]) -> None:
    carried: list[str] = []
    for group in (group for each in _given(sections, "priority") for group in each.entries()):
        names = group["labels"].texts()
        if len(names) != 1 or "," in names[0]:
            draft.skip(group, "tide.priority: a rank in merge.priority_labels is one label; choose one for this group")
        elif draft.put(group, ("merge", "priority_labels"), [*carried, *names]):
            carried += names


def _warn(draft: Draft, chosen: Conditions) -> None:
    query = chosen.query
    for message in _CHANGES:
        draft.warn(query, message)
    ours = draft.settings.get("labels", {}).get("required", {})
    for key, source in (("require_labels", query["labels"]), ("block_labels", query["missingLabels"])):
        if names := ", ".join(name for name in chosen.settings()[key] if name not in ours):
            by_hand = "people do that on GitHub, and a plugin that does must stay on"
            draft.warn(source, f"no command can set or remove what is in merge.{key} ({names}); {by_hand}")


def _disable_merging(draft: Draft, sections: list[Node], reasons: list[tuple[Node, str]]) -> None:
    draft.settings.pop("merge", None)
    for source, reason in reasons:
        draft.skip(source, f"merging is left off: {reason}")
    for query in tide.queries_for_target(draft):
        draft.skip(query, "Tide query: leave merging to Tide, or write the merge section by hand")
    read = [each for key in ("merge_method", "blocker_label") for each in _given(sections, key)]
    _skip_unread(draft, sections, "merging is left off", *read)


def _skip_unread(draft: Draft, sections: list[Node], advice: str, *also: Node) -> None:
    for setting in [*also, *(each for section in sections for each in section.unread(*_IGNORED))]:
        for each in _for_target(draft, setting):
            draft.skip(each, f"{each.dotted}: {advice}")


def _for_target(draft: Draft, setting: Node) -> list[Node]:
    if setting.key not in _BY_REPOSITORY or not isinstance(setting.value, dict):
        return [setting]
    return draft.target.values_in(setting) + [each for each in setting.fields() if _is_for_a_branch(draft, each)]


def _is_for_a_branch(draft: Draft, setting: Node) -> bool:
    return setting.key.lower().startswith(f"{draft.target.name}@")


def _given(sections: list[Node], key: str) -> list[Node]:
    return [section[key] for section in sections if section[key]]
