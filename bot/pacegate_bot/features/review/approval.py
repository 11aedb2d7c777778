"""/approve: each changed file has the word of its owners."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from pacegate_bot.commands.declaration import CANCEL_WORD, Command
from pacegate_bot.commands.near_misses import is_nearly_cancel
from pacegate_bot.commands.parser import ParsedCommand
from pacegate_bot.commands.visible import HTML_COMMENT
from pacegate_bot.features.review.approval_notice import ApprovalState, notice, stand_in
from pacegate_bot.features.review.pushers import ask_author, has_author_seen_all, others_pushes
from pacegate_bot.messages import actions
from pacegate_bot.messages.markdown import code, commit, series
from pacegate_bot.messages.replies import ask_again, no_conditions
from pacegate_bot.model.decision import Decision, LabelIntent, Notice, Requirement
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.facts import Access, Medium, ReviewState
from pacegate_bot.model.labels import APPROVED
from pacegate_bot.model.ledger import CommandRecord
from pacegate_bot.owners.areas import Area
from pacegate_bot.owners.suggest import suggest
from pacegate_bot.owners.tree import is_policy_file
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.rules.grants import APPROVE_CANCEL_ID, APPROVE_ID

_MEANT_TO_CANCEL = "I could not tell whether you meant `/approve` or `/approve cancel`, so I did neither."
_NOTHING_TO_CANCEL = "you have no approval here to withdraw, and only its giver can withdraw one."

_NO_ISSUE = "no-issue"

APPROVE = Command(
    id=APPROVE_ID,
    usage="/approve [no-issue]",
    does="Approves the changed files that you own. `no-issue` also waives a required issue.",
    who="Approvers in OWNERS",
    forms=(rf"/approve( (?P<argument>(?!{CANCEL_WORD}).*))?",),
)
CANCEL = Command(
    id=APPROVE_CANCEL_ID,
    usage="/approve cancel",
    does="Withdraws your own approval. Also `/remove-approve`.",
    who="Whoever approved",
    forms=(rf"/approve {CANCEL_WORD}.*", "/remove-approve( .*)?"),
    also=("/remove-approve",),
    only_blocks=True,
    when_closed=True,
    reads_access=False,
)


def approve(context: RuleContext, invocation: Invocation) -> Outcome:
    login, areas = invocation.person.login, context.coverage.areas()
    if is_nearly_cancel(invocation.argument.partition(" ")[0]):
        return refuse(_MEANT_TO_CANCEL)
    if invocation.argument.lower() not in ("", _NO_ISSUE):
        return refuse(no_conditions("/approve"))
    if not (own := [area for area in areas if area.can_approve(login, invocation.person.access)]):
        # Otherwise it is not entered, or a later push could put that person's own files under a passing word.
        is_in_doubt = any(area.ownership.broken_by for area in areas)
        suggested = _suggest(context, _areas(context), _approvers(context))
        return Outcome(is_in_doubt, _not_an_approver(login, areas, suggested))
    if invocation.saw_head:
        return Outcome()
    if context.config.approve.reset_on_push:
        return refuse(ask_again(context.pull.head_sha))
    edits, seen = _last_edits(context), _last_head_before(context, invocation.remark.key, invocation.remark.at)
    leaves_some_out = any(is_policy_file(path) and edits.get(path, 1) > seen for area in own for path in area.paths)
    return Outcome(answer=ask_again(context.pull.head_sha) if leaves_some_out else None)


def cancel(context: RuleContext, invocation: Invocation) -> Outcome:
    # Always entered: the approval that it withdraws may be on its way in a late webhook.
    return Outcome(answer=None if invocation.person.login in _approvers(context) else _NOTHING_TO_CANCEL)


def rule(context: RuleContext) -> Decision:
    approvers, areas = _approvers(context), _areas(context)
    counting = sorted({login for area in areas for login in area.approved_by(approvers)})
    spoken = {login: given for login, given in _spoken(context).items() if login in counting}
    pending = [area for area in areas if area.lacks(approvers)]
    assignees = {login: context.person(login).access for login in context.snapshot.assignees - approvers.keys()}
    assignees.pop(context.author.login, None)
    waivers = [login for login, given in spoken.items() if any(each.argument.lower() == _NO_ISSUE for each in given)]
    broken = sorted({area.ownership.broken_by for area in pending if area.ownership.broken_by})
    state = ApprovalState(
        areas=areas,
        approvers=approvers,
        urls={login: spoken[login][-1].url if login in spoken else None for login in counting},
        assigned=sorted({login for area in pending for login in area.approved_by(assignees)}),
        suggested=_suggest(context, areas, given=approvers | assignees),
        problems=[problem for path in broken for problem in context.policy.owners.broken[path]],
        issue=_issue(context),
        waivers=waivers,
        config=context.config,
    )
    # What the author's own approval would cover, once they have seen what others pushed.
    with_author = _authors_own(context) | approvers
    for_author = [area for area in pending if area.lacks(with_author) < area.lacks(approvers)]
    asked = ask_author(context, others_pushes(context)) if for_author else Decision()
    is_for_others = not areas or any(area.lacks(with_author) for area in pending)
    needs = [Requirement("/approve", deed=actions.APPROVE, people=(*state.assigned, *state.suggested))] * is_for_others
    needs += [Requirement("a linked issue")] * state.lacks_issue  # which an approver can waive
    labels = {APPROVED: LabelIntent.exactly_if(not needs and not pending)}
    notices = {"approval": Notice(notice(state, context.links, context.pull.base_ref), leads=True)}
    own = Decision(needs=tuple(needs), labels=labels, notices=notices)
    return _lapses(context) | _outdated(context, pending) | asked | own


def _spoken(context: RuleContext) -> dict[str, list[CommandRecord]]:
    resets, ledger = context.config.approve.reset_on_push, context.ledger
    return {
        login: given
        for login, given in context.approvals.items()
        if given and (not resets or any(map(ledger.is_for_this_patch, given)))
    }


def _approvers(context: RuleContext) -> dict[str, Access]:
    """Whose approval stands, with the access that they have now."""
    return _implicit(context) | {login: context.person(login).access for login in _spoken(context)}


def _implicit(context: RuleContext) -> dict[str, Access]:
    return _authors_own(context) if has_author_seen_all(context) else {}


def _authors_own(context: RuleContext) -> dict[str, Access]:
    """The approval that an author gives without saying so. An admin's right to unowned files takes a spoken one."""
    author, has_withdrawn = context.author, context.approvals.get(context.author.login) == []
    is_given = context.pusher == author and not context.config.approve.require_self_approval and not has_withdrawn
    return {author.login: min(author.access, Access.WRITE)} if is_given else {}


