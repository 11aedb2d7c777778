"""/close, /reopen, /retitle and /milestone: what would otherwise take write access."""

import re

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.general import issue_commands_text as say
from pacegate_bot.features.general.freezes import is_a_freeze
from pacegate_bot.model.effects import Amend
from pacegate_bot.model.facts import Access, Lookup
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse

_LONGEST_TITLE = 256  # GitHub's limit
_NEGLECTED = ("stale", "rotten")
# A squash merge makes the title a commit's subject, where these words would close the issue.
_CLOSES_AN_ISSUE = re.compile(
    r"\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+(([\w.-]+/[\w.-]+)?#\d|https?://\S+/issues/\d)", re.IGNORECASE
)

CLOSE = Command(
    id="close",
    usage="/close [not-planned]",
    does="Closes it. `not-planned` gives an issue that reason.",
    who="The author and collaborators; anyone once it is stale or rotten",
    forms=("/close( (?P<argument>not-planned))?",),
    on_issues=True,
    when_closed=True,
)
REOPEN = Command(
    id="reopen",
    usage="/reopen",
    does="Reopens it.",
    who="The author and collaborators",
    forms=("/reopen",),
    on_issues=True,
    when_closed=True,
)
RETITLE = Command(
    id="retitle",
    usage="/retitle TITLE",
    does="Changes the title, unless the new one would close an issue.",
    who="People with write access and members",
    forms=("/retitle (?P<argument>.+)",),
    on_issues=True,
)
MILESTONE = Command(
    id="milestone",
    usage="/milestone TITLE",
    does="Sets the milestone. `/milestone clear` removes it.",
    who="The config's milestone maintainers, or else people with write access",
    forms=("/milestone( (?P<argument>.*))?",),
    on_issues=True,
    when_closed=True,
    looks_up=Lookup.MILESTONES,
)


def _is_involved(situation: RuleContext, order: Invocation) -> bool:
    return order.person.login == situation.author.login or order.person.access > Access.NONE


def _is_neglected(situation: RuleContext, order: Invocation) -> bool:
    """Anyone can set those labels, so whoever did may not go on to close it."""
    own = (entry.argument.lower() for entry in situation.ledger.entries if entry.author == order.person.login)
    has_labelled = any(stage in argument for argument in own for stage in _NEGLECTED)
    return not has_labelled and any(situation.has_label(f"lifecycle/{stage}") for stage in _NEGLECTED)


def close(situation: RuleContext, order: Invocation) -> Outcome:
    if is_a_freeze(situation.snapshot, situation.config) and not situation.is_trusted(order.person):
        return refuse(say.MAY_NOT_END_FREEZE)
    if not _is_involved(situation, order) and not _is_neglected(situation, order):
        return refuse(say.MAY_NOT_CLOSE)
    not_planned = bool(order.argument) and situation.snapshot.pull is None
    return Outcome(
        effects=(Amend(is_open=False, not_planned=not_planned, confirmation=say.closed(order.person.login)),)
    )


def reopen(situation: RuleContext, order: Invocation) -> Outcome:
    if is_a_freeze(situation.snapshot, situation.config) and not situation.is_trusted(order.person):
        return refuse(say.MAY_NOT_FREEZE)
    if not _is_involved(situation, order):
        return refuse(say.MAY_NOT_REOPEN)
    return Outcome(effects=(Amend(is_open=True, confirmation=say.reopened(order.person.login)),))


def retitle(situation: RuleContext, order: Invocation) -> Outcome:
    title = order.call.typed
    if not situation.is_trusted(order.person):
        return refuse(say.MAY_NOT_RETITLE)
    if len(title) > _LONGEST_TITLE:
        return refuse(say.too_long(_LONGEST_TITLE))
    return (
        refuse(say.WOULD_CLOSE_AN_ISSUE) if _CLOSES_AN_ISSUE.search(title) else Outcome(effects=(Amend(title=title),))
    )


def milestone(situation: RuleContext, order: Invocation) -> Outcome:
    maintainers, person, known = situation.config.milestones.maintainers, order.person, situation.lookups.milestones
    if not (situation.roster.is_among(person.login, maintainers) if maintainers else person.access >= Access.WRITE):
        return refuse(say.not_a_maintainer(maintainers))
    any_case = {title.casefold(): number for title, number in known.items()} | {"clear": 0}
    if (number := known.get(order.argument, any_case.get(order.argument.casefold()))) is None:
        return refuse(say.no_such_milestone(list(known)))
    return Outcome(effects=(Amend(milestone=number),))


FEATURE = Feature(commands={CLOSE: close, REOPEN: reopen, RETITLE: retitle, MILESTONE: milestone})
