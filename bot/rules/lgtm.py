"""/lgtm: a collaborator has read this very commit."""

from bot.commands.declaration import Command
from bot.messages import lgtm as say
from bot.messages.replies import ask_again
from bot.model.effects import Comment
from bot.model.facts import Access
from bot.model.ledger import Entry
from bot.model.verdicts import Need, Verdict
from bot.rules.feature import Feature, Order, Outcome, refuse
from bot.rules.situation import Situation

LABEL = "lgtm"

GIVE = Command(
    id="lgtm",
    usage="/lgtm",
    does="Says that the current commit looks good. A push lapses it.",
    who="Collaborators, except the author",
    forms=("/lgtm( no-issue)?",),
)
CANCEL = Command(
    id="lgtm-cancel",
    usage="/lgtm cancel",
    does="Withdraws the lgtm, whoever gave it. Also `/remove-lgtm`.",
    who="Collaborators and the author",
    forms=(r"/lgtm cancel\b.*", "/remove-lgtm( .*)?"),
    when_closed=True,
)


def give(situation: Situation, order: Order) -> Outcome:
    if order.person.login == situation.author.login:
        return refuse(say.own_pull(situation.suggest_reviewers()))
    if order.person.access is Access.NONE:
        return refuse(say.not_a_collaborator(situation.suggest_reviewers(besides=order.person.login)))
    return Outcome() if order.saw_head else refuse(ask_again(situation.pull.head_sha))


def cancel(situation: Situation, order: Order) -> Outcome:
    if order.person.access is Access.NONE and order.person.login != situation.author.login:
        return refuse(say.CANNOT_CANCEL)
    return Outcome()


def rule(situation: Situation) -> Verdict:
    given: list[Entry] = []
    for entry in situation.standing(GIVE.id, CANCEL.id):
        given = [*given, entry] if entry.command == GIVE.id else []
    head = situation.ledger.head
    if any(entry.head_serial == head.serial for entry in given):
        return Verdict(labels={LABEL: True})
    missing = Verdict(needs=(Need("/lgtm"),), labels={LABEL: False})
    if not given:
        return missing
    reviewed = next(each for each in situation.ledger.heads if each.serial == given[-1].head_serial)
    givers = sorted({entry.author for entry in given if entry.head_serial == reviewed.serial})
    text = say.lapsed(givers, head.sha, head.base_ref if head.base_ref != reviewed.base_ref else None)
    return missing | Verdict(effects={f"lgtm-lapsed-{reviewed.serial}": Comment(text)})


FEATURE = Feature(commands={GIVE: give, CANCEL: cancel}, rule=rule)
