"""/approve: every changed file needs approval from its owners, as in Prow's approve plugin.

The rule replays the ledger's approvals against the areas of the change, which are groups of files with the same owners.
An author who is an approver approves implicitly, once they have seen all that others pushed. An approval survives
pushes unless `approve.reset_on_push` is set, but never covers a later edit of a policy file: the config, or a file that
defines owners.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from pacegate_bot.commands.declaration import CANCEL_WORD, Command
from pacegate_bot.commands.near_misses import is_nearly_cancel
from pacegate_bot.commands.parser import ParsedCommand
from pacegate_bot.commands.visible import HTML_COMMENT
from pacegate_bot.features.review.approval_notice import ApprovalState, fallback_approver, notice
from pacegate_bot.features.review.pushers import ask_author, has_author_seen_all, others_pushes
from pacegate_bot.messages import actions
from pacegate_bot.messages.markdown import code, commit, series
from pacegate_bot.messages.replies import ask_again, no_conditions
from pacegate_bot.model.decision import Decision, LabelIntent, Notice, Requirement
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.facts import Access, Medium, ReviewState
from pacegate_bot.model.labels import APPROVED
from pacegate_bot.model.ledger import CommandRecord, Ledger
from pacegate_bot.owners.areas import Area
from pacegate_bot.owners.suggest import suggest
from pacegate_bot.owners.tree import is_policy_file
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.rules.grants import APPROVE_CANCEL_ID, APPROVE_ID

_AMBIGUOUS_CANCEL = "I could not tell whether you meant `/approve` or `/approve cancel`, so I did neither."
_NOTHING_TO_CANCEL = "you have no approval here to withdraw, and you cannot withdraw someone else's."

_NO_ISSUE = "no-issue"

APPROVE = Command(
    id=APPROVE_ID,
    usage="/approve [no-issue]",
    does="Approves the changed files that you own. `no-issue` also waives the need for a linked issue.",
    who="Approvers in OWNERS",
    forms=(rf"/approve( (?P<argument>(?!{CANCEL_WORD}).*))?",),
)
CANCEL = Command(
    id=APPROVE_CANCEL_ID,
    usage="/approve cancel",
    does="Withdraws your own approval. Also `/remove-approve`.",
    who="The person who approved",
    forms=(rf"/approve {CANCEL_WORD}.*", "/remove-approve( .*)?"),
    also=("/remove-approve",),
    only_blocks=True,
    when_closed=True,
    reads_access=False,
)


def approve(context: RuleContext, invocation: Invocation) -> Outcome:
    login, areas = invocation.person.login, context.coverage.areas()
    if is_nearly_cancel(invocation.argument.partition(" ")[0]):
        return refuse(_AMBIGUOUS_CANCEL)
    if invocation.argument.lower() not in ("", _NO_ISSUE):
        return refuse(no_conditions("/approve"))
    if not (own := [area for area in areas if area.can_approve(login, invocation.person.access)]):
        # Record a non-owner's approval only if the owners are unknown, or it could cover files that a later push adds.
        has_broken_owners = any(area.ownership.broken_by for area in areas)
        suggested = _suggest(context, _areas(context), _approvers(context))
        return Outcome(has_broken_owners, _not_an_approver(login, areas, suggested))
    if invocation.saw_head:
        return Outcome()
    if context.config.approve.reset_on_push:
        return refuse(ask_again(context.pull.head_sha))
    edits, seen = _last_policy_edits(context), _last_head_before(context, invocation.comment.key, invocation.comment.at)
    policy_files = (path for area in own for path in area.paths if is_policy_file(path))
    misses_a_policy_edit = any(edits.get(path, 1) > seen for path in policy_files)
    return Outcome(answer=ask_again(context.pull.head_sha) if misses_a_policy_edit else None)


def cancel(context: RuleContext, invocation: Invocation) -> Outcome:
    # Always recorded, because the approval that it withdraws may still arrive in a late webhook.
    return Outcome(answer=None if invocation.person.login in _approvers(context) else _NOTHING_TO_CANCEL)


def ineffective_cancels(ledger: Ledger, author: str) -> Iterator[CommandRecord]:
    """Yield each cancel by someone who had no approval to withdraw. The author may have had an implicit one."""
    may_have_approved = {author}
    for entry in ledger.history(APPROVE.id, CANCEL.id):
        if entry.command == APPROVE.id:
            may_have_approved.add(entry.author)
        elif entry.author in may_have_approved:
            may_have_approved.remove(entry.author)
        else:
            yield entry


def rule(context: RuleContext) -> Decision:
    approvers, areas = _approvers(context), _areas(context)
    counting = sorted({login for area in areas for login in area.approved_by(approvers)})
    explicit = {login: given for login, given in _explicit_approvals(context).items() if login in counting}
    pending = [area for area in areas if area.approvals_missing(approvers)]
    assignees = {login: context.person(login).access for login in context.snapshot.assignees - approvers.keys()}
    assignees.pop(context.author.login, None)
    waivers = [login for login, given in explicit.items() if any(each.argument.lower() == _NO_ISSUE for each in given)]
    broken = sorted({area.ownership.broken_by for area in pending if area.ownership.broken_by})
    state = ApprovalState(
        areas=areas,
        approvers=approvers,
        urls={login: explicit[login][-1].url if login in explicit else None for login in counting},
        assigned=sorted({login for area in pending for login in area.approved_by(assignees)}),
        suggested=_suggest(context, areas, given=approvers | assignees),
        problems=[problem for path in broken for problem in context.policy.owners.broken[path]],
        issue=_linked_issue(context),
        waivers=waivers,
        config=context.config,
    )
    # The areas that the author would approve implicitly, once they have seen what others pushed.
    with_author = _self_approval(context) | approvers
    for_author = [area for area in pending if area.approvals_missing(with_author) < area.approvals_missing(approvers)]
    asked = ask_author(context, others_pushes(context)) if for_author else Decision()
    needs_others = not areas or any(area.approvals_missing(with_author) for area in pending)
    requirements = [
        Requirement("/approve", action=actions.APPROVE, people=(*state.assigned, *state.suggested))
    ] * needs_others
    requirements += [Requirement("a linked issue")] * state.needs_issue  # which an approver can waive
    labels = {APPROVED: LabelIntent.exactly_if(not requirements and not pending)}
    notices = {"approval": Notice(notice(state, context.links, context.pull.base_ref), leads=True)}
    own = Decision(requirements=tuple(requirements), labels=labels, notices=notices)
    return _announce_reset(context) | _announce_outdated(context, pending) | asked | own


def _explicit_approvals(context: RuleContext) -> dict[str, list[CommandRecord]]:
    """Return each person's approvals by command or review that are still in force."""
    resets, ledger = context.config.approve.reset_on_push, context.ledger
    return {
        login: given
        for login, given in context.approvals.items()
        if given and (not resets or any(map(ledger.is_for_this_patch, given)))
    }


