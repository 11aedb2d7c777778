"""Runs the handlers of new commands, which gives ledger entries, effects and replies."""

from collections.abc import Sequence
from dataclasses import replace

from pacegate_bot.commands.parser import COMMAND_LIMIT
from pacegate_bot.dispatch.after_restore import replayed
from pacegate_bot.dispatch.apply_effects import apply_effect
from pacegate_bot.dispatch.find_commands import CommentCommands, MatchedCommand
from pacegate_bot.dispatch.registry import HANDLERS
from pacegate_bot.messages import replies
from pacegate_bot.model.effects import Comment, Effect
from pacegate_bot.model.facts import UserComment
from pacegate_bot.model.ledger import CommandRecord
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Invocation, Outcome, refuse


def run_commands(context: RuleContext, comments: Sequence[CommentCommands]) -> tuple[RuleContext, dict[str, Effect]]:
    """Return the context with the accepted commands in its ledger, and their effects by key."""
    effects: dict[str, Effect] = {}
    for unread in comments:
        context, caused = _run_comment(context, unread)
        effects |= {} if unread.is_history else caused
    read = context.ledger.read_remarks | {unread.comment.version_key for unread in comments}
    return replace(context, ledger=replace(context.ledger, read_remarks=read)), effects


def _run_comment(context: RuleContext, unread: CommentCommands) -> tuple[RuleContext, dict[str, Effect]]:
    comment, commands = unread.comment, unread.commands
    person, reply_key = context.person(comment.author), f"reply-{comment.version_key}"
    if sum(not matched.by_button and not matched.hint for matched in commands) > COMMAND_LIMIT:
        return context, {} if person.is_bot else {reply_key: Comment(replies.too_many_commands(comment.author))}
    effects: dict[str, Effect] = {}
    answers, saw_head = [], _saw_head(context, comment)
    for position, matched in enumerate(commands):
        invocation = Invocation(
            matched.call, matched.argument or "", person, comment, saw_head, matched.by_button, unread.is_history
        )
        outcome = _outcome(context, matched, invocation)
        outcome = replayed(context, invocation, outcome, unread.replay) if unread.replay else outcome
        if outcome.accepted:
            context = _with_entry(context, position, matched, invocation, outcome)
        for index, effect in enumerate(() if unread.is_history else outcome.effects):
            effects[f"{comment.key}-{position}-{index}"] = effect
            context = apply_effect(context, effect, comment.at)
        if outcome.answer and not matched.by_button and not comment.edited:
            answers.append((matched.call, outcome.answer))
    if answers and not person.is_bot:  # answering another bot could start an endless exchange
        effects[reply_key] = Comment(replies.reply(comment.author, answers))
    return context, effects


def _saw_head(context: RuleContext, comment: UserComment) -> bool:
    if context.snapshot.pull is None:
        return False
    head = context.ledger.head
    return comment.at > head.first_seen and comment.reviewed_sha in (None, head.sha)


def _outcome(context: RuleContext, matched: MatchedCommand, invocation: Invocation) -> Outcome:
    command = matched.command
    if matched.argument is None:
        return refuse(matched.hint or replies.usage(command.usage))
    if context.snapshot.pull is None and not command.on_issues:
        return refuse(replies.ONLY_ON_PULLS)
    if not context.snapshot.is_open and not command.when_closed:
        return refuse(replies.only_while_open(is_pull=context.snapshot.pull is not None))
    return HANDLERS[command.id](context, invocation)


def _with_entry(
    context: RuleContext, position: int, matched: MatchedCommand, invocation: Invocation, outcome: Outcome
) -> RuleContext:
    ledger, comment = context.ledger, invocation.comment
    entry = CommandRecord(
        remark_key=comment.key,
        remark_id=comment.id,
        position=position,
        command=matched.command.id,
        argument=outcome.accepted_part or invocation.argument,
        author=invocation.person.login,
        access=invocation.person.access,
        at=comment.at,
        url=comment.url,
        head_serial=ledger.head.serial if invocation.saw_head else None,
        job_ids=outcome.job_ids,
        by_button=invocation.by_button,
        author_id=comment.author_id,
        name=matched.call.name if matched.command.is_two_way else "",
    )
    return replace(context, ledger=replace(ledger, entries=(*ledger.entries, entry)))
