"""Converts Tide's context options, and the statuses of Prow's own jobs, into the `checks` settings for external CI."""

from pacegate.prow.draft import Draft
from pacegate.prow.globs import as_name_patterns
from pacegate.prow.job import Job
from pacegate.prow.node import Node
from pacegate.prow.policies import levels_in, protection_levels, switch
from pacegate.prow.tide import queries_for_target
from pacegate.prow.triggers import is_optional

_BY_BRANCH = "each branch has its own config; set checks in that branch's"


def contexts(draft: Draft, presubmits: list[Job]) -> None:
    sections = draft.files.sections("tide") if queries_for_target(draft) else []
    policies = [policy for section in sections for policy in levels_in(draft, section["context_options"])]
    protection = protection_levels(draft) if switch(policies, "from-branch-protection") else []
    required = [each for policy in policies for each in policy["required-contexts"].entries()]
    if switch(protection, "protect"):
        required += [each for level in protection for each in level["required_status_checks"]["contexts"].entries()]
    _require(draft, required, presubmits)
    _ignore_optional(draft, policies, presubmits)

    by_branch = [each for policy in policies for each in policy["branches"].fields()]
    # Tide ignores a policy's include and exclude, which only select the branches that get protection on GitHub.
    by_branch += [each for level in protection for each in level["branches"].fields() if _adds_checks(protection, each)]
    draft.branches_with_checks += by_branch
    for each in by_branch:
        draft.skip(each, f"{each.dotted}: {_BY_BRANCH}")
    not_carried = [job for job in presubmits if not job.name and not is_optional(job.node)]
    draft.merge_obstacles += [(job.node, f"Tide requires {job.title}, which is not carried") for job in not_carried]
    # Pacegate requires every check that is present, so "required if present" matters only if Tide skips the rest.
    binding = [name for policy in policies for name in policy["required-if-present-contexts"].texts()]
    binding += [job.context for job in not_carried]
    binding += ["the checks of single branches"] if by_branch else []
    if skips_unknown := switch(policies, "skip-unknown-contexts"):
        if binding:
            harm = f'checks.ignore: ["*"] would also ignore {", ".join(dict.fromkeys(binding))}'
            draft.skip(
                skips_unknown, f"{skips_unknown.dotted}: {harm}, so unknown checks count; name them in checks.ignore"
            )
        else:
            draft.put(skips_unknown, ("checks", "ignore"), ["*"])
    for policy in policies:
        draft.skip_unread(policy, {"repos": "import each with --repo ORG/NAME"}, ignored=("orgs",))


def _adds_checks(protection: list[Node], branch: Node) -> bool:
    """Whether Tide requires contexts on this branch that it does not require on the repository's other branches."""
    levels = [*protection, branch]
    adding = [branch] if switch(protection, "protect") else levels
    return bool(switch(levels, "protect")) and any(level["required_status_checks"]["contexts"] for level in adding)


def _require(draft: Draft, names: list[Node], presubmits: list[Job]) -> None:
    """Add contexts to `checks.required`, except those that Prow itself posts, which would never arrive."""
    ending = {"tide", *(job.context for job in presubmits if job.name)}
    unsure = {job.context for job in presubmits if job.name and job.when.keys() & {"optional", "manual"}}
    for each in names:
        is_awaited = each.text() not in unsure
        if each.text() in ending:
            draft.warn(each, f"the status {each.text()} is posted by Prow, so it is not in checks.required")
        else:
            is_awaited = _add(draft, each, "required", [each.text()])
        if not is_awaited:
            draft.merge_obstacles.append((each, f"Tide awaits the status {each.text()}, and Pacegate would not"))


def _ignore_optional(draft: Draft, policies: list[Node], presubmits: list[Job]) -> None:
    names = [(each, each.text()) for policy in policies for each in policy["optional-contexts"].entries()]
    # While Prow still posts its optional jobs' statuses, they would block the pacegate status.
    binding = {job.context for job in presubmits if not is_optional(job.node)}
    reported = (job for job in presubmits if not job.node["skip_report"].flag())
    names += [(job.node, job.context) for job in reported if job.context not in binding]
    for source, name in names:
        if "*" in name:
            draft.skip(
                source, f"optional context {name}: in checks.ignore, * matches anything; add it if that is acceptable"
            )
        else:
            _add(draft, source, "ignore", [name])
    for each in (each for policy in policies for each in policy["optional-regex-contexts"].entries()):
        if patterns := as_name_patterns(each.expression()):
            _add(draft, each, "ignore", patterns)
        else:
            draft.skip(each, f"{each.dotted}: no patterns with * equal {each.text()}; name those in checks.ignore")


def _add(draft: Draft, source: Node, key: str, names: list[str]) -> bool:
    before = draft.settings.get("checks", {}).get(key, [])
    return draft.put(source, ("checks", key), list(dict.fromkeys([*before, *names])))
