"""Turns the commands in new remarks into ledger entries and effects."""

from collections.abc import Sequence
from dataclasses import replace

from pacegate_bot.commands.parser import COMMAND_LIMIT
from pacegate_bot.dispatch.after_restore import replayed
from pacegate_bot.dispatch.apply_effects import foreseeing
from pacegate_bot.dispatch.find_commands import CommentCommands, MatchedCommand
from pacegate_bot.dispatch.registry import HANDLERS
from pacegate_bot.messages import replies
from pacegate_bot.model.effects import Comment, Effect
from pacegate_bot.model.facts import UserComment
from pacegate_bot.model.ledger import CommandRecord
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Invocation, Outcome, refuse


def run_commands(situation: RuleContext, readings: Sequence[CommentCommands]) -> tuple[RuleContext, dict[str, Effect]]:
    """The situation with the accepted commands in its ledger, and what they set off."""
    effects: dict[str, Effect] = {}
    for reading in readings:
        situation, set_off = _obey(situation, reading)
        effects |= {} if reading.is_history else set_off
    read = situation.ledger.read_remarks | {reading.remark.version_key for reading in readings}
    return replace(situation, ledger=replace(situation.ledger, read_remarks=read)), effects


def _obey(situation: RuleContext, reading: CommentCommands) -> tuple[RuleContext, dict[str, Effect]]:
    remark, requests = reading.remark, reading.requests
    person, reply_key = situation.person(remark.author), f"reply-{remark.version_key}"
    if sum(not request.by_button and not request.hint for request in requests) > COMMAND_LIMIT:
        return situation, {} if person.is_bot else {reply_key: Comment(replies.too_many_commands(remark.author))}
    effects: dict[str, Effect] = {}
    answers, saw_head = [], _saw_head(situation, remark)
    for position, request in enumerate(requests):
        order = Invocation(
            request.call, request.argument or "", person, remark, saw_head, request.by_button, reading.is_history
        )
        outcome = _outcome(situation, request, order)
        outcome = replayed(situation, order, outcome, reading.replay) if reading.replay else outcome
        if outcome.accepted:
            situation = _with_entry(situation, position, request, order, outcome.job_ids)
        for index, effect in enumerate(() if reading.is_history else outcome.effects):
            effects[f"{remark.key}-{position}-{index}"] = effect
            situation = foreseeing(situation, effect, remark.at)
        if outcome.answer and not request.by_button and not remark.edited:
            answers.append((request.call, outcome.answer))
    if answers and not person.is_bot:  # answering another bot could start an endless exchange
        effects[reply_key] = Comment(replies.reply(remark.author, answers))
    return situation, effects


def _saw_head(situation: RuleContext, remark: UserComment) -> bool:
    if situation.snapshot.pull is None:
        return False
    head = situation.ledger.head
    return remark.at > head.first_seen and remark.reviewed_sha in (None, head.sha)


def _outcome(situation: RuleContext, request: MatchedCommand, order: Invocation) -> Outcome:
    command = request.command
    if request.argument is None:
        return refuse(request.hint or replies.usage(command.usage))
    if situation.snapshot.pull is None and not command.on_issues:
        return refuse(replies.ONLY_ON_PULLS)
    if not situation.snapshot.is_open and not command.when_closed:
        return refuse(replies.only_while_open(is_pull=situation.snapshot.pull is not None))
    return HANDLERS[command.id](situation, order)


def _with_entry(
    situation: RuleContext, position: int, request: MatchedCommand, order: Invocation, job_ids: tuple[int, ...]
) -> RuleContext:
    ledger, remark = situation.ledger, order.remark
    entry = CommandRecord(
        remark_key=remark.key,
        remark_id=remark.id,
        position=position,
        command=request.command.id,
        argument=order.argument,
        author=order.person.login,
        access=order.person.access,
        at=remark.at,
        url=remark.url,
        head_serial=ledger.head.serial if order.saw_head else None,
        job_ids=job_ids,
        by_button=order.by_button,
        author_id=remark.author_id,
    )
    return replace(situation, ledger=replace(ledger, entries=(*ledger.entries, entry)))
