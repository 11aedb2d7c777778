"""When people last spoke or acted. What bots do, this one included, is no activity."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from pacegate_bot.commands.parser import is_only_a_call
from pacegate_bot.model.facts import Access, Medium, UserComment
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.question_detection import is_a_question

NEVER = datetime.min.replace(tzinfo=UTC)


def is_a_person(situation: RuleContext, login: str) -> bool:
    return not situation.person(login).is_bot and login != situation.bot_login


def is_a_maintainer(situation: RuleContext, login: str) -> bool:
    """The author never is, on their own pull request."""
    has_a_role = situation.person(login).access > Access.NONE or login in situation.coverage.owners
    return has_a_role and login != situation.author.login and not situation.person(login).is_bot


def human_remarks(situation: RuleContext) -> Iterator[UserComment]:
    """With a token the bot has a person's login, so its comments are known by their ids."""
    own = {post.remote_id for key, post in situation.ledger.posts.items() if key.startswith("comment:")}
    for remark in situation.snapshot.remarks:
        if not situation.person(remark.author).is_bot and not (remark.medium is Medium.COMMENT and remark.id in own):
            yield remark


def has_words(situation: RuleContext, remark: UserComment) -> bool:
    """Commands alone answer nothing."""
    names = {"pacegate", situation.bot_login.removesuffix("[bot]"), *situation.config.mentions}
    return any(line.strip() and not is_only_a_call(line, names) for line in remark.body.splitlines())


def last_words(situation: RuleContext, is_by: Callable[[str], bool]) -> datetime:
    theirs = (each for each in human_remarks(situation) if each.medium is not Medium.DESCRIPTION and is_by(each.author))
    return max((each.at for each in theirs if has_words(situation, each)), default=NEVER)


def last_reply(situation: RuleContext) -> datetime:
    return last_words(situation, situation.author.login.__eq__)


def open_question(situation: RuleContext) -> UserComment | None:
    """The author's last words, if they ask something and no maintainer has spoken or set the turn since."""
    remarks = [each for each in human_remarks(situation) if each.medium is not Medium.DESCRIPTION]
    own = (each for each in remarks if each.author == situation.author.login and has_words(situation, each))
    last = max(own, key=lambda each: (each.at, each.id), default=None)
    answers = [each.at for each in remarks if is_a_maintainer(situation, each.author)]
    answers += [situation.ledger.pin.at] if situation.ledger.pin else []
    return last if last and last.at > max(answers, default=NEVER) and is_a_question(last) else None


def last_activity(situation: RuleContext, is_by: Callable[[str], bool] = lambda _: True) -> datetime:
    """A push is taken to be everyone's doing."""
    times = [each.edited_at or each.at for each in human_remarks(situation) if is_by(each.author)]
    times += [each.at for each in situation.snapshot.events if is_a_person(situation, each.actor) and is_by(each.actor)]
    return max([situation.snapshot.description.at, *times, *(each.first_seen for each in situation.ledger.heads)])
