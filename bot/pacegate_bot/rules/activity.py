"""Finds when people last commented or acted. Bots, including this one, do not count."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from pacegate_bot.commands.parser import is_only_commands, names_of_bot
from pacegate_bot.model.facts import Access, Medium, UserComment
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.question_detection import is_a_question

NEVER = datetime.min.replace(tzinfo=UTC)


def is_a_person(context: RuleContext, login: str) -> bool:
    return not context.person(login).is_bot and login != context.bot_login


def is_a_maintainer(context: RuleContext, login: str) -> bool:
    """Whether someone is a collaborator or an owner of the changed files, and not the author."""
    has_a_role = context.person(login).access > Access.NONE or login in context.coverage.owners
    return has_a_role and login != context.author.login and not context.person(login).is_bot


def human_comments(context: RuleContext) -> Iterator[UserComment]:
    """The comments that people wrote. With a token the bot has a person's login, so its own are known by id."""
    own = {post.remote_id for key, post in context.ledger.posts.items() if key.startswith("comment:")}
    for comment in context.snapshot.comments:
        if not context.person(comment.author).is_bot and not (comment.medium is Medium.COMMENT and comment.id in own):
            yield comment


def has_prose(context: RuleContext, comment: UserComment) -> bool:
    """Whether a comment contains anything besides commands."""
    names = names_of_bot(context.bot_login, context.config.mentions)
    return any(line.strip() and not is_only_commands(line, names) for line in comment.body.splitlines())


def last_comment_at(context: RuleContext, is_by: Callable[[str], bool]) -> datetime:
    theirs = (each for each in human_comments(context) if each.medium is not Medium.DESCRIPTION and is_by(each.author))
    return max((each.at for each in theirs if has_prose(context, each)), default=NEVER)


def last_reply(context: RuleContext) -> datetime:
    return last_comment_at(context, context.author.login.__eq__)


def open_question(context: RuleContext) -> UserComment | None:
    """The author's last comment, if it is a question and no maintainer has replied or used /turn since."""
    comments = [each for each in human_comments(context) if each.medium is not Medium.DESCRIPTION]
    own = (each for each in comments if each.author == context.author.login and has_prose(context, each))
    last = max(own, key=lambda each: (each.at, each.id), default=None)
    answers = [each.at for each in comments if is_a_maintainer(context, each.author)]
    answers += [context.ledger.pin.at] if context.ledger.pin else []
    return last if last and last.at > max(answers, default=NEVER) and is_a_question(last) else None


def last_activity(context: RuleContext, is_by: Callable[[str], bool] = lambda _: True) -> datetime:
    """The time of the last comment or event by a matching person, or of the last push by anyone."""
    times = [each.edited_at or each.at for each in human_comments(context) if is_by(each.author)]
    times += [each.at for each in context.snapshot.events if is_a_person(context, each.actor) and is_by(each.actor)]
    return max([context.snapshot.description.at, *times, *(each.first_seen for each in context.ledger.heads)])
