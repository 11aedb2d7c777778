"""Reports what GitHub tells this credential about the default branch's protection, and about bypassing it."""

from urllib.parse import quote

from pacegate.doctor.probe.context import Probe
from pacegate.doctor.probe.report import Differs, Measured, Untried
from pacegate_bot.github.errors import Refused
from pacegate_bot.github.payloads import Node
from pacegate_bot.github.protection import read_protection
from pacegate_bot.github.queries import ask_repository

_BYPASS_MODES = ("always", "exempt", "never", "pull_requests_only")


def classic_protection(probe: Probe) -> str:
    branch = probe.default_branch
    if withheld := read_protection(probe.remote, branch).withheld:
        raise Differs(f"GitHub hides the default branch's protection, for lack of the permission {withheld}")
    ref = ask_repository(probe.remote, "Protection", {"branch": branch, "ref": f"refs/heads/{branch}"}).data["ref"]
    if not (rule := ref["branchProtectionRule"]):
        raise Untried("needs classic protection on the default branch, which the probe would only read")
    allowances = rule["bypassPullRequestAllowances"]
    on_us = (
        "null: this credential may bypass the protection, or is not told"
        if ref["refUpdateRule"] is None
        else "given, so the protection binds this credential"
    )
    return Measured(
        f"refUpdateRule is {on_us}; isAdminEnforced is {'true' if rule['isAdminEnforced'] else 'false'}; "
        f"bypassPullRequestAllowances {_length(allowances and int(allowances['totalCount']))}"
    )


def rulesets(probe: Probe) -> str:
    if not (numbers := rulesets_on(probe, probe.default_branch)):
        raise Untried("needs a ruleset on the default branch, which the probe would only read")
    return Measured("; ".join(_bypass_fields(probe, each) for each in numbers))


def _bypass_fields(probe: Probe, ruleset_id: int) -> str:
    try:
        ruleset: Node = probe.remote.get(f"rulesets/{ruleset_id}").data
    except Refused as refusal:
        return f"a ruleset is hidden, so only a merge tells whether it can be bypassed: {probe.quote(refusal)}"
    mode, actors = ruleset.get("current_user_can_bypass"), ruleset.get("bypass_actors")
    if mode not in (None, *_BYPASS_MODES):
        raise Differs(f"current_user_can_bypass has the unknown value “{probe.redactor(mode)}”")
    count = None if actors is None else len(actors)
    return f"current_user_can_bypass is {mode or 'not given'} and bypass_actors {_length(count)}"


def _length(count: int | None) -> str:
    return "is not given" if count is None else f"lists {count}"


def rulesets_on(probe: Probe, branch: str) -> list[int]:
    """Return the ids of the rulesets that cover a branch. The branch need not exist."""
    try:
        return sorted({each["ruleset_id"] for each in probe.remote.listed(f"rules/branches/{quote(branch, safe='')}")})
    except Refused as refusal:
        if refusal.is_not_offered:
            return []
        raise
