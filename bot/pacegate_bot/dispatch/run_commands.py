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


def run_commands(context: RuleContext, readings: Sequence[CommentCommands]) -> tuple[RuleContext, dict[str, Effect]]:
    """The situation with the accepted commands in its ledger, and what they set off."""
    effects: dict[str, Effect] = {}
    for reading in readings:
        context, set_off = _obey(context, reading)
        effects |= {} if reading.is_history else set_off
    read = context.ledger.read_remarks | {reading.remark.version_key for reading in readings}
    return replace(context, ledger=replace(context.ledger, read_remarks=read)), effects


def _obey(context: RuleContext, reading: CommentCommands) -> tuple[RuleContext, dict[str, Effect]]:
    comment, requests = reading.remark, reading.requests
    person, reply_key = context.person(comment.author), f"reply-{comment.version_key}"
    if sum(not request.by_button and not request.hint for request in requests) > COMMAND_LIMIT:
        return context, {} if person.is_bot else {reply_key: Comment(replies.too_many_commands(comment.author))}
    effects: dict[str, Effect] = {}
    answers, saw_head = [], _saw_head(context, comment)
    for position, request in enumerate(requests):
        invocation = Invocation(
            request.call, request.argument or "", person, comment, saw_head, request.by_button, reading.is_history
        )
        outcome = _outcome(context, request, invocation)
        outcome = replayed(context, invocation, outcome, reading.replay) if reading.replay else outcome
        if outcome.accepted:
            context = _with_entry(context, position, request, invocation, outcome.job_ids)
        for index, effect in enumerate(() if reading.is_history else outcome.effects):
            effects[f"{comment.key}-{position}-{index}"] = effect
            context = foreseeing(context, effect, comment.at)
        if outcome.answer and not request.by_button and not comment.edited:
            answers.append((request.call, outcome.answer))
    if answers and not person.is_bot:  # answering another bot could start an endless exchange
        effects[reply_key] = Comment(replies.reply(comment.author, answers))
    return context, effects


def _saw_head(context: RuleContext, comment: UserComment) -> bool:
    if context.snapshot.pull is None:
        return False
    head = context.ledger.head
    return comment.at > head.first_seen and comment.reviewed_sha in (None, head.sha)


def _outcome(context: RuleContext, request: MatchedCommand, invocation: Invocation) -> Outcome:
    command = request.command
    if request.argument is None:
        return refuse(request.hint or replies.usage(command.usage))
    if context.snapshot.pull is None and not command.on_issues:
        return refuse(replies.ONLY_ON_PULLS)
    if not context.snapshot.is_open and not command.when_closed:
        return refuse(replies.only_while_open(is_pull=context.snapshot.pull is not None))
    return HANDLERS[command.id](context, invocation)


def _with_entry(
    context: RuleContext, position: int, request: MatchedCommand, invocation: Invocation, job_ids: tuple[int, ...]
) -> RuleContext:
    ledger, comment = context.ledger, invocation.remark
    entry = CommandRecord(
        remark_key=comment.key,
        remark_id=comment.id,
        position=position,
        command=request.command.id,
        argument=invocation.argument,
        author=invocation.person.login,
        access=invocation.person.access,
        at=comment.at,
        url=comment.url,
        head_serial=ledger.head.serial if invocation.saw_head else None,
        job_ids=job_ids,
        by_button=invocation.by_button,
        author_id=comment.author_id,
    )
    return replace(context, ledger=replace(ledger, entries=(*ledger.entries, entry)))
