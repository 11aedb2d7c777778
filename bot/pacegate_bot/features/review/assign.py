"""/assign and /cc: assign people, and request reviews from them."""

import re

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.review import assign_text as say
from pacegate_bot.model.effects import Reassign, RequestReviews
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse
from pacegate_bot.settings.values import login

_MAX_REVIEWERS = 15
_FILLERS = ("and", "&", "or", "please", "ptal", "fyi", "thanks")

ASSIGN = Command(
    id="assign",
    usage="/assign [@LOGIN…]",
    does="Assigns these people, or you if you name nobody. `/unassign` undoes it.",
    who="Anyone",
    forms=("/(un)?assign( (?P<argument>.*))?",),
    also=("/unassign",),
    on_issues=True,
    when_closed=True,
    reads_access=False,
)
CC = Command(
    id="cc",
    usage="/cc [@LOGIN… @ORG/TEAM…]",
    does="Requests a review from these people and teams, or from you if you name nobody. `/uncc` undoes it.",
    who="Anyone",
    forms=("/(un)?cc( (?P<argument>.*))?",),
    also=("/uncc",),
    on_issues=True,
    reads_access=False,
)
COMMANDS = (ASSIGN, CC)


def _words(argument: str) -> list[str]:
    return [word.rstrip(".:;!") for word in argument.replace(",", " ").split()]


def possible_logins(argument: str) -> list[str]:
    """Return the words that have no @. They are looked up, to learn which are collaborators' logins."""
    return [login(word) for word in _words(argument) if not word.startswith("@")]


def _names(context: RuleContext, invocation: Invocation) -> tuple[str, ...]:
    """Return the people named, or the commenter if there are none. Prose is ignored, as in `@ana for the docs`."""
    words = _words(invocation.argument)
    names = [word for word in words if word.startswith("@") or login(word) in context.roster.access]
    others = [word.lower() for word in words if word not in names]
    if others and words[0].startswith("@") and (len(others) > 1 or others[0] in _FILLERS):
        words = names
    return tuple(dict.fromkeys(map(login, words))) or (invocation.person.login,)


def assign(context: RuleContext, invocation: Invocation) -> Outcome:
    logins = _names(context, invocation)
    if invalid := [word for word in logins if not re.fullmatch(r"[\w-]{1,39}", word, re.ASCII)]:
        return refuse(say.not_logins(invalid, invocation.call.name))
    return Outcome(effects=(Reassign(add=logins) if invocation.call.name == "/assign" else Reassign(remove=logins),))


def cc(context: RuleContext, invocation: Invocation) -> Outcome:
    if context.snapshot.pull is None:
        return Outcome(accepted=False)  # on an issue, the @-mention has already notified them
    names, owner = _names(context, invocation), re.escape(context.links.repository.owner.lower())
    if invalid := [word for word in names if not re.fullmatch(rf"[\w-]{{1,39}}|{owner}/[\w.-]+", word, re.ASCII)]:
        return refuse(say.not_logins(invalid, invocation.call.name))
    if len(names) > _MAX_REVIEWERS:
        return refuse(say.too_many(_MAX_REVIEWERS))
    change = RequestReviews(add=names) if invocation.call.name == "/cc" else RequestReviews(remove=names)
    return Outcome(effects=(change,))


FEATURE = Feature(commands={ASSIGN: assign, CC: cc})
