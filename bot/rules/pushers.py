"""Pushes to a pull request by other people than its author, which the author has not necessarily seen."""

from bot.messages import lgtm as say
from bot.model.effects import Comment
from bot.model.facts import GHOST
from bot.model.verdicts import Need, Verdict, from_author
from bot.rules.situation import Situation
from bot.rules.standing import lgtms


def others_pushes(situation: Situation) -> dict[str, int]:
    """Each such pusher, with the serial of the last head whose patch they changed. GHOST stands for an unknown one."""
    author, owner = situation.author.login, situation.snapshot.pusher
    found = {} if owner == author else {owner: 1}
    for head in situation.ledger.heads:
        found |= {each.login: head.serial for each in (head.revision.pushers if head.revision else ())}
    if author != GHOST:
        found.pop(author, None)
    return found


def has_author_seen_all(situation: Situation) -> bool:
    """The author has made every push, or has given an lgtm since the last that someone else made."""
    given = lgtms(situation.snapshot, situation.ledger, situation.config.lgtm)
    seen = max((each.head_serial or 0 for each in given if each.author == situation.author.login), default=0)
    return all(serial <= seen for serial in others_pushes(situation).values())


def ask_author(situation: Situation, pushes: dict[str, int]) -> Verdict:
    """For an lgtm on these pushes. An author that is a bot or is gone cannot give one, so a reviewer is asked."""
    heads, author, pushers = situation.ledger.heads, situation.author, sorted(pushes)
    can_answer = not author.is_bot and author.login != GHOST
    first = min(pushes.values())
    before = heads[first - 2].sha if first > 1 else situation.pull.base_sha
    changes = situation.links.difference(before, situation.pull.head_sha)
    text = say.pushed_by_others(author.login if can_answer else None, pushers, changes)
    what = say.need_on_pushes(author.login if can_answer else None, pushers)
    need = from_author(what, say.CHECK_PUSHES) if can_answer else Need(what, deed=say.CHECK_PUSHES)
    return Verdict(needs=(need,), effects={f"others-push-{max(pushes.values())}": Comment(text)})
