"""Reads a branch's classic protection and rulesets, and which methods of merging the repository allows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from pacegate_bot.github.client import Remote
from pacegate_bot.github.errors import Refused
from pacegate_bot.github.payloads import Node
from pacegate_bot.github.queries import ask_repository
from pacegate_bot.model.merge_queue import Method
from pacegate_bot.model.protection import ANY_METHOD, SIGNED, Protection, RequiredCheck, Rules

_METHOD_SETTINGS: dict[Method, str] = {
    "merge": "mergeCommitAllowed",
    "squash": "squashMergeAllowed",
    "rebase": "rebaseMergeAllowed",
}
_LINEAR = "required_linear_history"
_RULED_OUT_BY = {_LINEAR: "merge", SIGNED: "rebase"}  # GitHub cannot sign the commits that it rebases
_ROLES = ("RepositoryRole", "OrganizationAdmin", "EnterpriseOwner", "EnterpriseRole")  # on a bypass list
_EVALUATED = {_LINEAR, "merge_queue", "pull_request", "required_status_checks", "update"}
_NEVER_BLOCK_A_MERGE = {"branch_name_pattern", "copilot_code_review", "creation", "deletion", "non_fast_forward"}
# Maps a ruleset's parameter to the field of classic protection.
_SPECIAL_REVIEWS = {
    "require_code_owner_review": "requiresCodeOwnerReviews",
    "require_last_push_approval": "requireLastPushApproval",
}
_CLASSIC_TYPES = {
    _LINEAR: "requiresLinearHistory",
    SIGNED: "requiresCommitSignatures",
    "required_deployments": "requiresDeployments",
}


def read_protection(remote: Remote, branch: str) -> Protection:
    repository = ask_repository(remote, "Protection", {"branch": branch, "ref": f"refs/heads/{branch}"}).data
    methods = frozenset(method for method, setting in _METHOD_SETTINGS.items() if repository[setting])
    if (ref := repository["ref"]) is None:
        return Protection(methods=methods)
    path, withheld = quote(branch, safe=""), None
    rules = [Rules(requires_queue=True)] if repository["mergeQueue"] else []
    # Only REST tells every reader that there is classic protection; `refUpdateRule` is null for whoever can bypass it.
    summary = remote.get(f"branches/{path}").data["protection"]
    if ref["branchProtectionRule"]:
        rules.append(_classic(ref["branchProtectionRule"], ref["refUpdateRule"], summary))
    elif summary.get("enabled"):
        withheld = "Administration"
    try:
        rules += _rulesets(remote, path, is_admin=repository["viewerPermission"] == "ADMIN")
    except Refused as refusal:
        if not refusal.is_not_offered:
            if refusal.status != 403:
                raise
            withheld = "Metadata"
    return Protection(tuple(rules), methods, withheld)


def _classic(rule: Node, enforced_on_us: Node | None, summary: Node) -> Rules:
    checks = (summary.get("required_status_checks") or {}).get("checks", ())
    has_reviews = rule["requiresApprovingReviews"]
    types = [name for name, field in _CLASSIC_TYPES.items() if rule[field]]
    # A null `refUpdateRule` should mean that we are exempt, but may be all that an App is ever told.
    may_be_exempt = enforced_on_us is None or (has_reviews and enforced_on_us["requiredApprovingReviewCount"] is None)
    binds_everyone = rule["isAdminEnforced"] and (rule["bypassPullRequestAllowances"] or {}).get("totalCount") == 0
    return Rules(
        can_bypass=may_be_exempt and not binds_everyone,
        checks=tuple(required_check(each) for each in checks if rule["requiresStatusChecks"]),
        is_strict=rule["requiresStrictStatusChecks"],
        approvals=(rule["requiredApprovingReviewCount"] or 0) if has_reviews else None,
        special_reviews=tuple(name for name, field in _SPECIAL_REVIEWS.items() if rule[field]),
        needs_resolved_threads=rule["requiresConversationResolution"],
        methods=_methods_under(types),
        is_locked=rule["lockBranch"],
        unevaluated=_unevaluated(types),
    )


def _rulesets(remote: Remote, path: str, *, is_admin: bool) -> Iterator[Rules]:
    by_ruleset: dict[int, dict[str, Any]] = defaultdict(dict)
    for rule in remote.listed(f"rules/branches/{path}"):
        by_ruleset[rule["ruleset_id"]][rule["type"]] = rule.get("parameters", {})
    for ruleset_id, parameters in by_ruleset.items():
        checks, reviews = parameters.get("required_status_checks", {}), parameters.get("pull_request", {})
        listed = checks.get("required_status_checks", ())
        can_bypass, is_by_name = _bypass(remote, ruleset_id, is_admin=is_admin)
        yield Rules(
            can_bypass=can_bypass,
            checks=tuple(map(required_check, listed)),
            is_strict=checks.get("strict_required_status_checks_policy", False),
            approvals=reviews.get("required_approving_review_count"),
            special_reviews=tuple(name for name in (*_SPECIAL_REVIEWS, "required_reviewers") if reviews.get(name)),
            needs_resolved_threads=reviews.get("required_review_thread_resolution", False),
            methods=_methods_under([*parameters]).intersection(reviews.get("allowed_merge_methods", ANY_METHOD)),
            is_locked="update" in parameters and not (can_bypass and is_by_name),
            requires_queue="merge_queue" in parameters,
            unevaluated=_unevaluated([*parameters]),
        )


def _bypass(remote: Remote, ruleset_id: int, *, is_admin: bool) -> tuple[bool, bool]:
    """Returns whether the bot may be able to bypass a ruleset, and whether by name rather than by a role.

    "Restrict updates" with the bot named on the bypass list reserves merging for the bot. With only the admins on it,
    it is a freeze, which applies even if the bot has an admin's token. GitHub shows the list only to those who may edit
    it, and may not tell an App whether it can bypass. The bot then tries the merge, which GitHub refuses if it cannot.
    """
    try:
        ruleset = remote.get(f"rulesets/{ruleset_id}").data
    except Refused:
        ruleset = {}
    actors, own = ruleset.get("bypass_actors"), remote.credentials.identity
    may_bypass = ruleset.get("current_user_can_bypass") != "never"
    if actors is None:
        return may_bypass, own.is_app or not is_admin
    if not own.is_app:
        return may_bypass and bool(actors), _names_the_account(remote, actors)
    is_named = any((each["actor_type"], each.get("actor_id")) == ("Integration", own.app_id) for each in actors)
    return is_named or (may_bypass and any(each["actor_type"] != "Integration" for each in actors)), is_named


def _names_the_account(remote: Remote, actors: Sequence[Node]) -> bool:
    """Whether a bypass list names the token's user. A team counts only if no role could explain the bypass."""
    kinds = {each["actor_type"] for each in actors}
    if "Team" in kinds and kinds.isdisjoint(_ROLES):
        return True
    users = [each.get("actor_id") for each in actors if each["actor_type"] == "User"]
    return bool(users) and remote.get("/user").data["id"] in users


def required_check(listed: Node) -> RequiredCheck:
    app_id = listed.get("app_id") or listed.get("integration_id")  # in classic protection, and in a ruleset
    return RequiredCheck(listed["context"], None if app_id == -1 else app_id)  # -1 also stands for any App


def _methods_under(types: Sequence[str]) -> frozenset[Method]:
    return ANY_METHOD.difference(map(_RULED_OUT_BY.get, types))


def _unevaluated(types: Sequence[str]) -> tuple[str, ...]:
    """Returns the rule types that Pacegate does not evaluate, including any that GitHub adds later."""
    return tuple(each for each in types if each not in _EVALUATED | _NEVER_BLOCK_A_MERGE)
