"""REST routes that show a branch's protection without the Administration permission."""

from collections.abc import Iterator

from flask import Blueprint, g
from flask.typing import ResponseReturnValue

from pacegate.playground.github.render import Json
from pacegate.playground.github.rest.common import REPO, hub, paged, repository_at
from pacegate.playground.github.state import ADMINS, Refusal, Rules, not_found

routes = Blueprint("protection", __name__)

_QUEUE = {"grouping_strategy": "ALLGREEN", "merge_method": "MERGE"}


def _pins(rules: Rules) -> dict[str, int | None]:
    return {name: hub().vendor(slug).id if slug else None for name, slug in rules.checks.items()}


def _listed(rules: Rules) -> Iterator[Json]:
    checks = [{"context": name} | ({"integration_id": pin} if pin else {}) for name, pin in _pins(rules).items()]
    reviews = {
        "required_approving_review_count": rules.approvals or 0,
        "require_code_owner_review": rules.code_owners,
        "required_review_thread_resolution": rules.resolved_conversations,
        "allowed_merge_methods": list(rules.methods),
    }
    statuses = {"required_status_checks": checks, "strict_required_status_checks_policy": rules.strict}
    for kind, is_on, parameters in (
        ("deletion", True, None),
        ("non_fast_forward", True, None),
        ("update", rules.locked, None),
        ("required_linear_history", rules.linear_history, None),
        ("required_signatures", rules.signed_commits, None),
        ("merge_queue", rules.merge_queue, _QUEUE),
        ("required_deployments", rules.deployments, {"required_deployment_environments": list(rules.deployments)}),
        ("pull_request", rules.needs_pull_request, reviews),
        ("required_status_checks", checks, statuses),
    ):
        if is_on:
            yield {"type": kind} | ({"parameters": parameters} if parameters else {})


@routes.get(f"{REPO}/branches/<path:branch>")
def branch_itself(owner: str, name: str, branch: str) -> ResponseReturnValue:
    repository = repository_at(owner, name, "contents")
    if branch not in repository.branches:
        raise Refusal(404, "Branch not found")
    classic = repository.classic_rules(branch)
    pins = _pins(classic) if classic else {}
    checks = {"contexts": list(pins), "checks": [{"context": each, "app_id": pin} for each, pin in pins.items()]}
    return {
        "name": branch,
        "commit": {"sha": repository.branches[branch]},
        "protected": bool(repository.rules_for(branch)),
        "protection": {"enabled": classic is not None, "required_status_checks": checks},
    }


@routes.get(f"{REPO}/rules/branches/<path:branch>")
def rules_of_branch(owner: str, name: str, branch: str) -> ResponseReturnValue:
    numbered = enumerate(repository_at(owner, name).protection, start=1)
    rulesets = ((number, each) for number, each in numbered if each.ruleset and each.covers(branch))
    return paged([rule | {"ruleset_id": number} for number, each in rulesets for rule in _listed(each)])


@routes.get(f"{REPO}/rulesets/<int:number>")
def ruleset(owner: str, name: str, number: int) -> ResponseReturnValue:
    repository = repository_at(owner, name)
    rules = dict(enumerate(repository.protection, start=1)).get(number)
    if rules is None or not rules.ruleset:
        raise not_found()
    found: Json = {"id": number, "enforcement": "active", "rules": list(_listed(rules))}
    if hub().faults.reports_bypass:
        found["current_user_can_bypass"] = "always" if repository.may_bypass(g.token.account, rules) else "never"
    is_admin = g.token.permissions is None and repository.grants(g.token.account, "admin")
    if is_admin or (g.token.permissions or {}).get("administration") == "write":  # only those who may edit it
        found["bypass_actors"] = [_actor(name) | {"bypass_mode": "always"} for name in rules.bypass]
    return found


def _actor(name: str) -> Json:
    if name == ADMINS:
        return {"actor_type": "RepositoryRole", "actor_id": 5}
    if name.endswith("[bot]"):
        return {"actor_type": "Integration", "actor_id": hub().vendor(name.removesuffix("[bot]")).id}
    return {"actor_type": "User", "actor_id": hub().account(name).id}
