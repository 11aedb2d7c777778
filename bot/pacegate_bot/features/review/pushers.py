"""Pushes to a pull request by other people than its author, which the author has not necessarily seen."""

from pacegate_bot.features.review import lgtm_text as say
from pacegate_bot.model.effects import Comment
from pacegate_bot.model.facts import GHOST
from pacegate_bot.model.verdicts import Decision, Requirement, from_author
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.grants import lgtms


def others_pushes(situation: RuleContext) -> dict[str, int]:
    """Each such pusher, with the serial of the last head whose patch they changed. GHOST stands for an unknown one."""
    author, owner = situation.author.login, situation.snapshot.pusher
    found = {} if owner == author else {owner: 1}
    for head in situation.ledger.heads:
        found |= {each.login: head.serial for each in (head.revision.pushers if head.revision else ())}
    if author != GHOST:
        found.pop(author, None)
    return found


def has_author_seen_all(situation: RuleContext) -> bool:
    """The author has made every push, or has given an lgtm since the last that someone else made."""
    return max(others_pushes(situation).values(), default=0) <= _seen_by_author(situation)


def _seen_by_author(situation: RuleContext) -> int:
    """The serial of the last head that has their lgtm, or 0."""
    given = lgtms(situation.snapshot, situation.ledger, situation.config.lgtm)
    return max((each.head_serial or 0 for each in given if each.author == situation.author.login), default=0)


def _unseen_changes(situation: RuleContext, pushes: dict[str, int]) -> str:
    """A link to all that has changed since before the first of these people's pushes that the author has not seen."""
    heads = situation.ledger.heads
    unseen = heads[_seen_by_author(situation) :]
    theirs = (
        each.serial for each in unseen if each.revision and any(by.login in pushes for by in each.revision.pushers)
    )
    first = min([*pushes.values(), *theirs])
    is_a_plain_push = first > 1 and heads[first - 2].sha != heads[first - 1].sha
    before = heads[first - 2].sha if is_a_plain_push else situation.ledger.head.merge_base or situation.pull.base_sha
    return situation.links.difference(before, situation.pull.head_sha)


def ask_author(situation: RuleContext, pushes: dict[str, int]) -> Decision:
    """For an lgtm on these pushes. An author that is a bot or is gone cannot give one, so a reviewer is asked."""
    author, pushers = situation.author, sorted(pushes)
    can_answer = not author.is_bot and author.login != GHOST
    text = say.pushed_by_others(author.login if can_answer else None, pushers, _unseen_changes(situation, pushes))
    what = say.need_on_pushes(author.login if can_answer else None, pushers)
    need = from_author(what, say.CHECK_PUSHES) if can_answer else Requirement(what, deed=say.CHECK_PUSHES)
    if situation.ledger.awaits_a_pusher:  # it may yet turn out to be the author
        return Decision(needs=(need,))
    return Decision(needs=(need,), effects={f"others-push-{max(pushes.values())}": Comment(text)})
