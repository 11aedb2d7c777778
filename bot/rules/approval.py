"""/approve: each changed file has the word of one of its owners."""

import difflib
from collections.abc import Collection, Iterable

from bot.commands.declaration import Command
from bot.commands.parser import Call
from bot.messages import approval as say
from bot.model.facts import Access, ReviewState
from bot.model.verdicts import Need, Notice, Verdict
from bot.owners.areas import Area, suggest
from bot.rules.feature import Feature, Order, Outcome, refuse
from bot.rules.situation import APPROVE_CANCEL_ID, APPROVE_ID, Situation

LABEL = "approved"

APPROVE = Command(
    id=APPROVE_ID,
    usage="/approve",
    does="Approves the changed files that you own, as GitHub's Approve button does. It outlasts pushes.",
    who="Approvers in OWNERS",
    forms=(r"/approve( (?P<argument>(?!cancel\b).*))?",),
)
CANCEL = Command(
    id=APPROVE_CANCEL_ID,
    usage="/approve cancel",
    does="Withdraws your own approval, as requesting changes does. Also `/remove-approve`.",
    who="Whoever approved",
    forms=(r"/approve cancel\b.*", "/remove-approve( .*)?"),
    when_closed=True,
    reads_access=False,
)


def approve(situation: Situation, order: Order) -> Outcome:
    login, areas = order.person.login, situation.areas
    first_word = order.argument.partition(" ")[0]
    if difflib.get_close_matches(first_word.lower(), ["cancel"], cutoff=0.8):
        return refuse(say.MEANT_TO_CANCEL)
    if any(area.can_approve(login, order.person.access) for area in areas):
        return Outcome()
    if any(login in area.ownership.people for area in areas):
        return refuse(say.NO_ACCESS)
    return refuse(say.not_an_approver(areas, _suggest(situation, areas)))


def cancel(situation: Situation, order: Order) -> Outcome:
    # Always entered: the approval that it withdraws may be on its way in a late webhook.
    approvers, _ = _approvals(situation)
    return Outcome(answer=None if order.person.login in approvers else say.NOTHING_TO_CANCEL)


def rule(situation: Situation) -> Verdict:
    approvers, urls = _approvals(situation)
    areas = situation.areas
    pending = [area for area in areas if not area.approved_by(approvers)]
    approved = bool(areas) and not pending
    broken = sorted({area.ownership.broken_by for area in pending if area.ownership.broken_by})
    counting = {login for area in areas for login in area.approved_by(approvers)}
    body = say.notice(
        approved=approved,
        approvals={login: urls.get(login) for login in sorted(counting)},
        owners_lines=say.owners_lines(areas, approvers, situation.links, situation.pull.base_ref),
        suggested=_suggest(situation, pending, besides=approvers),
        problems=[problem for path in broken for problem in situation.policy.owners.broken[path]],
        links=situation.links,
    )
    return Verdict(
        needs=() if approved else (Need("/approve"),),
        labels={LABEL: approved},
        notices={"approval": Notice(body, leads=True)},
    )


def _approvals(situation: Situation) -> tuple[dict[str, Access], dict[str, str]]:
    """Whose approval stands, with the access that they had when they gave it, and where they gave it."""
    author = situation.author
    # Authors approve what OWNERS gives them. An admin's right to files that have no owner takes a spoken /approve.
    approvers = {author.login: min(author.access, Access.WRITE)} if situation.pusher == author else {}
    urls = {}
    for entry in situation.standing(APPROVE.id, CANCEL.id):
        if entry.command == APPROVE.id:
            approvers[entry.author], urls[entry.author] = entry.access, entry.url
        else:
            approvers.pop(entry.author, None)
    return approvers, urls


def _suggest(situation: Situation, areas: Iterable[Area], besides: Collection[str] = ()) -> list[str]:
    return suggest(areas, excluding={situation.author.login, *besides}, seed=situation.snapshot.number)


FEATURE = Feature(
    commands={APPROVE: approve, CANCEL: cancel},
    rule=rule,
    review_buttons={
        ReviewState.APPROVED: Call("/approve"),
        ReviewState.CHANGES_REQUESTED: Call("/approve", "cancel"),
    },
)
