"""Turns new remarks into ledger entries and effects. Each remark is read once, as it was first written."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain, islice

from bot.commands.declaration import Command
from bot.commands.parser import COMMAND_LIMIT, Call, find_calls
from bot.messages import replies
from bot.model.effects import Comment, Effect
from bot.model.facts import Remark
from bot.model.ledger import Entry, Ledger
from bot.rules.feature import Order, Outcome, refuse
from bot.rules.situation import Situation
from bot.rules.table import HANDLERS, REVIEW_BUTTONS

_LATE_WEBHOOK = timedelta(minutes=10)  # the first webhook from a repository tells of something a little earlier


@dataclass(frozen=True)
class Request:
    command: Command
    call: Call
    argument: str | None  # None if the command's name is right and the rest is not
    by_button: bool = False


@dataclass(frozen=True)
class Reading:
    remark: Remark
    requests: tuple[Request, ...]
    is_history: bool  # from before the bot's time: it enters the ledger, but sets nothing off


def read_new(
    remarks: Iterable[Remark], ledger: Ledger, bot_names: Collection[str], known_since: datetime
) -> list[Reading]:
    """Where a remark comes twice the first wins, so list the webhooks' copies before the snapshot's."""
    seen = set(ledger.read_remarks)
    readings = []
    for remark in remarks:
        if seen.isdisjoint({remark.key, remark.version_key}):
            seen.add(remark.version_key)
            readings.append(
                Reading(remark, tuple(_requests(remark, bot_names)), remark.at < known_since - _LATE_WEBHOOK)
            )
    return sorted(readings, key=lambda reading: (reading.remark.at, reading.remark.id))


def _requests(remark: Remark, bot_names: Collection[str]) -> Iterator[Request]:
    if remark.review_state in REVIEW_BUTTONS:
        yield from (replace(request, by_button=True) for request in _known([REVIEW_BUTTONS[remark.review_state]]))
    # Anyone with write access can edit another person's words, so an edited text speaks for nobody.
    if not remark.edited:
        yield from islice(_known(find_calls(remark.body, bot_names)), COMMAND_LIMIT + 1)


def _known(calls: Iterable[Call]) -> Iterator[Request]:
    """Other bots' commands are passed over in silence."""
    for call in calls:
        readings = [Request(command, call, command.argument_in(call)) for command in HANDLERS]
        exact = (each for each in readings if each.argument is not None)
        same_name = (each for each in readings if each.command.usage.split()[0] == call.name)
        yield from islice(chain(exact, same_name), 1)


def obey(situation: Situation, readings: Sequence[Reading]) -> tuple[Situation, dict[str, Effect]]:
    """The situation with the accepted commands in its ledger, and what they set off."""
    effects: dict[str, Effect] = {}
    for reading in readings:
        situation, set_off = _obey(situation, reading.remark, reading.requests)
        effects |= {} if reading.is_history else set_off
    read = situation.ledger.read_remarks | {reading.remark.version_key for reading in readings}
    return replace(situation, ledger=replace(situation.ledger, read_remarks=read)), effects


def _obey(situation: Situation, remark: Remark, requests: Sequence[Request]) -> tuple[Situation, dict[str, Effect]]:
    person, reply_key = situation.person(remark.author), f"reply-{remark.version_key}"
    if sum(not request.by_button for request in requests) > COMMAND_LIMIT:
        return situation, {} if person.is_bot else {reply_key: Comment(replies.too_many_commands(remark.author))}
    effects: dict[str, Effect] = {}
    answers = []
    for position, request in enumerate(requests):
        order = Order(request.call, request.argument or "", person, remark.at, _saw_head(situation, remark))
        outcome = _outcome(situation, request, order)
        if outcome.accepted:
            situation = _with_entry(situation, remark, position, request.command, order, outcome.job_ids)
        effects |= {f"{remark.key}-{position}-{index}": each for index, each in enumerate(outcome.effects)}
        if outcome.answer and not request.by_button:
            answers.append((request.call, outcome.answer))
    if answers and not person.is_bot:  # answering another bot could start an endless exchange
        effects[reply_key] = Comment(replies.reply(remark.author, answers))
    return situation, effects


def _saw_head(situation: Situation, remark: Remark) -> bool:
    if situation.snapshot.pull is None:
        return False
    head = situation.ledger.head
    return remark.at > head.first_seen and remark.reviewed_sha in (None, head.sha)


def _outcome(situation: Situation, request: Request, order: Order) -> Outcome:
    command = request.command
    if request.argument is None:
        return refuse(replies.usage(command.usage))
    if situation.snapshot.pull is None:
        return HANDLERS[command](situation, order) if command.on_issues else refuse(replies.ONLY_ON_PULLS)
    if not situation.snapshot.is_open and not command.when_closed:
        return refuse(replies.ONLY_WHILE_OPEN)
    return HANDLERS[command](situation, order)


def _with_entry(
    situation: Situation, remark: Remark, position: int, command: Command, order: Order, job_ids: tuple[int, ...]
) -> Situation:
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
        job_ids=job_ids,
    )
    return replace(situation, ledger=replace(ledger, entries=(*ledger.entries, entry)))
