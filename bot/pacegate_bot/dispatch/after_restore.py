"""Handles commands that a restored database has no record of, without repeating their effects.

They enter the ledger as usual, so holds, cancels and signatures count, and a grant counts only for a head that the
ledger shows it was given on. Their effects depend on what GitHub shows. If the bot wrote anything on the pull request
or issue after a command, it had read that command, and nothing is done again. If it wrote nothing, it may have been
down, or the command may have left no trace. It then performs the effects that always leave a trace, such as a reply or
a build, and asks for the command to be repeated if it has others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pacegate_bot.dispatch.find_commands import CommentCommands, Replay
from pacegate_bot.messages import replies
from pacegate_bot.messages.build.report import reports_a_failure
from pacegate_bot.messages.markdown import hidden_key
from pacegate_bot.model.effects import CancelBuild, Comment, Effect, PromiseBackports, Reassign, Relabel, RunJobs, Sign
from pacegate_bot.model.facts import EventKind, Medium, Snapshot, UserComment
from pacegate_bot.model.labels import HOLD, normalized
from pacegate_bot.model.ledger import LabelOwner, Ledger, post_key
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Invocation, Outcome

_WRITES = (EventKind.LABELED, EventKind.UNLABELED, EventKind.OTHER)


@dataclass(frozen=True)
class Restore:
    at: datetime
    is_first_reconcile: bool  # this pull request or issue has not been reconciled since the restore


def unrecorded_comments(snapshot: Snapshot, ledger: Ledger) -> list[datetime]:
    """The times of the bot's comments that the ledger lacks. Edited ones are ignored: any writer can edit them."""
    return [each.at for each, key in _own_comments(snapshot) if not each.edited and post_key(key) not in ledger.posts]


def unrecorded_events(snapshot: Snapshot, ledger: Ledger, known_until: datetime | None) -> list[datetime]:
    """The times at which the App acted after an unread comment, and after any write that the database knows of."""
    others = (each for each in snapshot.comments if each.author != snapshot.taken_by)
    unread = [each.at for each in others if ledger.read_remarks.isdisjoint({each.key, each.version_key})]
    if not unread or snapshot.author == snapshot.taken_by:  # other reconciles label what the bot opened
        return []
    since = max(min(unread), known_until) if known_until else min(unread)
    return [at for at in _own_events(snapshot) if at >= since]


def after_restore(
    context: RuleContext, new_comments: Sequence[CommentCommands], restore: Restore | None
) -> tuple[RuleContext, list[CommentCommands]]:
    """Flag the comments from before the restore, and adopt the labels that the rules set after the backup."""
    if restore is None:
        return context, list(new_comments)
    snapshot, ledger = context.snapshot, context.ledger
    traces = [*(each.edited_at or each.at for each, _ in _own_comments(snapshot)), *_own_events(snapshot)]

    def marked(unread: CommentCommands) -> CommentCommands:
        if unread.comment.at > restore.at:
            return unread
        was_read = any(at >= unread.comment.at for at in traces)
        return replace(unread, replay=Replay.DONE if was_read else Replay.UNSURE)

    if restore.is_first_reconcile:
        latest = {normalized(each.subject): each.kind for each in snapshot.events if each.kind in _WRITES}
        taken_off = {name: LabelOwner.THEIRS for name, kind in latest.items() if kind is EventKind.UNLABELED}
        ledger = replace(ledger, label_marks={**taken_off, **ledger.label_marks})
        context = replace(context, ledger=ledger, is_adopting=True)
    return context, list(map(marked, new_comments))


def replayed(context: RuleContext, invocation: Invocation, outcome: Outcome, replay: Replay) -> Outcome:
    """Strip from an outcome the effects that may have happened already."""
    if replay is Replay.DONE:
        # A grant that counted then may not count now, because its head's time is lost. Tell its author.
        is_grant_lost = context.snapshot.pull and outcome.answer == replies.ask_again(context.pull.head_sha)
        # An lgtm on this head survives the restore, so a failure must too. Only a rerun can bring it back.
        has_failed = invocation.saw_head and any(
            (each.edited_at or each.at) >= invocation.comment.at and reports_a_failure(each.body)
            for each, _ in _own_comments(context.snapshot)
        )
        wanted = (Sign, CancelBuild, RunJobs) if has_failed else (Sign, CancelBuild)
        internal = tuple(each for each in outcome.effects if isinstance(each, wanted))
        return replace(
            outcome, effects=internal, answer=replies.COMMIT_UNKNOWN_AFTER_A_RESTORE if is_grant_lost else None
        )
    safe = Sign | CancelBuild | Comment | RunJobs | PromiseBackports
    kept = tuple(each for each in outcome.effects if isinstance(each, safe))
    is_in_doubt = any(not isinstance(each, safe) and not _is_incidental(each) for each in outcome.effects)
    return replace(outcome, effects=kept, answer=replies.UNSURE_AFTER_A_RESTORE if is_in_doubt else outcome.answer)


def _is_incidental(effect: Effect) -> bool:
    """Whether an effect is a mere side effect: /lgtm assigning its author, or /unhold removing the label."""
    return effect == Relabel(remove=(HOLD,)) or (isinstance(effect, Reassign) and not effect.reports_refusal)


def _own_comments(snapshot: Snapshot) -> Iterator[tuple[UserComment, str]]:
    for comment in snapshot.comments:
        is_own = comment.author == snapshot.taken_by and comment.medium is Medium.COMMENT
        if is_own and (key := hidden_key(comment.body)):
            yield comment, key


def _own_events(snapshot: Snapshot) -> Iterator[datetime]:
    return (each.at for each in snapshot.events if each.actor == snapshot.taken_by and each.kind in _WRITES)
