"""Reports what Prow's files contain besides plugins, Tide and jobs, including unknown keys."""

from pacegate.prow.draft import Draft
from pacegate.prow.node import Node
from pacegate.prow.scope import names_in

# Sections that configure a plugin. They are converted or listed with it, and have no effect without it.
_OF_PLUGINS = (
    "approve", "blockades", "blunderbuss", "branch_cleaner", "bugzilla", "cat", "cherry_pick_approved",
    "cherry_pick_unapproved", "config_updater", "dco", "golint", "goose", "heart", "help", "invalid_commit_msg", "jira",
    "label", "lgtm", "milestone_applier", "override", "project_config", "project_manager", "release_note",
    "repo_milestone", "require_matching_label", "retitle", "rifle", "sigmention", "size", "slack", "triggers",
    "welcome",
)  # fmt: skip
# Sections that configure Prow's own deployment, or only hold YAML anchors.
_OF_THE_SERVICE = (
    "config_version_sha", "deck", "decorate_all_jobs", "default_job_timeout", "disabled_clusters", "gangway", "gerrit",
    "github", "github_reporter", "horologium", "in_repo_config", "jenkins_operators", "log_level", "managed_webhooks",
    "moonraker", "plank", "pod_namespace", "prow_ignored", "prowjob_default_entries", "prowjob_namespace",
    "pubsub_subscriptions", "pubsub_triggers", "push_gateway", "scheduler", "sinker", "status_error_link",
)  # fmt: skip


def other_sections(draft: Draft) -> None:
    """List the remaining sections. This runs last, so any key that is still unread is unknown."""
    for section in draft.files.sections("branch-protection"):
        if (own := section["orgs"][draft.target.org]) or section["protect"].flag():
            message = "branch-protection: GitHub keeps what Prow last set; edit it there from now on"
            draft.skip(own["repos"][draft.target.repo] or own or section, message)
    for each in draft.target.values_in(*draft.files.sections("slack_reporter_configs"))[-1:]:
        draft.skip(each, "slack_reporter_configs: have GitHub's app for Slack follow the repository")
    unknown = [each for file in draft.files.central for each in file.unread(*_OF_PLUGINS, *_OF_THE_SERVICE)]
    unknown += [each for entry in _plugin_entries(draft) for each in entry.unread("plugins")]
    for each in unknown:
        draft.skip(each, f"{each.dotted}: not a key that the import knows; check its spelling")


def without_plugins(draft: Draft) -> None:
    if draft.plugins is None:
        message = "no file says which plugins are enabled, so review and labels keep Pacegate's defaults"
        draft.warn([*draft.files.central, *draft.files.in_repo][0], f"{message}; add plugins.yaml to carry them")


def repositories_of_the_organisation(draft: Draft) -> None:
    if not draft.target.is_org:
        return
    mentions = list(names_in(draft.files))
    for entry in _plugin_entries(draft):
        mentions += [(f"{draft.target.org}/{each.text().lower()}", each) for each in entry["excluded_repos"].entries()]
    for name, mention in dict(reversed(mentions)).items():
        if name.startswith(f"{draft.target.org}/"):
            draft.skip(mention, f"{name} has settings of its own; import them with --repo {name}")


def _plugin_entries(draft: Draft) -> list[Node]:
    return [each for each in draft.target.values_in(*draft.files.sections("plugins")) if isinstance(each.value, dict)]