def _approvers(context: RuleContext) -> dict[str, Access]:
    """Return everyone whose approval is in force, with their current access."""
    return _implicit_approval(context) | {login: context.person(login).access for login in _explicit_approvals(context)}


def _implicit_approval(context: RuleContext) -> dict[str, Access]:
    return _self_approval(context) if has_author_seen_all(context) else {}


def _self_approval(context: RuleContext) -> dict[str, Access]:
    """Return the author's implicit approval. For unowned files, even an admin must comment `/approve`."""
    author, has_withdrawn = context.author, context.approvals.get(context.author.login) == []
    is_given = context.pusher == author and not context.config.approve.require_self_approval and not has_withdrawn
    return {author.login: min(author.access, Access.WRITE)} if is_given else {}


def _last_policy_edits(context: RuleContext) -> dict[str, int]:
    """Map each policy file to the serial of the last head that edited it."""
    heads = context.ledger.heads
    return {path: head.serial for head in heads if head.revision for path in head.revision.policy_files}


def _last_head_before(context: RuleContext, remark_key: str, at: datetime) -> int:
    """Return the serial of the last head seen before a comment, or 0 for a review, which may be of any older head."""
    is_a_comment = remark_key.startswith(Medium.COMMENT)
    return max((each.serial for each in context.ledger.heads if is_a_comment and each.first_seen < at), default=0)


def _areas(context: RuleContext) -> list[Area]:
    """Group the changed files by their owners, and split off policy files that were edited after an approval."""
    edits, implicit = _last_policy_edits(context), _implicit_approval(context)
    seen = {
        login: max(each.head_serial or _last_head_before(context, each.remark_key, each.at) for each in given)
        for login, given in _explicit_approvals(context).items()
    }
    found = []
    for area in context.coverage.areas():
        approving = area.approved_by({login: context.person(login).access for login in seen})
        owners = set(approving).difference(area.approved_by(implicit))
        paths: dict[frozenset[str], list[str]] = defaultdict(list)
        for path in area.paths:
            edited = edits.get(path, 1) if is_policy_file(path) else 0
            paths[frozenset(login for login in owners if seen[login] < edited)].append(path)
        found += [replace(area, paths=tuple(each), outdated=outdated) for outdated, each in paths.items()]
    return found


def _announce_outdated(context: RuleContext, pending: Sequence[Area]) -> Decision:
    """Announce policy edits that outdate an approval. One whose head is unknown was answered when given."""
    explicit = _explicit_approvals(context)
    outdated = {login for area in pending for login in area.outdated}
    notified = {login for login in outdated if any(each.head_serial for each in explicit[login])}
    if not (paths := sorted(path for area in pending if area.outdated & notified for path in area.paths)):
        return Decision()
    last_approval = max(each.remark_id for login in notified for each in explicit[login])
    text = (
        f"{series(map(code, paths), limit=6)} changed after {series(map(code, sorted(notified)))} approved. "
        "An approval does not cover later edits to the config or to OWNERS files, so a new `/approve` is needed."
    )
    return Decision(effects={f"approval-outdated-{last_approval}": Comment(text)})


def _announce_reset(context: RuleContext) -> Decision:
    in_force = _approvers(context)
    reset = {
        login: given[-1].head_serial
        for login, given in context.approvals.items()
        if given and given[-1].head_serial and login not in in_force
    }
    if not reset:
        return Decision()
    serial = max(reset.values())
    names = series(code(login) for login in sorted(reset) if reset[login] == serial)
    text = (
        f"The approval from {names} no longer counts, because the patch or its base has changed "
        f"and `approve.reset_on_push` is set. Commit {commit(context.pull.head_sha)} needs a new `/approve`."
    )
    return Decision(effects={f"approval-lapsed-{serial}": Comment(text)})


def _linked_issue(context: RuleContext) -> str | None:
    """Return the first issue that the description links, ignoring HTML comments such as a template's example."""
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
        return f"{series(map(code, broken))} cannot be read, so nobody can approve the files it covers. Fix it first."
    if any(each.people for each in ownerships):
        return f"you are not an approver of any file that this pull request changes.{ask}"
    who = fallback_approver(min(each.fallback_access for each in ownerships))
    return f"these files have no owner, so only {who} can approve them."


FEATURE = Feature(
    commands={APPROVE: approve, CANCEL: cancel},
    rule=rule,
    review_buttons={
        ReviewState.APPROVED: ParsedCommand("/approve"),
        ReviewState.CHANGES_REQUESTED: ParsedCommand("/approve", "cancel"),
    },
)
