"""Converts Prow's settings for approval, lgtm, OWNERS, review requests and trust."""

from pacegate.prow.draft import Draft
from pacegate.prow.node import Node

_OWN_TEXT = "Pacegate writes its own text; put the link in your pull request template"


def approve(draft: Draft, plugin: Node) -> None:
    entry = draft.entry("approve")
    for key in ("require_self_approval", "ignore_review_state", "lgtm_acts_as_approve", "issue_required"):
        draft.put(entry[key], ("approve", key), entry[key].flag())
    draft.skip_unread(entry, {"commandHelpLink": _OWN_TEXT, "pr_process_link": _OWN_TEXT})
    draft.warn(plugin, "the approved and lgtm labels only show what people said; adding one by hand grants nothing")


def no_approve(draft: Draft, plugins: Node) -> None:
    draft.warn(plugins, "approve is off, but the pacegate status always needs approval; add an OWNERS file")


def lgtm(draft: Draft, plugin: Node) -> None:
    entry = draft.entry("lgtm")
    draft.put(entry, ("lgtm", "review_acts_as_lgtm"), entry["review_acts_as_lgtm"].flag())
    if not entry["store_tree_hash"].flag():
        draft.warn(plugin, "an lgtm survives a rebase or squash that leaves the diff unchanged")
    sticky = "a push that changes the diff removes an lgtm, whoever the author is; ask for /lgtm again"
    draft.skip_unread(entry, {"trusted_team_for_sticky_lgtm": sticky})


def no_lgtm(draft: Draft, plugins: Node) -> None:
    draft.put(plugins, ("lgtm", "required"), 0)


def blunderbuss(draft: Draft, plugin: Node) -> None:
    section = draft.files.section("blunderbuss")
    for theirs, ours, value in (
        ("request_count", "count", section["request_count"].number(default=2)),
        ("max_request_count", "max_count", section["max_request_count"].number()),
        ("exclude_approvers", "exclude_approvers", section["exclude_approvers"].flag()),
        ("ignore_drafts", "ignore_drafts", section["ignore_drafts"].flag()),
        ("ignore_authors", "ignore_authors", section["ignore_authors"].texts()),
    ):
        draft.put(section[theirs], ("review_requests", ours), value)
    advice = {
        "use_status_availability": "people whose status is busy are asked too; they can /uncc",
        "wait_for_status": "reviews are requested at once; review_requests.ignore_drafts waits for a ready one",
    }
    draft.skip_unread(section, advice)


def no_blunderbuss(draft: Draft, plugins: Node) -> None:
    draft.put(plugins, ("review_requests", "count"), 0)


def trigger(draft: Draft, plugin: Node) -> None:
    entry = draft.entry("triggers")
    draft.put(entry["trusted_apps"], ("trusted_bots",), entry["trusted_apps"].texts())
    if (switch := entry["ignore_ok_to_test"]).flag():
        draft.put(switch, ("ignore_commands",), ["/ok-to-test"])
        draft.warn(switch, "without /ok-to-test nobody can start an untrusted author's jobs, not even with /test")
    else:
        # Prow's behaviour lets unreviewed code onto the runners, so an import does not turn it on.
        once = "/ok-to-test covers one commit, so an untrusted author's next push needs another"
        draft.warn(plugin, f"{once}; for Prow's behaviour, set builds.ok_to_test to pull_request")
    if not entry["trigger_github_workflows"].flag():
        draft.warn(plugin, "Pacegate also approves and reruns Actions workflows, as with trigger_github_workflows")
    if entry["trusted_org"].text().lower() not in ("", draft.target.org):
        draft.skip(entry["trusted_org"], "triggers.trusted_org: give its members write access, or use /ok-to-test")
    advice = {"only_org_members": "everyone with write access is trusted too; check who has it"}
    draft.skip_unread(entry, advice | {"join_org_url": _OWN_TEXT})


def override(draft: Draft, plugin: Node) -> None:
    draft.warn(plugin, "/override takes one name and a reason, and /override cancel withdraws every override")
    section, admins = draft.files.section("override"), "only the repository's admins may /override"
    for teams in draft.target.values_in(section["allowed_github_teams"]):
        draft.skip(teams, f"{teams.dotted}: {admins}")
    draft.skip_unread(section, {"allow_top_level_owners": admins})


def milestone(draft: Draft, plugin: Node) -> None:
    sections = draft.files.sections("repo_milestone")
    entries = [each[scope] for scope in (draft.target.name, "") for each in sections if each[scope]]
    if entries and (team := entries[0]["maintainers_team"]):
        draft.put(team, ("milestones", "maintainers"), [f"{draft.target.org}/{team.text()}"])
        draft.skip_unread(entries[0], ignored=("maintainers_id", "maintainers_friendly_name"))  # the same team
    else:
        message = "no maintainers_team is named, so everyone with write access may /milestone"
        draft.warn(entries[0] if entries else plugin, f"{message}; set milestones.maintainers to [ORG/TEAM]")


def verify_owners(draft: Draft, plugin: Node) -> None:
    denied = draft.files.section("owners")["labels_denylist"]
    if others := [name for name in denied.texts() if name not in ("approved", "lgtm")]:
        draft.skip(denied, f"owners.labels_denylist: OWNERS files may name {', '.join(others)}; watch for it in review")


def owners(draft: Draft) -> None:
    """Convert the `owners` section, which applies whichever plugins are enabled."""
    section = draft.files.section("owners")
    if draft.target.is_in(exempt := section["skip_collaborators"]):
        draft.put(exempt, ("owners", "need_access"), False)
        draft.put(exempt, ("lgtm", "who"), "owners")
    if draft.target.is_in(markdown := section["mdyamlrepos"]):
        draft.skip(markdown, "owners.mdyamlrepos: Markdown headers name no owners; move them to filters in OWNERS")
    for names in draft.target.values_in(section["filenames"])[-1:]:
        if {names["owners"].text(), names["owners_aliases"].text()} - {"", "OWNERS", "OWNERS_ALIASES"}:
            draft.skip(names, "owners.filenames: rename the files to OWNERS and OWNERS_ALIASES")
    draft.skip_unread(section, ignored=("labels_denylist",))  # a setting of verify-owners


def ignored_directories(draft: Draft) -> None:
    section = draft.files.section("owners_dir_denylist")
    lists = [section["default"], *draft.target.values_in(section["repos"])]
    expressions = dict.fromkeys(expression for each in lists for expression in each.expressions())
    draft.put(section, ("owners", "ignored_directories"), list(expressions))
    built_in = "OWNERS files in .git, _output and deep in vendor are never read; move them"
    draft.skip_unread(section, {"ignore_preconfigured_defaults": built_in})


def status(draft: Draft) -> None:
    if draft.plugins:
        plugin = next(iter(draft.plugins.values()))
        blocks = "a request for changes blocks the pacegate status"
        draft.warn(plugin, f"{blocks}; for Prow's behaviour, set reviews.block_on_requested_changes to false")
        draft.warn(plugin, "any label that starts with do-not-merge blocks the pacegate status")