def _last_edits(context: RuleContext) -> dict[str, int]:
    """For the config and the files that name owners, the serial of the head that last edited each."""
    heads = context.ledger.heads
    return {path: head.serial for head in heads if head.revision for path in head.revision.policy_files}


def _last_head_before(context: RuleContext, remark_key: str, at: datetime) -> int:
    """The serial of the last head that was surely there when a comment was written. A review may be of an older one."""
    is_a_comment = remark_key.startswith(Medium.COMMENT)
    return max((each.serial for each in context.ledger.heads if is_a_comment and each.first_seen < at), default=0)


def _areas(context: RuleContext) -> list[Area]:
    """The changed files by their owners, with those set apart that were edited after an approval of them."""
    edits, implicit = _last_edits(context), _implicit(context)
    seen = {
        login: max(each.head_serial or _last_head_before(context, each.remark_key, each.at) for each in given)
        for login, given in _spoken(context).items()
    }
    found = []
    for area in context.coverage.areas():
        speakers = area.approved_by({login: context.person(login).access for login in seen})
        owners = set(speakers).difference(area.approved_by(implicit))
        paths: dict[frozenset[str], list[str]] = defaultdict(list)
        for path in area.paths:
            edited = edits.get(path, 1) if is_policy_file(path) else 0
            paths[frozenset(login for login in owners if seen[login] < edited)].append(path)
        found += [replace(area, paths=tuple(each), outdated=outdated) for outdated, each in paths.items()]
    return found


def _outdated(context: RuleContext, pending: Sequence[Area]) -> Decision:
    """Whoever may not have seen any head was told so when they approved."""
    spoken = _spoken(context)
    told = {login for area in pending for login in area.outdated if any(each.head_serial for each in spoken[login])}
    if not (paths := sorted(path for area in pending if area.outdated & told for path in area.paths)):
        return Decision()
    last_approval = max(each.remark_id for login in told for each in spoken[login])
    text = (
        f"{series(map(code, paths), limit=6)} changed after {series(map(code, sorted(told)))} approved. "
        "An approval does not cover later edits to the config or to who owns what, so that needs a new `/approve`."
    )
    return Decision(effects={f"approval-outdated-{last_approval}": Comment(text)})


def _lapses(context: RuleContext) -> Decision:
    standing = _approvers(context)
    lapsed = {
        login: given[-1].head_serial
        for login, given in context.approvals.items()
        if given and given[-1].head_serial and login not in standing
    }
    if not lapsed:
        return Decision()
    serial = max(lapsed.values())
    names = series(code(login) for login in sorted(lapsed) if lapsed[login] == serial)
    text = (
        f"The approval from {names} has lapsed, because the patch or its base has changed "
        f"and this repository resets approvals then. Commit {commit(context.pull.head_sha)} needs a new `/approve`."
    )
    return Decision(effects={f"approval-lapsed-{serial}": Comment(text)})


def _issue(context: RuleContext) -> str | None:
    """The first that the description names. A template's hidden example does not count."""
    owner = re.escape(context.links.repository.owner)
    description = HTML_COMMENT.sub("", context.snapshot.description.body)
    found = re.search(
        rf"(?<![^\s(\[,:*])(?:[\w.-]+/[\w.-]+)?#\d+\b|\b{owner}/[\w.-]+/issues/\d+", description, re.IGNORECASE
    )
    return found[0] if found else None


def _suggest(context: RuleContext, areas: Sequence[Area], given: Mapping[str, Access]) -> list[str]:
    return suggest(areas, given=given, excluding={context.author.login}, seed=context.snapshot.number)


def _not_an_approver(login: str, areas: Sequence[Area], suggested: Sequence[str]) -> str:
    ownerships = [area.ownership for area in areas]
    ask = f" Ask {series(map(code, suggested))}." if suggested else ""
    if not any(each.needed for each in ownerships):
        return "this pull request changes no file that needs approval."
    if any(login in each.absent for each in ownerships):
        return f"you are listed as an owner but have no access to this repository, which an admin can give you.{ask}"
    if broken := sorted({each.broken_by for each in ownerships if each.broken_by}):
        return f"{series(map(code, broken))} cannot be read, so nobody can approve the files below until that is fixed."
    if any(each.people for each in ownerships):
        return f"you are not an approver of any file that this pull request changes.{ask}"
    return f"these files have no owner, so only {stand_in(min(each.stand_in for each in ownerships))} can approve them."


FEATURE = Feature(
    commands={APPROVE: approve, CANCEL: cancel},
    rule=rule,
    review_buttons={
        ReviewState.APPROVED: ParsedCommand("/approve"),
        ReviewState.CHANGES_REQUESTED: ParsedCommand("/approve", "cancel"),
    },
)
