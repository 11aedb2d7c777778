"""/close, /reopen, /retitle and /milestone, which let people without write access edit an issue or pull request."""

import re
from collections.abc import Sequence

from pacegate_bot.commands.declaration import Command
from pacegate_bot.features.general.freezes import is_a_freeze
from pacegate_bot.messages.markdown import code, series
from pacegate_bot.model.effects import Amend
from pacegate_bot.model.facts import Access, Lookup
from pacegate_bot.rules.context import RuleContext
from pacegate_bot.rules.feature import Feature, Invocation, Outcome, refuse

_MAY_NOT_CLOSE = "only the author or a collaborator can close this, unless someone else has marked it stale or rotten."
_MAY_NOT_REOPEN = "only the author or a collaborator can reopen this."
_MAY_NOT_END_FREEZE = "this issue freezes merging, so only people with write access and members can close it."
_MAY_NOT_FREEZE = "this issue would freeze merging, so only people with write access and members can reopen it."
_MAY_NOT_RETITLE = "this needs write access or membership of the organisation. The author can edit the title."
_WOULD_CLOSE_AN_ISSUE = "such a title can close an issue by accident. Put those words in the description instead."

_MAX_TITLE_LENGTH = 256  # GitHub's limit
_STALE_STAGES = ("stale", "rotten")
# A squash merge makes the title a commit's subject, where these words would close the issue.
_CLOSES_AN_ISSUE = re.compile(
    r"\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+(([\w.-]+/[\w.-]+)?#\d|https?://\S+/issues/\d)", re.IGNORECASE
)

CLOSE = Command(
    id="close",
    usage="/close [not-planned]",
    does="Closes the issue or pull request. `not-planned` closes an issue as not planned.",
    who="The author and collaborators; anyone once it is stale or rotten",
    forms=("/close( (?P<argument>not-planned))?",),
    on_issues=True,
    when_closed=True,
)
REOPEN = Command(
    id="reopen",
    usage="/reopen",
    does="Reopens the issue or pull request.",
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


def _is_involved(context: RuleContext, invocation: Invocation) -> bool:
    return invocation.person.login == context.author.login or invocation.person.access > Access.NONE


def _is_stale(context: RuleContext, invocation: Invocation) -> bool:
    """Whether it is labelled stale or rotten, and not by this person: anyone can set those labels."""
    own = (entry.argument.lower() for entry in context.ledger.entries if entry.author == invocation.person.login)
    has_labelled = any(stage in argument for argument in own for stage in _STALE_STAGES)
    return not has_labelled and any(context.has_label(f"lifecycle/{stage}") for stage in _STALE_STAGES)


def close(context: RuleContext, invocation: Invocation) -> Outcome:
    if is_a_freeze(context.snapshot, context.config) and not context.is_trusted(invocation.person):
        return refuse(_MAY_NOT_END_FREEZE)
    if not _is_involved(context, invocation) and not _is_stale(context, invocation):
        return refuse(_MAY_NOT_CLOSE)
    not_planned = bool(invocation.argument) and context.snapshot.pull is None
    text = f"Closed, as {code(invocation.person.login)} asked. The author or a collaborator can `/reopen` it."
    return Outcome(effects=(Amend(is_open=False, not_planned=not_planned, confirmation=text),))


def reopen(context: RuleContext, invocation: Invocation) -> Outcome:
    if is_a_freeze(context.snapshot, context.config) and not context.is_trusted(invocation.person):
        return refuse(_MAY_NOT_FREEZE)
    if not _is_involved(context, invocation):
        return refuse(_MAY_NOT_REOPEN)
    return Outcome(effects=(Amend(is_open=True, confirmation=f"Reopened, as {code(invocation.person.login)} asked."),))


def retitle(context: RuleContext, invocation: Invocation) -> Outcome:
    title = invocation.call.typed
    if not context.is_trusted(invocation.person):
        return refuse(_MAY_NOT_RETITLE)
    if len(title) > _MAX_TITLE_LENGTH:
        return refuse(f"a title can have at most {_MAX_TITLE_LENGTH} characters.")
    if _CLOSES_AN_ISSUE.search(title):
        return refuse(_WOULD_CLOSE_AN_ISSUE)
    return Outcome(effects=(Amend(title=title),))


def milestone(context: RuleContext, invocation: Invocation) -> Outcome:
    maintainers, person, known = context.config.milestones.maintainers, invocation.person, context.lookups.milestones
    if not (context.roster.is_among(person.login, maintainers) if maintainers else person.access >= Access.WRITE):
        return refuse(_not_a_maintainer(maintainers))
    any_case = {title.casefold(): number for title, number in known.items()} | {"clear": 0}
    if (number := known.get(invocation.argument, any_case.get(invocation.argument.casefold()))) is None:
        return refuse(_no_such_milestone(list(known)))
    return Outcome(effects=(Amend(milestone=number),))


def _not_a_maintainer(maintainers: Sequence[str]) -> str:
    return f"only {series(map(code, maintainers), 'or') or 'people with write access'} can set the milestone."


def _no_such_milestone(titles: Sequence[str]) -> str:
    if not titles:
        return "this repository has no open milestone."
    return f"name one of the open milestones, {series(map(code, titles), 'or', limit=20)}, or `clear`."


def not_amended(reason: str) -> str:
    return f"GitHub did not let me make that change: {code(reason)}"


FEATURE = Feature(commands={CLOSE: close, REOPEN: reopen, RETITLE: retitle, MILESTONE: milestone})
