"""Turns new remarks into ledger entries and effects. Each remark is read once, as it was first written."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from bot.commands.declaration import Command
from bot.commands.parser import COMMAND_LIMIT, Call, find_calls
from bot.messages import replies
from bot.model.effects import Comment, Effect
from bot.model.facts import Remark
from bot.model.ledger import Entry, Ledger
from bot.rules.feature import Order, Outcome, refuse
from bot.rules.situation import Situation
from bot.rules.table import HANDLERS, REVIEW_BUTTONS


@dataclass(frozen=True)
class Request:
    command: Command
    call: Call
    argument: str
    by_button: bool = False


@dataclass(frozen=True)
class Reading:
    remark: Remark
    requests: tuple[Request, ...]


def read_new(remarks: Iterable[Remark], ledger: Ledger, bot_names: Collection[str]) -> list[Reading]:
    """Where a remark comes twice the first wins, so list the webhooks' copies before the snapshot's."""
    seen = set(ledger.read_remarks)
    readings = []
    for remark in remarks:
        if seen.isdisjoint({remark.key, remark.version_key}):
            seen.add(remark.version_key)
            readings.append(Reading(remark, tuple(_requests(remark, bot_names))))
    return sorted(readings, key=lambda reading: (reading.remark.at, reading.remark.id))


def _requests(remark: Remark, bot_names: Collection[str]) -> Iterator[Request]:
    if remark.review_state in REVIEW_BUTTONS:
        yield from (replace(request, by_button=True) for request in _known([REVIEW_BUTTONS[remark.review_state]]))
    # Anyone with write access can edit another person's words, so an edited text speaks for nobody.
    if not remark.edited:
        yield from islice(_known(find_calls(remark.body, bot_names)), COMMAND_LIMIT + 1)


def _known(calls: Iterable[Call]) -> Iterator[Request]:
    for call in calls:
        for command in HANDLERS:
            if (argument := command.argument_in(call)) is not None:
                yield Request(command, call, argument)


def obey(situation: Situation, readings: Sequence[Reading]) -> tuple[Situation, dict[str, Effect]]:
    """The situation with the accepted commands in its ledger, and what they set off."""
    effects: dict[str, Effect] = {}
    for reading in readings:
        remark = reading.remark
        if sum(not request.by_button for request in reading.requests) > COMMAND_LIMIT:
            effects[f"reply-{remark.version_key}"] = Comment(replies.too_many_commands(remark.author))
            continue
        answers = []
        for position, request in enumerate(reading.requests):
            order = Order(request.call, request.argument, situation.person(remark.author), _saw_head(situation, remark))
            outcome = _outcome(situation, request.command, order)
            if outcome.accepted:
                situation = _with_entry(situation, remark, position, request.command, order)
            effects |= {f"{remark.key}-{position}-{index}": each for index, each in enumerate(outcome.effects)}
            if outcome.answer and not request.by_button:
                answers.append((request.call, outcome.answer))
        # Answering another bot could start an endless exchange.
        if answers and not situation.person(remark.author).is_bot:
            effects[f"reply-{remark.version_key}"] = Comment(replies.reply(remark.author, answers))
    read = situation.ledger.read_remarks | {reading.remark.version_key for reading in readings}
    return replace(situation, ledger=replace(situation.ledger, read_remarks=read)), effects


def _saw_head(situation: Situation, remark: Remark) -> bool:
    if situation.snapshot.pull is None:
        return False
    head = situation.ledger.head
    return remark.at > head.first_seen and remark.reviewed_sha in (None, head.sha)


def _outcome(situation: Situation, command: Command, order: Order) -> Outcome:
    if situation.snapshot.pull is None:
        return HANDLERS[command](situation, order) if command.on_issues else refuse(replies.ONLY_ON_PULLS)
    if not situation.snapshot.is_open and not command.when_closed:
        return refuse(replies.ONLY_WHILE_OPEN)
    return HANDLERS[command](situation, order)


def _with_entry(situation: Situation, remark: Remark, position: int, command: Command, order: Order) -> Situation:
    ledger = situation.ledger
    entry = Entry(
        remark_key=remark.key,
        remark_id=remark.id,
        position=position,
        command=command.id,
        argument=order.argument,
        author=order.person.login,
        access=order.person.access,
        at=remark.at,
        url=remark.url,
        head_serial=ledger.head.serial if order.saw_head else None,
    )
    return replace(situation, ledger=replace(ledger, entries=(*ledger.entries, entry)))
