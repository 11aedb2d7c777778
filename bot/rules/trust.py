"""/ok-to-test: a stranger's code runs only once someone trusted has seen that very commit."""

from bot.commands.declaration import CANCEL_WORD, Command
from bot.messages import trust as say
from bot.messages.replies import ask_again
from bot.model.effects import Comment
from bot.model.labels import NEEDS_OK_TO_TEST, OK_TO_TEST
from bot.model.verdicts import Need, Verdict, Wish
from bot.rules.feature import Feature, Order, Outcome, refuse
from bot.rules.situation import Situation

_WHO = "People with write access, and members of the organisation"

ALLOW = Command(
    id="ok-to-test",
    usage="/ok-to-test [SHA]",
    does="Lets the current commit of an outsider's pull request run on the runners.",
    who=_WHO,
    forms=("/ok-to-test( (?P<argument>[0-9a-f]{7,40}))?",),
)
CANCEL = Command(
    id="ok-to-test-cancel",
    usage="/ok-to-test cancel",
    does="Withdraws that, and ends the build.",
    who=_WHO,
    forms=(rf"/ok-to-test {CANCEL_WORD}.*",),
    only_blocks=True,
    when_closed=True,
)


def _is_insiders_work(situation: Situation) -> bool:
    return situation.is_trusted(situation.author) and situation.is_trusted(situation.pusher)


def may_run(situation: Situation) -> bool:
    if _is_insiders_work(situation):
        return True
    history = situation.standing(ALLOW.id, CANCEL.id)
    return bool(history) and history[-1].command == ALLOW.id and history[-1].head_serial == situation.ledger.head.serial


def allow(situation: Situation, order: Order) -> Outcome:
    sha = situation.pull.head_sha
    if not situation.is_trusted(order.person):
        return refuse(say.NOT_TRUSTED)
    if _is_insiders_work(situation):
        return Outcome()
    if not sha.startswith(order.argument.lower()):
        return refuse(say.wrong_commit(sha))
    return Outcome() if order.saw_head else refuse(ask_again(sha))


def cancel(situation: Situation, order: Order) -> Outcome:
    if not situation.is_trusted(order.person):
        return refuse(say.NOT_TRUSTED)
    return refuse(say.ALREADY_TRUSTED) if _is_insiders_work(situation) else Outcome()


def rule(situation: Situation) -> Verdict:
    is_allowed = may_run(situation)
    labels = {NEEDS_OK_TO_TEST: Wish.exactly_if(not is_allowed and situation.config.jobs)}
    if not _is_insiders_work(situation):
        labels[OK_TO_TEST] = Wish.exactly_if(is_allowed)
    elif situation.ledger.history(ALLOW.id):
        labels[OK_TO_TEST] = Wish.ONCE  # a workflow may wait for it, whoever the author is
    if "/ok-to-test" in situation.config.ignore_commands:
        labels = {}  # they are the other bot's
    if is_allowed or not situation.automatic_jobs:
        return Verdict(labels=labels)
    head, ledger = situation.ledger.head, situation.ledger
    is_first = not ledger.builds and not any(key.startswith("ok-to-test-") for key in ledger.effect_keys)
    request = say.request(situation.author.login, head.sha, situation.suggest_reviewers(), is_first)
    return Verdict(needs=(Need("/ok-to-test"),), labels=labels, effects={f"ok-to-test-{head.serial}": Comment(request)})


FEATURE = Feature(commands={ALLOW: allow, CANCEL: cancel}, rule=rule)
