"""Maps each Prow plugin to the step that converts it, and runs the import. A new plugin needs a function and a row."""

from collections.abc import Callable
from dataclasses import dataclass

from pacegate.prow import contributors, jobs, labels, leftovers, merging, review, tide
from pacegate.prow.draft import Draft
from pacegate.prow.files import Files
from pacegate.prow.plugins import Step, answered_anyway, cherry_picks, enabled_plugins, instead, nothing, skip_settings
from pacegate.prow.scope import Target


@dataclass(frozen=True)
class Plugin:
    on: Step = nothing  # runs if the plugin is enabled
    off: Step = nothing  # runs if it is not, for what Pacegate does by default


def _sets_blocking_label(label: str) -> Step:
    return instead(f"Pacegate obeys {label} but never sets it; keep the plugin on, or such pull requests will merge")


PLUGINS = {
    "approve": Plugin(review.approve, review.no_approve),
    "lgtm": Plugin(review.lgtm, review.no_lgtm),
    "blunderbuss": Plugin(review.blunderbuss, review.no_blunderbuss),
    "trigger": Plugin(review.trigger),
    "verify-owners": Plugin(review.verify_owners),
    "milestone": Plugin(review.milestone, answered_anyway("/milestone")),
    "assign": Plugin(off=answered_anyway("/assign and /cc")),
    "hold": Plugin(off=answered_anyway("/hold")),
    "lifecycle": Plugin(off=answered_anyway("/close, /reopen and /lifecycle")),
    "retitle": Plugin(skip_settings("retitle"), answered_anyway("/retitle")),
    "help": Plugin(skip_settings("help"), answered_anyway("/help and /good-first-issue")),
    "label": Plugin(labels.label, labels.no_label),
    "owners-label": Plugin(off=labels.no_owners_label),
    "wip": Plugin(off=labels.no_wip),
    "size": Plugin(labels.size),
    "needs-rebase": Plugin(labels.needs_rebase),
    "release-note": Plugin(labels.release_note),
    "require-matching-label": Plugin(labels.require_matching_label),
    "blockade": Plugin(labels.blockade),
    "override": Plugin(review.override, answered_anyway("/override")),
    "cherrypicker": Plugin(cherry_picks),
    "cherrypick": Plugin(cherry_picks),  # an external plugin has the name of its Service, and this is OpenShift's
    "dco": Plugin(contributors.dco),
    "cla": Plugin(contributors.cla),
    "welcome": Plugin(contributors.welcome),
    "skip": Plugin(instead("an optional job's failure blocks nothing, so there is no need to skip it")),
    "mergecommitblocker": Plugin(contributors.no_merge_commits),
    "branchcleaner": Plugin(instead("have GitHub delete head branches, in the repository's settings")),
    "transfer-issue": Plugin(instead("transfer issues on GitHub")),
    "invalidcommitmsg": Plugin(_sets_blocking_label("do-not-merge/invalid-commit-message")),
    "cherry-pick-unapproved": Plugin(_sets_blocking_label("do-not-merge/cherry-pick-not-approved")),
    "rifle": Plugin(instead("set review_requests.count to have reviewers chosen from OWNERS")),
}
_ANY_OTHER = Plugin(instead("Pacegate has no counterpart; leave it to Prow, or do without"))

BESIDES_PLUGINS: tuple[Callable[[Draft], None], ...] = (
    review.status,
    review.owners,
    review.ignored_directories,
    tide.lgtm,
    jobs.jobs,
    merging.merging,
    leftovers.without_plugins,
    leftovers.repositories_of_the_organisation,
    leftovers.other_sections,
)


def convert(files: Files, target: Target) -> Draft:
    draft = Draft(files, target, enabled_plugins(files, target), not_carried=list(files.skipped))
    if draft.plugins is not None:
        sections = files.sections("plugins")
        plugin_list = (target.values_in(*sections) or sections)[-1]
        for name in {**PLUGINS, **draft.plugins}:
            plugin = PLUGINS.get(name, _ANY_OTHER)
            if name in draft.plugins:
                plugin.on(draft, draft.plugins[name])
            else:
                plugin.off(draft, plugin_list)
    for step in BESIDES_PLUGINS:
        step(draft)
    return draft
